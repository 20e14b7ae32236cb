package evolve

import (
	"slices"

	"segue/schemas"
)

// evolveColumns follows the shape's columns and key. existing is the table before the plan.
func (d *draft) evolveColumns(existing *Existing) {
	t := d.Table
	names := d.reconcile(existing)
	d.shape = d.withoutMuted(t)
	d.claimColumns(existing, names)
	matches := match(t, d.shape)
	d.matchDeclared(matches)
	d.rewindWidenings(matches)
	if d.takesBack(matches) {
		d.run(DropTable{t.Rebuild.Name})
		d.cancelRebuild("dropped, because the change was taken back")
	}
	rekeyed := d.keyDiffers(matches, t.Key)
	rebuild := d.needsCopy(matches, rekeyed)
	if !d.shape.continues(t) || !hasDistinctIDs(d.shape) {
		for j := range t.Columns {
			t.Columns[j].ID = ""
		}
	}
	copyFrom := d.splitRenamed(matches)
	matches = d.retireUnmatched(matches, rebuild || rekeyed || t.Rebuild != nil)
	provisional := d.provisionalNames(matches, names)
	wanted := d.arrangeNames(matches, names, provisional)
	for i, j := range matches {
		if j >= 0 {
			d.followColumn(&t.Columns[j], i, rebuild)
			continue
		}
		d.addColumn(i, wanted[i], copyFrom[i], rebuild)
		if provisional[i] != "" {
			added := &t.Columns[len(t.Columns)-1]
			added.Waits, added.Interim = true, true
		}
	}
	switch {
	case !rekeyed && !rebuild && len(d.retypes) == 0:
	case d.stagesRebuild():
		d.stageRebuild(rekeyed)
	default:
		d.rebuild(rekeyed)
	}
	t.freezeIfKeyless()
}

// reconcile forgets the columns that users have dropped, and returns the names
// that a source column may not take: the reserved ones and users' own.
func (d *draft) reconcile(existing *Existing) nameSet {
	t, names := d.Table, d.Naming.newColumnSet()
	if existing == nil || len(existing.Columns) == 0 {
		return names
	}
	t.forgetDroppedStamps(existing)
	t.Unclaimed = slices.DeleteFunc(t.Unclaimed, func(name string) bool { return existing.column(name) == nil })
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
		Fill: source.Fill, Unlisted: d.shape.isUnlisted(i), Hashed: source.Hashed, Inferred: source.Inferred,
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
	if d.stages() {
		return d.stageRenamed(matches)
	}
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
		if c := t.Columns[j]; c.Kept || c.Unlisted || d.shape.awaits(c) || slices.Contains(matches, j) || !d.retire(j, rebuilding) {
			continue
		}
		for i := range matches {
			if matches[i] > j {
				matches[i]--
			}
		}
	}
	return matches
}

// retire stops writing column j, and reports whether it has left the table's columns.
func (d *draft) retire(j int, rebuilding bool) (removed bool) {
	t := d.Table
	c := &t.Columns[j]
	change := Change{Change: "drop_column", Column: c.Name, From: c.Type.String(), Risk: Orange, Action: "dropped"}
	if c.Kept = true; d.keeps() || d.shape.spares(*c, t) {
		c.Staged, change.Action = d.stages(), "kept"
		d.note(change)
		return false
	}
	d.note(change)
	for other := range t.Columns {
		if t.Columns[other].Mirrors == c.Name {
			t.Columns[other].Mirrors = ""
		}
	}
	if c.Doomed = rebuilding; rebuilding {
		return false
	}
	for _, table := range t.Served() {
		d.run(DropColumn{table, c.Name})
	}
	t.Columns = slices.Delete(t.Columns, j, j+1)
	return true
}

// spares reports whether the shape lacks a column of t only for a guard that may not erase what is stored.
func (s Shape) spares(c Column, t *Table) bool {
	return slices.ContainsFunc(s.identity().Guards, func(g schemas.Guard) bool {
		return g.Kind != schemas.GuardWhere && !g.Erase && (g.Name == c.Source || s.continues(t) && c.ID != "" && g.ID == c.ID)
	})
}

// addColumn adds column i of the shape, with its fill or with the values of column copyFrom.
func (d *draft) addColumn(i int, name string, copyFrom int, rebuild bool) {
	t, c := d.Table, d.newColumn(i)
	c.Name = name
	if copyFrom < 0 {
		fill := d.fill(&c, c.Fill)
		d.addEverywhere(c, fill)
		d.note(Change{Change: "add_column", Column: name, To: c.Type.String(), Risk: Green, Action: "added"})
		t.Columns = append(t.Columns, c)
		return
	}
	old := t.Columns[copyFrom]
	c.Type, c.Physical, c.Old, c.Hashed = old.Type, old.Physical, old.Old, old.Hashed
	change := Change{Change: "rename_column", Column: name, From: old.Source, To: name, Risk: Red, Action: oldNameKept}
	if d.stages() {
		c.Interim, c.Deprecated, change.Action = true, old.Deprecated, bothWritten
		t.Columns[copyFrom].Deprecated = false
	}
	for j, other := range t.Columns {
		if other.Mirrors == old.Name || j == copyFrom && (d.stages() || slices.Contains(t.Key, old.Name)) {
			t.Columns[j].Mirrors = name
		}
	}
	d.addEverywhere(c, schemas.Value{})
	for _, table := range t.Fed() {
		d.run(CopyColumn{table, old.Name, name})
	}
	d.note(change)
	d.followColumn(&c, i, rebuild)
	t.Columns = append(t.Columns, c)
}

// addEverywhere spares an old name that still has a column which the new one had lost.
func (d *draft) addEverywhere(c Column, fill schemas.Value) {
	t := d.Table
	for _, table := range t.alike() {
		if d.Lost && d.former(t, table) >= 0 && d.describe(table) != nil && d.describe(table).column(c.Name) != nil {
			continue
		}
		d.run(AddColumn{table, Definition{Name: c.Name, Type: t.physical(c, table)}, fill})
	}
}

// followColumn brings a stored column up to column i of the shape.
func (d *draft) followColumn(c *Column, i int, rebuild bool) {
	source := d.shape.Columns[i]
	d.followType(c, i, rebuild)
	if c.Kept {
		d.note(Change{Change: "restore_column", Column: c.Name, To: source.Type.String(), Risk: Green, Action: "written again"})
		if source.Inferred && !rebuild {
			for _, table := range d.Table.sharing(c) {
				d.run(ClearColumn{table, c.Name})
			}
		}
		widened := *c
		if fill := d.fill(&widened, source.Fill); fill.Token != schemas.NullToken && !rebuild {
			d.retype(c, widened.Physical)
			for _, table := range d.Table.sharing(c) {
				d.run(FillColumn{table, Definition{Name: c.Name, Type: c.Physical}, fill})
			}
		}
	}
	c.ID, c.Source, c.Fill, c.Unlisted = d.columnID(i), source.Name, source.Fill, d.shape.isUnlisted(i)
	c.Hashed, c.Inferred = c.Hashed && source.Hashed, source.Inferred
	c.Kept, c.Aside, c.Doomed, c.Staged, c.Muted = false, false, false, false, false
}
