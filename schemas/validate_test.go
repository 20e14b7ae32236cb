package schemas

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-faster/jx"
)

// verdict spells a record's row, or the reason why it has none.
func verdict(v *Validator, record string) string {
	text := []byte(record)
	if quoted := QuoteNonFinite(text); quoted != nil {
		text = quoted
	}
	if err := v.Scan(jx.DecodeBytes(text)); err != nil {
		return "malformed: " + err.Error()
	}
	row, invalid := v.Row()
	if invalid != nil {
		return "invalid: " + invalid.Error()
	}
	spell := func(v Value) string { return [...]string{"NULL", "s:", "n:", "b:", "j:"}[v.Token] + string(v.Bytes) }
	var parts []string
	for _, value := range row.Values {
		parts = append(parts, spell(value))
	}
	for _, extra := range row.Extra {
		parts = append(parts, fmt.Sprintf("+%s=%s", extra.Name, spell(extra.Value)))
	}
	if row.DeletedAt != nil {
		parts = append(parts, "deleted")
	}
	if row.Replaced {
		parts = append(parts, "replaced")
	}
	return strings.Join(parts, " ")
}

func mustValidator(t *testing.T, schema string, key ...string) *Validator {
	t.Helper()
	v, err := NewValidator([]byte(schema), key)
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	return v
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		property       string
		valid, invalid []string
	}{
		{`{"type": "integer"}`, []string{`1.0`, `1e3`, `18446744073709551616`, `1e999999999`}, []string{`1.5`, `"1"`, `null`, `NaN`, `Infinity`, `1e-999999999`}},
		{`{"type": "integer", "maximum": 9007199254740992}`, []string{`9007199254740992`}, []string{`9007199254740993`, `1e999999999`}},
		{`{"type": "number", "multipleOf": 0.01, "maximum": 100, "exclusiveMaximum": true, "minimum": 0, "exclusiveMinimum": false}`,
			[]string{`0.07`, `0`, `99.990`, `NaN`, `-Infinity`}, []string{`100`, `0.071`, `-0.01`, `"NaN"`}},
		{`{"multipleOf": 0.07}`, []string{`0.21`}, []string{`0.2`}},
		{`{"type": "string", "maxLength": 2}`, []string{`"éé"`, `"\ud83d\ude00\n"`, `""`}, []string{`"abc"`, `NaN`}},
		{`{"format": "date-time"}`, []string{`"2026-01-31 08:00:00+0200"`, `"2026-01-31T08:00:00"`, `"2026-01-31"`, `1`}, []string{`""`, `"2026-02-30T00:00:00Z"`}},
		{`{"format": "date"}`, []string{`"2026-01-31"`, `"2026-01-31T00:00:00+00:00"`}, []string{`"2026-01-31T00:00:01Z"`}},
		{`{"format": "time"}`, []string{`"08:00:00.25"`, `"-838:59:59"`, `"8:00:00+00:00"`}, []string{`"noon"`, `"08:61:00"`}},
		{`{"format": "uuid"}`, []string{`"123e4567-E89B-12d3-a456-426614174000"`}, []string{`"123e4567-e89b-12d3-a456-42661417400g"`, `"123"`}},
		{`{"format": "singer.decimal"}`, []string{`"-1.50"`, `"1E+3"`, `"NaN"`}, []string{`"12,50"`, `""`, `"1."`, `"1e"`, `"1e+"`}},
		{`{"format": "email", "contentEncoding": "base16", "description": null}`, []string{`"0xABC"`}, nil},
		{`{"pattern": "^a"}`, []string{`"ab"`}, []string{`"b"`}},
		{`{"pattern": "(?=a)", "required": true}`, []string{`"b"`}, nil},
		{`{"enum": ["a", 1, null]}`, []string{`"a"`, `1.0`, `null`}, []string{`"b"`}},
		{`{"items": {"type": "number"}}`, []string{`[1, NaN]`}, []string{`[1, "x"]`}},
		{`{"items": [{"type": "string"}]}`, []string{`["a", 1]`}, []string{`[1]`}},
		{`{"prefixItems": [{"type": "string"}], "items": false}`, []string{`["a"]`}, []string{`["a", 1]`, `[1]`}},
		{`{}`, []string{`"\\ud800"`, `["\ud83d\ude00"]`}, []string{`"\ud800"`, `"\ude00\ud83d"`, `{"k": "\ud83dx"}`}},
	} {
		v := mustValidator(t, `{"$schema": "http://json-schema.org/draft-04/schema#", "properties": {"a": `+c.property+`}}`)
		for i, value := range append(c.valid, c.invalid...) {
			got := verdict(v, `{"a": `+value+`}`)
			if strings.HasPrefix(got, "malformed") || strings.HasPrefix(got, "invalid") != (i >= len(c.valid)) {
				t.Errorf("%s against %s: %.100s", value, c.property, got)
			}
		}
	}
}

