package evolve

import (
	"fmt"
	"slices"

	"segue/schemas"
)

const noLongerWritten = "no longer written"

// Complete plans the next part of a table's phase 2; the last part closes the window. Each
// is planned from the catalog that the one before it left. ready is false while a rebuild is unfinished.
func (p *Planner) Complete(known []*Table, t *Table) (plan Plan, ready bool, err error) {
	d := p.amend(known, t)
	t = d.Table
	t.Window.Ending = true
	switch r := t.Rebuild; {
	case r != nil && r.Staged && (t.Dropped || t.Aside) && (!r.Complete || d.isLost()):
		t.Retained = append(t.Retained, r.Name)
		d.cancelRebuild(leftUnfinished)
	case r != nil && (!r.Complete || d.isLost()):
		return Plan{}, false, d.err
	case r != nil:
		d.stopFormers()
		d.carryAndSwap()
	case d.describe(t.Name) == nil && !t.Dropped:
		return Plan{}, false, d.err
	case !slices.Equal(t.Key, t.origins(t.Key)) && !t.Dropped:
		d.stopFormers()
		d.moveKey()
	default:
		d.stopFormers()
		d.retireColumns()
		d.takeWaitingNames()
		d.retireTable()
		d.closeWindow(Change{Change: "complete_migration", Risk: Green, Action: fmt.Sprintf("phase 2 of migration %d", t.Window.ID)})
	}
	return d.Plan, d.err == nil, d.err
}

// amend starts a plan that no SCHEMA asked for.
func (p *Planner) amend(known []*Table, t *Table) *draft {
	return &draft{Planner: p, Plan: Plan{Table: t.clone()}, known: known, shape: Shape{Stream: t.Stream, Table: new(schemas.Table)}}
}

// moveKey puts the key on the new names of its columns, so that the old ones can
// be NULL. It copies the table, which is the one way that all destinations have.
func (d *draft) moveKey() {
	t := d.Table
	t.Rebuild, t.Key = &Rebuild{Name: d.spareName(t.Name, "_incoming")}, t.origins(t.Key)
	create, spent := d.createStep(t.Rebuild.Name), d.spareName(t.Name, "_rekeying")
	d.run(create)
	columns := append(definedNames(create.Columns), d.addForeignColumns()...)
	d.run(CopyRows{From: t.Name, To: t.Rebuild.Name, Columns: columns}, SwapTable{Table: t.Name, Incoming: t.Rebuild.Name, Backup: spent}, DropTable{spent})
	t.Rebuild = nil
}

func (d *draft) retireColumns() {
	t := d.Table
	key := t.origins(t.Key)
	for j := range t.Columns {
		c := &t.Columns[j]
		change := Change{Change: "retire_column", Column: c.Name, From: c.Name, To: c.Mirrors, Risk: Orange, Action: noLongerWritten}
		switch {
		case c.Mirrors != "" && !slices.Contains(t.Key, c.Name):
			c.Mirrors, change.Risk = "", Red
			d.note(change)
		case c.Deprecated && !slices.Contains(key, c.Name):
			c.Kept, c.Muted = true, true
			d.note(change)
		case c.Staged:
			d.note(change)
		}
		c.Staged, c.Deprecated = false, false
	}
}

// takeWaitingNames makes the renames that could not be made beside the old names.
func (d *draft) takeWaitingNames() {
	t := d.Table
	existing := d.describe(t.Name)
	if existing != nil && slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Waits }) {
		names := d.reconcile(existing)
		var matches []int
		for j, c := range t.Columns {
			if !c.Kept {
				matches, d.shape.Columns = append(matches, j), append(d.shape.Columns, schemas.Column{Name: c.Source})
				// Like one that was moved aside, it does not have the name of its source.
				t.Columns[j].Aside = c.Waits
			}
		}
		d.arrangeNames(matches, names, make([]string, len(matches)))
		for _, j := range matches {
			t.Columns[j].Aside = false
		}
	}
	for j := range t.Columns {
		t.Columns[j].Waits = false
	}
	if t.Waits && existing != nil && !t.Dropped {
		d.takeName(t.Source)
	}
	t.Aside, t.Waits = t.Aside || t.Waits, false
}

func (d *draft) retireTable() {
	t := d.Table
	if t.Staged || t.Deprecated {
		d.note(Change{Change: "retire_table", From: t.Name.String(), Risk: Orange, Action: noLongerWritten})
		t.Dropped, t.Muted = true, t.Deprecated
	}
	t.Staged, t.Deprecated = false, false
}
