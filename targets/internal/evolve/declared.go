package evolve

import (
	"slices"
	"strings"

	"segue/protocol"
	"segue/schemas"
)

const writtenUntil = "deprecated; written until phase 2"

// unapplied returns the table's declarations that have yet to take effect.
func (d *draft) unapplied() Declarations {
	return slices.DeleteFunc(d.Declared.Of(d.shape.Stream), func(m Declaration) bool { return slices.Contains(d.Table.Applied, m.label()) })
}

func (d *draft) columnRenames() (rs renames) {
	for _, m := range d.unapplied() {
		if m.RenameColumn != nil {
			rs = append(rs, *m.RenameColumn)
		}
	}
	return rs
}

// findRenamed returns the table that the shape's stream is declared to continue, or that it named until lately.
func (d *draft) findRenamed() *Table {
	for _, stream := range d.Declared.tableRenames().earlier(d.shape.Stream)[1:] {
		if i := slices.IndexFunc(d.known, func(t *Table) bool { return t.Stream == stream && !t.Aside }); i >= 0 {
			return d.known[i]
		}
	}
	if i := slices.IndexFunc(d.known, d.isAlias); i >= 0 {
		return d.known[i]
	}
	return nil
}

// isAlias reports whether another tap is still using an old name of t. Its rows then go to both names.
func (d *draft) isAlias(t *Table) bool {
	return d.shape.Identity == nil && !slices.Contains(d.Declared.tableRenames().earlier(d.shape.Stream), t.Stream) &&
		slices.ContainsFunc(t.Formers, func(f Former) bool { return !f.Stopped && f.Stream == d.shape.Stream })
}

// matchDeclared pairs each new column with the vanished one that it is declared to be.
func (d *draft) matchDeclared(matches []int) {
	t, rs := d.Table, d.columnRenames()
	for i := 0; i < len(matches) && len(rs) > 0; i++ {
		for _, from := range rs.earlier(d.shape.Columns[i].Name)[1:] {
			j := t.live(from)
			if j < 0 || slices.Contains(matches, j) || matches[i] >= 0 && !t.Columns[matches[i]].Kept {
				continue
			}
			matches[i] = j
			// The tap sees no change of type, and so would send no copy for the rebuild.
			t.Incomplete = t.Incomplete || d.shape.Identity != nil && d.Policy != Additive && d.breaks(&t.Columns[j], i)
		}
	}
}

// live returns the index of the column that is written from a source's, or -1.
func (t *Table) live(source string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Source == source && !c.Kept })
}

func (t *Table) hasLive(sources ...string) bool {
	return slices.ContainsFunc(sources, func(source string) bool { return t.live(source) >= 0 })
}

// noteApplied remembers the declarations that the table has now passed. before is nil for a new table.
func (d *draft) noteApplied(before *Table) {
	t, rs := d.Table, d.columnRenames()
	for _, m := range d.unapplied() {
		r := m.RenameColumn
		if r == nil {
			if m.DeprecateColumn != "" && before == nil && !t.hasLive(m.DeprecateColumn) {
				t.Applied = append(t.Applied, m.label())
			}
			continue
		}
		from, to := rs.earlier(r.From), rs.later(r.To)
		switch {
		case t.hasLive(from...) && !t.hasLive(r.To):
		case before == nil, before.hasLive(to...), before.hasLive(from...) && t.hasLive(to...):
			t.Applied = append(t.Applied, m.label())
		case before.hasLive(from...):
			d.mistake("migrations renames the column %q of %s to %q, but the stream has neither", r.From, m.Stream, r.To)
		default:
			d.mistake("migrations renames the column %q of %s, but %s has no such column", r.From, m.Stream, t.Name)
		}
	}
}

func (d *draft) mistake(format string, args ...any) {
	d.fail(protocol.Errorf(protocol.ExitUsage, format, args...).WithRemedy("Nothing was changed. Mend or remove that item of the migrations setting."))
}

