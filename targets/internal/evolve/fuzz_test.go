package evolve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"segue/schemas"
)

// FuzzStoredForms wants what is read from a control table to be stored, and read again, unchanged.
func FuzzStoredForms(f *testing.F) {
	f.Add(`{"stream":"s-t","name":{"table":"t"},"key":["a"],"mark":"timestamp(6)","rebuild":{"name":{"table":"t_incoming"},"staged":true},
		"columns":[{"source":"A","name":"a","type":"decimal(4,2)","physical":"text(9):char(9)","fill":{"k":1.10},"old":{"type":"int16","physical":"int64"}}],
		"window":{"id":1,"names":[{"table":"t"}],"opened_at":"2026-01-31T08:00:00Z","before":{"stream":"s-t"}},"inherited":{"version":2}}`)
	f.Add(`[{"kind":"AddColumn","fields":{"Table":{"table":"t"},"Column":{"Name":"a","Type":"bytes(2)"},"Fill":{"Token":1,"Bytes":"MDA="}}},
		{"kind":"RetypeColumn","fields":{"From":"int32","To":"decimal"}},{"kind":"SwapTable","fields":null}]`)
	f.Fuzz(func(t *testing.T, text string) {
		checkStored[Table](t, text)
		checkStored[Steps](t, text)
	})
}

func checkStored[T any](t *testing.T, text string) {
	var first, again T
	if json.Unmarshal([]byte(text), &first) != nil {
		return
	}
	stored, err := json.Marshal(first)
	if err != nil {
		return // Package time reads offsets that it will not write.
	}
	if err := json.Unmarshal(stored, &again); err != nil {
		t.Fatalf("%s is stored, and cannot be read: %v", stored, err)
	}
	if twice, err := json.Marshal(again); err != nil || !bytes.Equal(twice, stored) {
		t.Errorf("%s reads back as %s, %v", stored, twice, err)
	}
}

// FuzzNames plans a table for a stream and columns of any names, which must get legal and distinct ones, and keep them.
func FuzzNames(f *testing.F) {
	f.Add("sales-order-items", "id,ID,,_sdc_table_version,rowid")
	f.Add("_Segue_tables", "a\x00b,a_b,"+strings.Repeat("é", 40)+","+strings.Repeat("é", 41))
	f.Add("a-b-c.D-"+strings.Repeat("x", 70), strings.Repeat("long_name_", 7))
	naming := Naming{MaxBytes: 63, IgnoresCase: true, ReservedColumns: []string{"rowid"}, Schema: "public", KeepsSchemas: true}
	adoption := Adoption{Variants: true, Claims: func(bool) (Claims, error) { return Claims{}, nil }, HasRows: func(Name) (bool, error) { return false, nil }}
	f.Fuzz(func(t *testing.T, stream, columns string) {
		if stream == "" || !utf8.ValidString(stream+" "+columns) || len(columns) > 1000 {
			return
		}
		shape := Shape{Stream: stream, Table: new(schemas.Table)}
		for _, name := range slices.Compact(slices.Sorted(strings.SplitSeq(columns, ","))) {
			shape.Columns = append(shape.Columns, schemas.Column{Name: name, Type: schemas.Type{Kind: schemas.Text}})
		}
		catalog := map[Name]*Existing{}
		p := Planner{Naming: naming, Types: sameTypes{}, Adoption: adoption, Describe: func(name Name) (*Existing, error) { return catalog[name], nil }}
		plan, err := p.Plan(nil, shape)
		if err != nil {
			t.Fatal(err)
		}
		create, seen := plan.Steps[0].(CreateTable), map[string]bool{"rowid": true}
		for _, name := range append(definedNames(create.Columns), create.Table.Schema, create.Table.Table) {
			if name == "" || len(name) > naming.MaxBytes || !utf8.ValidString(name) || strings.Contains(name, "\x00") {
				t.Errorf("the name %q is not legal", name)
			}
		}
		// A name that had a NUL ends in a hash, as no control table's does.
		if strings.HasPrefix(strings.ToLower(create.Table.Table), ControlPrefix) && !strings.Contains(stream, "\x00") {
			t.Errorf("%s is named like a control table", create.Table)
		}
		catalog[create.Table] = &Existing{IsTable: true}
		for _, column := range create.Columns {
			if seen[strings.ToLower(column.Name)] {
				t.Errorf("the name %q is taken", column.Name)
			}
			seen[strings.ToLower(column.Name)] = true
			catalog[create.Table].Columns = append(catalog[create.Table].Columns, ExistingColumn{Definition: column})
		}
		if again, err := p.Plan([]*Table{plan.Table}, shape); err != nil || len(again.Steps) > 0 {
			t.Errorf("the same shape again asks for %v, %v", again.Steps, err)
		}
		if adopted, err := p.Plan(nil, shape); err != nil || fmt.Sprint(adopted.Steps) != fmt.Sprint([]Step{AdoptTable{create.Table, definedNames(create.Columns[:len(shape.Columns)])}}) {
			t.Errorf("adopting the table asks for %v, %v", adopted.Steps, err)
		}
	})
}

// sameTypes stores every type as it is.
type sameTypes struct{}

func (sameTypes) Store(t schemas.Type, _ string) schemas.Type { return t }

func (sameTypes) HoldsSpecial(schemas.Type, []byte) bool { return false }
