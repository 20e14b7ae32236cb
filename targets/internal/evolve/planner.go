package evolve

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"segue/protocol"
	"segue/schemas"
	"segue/targets/internal/value"
)

// Policy is the schema_changes setting.
type Policy string

// The policies.
const (
	Follow   Policy = "follow"
	Additive Policy = "additive"
	Staged   Policy = "staged"
	Fail     Policy = "fail"
)

// Planner holds what stays the same from one plan to the next.
type Planner struct {
	Policy Policy
	// Drop is on_drop: drop.
	Drop bool
	// SwapsLater makes Activate only mark a rebuild as complete, for Swap to end.
	SwapsLater bool
	Naming     Naming
	Types      value.Types
	// DefersKeys is set where a key is quicker to build after the rows than with them.
	DefersKeys bool
	// Server is the destination, spelled as schemas.Identity.Server.
	Server   string
	Calendar Calendar
	Declared Declarations
	Adoption Adoption
	// Stamps are given to new and adopted tables.
	Stamps []Stamp
	// Readers, if set, returns the roles that may read a new table of a schema.
	Readers func(schema string) []string
	// IsNew reports whether this run made the table.
	IsNew func(*Table) bool
	// Describe looks a name up in the destination's catalog; nil means that it is free.
	Describe func(Name) (*Existing, error)
}

// draft is a Plan being made. Its first error sticks, and voids the plan.
type draft struct {
	*Planner
	Plan
	known []*Table
	shape Shape
	// described remembers the catalog's answers, which hold until the plan runs.
	described map[Name]*Existing
	// retypes wait until the incoming table has been filled with the old types.
	retypes []RetypeColumn
	err     error
}

// Plan brings the destination to a shape. known are the pipeline's tables; none is modified.
func (p *Planner) Plan(known []*Table, shape Shape) (Plan, error) {
	d := &draft{Planner: p, known: known, shape: shape}
	stored := d.findOwn()
	if stored != nil {
		d.Table = stored.clone()
		d.shape = shape.withoutRetired(stored)
		d.addDeferredKey()
		d.mendFormers()
	}
	switch {
	case stored == nil && d.isTableDeprecated(), stored != nil && stored.Muted && (d.isTableDeprecated() || !d.isLost()):
		d.Ignored = stored == nil
	case stored != nil && shape.Replays(stored) && !d.isLost():
		if stored.Aside && !stored.Dropped {
			d.followName()
		}
	case shape.identity().Dropped:
		if stored != nil {
			d.dropTable()
		}
	case stored == nil:
		d.Table = &Table{Number: d.nextNumber()}
		d.establish()
	case d.isLost():
		d.replaceLost()
	default:
		d.refuseSource(stored.Name)
		d.restoreTable()
		d.followName()
		d.redescribe()
		d.evolveColumns(d.describe(stored.Name))
		d.followForeignKeys()
		d.stamp()
		d.noteApplied(stored)
	}
	if d.Displaced != nil {
		d.refuseStranger(d.Displaced)
	}
	if d.Table != nil && (stored == nil || stored.Name != d.Table.Name || d.Lost) {
		d.release(d.Table)
	}
	d.followGuards(stored)
	return d.finish(stored)
}

// Find returns the table among known that a shape describes, or nil.
func (p *Planner) Find(known []*Table, shape Shape) *Table {
	return (&draft{Planner: p, known: known, shape: shape}).find()
}

// find returns the remembered table that the shape describes, or nil.
func (d *draft) find() *Table {
	_, id := d.shape.origin()
	var byName *Table
	for _, t := range d.known {
		switch comparable := id != "" && t.ID != "" && d.shape.continues(t); {
		case comparable && t.ID == id:
			return t
		case !comparable && t.Stream == d.shape.Stream && !t.Aside:
			byName = t
		}
	}
	if byName == nil {
		return d.findRenamed()
	}
	return byName
}

func (d *draft) nextNumber() int64 {
	var last int64
	for _, t := range d.known {
		last = max(last, t.Number)
	}
	return last + 1
}

