package main

import (
	"slices"
	"testing"
)

func FuzzGTIDLists(f *testing.F) {
	for _, list := range []string{"", "0-1-5,0-2-9,1-2-3", "0-1", ",,", "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:tag:7,\n4e11fa47-71ca-11e1-9e33-c80aa9429562:1"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		if origins := gtidOrigins(list, true); hasApplied(list, list) != (len(origins) > 0) || hasApplied("", list) {
			t.Errorf("%q, from the servers %q, is applied by the wrong ones", list, origins)
		}
		if !slices.Contains(gtidOrigins(list+",\nlast:1-5", false), "last") {
			t.Errorf("%q hides the server after it", list)
		}
	})
}
