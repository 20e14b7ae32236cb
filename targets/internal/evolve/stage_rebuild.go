package evolve

import (
	"slices"

	"segue/schemas"
)

const swapWaits = "rebuilt; swapped at phase 2"

// stagesRebuild is false for a rebuild that began under another policy: its old table has stood still since.
func (d *draft) stagesRebuild() bool {
	return d.stages() && (d.Table.Rebuild == nil || d.Table.Rebuild.Staged)
}

// Rekeyed reports whether the incoming table has another key than the old one.
func (t *Table) Rekeyed() bool {
	return t.Rebuild != nil && !sameSet(t.origins(t.Rebuild.OldKey), t.origins(t.Key))
}

// physical returns the type of c in one of t's tables.
func (t *Table) physical(c Column, table Name) schemas.Type {
	if c.Old != nil && (t.Rebuild == nil || table != t.Rebuild.Name) {
		return c.Old.Physical
	}
	return c.Physical
}

// stageRebuild starts the incoming table, or brings it to another key or types.
func (d *draft) stageRebuild(rekeyed bool) {
	t := d.Table
	from, key := t.Written(), t.Key
	if rekeyed {
		key = d.wantedKey()
		d.note(Change{Change: "change_key", From: spellKey(t.Key), To: spellKey(key), Risk: Red, Action: swapWaits})
	}
	started := t.Rebuild == nil
	if started {
		t.Rebuild = &Rebuild{Name: d.spareName(t.Name, "_incoming"), OldKey: t.Key, Staged: true}
	}
	r := t.Rebuild
	t.Key = t.origins(key)
	switch {
	case d.shape.Identity != nil:
		if !started {
			d.run(DropTable{r.Name})
		}
		r.Shape, r.Complete = d.shape.Identity.Shape, false
		d.run(d.createStep(r.Name))
	case started:
		r.Complete = true
		d.fillFrom(from, r.Name, rekeyed)
	case rekeyed:
		via := d.spareName(t.Name, "_rekeying")
		d.fillFrom(from, via, true)
		d.run(DropTable{from}, RenameTable{via, from})
	default:
		t.Key = key
	}
	for _, step := range d.retypes {
		d.retype(t.column(step.Column), step.To)
	}
}

// fillFrom makes a table with the present key out of another's rows, for a tap that cannot be asked for them.
func (d *draft) fillFrom(from, to Name, rekeyed bool) {
	if rekeyed {
		d.run(CheckKey{from, d.Table.Key})
	}
	create := d.createStep(to)
	d.run(create, CopyRows{From: from, To: to, Columns: definedNames(create.Columns), LiveOnly: rekeyed})
}

// freezeIfKeyless stops writing the old table once a record can no longer find its row there.
func (t *Table) freezeIfKeyless() {
	r := t.Rebuild
	if r == nil || !r.Staged {
		return
	}
	key, rekeyed := r.OldKey, t.Rekeyed()
	if len(key) == 0 {
		key = t.Key
	}
	r.Stale = r.Stale || slices.ContainsFunc(key, func(name string) bool {
		c := t.origin(name)
		return c == nil || c.Kept || rekeyed && len(t.Key) > 0 && c.Old != nil && c.Old.Physical != c.Physical
	})
}

// takesBack reports whether the shape suits the old table again, and that table has or will get every row.
func (d *draft) takesBack(matches []int) bool {
	t := d.Table
	r := t.Rebuild
	if r == nil || !r.Staged || d.keyDiffers(matches, r.OldKey) {
		return false
	}
	for i, j := range matches {
		if j >= 0 && d.breaks(t.Columns[j].reverted(), i) {
			return false
		}
	}
	copyFollows := d.shape.Identity != nil && (d.keyDiffers(matches, t.Key) || d.anyBreaks(matches))
	return copyFollows || r.Unfit == 0 && !r.Stale
}

// reverted returns c as the old table has it.
func (c Column) reverted() *Column {
	if c.Old != nil {
		c.Type, c.Physical, c.Old = c.Old.Type, c.Old.Physical, nil
	}
	return &c
}

// cancelRebuild goes back to the old table. The caller disposes of the incoming one, and says how.
func (d *draft) cancelRebuild(action string) {
	t := d.Table
	for j, c := range t.Columns {
		t.Columns[j] = *c.reverted()
	}
	d.note(Change{Change: "cancel_rebuild", From: t.Rebuild.Name.String(), Risk: Green, Action: action})
	t.Key, t.Rebuild = t.Rebuild.OldKey, nil
}
