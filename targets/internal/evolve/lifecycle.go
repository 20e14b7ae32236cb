package evolve

import (
	"slices"

	"segue/protocol"
)

// establish makes the table of a stream not seen before, or adopts the one that has its name.
func (d *draft) establish() {
	t := d.Table
	t.Stream = d.shape.Stream
	t.Source, _ = d.shape.origin()
	// A table of the destination's own schema may be a copy, so to load it under another name would copy the copies.
	d.refuseSource(d.plainName(t.Source))
	d.shape = d.withoutMuted(t)
	if d.stages() && d.isTableHeld(t.Source) {
		wanted := d.plainName(t.Source)
		t.Name, t.Waits, t.Interim = d.spareName(wanted, "_incoming"), true, true
		d.note(Change{Table: wanted.String(), Change: "replace_table", From: t.Name.String(), To: wanted.String(), Risk: Red, Action: nameWaits})
	} else {
		d.displace(t.Source)
		if t.Name == (Name{}) {
			d.moveNamesake(t.Source)
			t.Name = d.tableName(t.Source)
		}
	}
	d.refuseSource(t.Name)
	d.refuseSwap()
	d.findVariant()
	if existing := d.occupant(t.Name); existing != nil {
		d.adopt(existing)
	} else {
		d.create()
	}
	d.stamp()
	d.noteApplied(nil)
}

// occupant describes what will have a name once the displaced table has left.
func (d *draft) occupant(name Name) *Existing {
	vacated := slices.ContainsFunc(d.Steps, func(s Step) bool {
		rename, ok := s.(RenameTable)
		return ok && d.Naming.same(rename.Table, name)
	})
	if vacated {
		return nil
	}
	return d.describe(name)
}

func (d *draft) create() {
	t, names := d.Table, d.Naming.newColumnSet()
	t.Columns = nil
	for i := range d.shape.Columns {
		c := d.newColumn(i)
		c.Name = names.claim(c.Source)
		t.Columns = append(t.Columns, c)
	}
	t.Key = d.wantedKey()
	d.chooseStamps(nil)
	step := d.createStep(t.Name)
	if t.Waits {
		step.Like = d.plainName(t.Source)
	} else if d.Displaced != nil && d.Displaced.Source == t.Source {
		step.Like = d.Displaced.Name
	}
	d.Created = true
	if d.KeyLater = d.DefersKeys && d.shape.identity().Distinct != 0; d.KeyLater {
		step.Key = nil
	}
	d.run(step)
	if d.Readers != nil {
		if roles := d.Readers(t.Name.Schema); len(roles) > 0 {
			d.run(GrantSelect{t.Name, roles})
		}
	}
	d.note(Change{Change: "create_table", Risk: Green, Action: "created"})
}

// addDeferredKey goes by the catalog, so it also finishes for a run that was killed.
func (d *draft) addDeferredKey() {
	t := d.Table
	if !d.DefersKeys || len(t.Key) == 0 || t.Rebuild != nil {
		return
	}
	existing := d.describe(t.Name)
	if existing != nil && len(existing.Key) == 0 && !slices.ContainsFunc(t.Key, func(name string) bool { return existing.column(name) == nil }) {
		d.run(AddKey{t.Name, slices.Clone(t.Key)})
	}
}

func (d *draft) createStep(name Name) CreateTable {
	step := CreateTable{Table: name, Key: d.Table.Key}
	if name != d.Table.Name {
		step.Like = d.Table.Name
	}
	for _, c := range d.Table.Columns {
		step.Columns = append(step.Columns, Definition{Name: c.Name, Type: c.Physical})
	}
	step.Columns = append(step.Columns, d.bookkeeping()...)
	return step
}

func (d *draft) refuseSource(name Name) {
	i := d.shape.identity()
	if i.Server == "" || i.Server != d.Server {
		return
	}
	if source := (Name{i.Schema, i.Table}); d.Naming.same(name, source) || name.Schema == "" && d.Naming.same(name, Name{Table: i.Table}) {
		d.fail(protocol.Errorf(protocol.ExitUsage, "the destination of %s is the source table itself", source).
			WithRemedy("Load into another database or set the target's schema. If that table is a copy, put it in exclude_tables."))
	}
}

func (d *draft) isLost() bool {
	return slices.ContainsFunc(d.Table.Names(), d.isGone)
}

// replaceLost makes again a table that someone dropped.
func (d *draft) replaceLost() {
	t := d.Table
	d.Lost = true
	if existing := d.describe(t.Name); !d.isGone(t.Name) {
		if t.Rebuild.Staged && d.shape.Identity == nil {
			d.cancelRebuild("started again, because the incoming table was dropped")
		} else {
			t.Rebuild.Complete = false
			d.run(d.createStep(t.Rebuild.Name))
		}
		if !d.shape.Replays(t) {
			d.evolveColumns(existing)
			d.stamp()
		}
		return
	}
	if t.Rebuild != nil && !d.isGone(t.Rebuild.Name) {
		d.run(DropTable{t.Rebuild.Name})
	}
	d.Table = &Table{Number: t.Number, Retained: t.Retained, RequestedIn: t.RequestedIn, Formers: t.Formers, Window: t.Window, TakenFrom: t.TakenFrom}
	if source, _ := d.shape.origin(); source == t.Source && !t.Aside && !t.Waits && t.Name.Schema == d.plainName(source).Schema {
		d.Table.Name = t.Name // the one that queries know, whatever a new table would be called
	}
	d.establish()
}

// keeps reports whether what the source drops stays in the destination.
func (d *draft) keeps() bool { return !d.Drop || d.Policy == Additive || d.stages() }

func (d *draft) dropTable() {
	t := d.Table
	if t.Dropped {
		t.Shape = max(t.Shape, d.shape.Identity.Shape)
		return
	}
	if d.keeps() || d.shape.Identity.Spared {
		d.note(Change{Change: "drop_table", Risk: Orange, Action: "kept"})
		t.Dropped, t.Staged = true, d.stages()
		if d.shape.continues(t) {
			t.Shape = d.shape.Identity.Shape
		}
		return
	}
	d.note(Change{Change: "drop_table", Risk: Orange, Action: "dropped"})
	for _, name := range t.alike() {
		if !d.isGone(name) {
			d.run(DropTable{name})
		}
	}
	d.Table, d.Forget = nil, t.Number
}

func (d *draft) restoreTable() {
	if d.Table.Dropped {
		d.Table.Dropped, d.Table.Staged = false, false
		d.note(Change{Change: "restore_table", Risk: Green, Action: "written again"})
	}
}

func definedNames(columns []Definition) []string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}