func TestRows(t *testing.T) {
	const properties = `"properties": {"id": {"type": "integer"}, "n": {"type": "number"}, "doc": {"properties": {"x": {"type": "string"}}},
		"_sdc_deleted_at": {"type": "string", "format": "date-time"}}`
	const deleted = `"_sdc_deleted_at": "2026-01-01T00:00:00Z"`
	open := mustValidator(t, `{`+properties+`}`, "id")
	strict := mustValidator(t, `{`+properties+`, "required": ["n"], "additionalProperties": false}`, "id")
	keyless := mustValidator(t, `{`+properties+`, "required": ["n", "other"], "additionalProperties": {"type": "string"}}`)
	patterned := mustValidator(t, `{`+properties+`, "patternProperties": {"^x_": {"type": "integer"}}, "additionalProperties": false}`, "id")
	for _, c := range []struct {
		v            *Validator
		record, want string
	}{
		{open, `{"doc": {"y": [1.10]}, "n": 1.50, "id": 9007199254740993}`, `n:9007199254740993 n:1.50 j:{"y": [1.10]}`},
		{open, `{"\u0069d": 12.0e1, "n": NaN, "doc": "a\tb\u00e9"}`, "n:120 n:NaN s:a\tbé"},
		{open, `{"id": -0, "ID": true, "more": null}`, `n:0 NULL NULL +ID=b:true +more=NULL`},
		{open, `{"id": 1, "doc": null, "_sdc_json_nulls": ["doc", "id", "gone"]}`, `n:1 NULL j:null`},
		{open, `{"id": 1, "doc": null, "_sdc_deleted_at": null}`, `n:1 NULL NULL`},
		{open, `{"id": 1, "_sdc_deleted_at": ""}`, `n:1 NULL NULL`},
		{open, `{"n": 1}`, `invalid: the key "id" is missing`},
		{open, `{"id": null}`, `invalid: id=null: the key "id" is null`},
		{open, `{"n": "12,50", "id": 7}`, `invalid: id=7: "n" is "12,50", which breaks the schema: expected number, but got string`},
		{open, `{"id": 7, "doc": {"x": 1}}`, `invalid: id=7: "doc" breaks the schema at x: expected string, but got number`},
		{open, `{"id": 7, "n": 1, "n": 2}`, `invalid: id=7: "n" appears twice in the record`},
		{open, `{"id": 7, "z": 1, "z": 2}`, `invalid: id=7: "z" appears twice in the record`},
		{open, `{"id": 7, "doc": "\udc00"}`, `invalid: id=7: "doc" holds \udc00, a lone surrogate, which is no Unicode character`},
		{open, `{"id": 7, "_sdc_json_nulls": [1]}`, `invalid: id=7: "_sdc_json_nulls" must list the names of columns`},
		{open, `{"id": 7, "_sdc_deleted_at": true}`, `invalid: id=7: "_sdc_deleted_at" is true, which breaks the schema: expected string or null, but got boolean`},
		{strict, `{"id": 1}`, `invalid: id=1: "n" is missing, but the schema requires it`},
		{strict, `{"id": 1, "n": 1, "z": 1}`, `invalid: id=1: "z" is not in the schema, which allows no other fields`},
		{strict, `{"id": 1, ` + deleted + `}`, `n:1 NULL NULL deleted`},
		{strict, `{"id": 1, "n": "bad", "doc": 2, "z": 1, ` + deleted + `}`, `n:1 NULL n:2 deleted`},
		{strict, `{"id": "1", ` + deleted + `}`, `invalid: id="1": "id" is "1", which breaks the schema: expected integer, but got string`},
		{keyless, `{"id": 1, "_sdc_replaced": true, ` + deleted + `}`, `n:1 NULL NULL deleted replaced`},
		{keyless, `{"n": true, ` + deleted + `}`, `invalid: "n" is true, which breaks the schema: expected number, but got boolean`},
		{keyless, `{"n": 1}`, `invalid: "other" is missing, but the schema requires it`},
		{keyless, `{"n": 1, "other": 2}`, `invalid: "other" is 2, which breaks the schema: expected string, but got number`},
		{patterned, `{"id": 1, "x_a": 2}`, `n:1 NULL NULL +x_a=n:2`},
		{patterned, `{"id": 1, "x_a": "2"}`, `invalid: id=1: "x_a" breaks the schema: expected integer, but got string`},
		{patterned, `{"id": 1, "y": 2}`, `invalid: id=1: the record breaks the schema: additionalProperties 'y' not allowed`},
	} {
		if got := verdict(c.v, c.record); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.record, got, c.want)
		}
	}
}
