package schemas

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestJSONSchemaText(t *testing.T) {
	table := Table{
		Identity: &Identity{Epoch: "e", TableID: "7", Shape: 3, System: "postgres", Schema: "public", Table: "a<b"},
		Key:      []string{"id"},
		Columns: []Column{
			{ID: "1", Name: "id", Type: Type{Kind: Int16}},
			{ID: "4", Name: "total", Type: Type{Kind: Decimal, Size: 12, Scale: 2}, Fill: json.RawMessage("0.00")},
			{ID: "5", Name: "day", Type: Type{Kind: Date}, Special: true},
			{ID: "6", Name: "hash", Type: Type{Kind: Bytes, Size: 4}},
		},
	}
	want := `{"type":"object","x-segue":{"format":1,"epoch":"e","table_id":"7","shape":3,"system":"postgres","schema":"public","table":"a<b"},` +
		`"properties":{"id":{"type":["integer"],"minimum":-32768,"maximum":32767,"x-segue":{"id":"1","type":"int16"}},` +
		`"total":{"type":["number","null"],"x-segue":{"id":"4","type":"decimal(12,2)","fill":0.00}},` +
		`"day":{"type":["string","null"],"x-segue":{"id":"5","type":"date","special":true}},` +
		`"hash":{"type":["string","null"],"contentEncoding":"base16","maxLength":8,"x-segue":{"id":"6","type":"bytes(4)"}},` +
		`"_sdc_deleted_at":{"type":["string","null"],"format":"date-time"}}}`
	if got := string(table.JSONSchema()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTableSurvivesItsJSONSchema(t *testing.T) {
	anyName := rapid.OneOf(rapid.String(), rapid.StringMatching(`[%#/~?01 "\\$]{0,4}`),
		rapid.SampledFrom([]string{"id", "type", "properties", "$ref", "$id", "x-segue", "required"}))
	rapid.Check(t, func(t *rapid.T) {
		want := &Table{Identity: &Identity{
			Epoch: "e", Table: anyName.Draw(t, "table"), Dropped: rapid.Bool().Draw(t, "dropped"),
			ForeignKeys: []ForeignKey{{Columns: []string{"a"}, Table: "u", References: []string{"b"}}},
		}}
		names := rapid.SliceOfNDistinct(anyName, 1, 8, rapid.ID).Draw(t, "names")
		for i, name := range names {
			want.Columns = append(want.Columns, Column{
				ID: strconv.Itoa(i), Name: name, Type: anyColumnType.Draw(t, "type"), Special: rapid.Bool().Draw(t, "special"),
				Fill: rapid.SampledFrom([]json.RawMessage{nil, []byte(`1.50`), []byte(`"<x>"`)}).Draw(t, "fill"),
			})
		}
		want.Key = slices.Concat(names[:rapid.IntRange(1, len(names)).Draw(t, "key")])
		v, err := NewValidator(want.JSONSchema(), want.Key)
		if err != nil {
			t.Fatalf("%s: %v", want.JSONSchema(), err)
		}
		if !reflect.DeepEqual(v.Table(), want) {
			t.Fatalf("%s read back as %+v", want.JSONSchema(), v.Table())
		}
	})
}
