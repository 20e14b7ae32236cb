package value

import (
	"testing"

	"segue/schemas"
)

// exactTypes stores every type as it is.
type exactTypes struct{}

func (exactTypes) Store(t schemas.Type, _ string) schemas.Type { return t }
func (exactTypes) HoldsSpecial(schemas.Type, []byte) bool      { return false }

func TestNarrowingTakesOnlyWhatKeepsItsMeaning(t *testing.T) {
	for _, c := range []struct{ source, old, physical, json, want string }{
		{"text", "int32", "int64", `"42"`, "42"},
		{"text", "int32", "int64", `"042"`, ""},
		{"text", "int32", "int64", `"42 "`, ""},
		{"text", "int32", "int64", `"5000000000"`, ""},
		{"text", "decimal(4,2)", "text", `"n/a"`, ""},
		{"text", "bool", "bool", `"true"`, "true"},
		{"text", "json", "json", `"{\"a\":1}"`, `{"a":1}`},
		{"text", "timestamptz(6)", "timestamptz(6)", `"2026-01-31 10:00:00+02:00"`, "2026-01-31T08:00:00Z"},
		{"text", "text:inet", "text:inet", `"anything"`, ""},
		{"text", "bytes", "bytes", `"face"`, ""},
		{"timestamp(6)", "date", "date", `"2026-01-31T00:00:00"`, "2026-01-31"},
		{"timestamp(6)", "date", "date", `"2026-01-31T00:00:01"`, ""},
		{"float64", "int32", "int32", `1.5`, ""},
		{"int64", "text(2)", "text(2)", `100`, ""},
	} {
		var types [3]schemas.Type
		for i, spelled := range []string{c.source, c.old, c.physical} {
			if err := types[i].UnmarshalText([]byte(spelled)); err != nil {
				t.Fatal(err)
			}
		}
		v, err := FromJSON([]byte(c.json), types[0].Kind)
		if err != nil {
			t.Fatal(err)
		}
		n, got := NewNarrowing(exactTypes{}, types[0], types[1], types[2]), ""
		if n.Holds(v) {
			got = string(n.Convert(n.Read(v)).Bytes)
		}
		if got != c.want {
			t.Errorf("%s of %s in %s is %q, want %q", c.json, c.source, c.old, got, c.want)
		}
	}
}
