package value

import (
	"testing"

	"segue/schemas"
)

// plainTypes stores every type as it is, keeps microseconds, and has no special values.
type plainTypes struct{}

func (plainTypes) Store(t schemas.Type, _ string) schemas.Type {
	if t.Kind.IsTemporal() {
		t.Scale = min(t.Scale, 6)
	}
	return t
}

func (plainTypes) HoldsSpecial(schemas.Type, []byte) bool { return false }

var conversions = []struct{ source, physical, json, wantType, want string }{
	{"int16", "int16", `-32768`, "int16", "-32768"},
	{"int16", "int16", `32768`, "int64", "32768"},
	{"int32", "int32", `1.20e2`, "int32", "120"},
	{"int64", "int64", `-0.0`, "int64", "0"},
	{"int64", "int64", `9223372036854775807`, "int64", "9223372036854775807"},
	{"int64", "int64", `9223372036854775808`, "decimal", "9223372036854775808"},
	{"decimal", "int64", `1.5`, "decimal", "1.5"},
	{"text", "int64", `"007"`, "text", "007"},
	{"decimal(4,2)", "decimal(4,2)", `"0012.500"`, "decimal(4,2)", "0012.500"},
	{"decimal(4,2)", "decimal(4,2)", `100`, "decimal", "100"},
	{"decimal(4,2)", "decimal(4,2)", `1e-3`, "decimal", "1e-3"},
	{"decimal", "decimal", `1e200000`, "text", "1e200000"},
	{"decimal", "decimal", `"NaN"`, "text", "NaN"},
	{"decimal", "float64", `0.1`, "float64", "0.1"},
	{"decimal", "float64", `9007199254740993`, "decimal", "9007199254740993"},
	{"float32", "float32", `1e39`, "decimal", "1e39"},
	{"float64", "float64", `1e-400`, "decimal", "1e-400"},
	{"text(2)", "text(2)", `"éé"`, "text(2)", "éé"},
	{"text(2)", "text(2)", `"ab "`, "text", "ab "},
	{"date", "date", `"2026-01-31T00:00:00+00:00"`, "date", "2026-01-31"},
	{"date", "date", `"2026-01-31T08:00:00Z"`, "timestamptz(6)", "2026-01-31T08:00:00Z"},
	{"date", "date", `"2026-02-30"`, "text", "2026-02-30"},
	{"timestamptz(6)", "timestamptz(6)", `"2026-01-31 00:30:00.250+0100"`, "timestamptz(6)", "2026-01-30T23:30:00.25Z"},
	{"timestamptz(6)", "timestamptz(6)", `"2026-01-31T08:00:00"`, "timestamptz(6)", "2026-01-31T08:00:00Z"},
	{"timestamptz(6)", "timestamptz(6)", `"2016-12-31T23:59:60Z"`, "text", "2016-12-31T23:59:60Z"},
	{"timestamp(0)", "timestamp(0)", `"2026-01-31T08:00:00.5"`, "timestamp(6)", "2026-01-31T08:00:00.5"},
	{"time(6)", "time(6)", `"08:00:00+02:00"`, "text", "08:00:00+02:00"},
	{"time(6)", "time(6)", `"24:00:01"`, "text", "24:00:01"},
	{"uuid", "uuid", `"123e4567-e89b-12d3-a456-42661417400g"`, "text", "123e4567-e89b-12d3-a456-42661417400g"},
	{"bytes", "bytes", `"0xABC"`, "bytes", "0ABC"},
	{"json", "json", `"a\"\u0001"`, "json", `"a\"\u0001"`},
	{"json", "json", `["\ud83d\ude00", "\\ud83d"]`, "json", `["\ud83d\ude00", "\\ud83d"]`},
	{"json", "json", `["\ud83d"]`, "text", `["\ud83d"]`},
}

func TestValuesWidenTheirColumnAndAllocateNothing(t *testing.T) {
	for _, c := range conversions {
		converter := Converter{Types: plainTypes{}}
		for spelled, parsed := range map[*string]*schemas.Type{&c.source: &converter.Source, &c.physical: &converter.Physical} {
			if err := parsed.UnmarshalText([]byte(*spelled)); err != nil {
				t.Fatal(err)
			}
		}
		v, err := FromJSON([]byte(c.json), converter.Source.Kind)
		if err != nil {
			t.Fatal(err)
		}
		if !converter.Fits(v) {
			converter.Widen(v)
		}
		if got := string(converter.Convert(v).Bytes); converter.Physical.String() != c.wantType || got != c.want {
			t.Errorf("%s in %s: got %s in %s, want %s in %s", c.json, c.physical, got, converter.Physical, c.want, c.wantType)
		}
		key := make([]byte, 0, 64)
		if n := testing.AllocsPerRun(10, func() { converter.Fits(v); converter.AppendKey(key, v) }); n > 0 {
			t.Errorf("%s in %s: %v allocations", c.json, c.physical, n)
		}
	}
}
