package evolve

import (
	"cmp"
	"slices"
)

// A name keeps its meaning until phase 2. So a renamed column is written under
// both names, and one whose new name is still in use waits for it.

const (
	bothWritten = "both names are written until phase 2"
	nameWaits   = "takes the name at phase 2"
	takenBack   = "taken back"
)

// stageRenamed is splitRenamed for a table whose changes are staged.
func (d *draft) stageRenamed(matches []int) (copyFrom []int) {
	t := d.Table
	copyFrom = slices.Repeat([]int{-1}, len(matches))
	for i, j := range matches {
		source := d.shape.Columns[i].Name
		if j < 0 || t.Columns[j].Source == source && !t.Columns[j].Aside {
			continue
		}
		c, name := &t.Columns[j], d.Naming.plainColumn(source)
		change := Change{Change: "rename_column", Column: name, From: c.Source, To: name, Risk: Red, Action: takenBack}
		mirror := slices.IndexFunc(t.Columns, func(m Column) bool { return m.Mirrors == c.Name && !m.Aside && (m.Source == source || m.Name == name) })
		switch {
		case c.Name == name:
			c.Source, c.Waits = source, false
		case mirror >= 0:
			if !t.Columns[mirror].Staged {
				change.Action = bothWritten
			}
			d.promote(&t.Columns[mirror], c, source)
			matches[i] = mirror
		case d.isColumnHeld(name, j):
			c.Source, c.Waits, c.Aside, change.Action = source, true, false, nameWaits
		case c.Aside, d.Naming.fold(c.Name) == d.Naming.fold(name):
			// No query can tell the two names apart, or none relies on the old one.
			continue
		default:
			c.demote()
			copyFrom[i], matches[i] = j, -1
			continue
		}
		d.note(change)
	}
	return copyFrom
}

// demote makes c an old name. The caller says what it mirrors.
func (c *Column) demote() {
	if c.Waits {
		c.Source = c.Name
	}
	c.ID, c.Kept, c.Waits, c.Staged = "", true, false, !c.Interim
}

// promote lets an old name change places with the column that it mirrors, whose values it has.
func (d *draft) promote(mirror, c *Column, source string) {
	for j := range d.Table.Columns {
		if other := &d.Table.Columns[j]; other.Mirrors == c.Name || other == c {
			other.Mirrors = mirror.Name
		}
	}
	mirror.Source, mirror.Mirrors, mirror.Kept = source, "", c.Kept
	mirror.Phase = Phase{Interim: !mirror.Staged, Deprecated: c.Deprecated}
	c.Deprecated = false
	c.demote()
}

// isColumnHeld reports whether queries may rely on a column of that name, other than column self.
func (d *draft) isColumnHeld(name string, self int) bool {
	for j, c := range d.Table.Columns {
		if j != self && d.Naming.fold(c.Name) == d.Naming.fold(name) && (!c.Kept || c.Staged || c.Interim) {
			return true
		}
	}
	return false
}

// provisionalNames returns, for each new column whose name is held, the one that it has until phase 2.
func (d *draft) provisionalNames(matches []int, names nameSet) []string {
	provisional := make([]string, len(matches))
	for i, j := range matches {
		source := d.shape.Columns[i].Name
		name := d.Naming.plainColumn(source)
		// A name that merely collides with one of another live column is taken for good, and gets a hash.
		leaves := slices.ContainsFunc(d.Table.Columns, func(c Column) bool {
			return d.Naming.fold(c.Name) == d.Naming.fold(name) && (c.Waits || c.Kept && (c.Staged || c.Interim))
		})
		if j >= 0 || !leaves {
			continue
		}
		provisional[i] = d.Naming.numbered(name, "_incoming", func(name string) bool {
			return names.has(name) || d.hasColumn(name) || d.shape.ColumnIndex(name) >= 0
		})
		names.add(provisional[i])
		d.note(Change{Change: "replace_column", Column: name, From: provisional[i], To: name, Risk: Red, Action: nameWaits})
	}
	return provisional
}

// origin returns the column whose values the named one gets: itself, unless it is an old name.
func (t *Table) origin(name string) *Column {
	c := t.column(name)
	if c != nil && c.Mirrors != "" {
		return cmp.Or(t.column(c.Mirrors), c)
	}
	return c
}

// origins replaces the old names in a key.
func (t *Table) origins(key []string) []string {
	key = slices.Clone(key)
	for i, name := range key {
		if c := t.origin(name); c != nil {
			key[i] = c.Name
		}
	}
	return key
}
