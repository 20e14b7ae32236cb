package evolve

import "slices"

// stageName gives a renamed table its new name, and goes on writing the old one, which stream had.
func (d *draft) stageName(source Name, stream string) {
	t := d.Table
	from := t.Name
	change := Change{Change: "rename_table", From: from.String(), To: d.plainName(source).String(), Risk: Red, Action: nameWaits}
	waited := t.Waits
	if t.Source, t.Waits = source, d.isTableHeld(source); t.Waits {
		d.note(change)
		return
	}
	d.displace(source)
	to := d.tableName(source)
	d.refuseSource(to)
	former := Former{Name: from, Stream: stream, Staged: !t.Interim}
	change.To, change.Action = to.String(), bothWritten
	switch i := d.former(t, to); {
	case from == to:
		if change.Action = takenBack; waited {
			d.note(change)
		}
		return
	case d.Naming.same(from, to):
		d.takeName(source)
		return
	case i >= 0 && !t.Formers[i].Stopped:
		if t.Interim = !t.Formers[i].Staged; !t.Interim {
			change.Action = takenBack
		}
		to, t.Formers[i] = t.Formers[i].Name, former
	default:
		d.vacate(to)
		d.copyServed(from, to)
		d.run(CopyGrants{from, to})
		t.Formers, t.Interim = append(t.Formers, former), true
	}
	t.Name = to
	d.renameIncoming()
	d.note(change)
}

// renameIncoming keeps the incoming table beside the one whose place it takes.
func (d *draft) renameIncoming() {
	if r := d.Table.Rebuild; r != nil {
		to := d.spareName(d.Table.Name, "_incoming")
		d.run(RenameTable{r.Name, to})
		r.Name = to
	}
}

// copyServed makes another table like those that queries read.
func (d *draft) copyServed(from, to Name) {
	create := d.createStep(to)
	if r := d.Table.Rebuild; r != nil {
		create.Key = slices.Clone(r.OldKey)
		for j, c := range d.Table.Columns {
			create.Columns[j].Type = d.Table.physical(c, to)
		}
	}
	d.run(create, CopyRows{From: from, To: to, Columns: definedNames(create.Columns)})
}

// former returns the index of name in t.Formers, or -1.
func (d *draft) former(t *Table, name Name) int {
	return slices.IndexFunc(t.Formers, func(f Former) bool { return d.Naming.same(f.Name, name) })
}

// isTableHeld reports whether queries may rely on another table under the name that source asks for.
func (d *draft) isTableHeld(source Name) bool {
	name := d.plainName(source)
	return slices.ContainsFunc(d.known, func(t *Table) bool {
		switch i := d.former(t, name); {
		case t.Number == d.Table.Number:
			return false
		case i >= 0:
			return t.Window != nil && !t.Formers[i].Stopped && d.describe(name) != nil
		default:
			return d.standsFor(t, source) && (!t.Dropped || t.Window != nil) && d.describe(t.Name) != nil
		}
	})
}

// standsFor reports whether t has the name that belongs to source.
func (d *draft) standsFor(t *Table, source Name) bool {
	if t.Waits {
		return d.Naming.same(t.Name, d.plainName(source))
	}
	return !t.Aside && t.Source == source
}

// mendFormers lets go of the old names that users have dropped or cut down, and makes the new one again from an old one.
func (d *draft) mendFormers() {
	t := d.Table
	if len(t.Formers) == 0 {
		return
	}
	t.Formers = slices.DeleteFunc(t.Formers, func(f Former) bool { return d.describe(f.Name) == nil })
	own := d.describe(t.Name)
	for i, f := range t.Formers {
		existing := d.describe(f.Name)
		lacks := func(c Column) bool {
			return existing.column(c.Name) == nil && (own == nil || own.column(c.Name) != nil)
		}
		if len(existing.Columns) > 0 && slices.ContainsFunc(t.Columns, lacks) {
			t.Formers[i].stop()
		}
	}
	if served := t.Served(); len(served) > 1 && own == nil && d.err == nil {
		d.copyServed(served[1], t.Name)
		d.run(CopyGrants{served[1], t.Name})
		d.described[t.Name] = &Existing{IsTable: true}
	}
}

func (f *Former) stop() { f.Stopped, f.Staged = true, false }

// stopFormers ends the writing of the table's old names.
func (d *draft) stopFormers() {
	for i, f := range d.Table.Formers {
		if !f.Stopped {
			d.Table.Formers[i].stop()
			d.note(Change{Table: f.Name.String(), Change: "retire_table", From: f.Name.String(), To: d.Table.Name.String(), Risk: Red, Action: noLongerWritten})
		}
	}
}
