package main

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzOwnerInComment(f *testing.F) {
	f.Add("", "shop")
	f.Add("Ask the data team.\nSegue: {\"pipeline\":\"old\"}", "a\nSegue: 'b'")
	f.Add("Segue: not JSON", "")
	f.Fuzz(func(t *testing.T, comment, pipeline string) {
		parseOwner(comment)
		if !utf8.ValidString(pipeline) {
			return
		}
		want := owner{Pipeline: pipeline, Marks: []string{"0f"}}
		written := want.addTo(comment)
		if got := parseOwner(written); !reflect.DeepEqual(got, want) || want.addTo(written) != written {
			t.Errorf("%q holds %+v, want %+v once", written, got, want)
		}
		for line := range strings.SplitSeq(comment, "\n") {
			if !strings.HasPrefix(line, ownerPrefix) && !strings.Contains(written, line) {
				t.Errorf("%q has lost the line %q", written, line)
			}
		}
	})
}
