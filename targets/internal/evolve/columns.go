package evolve

import (
	"slices"
	"strconv"

	"segue/schemas"
)

// evolveColumns follows the shape's columns and key. existing is the table before the plan.
func (d *draft) evolveColumns(existing *Existing) {
	t := d.Table
	names := d.reconcile(existing)
	matches := match(t, d.shape)
	rekeyed := d.keyDiffers(matches)
	rebuild := d.needsCopy(matches, rekeyed)
	if !d.shape.continues(t) || !hasDistinctIDs(d.shape) {
		for j := range t.Columns {
			t.Columns[j].ID = ""
		}
	}
	copyFrom := d.splitRenamed(matches)
	matches = d.retireUnmatched(matches, rebuild || rekeyed || t.Rebuild != nil)
	wanted := d.arrangeNames(matches, names)
	for i, j := range matches {
		if j >= 0 {
			d.followColumn(&t.Columns[j], i, rebuild)
		} else {
			d.addColumn(i, wanted[i], copyFrom[i], rebuild)
		}
	}
	if rekeyed || rebuild {
		d.rebuild(rekeyed)
	}
}

// reconcile forgets the columns that users have dropped, and returns the names
// that a source column may not take: the reserved ones and users' own.
func (d *draft) reconcile(existing *Existing) nameSet {
	t, names := d.Table, d.Naming.newColumnSet()
	if existing == nil || len(existing.Columns) == 0 {
		return names
	}
	foreign := map[string]bool{}
	for _, c := range existing.Columns {
		foreign[c.Name] = true
	}
	t.Columns = slices.DeleteFunc(t.Columns, func(c Column) bool {
		gone := !foreign[c.Name] && t.Rebuild == nil
		d.Lost = d.Lost || gone && !c.Kept
		delete(foreign, c.Name)
		return gone
	})
	for name := range foreign {
		names.add(name)
	}
	return names
}

func (d *draft) newColumn(i int) Column {
	source := d.shape.Columns[i]
	return Column{
		ID: d.columnID(i), Source: source.Name, Type: source.Type, Physical: d.store(source.Type),
		Fill: source.Fill, Unlisted: d.shape.isUnlisted(i),
	}
}

// columnID returns no id for a column that shares it with another.
func (d *draft) columnID(i int) string {
	id := d.shape.Columns[i].ID
	for other, c := range d.shape.Columns {
		if id != "" && other != i && c.ID == id {
			return ""
		}
	}
	return id
}

// splitRenamed turns each rename, under the additive policy, into a kept column
// and a new one. It returns the kept column's index for each new one, else -1.
func (d *draft) splitRenamed(matches []int) (copyFrom []int) {
	copyFrom = slices.Repeat([]int{-1}, len(matches))
	for i, j := range matches {
		if j < 0 || d.Policy != Additive || d.Table.Columns[j].Source == d.shape.Columns[i].Name {
			continue
		}
		old := &d.Table.Columns[j]
		old.ID, old.Kept = "", true
		copyFrom[i], matches[i] = j, -1
	}
	return copyFrom
}

// retireUnmatched keeps or drops the columns that the shape lacks, and returns
// matches for the columns that remain. During a rebuild, drops wait for its end.
func (d *draft) retireUnmatched(matches []int, rebuilding bool) []int {
	t := d.Table
	for j := len(t.Columns) - 1; j >= 0; j-- {
		c := &t.Columns[j]
		if c.Kept || c.Unlisted || slices.Contains(matches, j) {
			continue
		}
		change := Change{Change: "drop_column", Column: c.Name, From: c.Type.String(), Risk: Orange, Action: "dropped"}
		switch c.Kept = true; {
		case !d.Drop || d.Policy == Additive:
			change.Action = "kept"
		case rebuilding:
			c.Doomed = true
		default:
			d.run(DropColumn{t.Name, c.Name})
			t.Columns = slices.Delete(t.Columns, j, j+1)
			for i := range matches {
				if matches[i] > j {
					matches[i]--
				}
			}
		}
		d.note(change)
	}
	return matches
}

