package evolve

import (
	"slices"

	"segue/protocol/bookkeeping"
	"segue/protocol/supervision"
	"segue/schemas"
)

// Before returns the table that queries relied on before any open window, or nil if there was none.
func (t *Table) Before(n Naming) *Table {
	if t.Window == nil {
		return t.After(n, nil)
	}
	return t.Window.Before
}

// After returns the table under the names that phase 2 gives it, or nil if it is then out of use.
// Its columns are in the order of t's, and those that are out of use are Kept.
func (t *Table) After(n Naming, known []*Table) *Table {
	replaced := !t.Waits && slices.ContainsFunc(known, func(other *Table) bool { return other.Waits && other.Source == t.Source })
	if t.Dropped || t.Deprecated || t.Aside || replaced {
		return nil
	}
	after := t.clone()
	if t.Waits {
		after.Name = n.plainTable(t.Source)
	}
	after.Key = t.origins(t.Key)
	for j, c := range t.Columns {
		after.Columns[j].Kept = c.Kept || c.Deprecated
		if c.Waits {
			after.Columns[j].Name = n.plainColumn(c.Source)
		}
	}
	for i, name := range after.Key {
		if j := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); j >= 0 {
			after.Key[i] = after.Columns[j].Name
		}
	}
	return after
}

// Outline describes the columns in use. parents has tables by their sources; a foreign key to any other is left out.
func (t *Table) Outline(parents map[Name]*Table) *supervision.Outline {
	if t == nil {
		return nil
	}
	outline := &supervision.Outline{Name: t.Name.String(), Columns: []supervision.OutlineColumn{}, Key: append([]string{}, t.origins(t.Key)...), ForeignKeys: []schemas.ForeignKey{}}
	for _, c := range t.Columns {
		if !c.Kept {
			outline.Columns = append(outline.Columns, supervision.OutlineColumn{Name: c.Name, Type: c.Type.String()})
		}
	}
	for _, key := range t.ForeignKeys {
		if to := parents[Name{key.Schema, key.Table}]; to != nil {
			outline.ForeignKeys = append(outline.ForeignKeys, schemas.ForeignKey{Columns: t.physicalNames(key.Columns), Table: to.Name.String(), References: to.physicalNames(key.References)})
		}
	}
	return outline
}

func (t *Table) physicalNames(sources []string) []string {
	names := slices.Clone(sources)
	for i, source := range sources {
		if j := t.live(source); j >= 0 {
			names[i] = t.Columns[j].Name
		}
	}
	return names
}

// The places of a preview.
const (
	PreviewSuffix = bookkeeping.PreviewSuffix
	PreviewPrefix = bookkeeping.PreviewPrefix
)

// PreviewName names the view that previews a table: in a schema of its own if apart is set, or else beside the table.
func (n Naming) PreviewName(table Name, apart bool, taken func(Name) bool) Name {
	schema, view := table.Schema, PreviewPrefix+table.Table
	if apart {
		schema, view = n.forTables().suffixed(schema, PreviewSuffix), table.Table
	}
	return Name{schema, n.forTables().choose(view, table.String(), func(view string) bool { return taken(Name{schema, view}) })}
}