// stamp notes which shape the table now has.
func (d *draft) stamp() {
	t, identity := d.Table, d.shape.identity()
	if t.Rebuild != nil && t.Epoch != identity.Epoch {
		t.Rebuild.Shape = identity.Shape
	}
	if t.Named = max(t.Named, identity.Named); t.Epoch != identity.Epoch {
		t.Named = identity.Named
	}
	_, t.ID = d.shape.origin()
	t.Owner = d.shape.owner()
	t.Epoch, t.Shape, t.ForeignKeys = identity.Epoch, identity.Shape, identity.ForeignKeys
}

func (d *draft) followForeignKeys() {
	from, to := d.Table.ForeignKeys, d.shape.identity().ForeignKeys
	if d.Table.Epoch == "" || d.shape.Identity == nil || len(from)+len(to) == 0 || reflect.DeepEqual(from, to) {
		return
	}
	d.note(Change{Change: "change_foreign_keys", From: spellForeignKeys(from), To: spellForeignKeys(to), Risk: Orange, Action: "recorded"})
}

func spellForeignKeys(keys []schemas.ForeignKey) string {
	var spelled []string
	for _, k := range keys {
		spelled = append(spelled, spellKey(k.Columns)+" references "+Name{k.Schema, k.Table}.String()+" "+spellKey(k.References))
	}
	return strings.Join(spelled, "; ")
}

func spellKey(columns []string) string { return "(" + strings.Join(columns, ", ") + ")" }

// finish takes the table as it was before the plan, if there was one.
func (d *draft) finish(before *Table) (Plan, error) {
	if d.followWindow(before); d.err != nil {
		return Plan{}, d.err
	}
	if i := slices.IndexFunc(d.Changes, func(c Change) bool { return c.Risk != Green }); i >= 0 && d.Policy == Fail {
		return Plan{}, protocol.Errorf(protocol.ExitDecision, "%s, and schema_changes is fail", d.Changes[i].Summary()).
			WithRemedy("Nothing was changed. Run once with schema_changes: follow, additive or staged to accept it.")
	}
	return d.Plan, nil
}

func (d *draft) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *draft) describe(name Name) *Existing {
	if existing, ok := d.described[name]; ok {
		return existing
	}
	if strings.ContainsRune(name.Schema+name.Table, 0) {
		return nil // no database has such a table, and some refuse the question
	}
	existing, err := d.Describe(name)
	if err != nil {
		d.fail(err)
		return nil
	}
	if d.described == nil {
		d.described = map[Name]*Existing{}
	}
	d.described[name] = existing
	return existing
}

func (d *draft) run(steps ...Step) { d.Steps = append(d.Steps, steps...) }

func (d *draft) note(c Change) {
	if c.Table == "" {
		c.Table = d.Table.Name.String()
	}
	d.Changes = append(d.Changes, c)
}

func (d *draft) store(t schemas.Type) schemas.Type {
	return d.Types.Store(t, d.shape.identity().System)
}

// fill returns a fill as c stores it, after widening c.Physical if it does not fit.
func (d *draft) fill(c *Column, raw json.RawMessage) schemas.Value {
	v, err := value.FromJSON(raw, c.Type.Kind)
	if err != nil {
		d.fail(err)
	}
	converter := value.Converter{Types: d.Types, Source: c.Type, Physical: c.Physical}
	if !converter.Fits(v) {
		converter.Widen(v)
	}
	c.Physical = converter.Physical
	return converter.Convert(v)
}

// Widen plans a wider physical type for a column that a value does not fit.
func (p *Planner) Widen(t *Table, column string, to schemas.Type) Plan {
	d := &draft{Planner: p, Plan: Plan{Table: t.clone()}}
	c := d.Table.column(column)
	d.note(Change{Change: "widen_type", Column: column, From: c.Physical.String(), To: to.String(), Risk: Green, Action: "altered to hold a value"})
	d.retype(c, to)
	return d.Plan
}
