package protocol

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A line is read by the short cut only if the one before it had the same head.
func TestShortCutAgreesWithTheFullScan(t *testing.T) {
	const (
		schema = `{"type":"SCHEMA","stream":"s","key_properties":["id"],"schema":{"properties":{"id":{"type":"integer"},"a":{},"b":{"type":["string","null"]}}}}` + "\n"
		head   = `{"type":"RECORD","stream":"s","version":3,"record":`
	)
	value := rapid.OneOf(
		rapid.SampledFrom([]string{`null`, `true`, `false`, `nul`, `truex`, `NaN`, `""`, `"é"`, `"a\"b"`, `"\\"`, `"\"`, `"\ud800"`, `["\ud800"]`, `"\u00e9\q"`, "\"a\tb\"", `"`, `{"x": [1, "]"]}`, `[1,]`, `{`, ` 1`, ``}),
		rapid.StringMatching(`-?[0-9]{0,3}(\.[0-9]{0,2})?(e-?[0-9])?`),
		rapid.StringMatching(`"[ -~]{0,12}"`),
	)
	tail := rapid.SampledFrom([]string{`}}`, `}}`, `}}`, `}`, `}}}`, `},"version":4}`, `,"c":1}}`, `,"a":1}}`, `,"_sdc_deleted_at":"2026-01-01T00:00:00Z"}}`})
	outcome := func(before, line string) string {
		r := NewReader(strings.NewReader(schema+before+"\n"+line+"\n"), 0)
		var m *Message
		var err error
		for range 3 {
			m, err = r.Next()
		}
		if err != nil {
			return err.Error()
		}
		return fmt.Sprintf("%v %v %v %v %q", m.Stream, m.Version, m.HasVersion, m.Invalid, fmt.Sprint(m.Row))
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			line := fmt.Sprintf(`%s{"id":%s,"a":%s,"b":%s%s`, head,
				rapid.OneOf(rapid.Just("1"), value).Draw(t, "id"), value.Draw(t, "a"), rapid.OneOf(rapid.Just(`"b"`), value).Draw(t, "b"), tail.Draw(t, "tail"))
			short, full := outcome(head+`{"id":1,"a":2,"b":"c"}}`, line), outcome(`{"type":"STATE","value":{}}`, line)
			if short != full {
				t.Fatalf("%s\nby the short cut: %s\nin full: %s", line, short, full)
			}
		}
	})
}
