package evolve

import (
	"slices"

	"segue/protocol"
)

const movedAside = "moved aside"

// followName gives the table the name that its source now has.
func (d *draft) followName() {
	t := d.Table
	if d.shape.continues(t) && d.shape.Identity.Named < t.Named && !t.Aside || d.isAlias(t) {
		return
	}
	source, _ := d.shape.origin()
	stream := t.Stream
	switch t.Stream = d.shape.Stream; {
	case source == t.Source && !t.Aside:
	case d.stagesRebuild() && !t.Aside:
		d.stageName(source, stream)
	default:
		d.takeName(source)
	}
}

// takeName gives the table the name of source at once.
func (d *draft) takeName(source Name) {
	t := d.Table
	d.displace(source)
	from, to := t.Name, d.tableName(source)
	d.refuseSource(to)
	t.Source, t.Aside, t.Waits = source, false, false
	if from == to {
		return
	}
	change := Change{Change: "rename_table", From: from.String(), To: to.String(), Risk: Red, Action: "renamed"}
	switch {
	case d.Naming.same(from, to):
		via := d.spareName(from, "_moving")
		d.run(RenameTable{from, via}, RenameTable{via, to})
	case d.Policy == Additive && t.Rebuild == nil && t.Window == nil:
		d.vacate(to)
		d.copyServed(from, to)
		t.Retained = append(t.Retained, from)
		change.Action = oldNameKept
	default:
		d.vacate(to)
		d.run(RenameTable{from, to})
	}
	t.Name = to
	d.note(change)
}

// vacate frees a name that the table itself had earlier, and refuses one that is a user's.
func (d *draft) vacate(name Name) {
	t := d.Table
	switch retained, former := slices.Index(t.Retained, name), d.former(t, name); {
	case d.occupant(name) == nil:
	case retained >= 0:
		t.Retained[retained] = d.spareName(name, "_old")
		d.run(RenameTable{name, t.Retained[retained]})
	case former >= 0:
		d.moveAside(&t.Formers[former].Name)
	default:
		d.fail(protocol.Errorf(protocol.ExitDecision, "the source of %s was renamed, but the destination already has a %s", t.Name, name).
			WithRemedy("Rename or drop %s.", name))
	}
}

// displace moves aside the table that stood for source until now. It is never
// dropped here: its own rename may be the next message.
func (d *draft) displace(source Name) {
	name := d.plainName(source)
	for _, t := range d.known {
		former := d.former(t, name)
		if t.Number == d.Table.Number || d.Displaced != nil || former < 0 && !d.standsFor(t, source) {
			continue
		}
		moved := t.clone()
		if former >= 0 {
			d.moveAside(&moved.Formers[former].Name)
		} else {
			d.moveAside(&moved.Name)
			moved.Aside = !t.Waits
		}
		d.Displaced = moved
	}
}

func (d *draft) moveAside(name *Name) {
	from := *name
	if *name = d.spareName(from, "_old"); !d.isGone(from) {
		d.run(RenameTable{from, *name})
		d.note(Change{Table: from.String(), Change: "replace_table", From: from.String(), To: name.String(), Risk: Orange, Action: movedAside})
	}
}
