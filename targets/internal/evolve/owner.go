package evolve

import (
	"cmp"
	"fmt"
	"slices"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/schemas"
)

// Owner is the source database that fills a table. Other makers' taps do not tell theirs, so their tables have none.
type Owner struct {
	// Lineage and Server are as in schemas.Identity. Either one shows that a stream is of this source.
	Lineage string `json:"lineage"`
	Server  string `json:"server"`
	// DefaultSchema tells apart the databases of a MySQL server, which are schemas to it.
	DefaultSchema string `json:"default_schema,omitempty"`
	// Guards sums up what the tap keeps back of the table. It is empty if that is nothing.
	Guards string `json:"guards,omitempty"`
}

// owner returns nil for another maker's stream.
func (s Shape) owner() *Owner {
	i := s.Identity
	if i == nil {
		return nil
	}
	owner := &Owner{Lineage: cmp.Or(i.Lineage, i.Epoch), Server: i.Server, DefaultSchema: i.DefaultSchema}
	var hashed []string
	for _, c := range s.Columns {
		if c.Hashed {
			hashed = append(hashed, c.Name)
		}
	}
	if len(i.Withheld)+len(hashed) > 0 || i.Filter != "" {
		owner.Guards = fmt.Sprintf("withheld %q, hashed %q, filter %q", slices.Sorted(slices.Values(i.Withheld)), slices.Sorted(slices.Values(hashed)), i.Filter)
	}
	return owner
}

// hasSourceOf reports whether s is known to come from the database that fills t.
func (s Shape) hasSourceOf(t *Table) bool {
	own := s.owner()
	switch {
	case s.continues(t):
		return true
	case own == nil || t.Owner == nil:
		return false
	default:
		sameDatabase := t.Owner.DefaultSchema == "" || own.DefaultSchema == t.Owner.DefaultSchema || s.Identity.Schema == t.Source.Schema
		return own.Lineage == t.Owner.Lineage || supervision.IsSameServer(t.Owner.Server, own.Server) && sameDatabase
	}
}

// IsFilledBy reports whether a shape is known to come from t's source.
func (t *Table) IsFilledBy(shape Shape) bool { return shape.hasSourceOf(t) }

// isStrangerTo reports whether s may not go on in t, a table of its own pipeline. Pipelines that were given
// no name are all called "default", so the name proves little. A table with no Owner goes by the name alone.
func (s Shape) isStrangerTo(t *Table) bool { return t.Owner != nil && !s.hasSourceOf(t) }

// NotOwned is the cause of a refusal to write to a table that is someone else's.
type NotOwned string

func (n NotOwned) Error() string { return string(n) }

// errNotOwned is exit 4. way is the remedy for a user who does not want the table taken over.
func errNotOwned(stream, way, problem string) error {
	return protocol.Errorf(protocol.ExitDecision, "%w", NotOwned(problem)).
		WithRemedy("%s To overwrite that table instead, run once with --adopt, or with %s in the target's settings.", way, adoptSetting(stream))
}

func (d *draft) refuseTable(way, format string, args ...any) {
	d.fail(errNotOwned(d.shape.Stream, way, fmt.Sprintf(format, args...)))
}

const loadElsewhere = "Load into another schema or database."

// findOwn returns the table that the shape goes on in, or nil. It fails the plan if that table is someone else's.
func (d *draft) findOwn() *Table {
	t := d.find()
	if d.shape.identity().Dropped {
		if t != nil && d.shape.isStrangerTo(t) {
			return nil
		}
		return t
	}
	if t == nil && !d.isTableDeprecated() {
		if t = d.findStranger(); t == nil {
			return d.takeOver()
		}
	}
	if t != nil && d.shape.isStrangerTo(t) && !d.isGone(t.Name) {
		d.refuseStranger(t)
		d.note(Change{Table: t.Name.String(), Change: "adopt_table", Risk: Green, Action: "taken over from another source"})
	}
	return t
}

// findStranger returns the table that another source fills under this pipeline's name, if a new stream would get its name.
func (d *draft) findStranger() *Table {
	source, _ := d.shape.origin()
	name := d.plainName(source)
	for _, t := range d.known {
		if d.Naming.same(t.Name, name) && d.shape.isStrangerTo(t) {
			return t
		}
	}
	return nil
}

// refuseStranger refuses to write or move a table that another source fills under this pipeline's name.
func (d *draft) refuseStranger(t *Table) {
	if d.shape.isStrangerTo(t) && !d.Adoption.allows(d.shape.Stream) {
		d.refuseTable(loadElsewhere, "%s is a copy of %s, and %s", t.Name, t.describeSource(), d.shape.describeSource())
	}
}

func (t *Table) describeSource() string {
	if t.Owner == nil || t.Owner.Server == "" {
		return t.Stream
	}
	return t.Source.String() + " of the database " + t.Owner.Server
}

func (s Shape) describeSource() string {
	if s.Identity == nil {
		return s.Stream + " comes from another maker's tap"
	}
	return "this stream is " + Name{s.Identity.Schema, s.Identity.Table}.String() + " of the database " + s.Identity.Server
}

// refuseUsersTable lets a table that no pipeline has be adopted only if that cannot cost anyone's rows.
func (d *draft) refuseUsersTable(existing *Existing) {
	switch name := d.Table.Name; {
	case d.makerOf(existing) != "" || !d.hasRows(name):
	case existing.column(Version.Name) != nil:
		d.refuseTable(loadElsewhere, "%s exists in the destination with Segue's columns, but no pipeline has a record of it, so its rows may be of any source", name)
	default:
		d.refuseTable(loadElsewhere, "%s exists in the destination, and has rows that no Singer target loaded", name)
	}
}

// refuseSwap refuses to load a copy back into the database that it was made from.
func (d *draft) refuseSwap() {
	i, name := d.shape.Identity, d.Table.Name
	if i == nil || d.Adoption.allows(d.shape.Stream) {
		return
	}
	var swapped bool
	if original := i.CopyOf; original != nil {
		// On one server, a copy may be copied on to a third place.
		swapped = supervision.IsSameServer(original.Server, d.Server) && (i.Server != d.Server || d.Naming.same(name, Name{original.Schema, original.Table}))
	} else if d.shape.ColumnIndex(Version.Name) >= 0 && d.shape.ColumnIndex(schemas.DeletedAt+"_source") >= 0 {
		// It is a copy of an unknown table, which may be the one that has its name here, even if that is empty.
		swapped = d.occupant(name) != nil
	}
	if swapped {
		problem := fmt.Sprintf("%s is a copy that Segue made, and seems to be of this destination: the two databases are swapped", d.Table.Source)
		d.fail(protocol.Errorf(protocol.ExitDecision, "%w", NotOwned(problem)).WithRemedy("Give the source first, and then the destination. "+
			"Only to replace the original by its copy, and so lose its newer rows, set %s in the target.", adoptSetting(d.shape.Stream)))
	}
}

func (d *draft) hasRows(name Name) bool {
	has, err := d.Adoption.HasRows(name)
	if err != nil {
		d.fail(err)
	}
	return has
}

// WasReplaced reports whether e, found under the name of a table that Segue loaded, is another table: one with no bookkeeping.
func (e *Existing) WasReplaced() bool {
	return len(e.Columns) > 0 && e.column(DeletedAt.Name) == nil && e.column(Version.Name) == nil
}

// isGone reports whether a table that Segue loaded has been dropped, whether or not another has its name now.
func (d *draft) isGone(name Name) bool {
	existing := d.describe(name)
	return existing == nil || existing.WasReplaced()
}
