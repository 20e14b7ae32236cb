package schemas

import (
	"reflect"
	"strings"
	"testing"
)

func TestColumnTypesOfOtherTaps(t *testing.T) {
	const definitions = `{"ints": {"type": ["null", "integer", "array"], "items": {"$ref": "#/definitions/ints"}},
		"day": {"type": "string", "format": "date"}, "loop": {"anyOf": [{"$ref": "#/definitions/loop"}, {"$ref": "#/definitions/loop"}]}}`
	for property, want := range map[string]string{
		`{"type": "string", "maxLength": 5}`:                                                 "text",
		`{"type": ["null", "boolean", "null"], "inclusion": "available"}`:                    "bool",
		`{"type": "integer"}`:                                                                "int64",
		`{"type": "integer", "maximum": 100}`:                                                "int64",
		`{"type": "integer", "minimum": -32768, "maximum": 32767}`:                           "int16",
		`{"type": "integer", "minimum": 0, "maximum": 32768}`:                                "int32",
		`{"type": "integer", "minimum": 0, "maximum": 9223372036854775807}`:                  "int64",
		`{"type": "integer", "minimum": 0, "maximum": 18446744073709551615}`:                 "decimal(20,0)",
		`{"type": "integer", "minimum": -1e30}`:                                              "decimal",
		`{"type": "number", "exclusiveMaximum": true, "maximum": 1e62, "multipleOf": 1e-38}`: "decimal",
		`{"type": ["integer", "number"]}`:                                                    "decimal",
		`{"type": ["string", "number"], "format": "singer.decimal"}`:                         "decimal",
		`{"type": "string", "format": "x-singer.decimal"}`:                                   "decimal",
		`{"type": ["integer", "string"]}`:                                                    "text",
		`{"type": ["integer", "boolean"]}`:                                                   "text",
		`{"type": "string", "format": "date-time"}`:                                          "timestamptz(6)",
		`{"type": "string", "format": "time"}`:                                               "time(6)",
		`{"type": "string", "format": "uuid"}`:                                               "uuid",
		`{"type": "string", "format": "binary", "contentEncoding": "base16"}`:                "text",
		`{"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]}`:           "timestamptz(6)",
		`{"anyOf": [{"type": "string", "format": "date-time"}, {"type": ["string"]}]}`:       "timestamptz(6) special",
		`{"type": "string", "oneOf": [{"format": "date"}, {"format": "date-time"}]}`:         "timestamptz(6)",
		`{"allOf": [{"$ref": "#/definitions/day"}, {"minLength": 1}]}`:                       "date",
		`{"$ref": "#/definitions/ints"}`:                                                     "json",
		`{"$ref": "#/definitions/loop"}`:                                                     "json",
		`{"$ref": "#/definitions/absent"}`:                                                   "json",
		`{}`:                                                                                 "json",
		`true`:                                                                               "json",
		`{"type": "array", "items": "string"}`:                                               "json",
		`{"type": ["string", "number", "integer", "array", "object", "boolean"]}`:            "json",
		`{"type": "null"}`:                                                                   "unknown",
		`{"type": "integer", "x-segue": {"type": "int16"}}`:                                  "int16",
		`{"type": "string", "x-segue": {"type": "int16"}}`:                                   "text",
		`{"type": "string", "x-segue": {"type": "date"}}`:                                    "text",
		`{"type": "integer", "x-segue": {"type": "int128"}}`:                                 "int64",
	} {
		table, err := ParseTable([]byte(`{"definitions": `+definitions+`, "properties": {"a": `+property+`}}`), nil)
		if err != nil {
			t.Errorf("%s: %v", property, err)
			continue
		}
		got := table.Columns[0].Type.String()
		if table.Columns[0].Special {
			got += " special"
		}
		if got != want {
			t.Errorf("%s is %s, want %s", property, got, want)
		}
	}
}

func TestParseTableKeepsOrderAndLeavesOutMarkers(t *testing.T) {
	got, err := ParseTable([]byte(`{"properties": {"z": {}, "_sdc_deleted_at": {}, "Z": {}, "_sdc_lsn": {}}}`), []string{"Z", "z", "Z"})
	loose := Type{Kind: JSON}
	want := &Table{Columns: []Column{{Name: "z", Type: loose}, {Name: "Z", Type: loose}, {Name: "_sdc_lsn", Type: loose}}, Key: []string{"Z", "z"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestIDsThatAMapperSpoiledAreCleared(t *testing.T) {
	const one, two = `{"x-segue": {"id": "1"}}`, `{"x-segue": {"id": "2"}}`
	for _, schema := range []string{
		`{"x-segue": {"format": 1}, "properties": {"a": ` + one + `, "b": ` + two + `, "copy": ` + two + `}}`,
		`{"properties": {"a": ` + one + `}}`,
	} {
		table, err := ParseTable([]byte(schema), nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, column := range table.Columns {
			if column.ID != "" {
				t.Errorf("%s: %s kept its id", schema, column.Name)
			}
		}
	}
}

func TestUnusableSchemas(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type": "object"}`:                   `no "properties"`,
		`[]`:                                   `no "properties"`,
		`{"properties": {"a": {}}}`:            `the key "id" is not among`,
		`{"properties": {"id": {}, "id": {}}}`: `the schema lists "id" twice`,
		`{"x-segue": {"format": 2, "shape": "new"}, "properties": {"id": {}}}`: "newer Segue",
		`{"properties": {"id": {"type": "varchar"}}}`:                          "not valid at properties.id.type",
		`{"properties": {"id": {"$ref": "other.json"}}}`:                       "only references within the schema",
		`{"properties": {"id": {"$ref": "#/properties/id"}}}`:                  "loop",
		`{"properties": {"id": {"enum": [1e999999999]}}}`:                      "too large an exponent",
	} {
		if _, err := NewValidator([]byte(schema), []string{"id"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", schema, err, want)
		}
	}
}