func (d *draft) isTableDeprecated() bool {
	return slices.ContainsFunc(d.Declared.Of(d.shape.Stream), func(m Declaration) bool { return m.DeprecateTable })
}

// withoutMuted leaves out the deprecated columns that t has stopped writing, or never had.
func (d *draft) withoutMuted(t *Table) Shape {
	declared := d.Declared.Of(d.shape.Stream)
	if len(declared) == 0 && !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Muted }) {
		return d.shape
	}
	shape, table := d.shape, *d.shape.Table
	shape.Table, table.Columns = &table, []schemas.Column{}
	for i, j := range match(t, d.shape) {
		c := d.shape.Columns[i]
		muted := j >= 0 && t.Columns[j].Muted || j < 0 && slices.ContainsFunc(declared, func(m Declaration) bool { return m.DeprecateColumn == c.Name })
		if !muted || slices.Contains(table.Key, c.Name) {
			table.Columns = append(table.Columns, c)
		} else if d.shape.isUnlisted(i) {
			shape.Unlisted--
		}
	}
	return shape
}

// Deprecate plans the deprecations that are declared for a table. They need no SCHEMA: the tap may send none.
func (p *Planner) Deprecate(known []*Table, t *Table) (Plan, error) {
	d := p.amend(known, t)
	d.withdrawDeprecations()
	for _, m := range d.unapplied() {
		if d.Table == nil || t.Aside || m.DeprecateColumn == "" && !m.DeprecateTable || d.isLost() {
			continue
		}
		d.Table.Applied = append(d.Table.Applied, m.label())
		if m.DeprecateTable {
			d.deprecateTable()
		} else {
			d.deprecateColumn(m)
		}
	}
	return d.finish(t)
}

// withdrawDeprecations takes back those that have left the settings before their phase 2.
func (d *draft) withdrawDeprecations() {
	t, declared := d.Table, d.Declared.Of(d.shape.Stream)
	isDeclared := func(label string) bool {
		return slices.ContainsFunc(declared, func(m Declaration) bool { return m.label() == label })
	}
	t.Applied = slices.DeleteFunc(t.Applied, func(label string) bool { return strings.HasPrefix(label, "deprecate_") && !isDeclared(label) })
	if t.Deprecated && !d.isTableDeprecated() {
		t.Deprecated = false
		d.note(Change{Change: "restore_table", Risk: Green, Action: takenBack})
	}
	for j, c := range t.Columns {
		if c.Deprecated && !slices.ContainsFunc(t.Columns, func(named Column) bool {
			return (named.Name == c.Name || named.Mirrors == c.Name) && isDeclared(Declaration{DeprecateColumn: named.Source}.label())
		}) {
			t.Columns[j].Deprecated = false
			d.note(Change{Change: "restore_column", Column: c.Name, Risk: Green, Action: takenBack})
		}
	}
}

func (d *draft) deprecateTable() {
	switch t := d.Table; {
	case t.Dropped:
		t.Muted = true
	case d.stages():
		t.Deprecated = true
		d.note(Change{Change: "drop_table", Risk: Orange, Action: writtenUntil})
	default:
		t.Muted = true
		d.dropTable()
	}
}

func (d *draft) deprecateColumn(m Declaration) {
	t := d.Table
	j := t.live(m.DeprecateColumn)
	if j < 0 {
		j = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Source == m.DeprecateColumn })
	}
	if j < 0 {
		d.mistake("migrations deprecates the column %q of %s, but %s has no such column", m.DeprecateColumn, m.Stream, t.Name)
		return
	}
	switch c := &t.Columns[j]; {
	case c.Kept:
		c.Muted = c.Mirrors == ""
	case slices.Contains(t.origins(t.Key), c.Name):
		d.mistake("migrations deprecates the column %q of %s, which is part of its key", m.DeprecateColumn, m.Stream)
	case d.stages():
		c.Deprecated = true
		d.note(Change{Change: "drop_column", Column: c.Name, From: c.Type.String(), Risk: Orange, Action: writtenUntil})
	default:
		c.Muted = true
		d.retire(j, t.Rebuild != nil)
	}
}