// arrangeNames renames columns and moves kept ones out of the way. It returns
// the physical name for each column of the shape.
func (d *draft) arrangeNames(matches []int, names nameSet) []string {
	t := d.Table
	wanted, matched := make([]string, len(matches)), make([]bool, len(t.Columns))
	for i, j := range matches {
		if j < 0 {
			continue
		}
		if matched[j] = true; t.Columns[j].Source == d.shape.Columns[i].Name && !t.Columns[j].Aside {
			wanted[i] = t.Columns[j].Name
			names.add(wanted[i])
		}
	}
	for j, c := range t.Columns {
		if !matched[j] && !c.Kept {
			names.add(c.Name)
		}
	}
	for i := range wanted {
		if wanted[i] == "" {
			wanted[i] = names.claim(d.shape.Columns[i].Name)
		}
	}
	inUse := func(name string) bool {
		return slices.ContainsFunc(t.Columns, func(c Column) bool { return d.Naming.fold(c.Name) == d.Naming.fold(name) })
	}
	taken := func(name string) bool { return names.has(name) || inUse(name) }
	for j := range t.Columns {
		if c := &t.Columns[j]; !matched[j] && c.Kept && names.has(c.Name) {
			to := d.Naming.numbered(c.Name, "_old", taken)
			d.note(Change{Change: "replace_column", Column: c.Name, From: c.Name, To: to, Risk: Orange, Action: "moved aside"})
			d.renameColumn(c, to)
			c.Aside = true
		}
	}
	// A name that is still in use, as in a swap, is reached by way of a spare one.
	var waiting []int
	for i, j := range matches {
		if j < 0 || t.Columns[j].Name == wanted[i] {
			continue
		}
		c, to := &t.Columns[j], wanted[i]
		d.note(Change{Change: "rename_column", Column: to, From: c.Name, To: to, Risk: Red, Action: "renamed"})
		if inUse(to) {
			to, waiting = d.Naming.numbered(ControlPrefix+strconv.Itoa(j), "", taken), append(waiting, i)
		}
		d.renameColumn(c, to)
	}
	for _, i := range waiting {
		d.renameColumn(&t.Columns[matches[i]], wanted[i])
	}
	return wanted
}

func (d *draft) renameColumn(c *Column, to string) {
	t := d.Table
	for _, name := range t.Names() {
		d.run(RenameColumn{name, c.Name, to})
	}
	keys := [][]string{t.Key}
	if t.Rebuild != nil {
		keys = append(keys, t.Rebuild.OldKey)
	}
	for _, key := range keys {
		if i := slices.Index(key, c.Name); i >= 0 {
			key[i] = to
		}
	}
	for j := range t.Columns {
		if t.Columns[j].Mirrors == c.Name {
			t.Columns[j].Mirrors = to
		}
	}
	c.Name = to
}

// addColumn adds column i of the shape, with its fill or with the values of column copyFrom.
func (d *draft) addColumn(i int, name string, copyFrom int, rebuild bool) {
	t, c := d.Table, d.newColumn(i)
	c.Name = name
	if copyFrom < 0 {
		fill := d.fill(&c, c.Fill)
		for _, table := range t.Names() {
			d.run(AddColumn{table, Definition{Name: name, Type: c.Physical}, fill})
		}
		d.note(Change{Change: "add_column", Column: name, To: c.Type.String(), Risk: Green, Action: "added"})
		t.Columns = append(t.Columns, c)
		return
	}
	old := t.Columns[copyFrom]
	c.Type, c.Physical = old.Type, old.Physical
	for j, other := range t.Columns {
		if other.Mirrors == old.Name || j == copyFrom && slices.Contains(t.Key, old.Name) {
			t.Columns[j].Mirrors = name
		}
	}
	for _, table := range t.Names() {
		d.run(AddColumn{Table: table, Column: Definition{Name: name, Type: c.Physical}})
	}
	d.run(CopyColumn{t.Written(), old.Name, name})
	d.note(Change{Change: "rename_column", Column: name, From: old.Source, To: name, Risk: Red, Action: "copied; the old name is kept"})
	d.followColumn(&c, i, rebuild)
	t.Columns = append(t.Columns, c)
}

// followColumn brings a stored column up to column i of the shape.
func (d *draft) followColumn(c *Column, i int, rebuild bool) {
	source := d.shape.Columns[i]
	d.followType(c, i, rebuild)
	if c.Kept {
		d.note(Change{Change: "restore_column", Column: c.Name, To: source.Type.String(), Risk: Green, Action: "written again"})
		widened := *c
		if fill := d.fill(&widened, source.Fill); fill.Token != schemas.NullToken && !rebuild {
			d.retype(c, widened.Physical)
			d.run(FillColumn{d.Table.Written(), Definition{Name: c.Name, Type: c.Physical}, fill})
		}
	}
	c.ID, c.Source, c.Fill, c.Unlisted = d.columnID(i), source.Name, source.Fill, d.shape.isUnlisted(i)
	c.Kept, c.Aside, c.Doomed = false, false, false
}
