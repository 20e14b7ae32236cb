package evolve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"segue/protocol"
	"segue/schemas"
)

// Adoption says which tables that others made may be taken over.
type Adoption struct {
	// Variants is set where MeltanoLabs' and PipelineWise's targets may have made tables.
	Variants bool
	// Unmarked is the maker, if any, whose settings these are, and who would leave no _sdc_ column under them.
	Unmarked Maker
	// Decided is the adopt_tables setting: the user's word, by stream or for "*".
	Decided map[string]bool
	// Pipeline is this one, and Claims returns the tables of all the others.
	Pipeline Pipeline
	Claims   func(fresh bool) (Claims, error)
	// HasRows looks into a table of the destination.
	HasRows func(Name) (bool, error)
}

// decision returns the user's word on a stream's table, if there is one.
func (a Adoption) decision(stream string) (adopt, decided bool) {
	if adopt, decided = a.Decided[stream]; !decided {
		adopt, decided = a.Decided["*"]
	}
	return adopt, decided
}

func (a Adoption) allows(stream string) bool {
	adopt, _ := a.decision(stream)
	return adopt
}

func (a Adoption) forbids(stream string) bool {
	adopt, decided := a.decision(stream)
	return decided && !adopt
}

func adoptSetting(stream string) string { return fmt.Sprintf("adopt_tables: {%q: true}", stream) }

// adopt takes over a table made by someone else, with its names and, where they can serve, its types.
func (d *draft) adopt(existing *Existing) {
	t := d.Table
	if d.refuseAdoption(existing); d.err != nil {
		return
	}
	d.note(Change{Change: "adopt_table", Risk: Green, Action: "adopted"})
	adopted := AdoptTable{Table: t.Name}
	var lacking []string
	for i, found := range d.counterparts(existing) {
		if found == nil {
			lacking = append(lacking, d.shape.Columns[i].Name)
			continue
		}
		c := d.newColumn(i)
		c.ID, c.Name, c.Physical, c.Hashed, c.Adopted = "", found.Name, found.Type, false, true
		d.makeServe(&c)
		t.Columns, adopted.Columns = append(t.Columns, c), append(adopted.Columns, c.Name)
	}
	d.run(adopted)
	d.chooseStamps(existing)
	for _, column := range d.bookkeeping() {
		if existing.column(column.Name) == nil {
			d.run(AddColumn{Table: t.Name, Column: column})
		}
	}
	t.Key, t.Inherited = existing.Key, &Inherited{Maker: cmp.Or(d.makerOf(existing), OtherMaker)}
	d.evolveColumns(existing)
	d.noteUnclaimed(existing)
	// A tap that continues another's bookmark sends no copy unless it is asked to.
	t.Incomplete = d.shape.Identity != nil && (t.Rebuild != nil || lacking != nil)
	d.warnOfGaps(existing, lacking)
}

func (d *draft) refuseAdoption(existing *Existing) {
	t := d.Table
	refuse := func(reason string) {
		d.fail(protocol.Errorf(protocol.ExitDecision, "%w", NotOwned(t.Name.String()+" exists in the destination, and "+reason)).
			WithRemedy("Rename it, or load into another schema."))
	}
	switch claims := d.claimsOn(t.Name, existing); {
	case !existing.IsTable:
		refuse("is not a table")
	case d.Adoption.forbids(t.Stream):
		refuse("adopt_tables forbids taking it over")
	case len(claims) > 0 && !existing.WasReplaced():
		d.refuseClaims(t.Name, claims)
	case !d.Adoption.allows(t.Stream):
		d.refuseUsersTable(existing)
	}
}

func (d *draft) warnOfGaps(existing *Existing, lacking []string) {
	warn := func(format string, args ...any) {
		d.Warnings = append(d.Warnings, "the adopted table "+d.Table.Name.String()+" "+fmt.Sprintf(format, args...))
	}
	if lacking != nil {
		warn("lacked the columns %q, so its earlier rows lack their values until it is copied again", lacking)
	}
	for _, name := range lacking {
		prefix := strings.ToLower(name) + "__"
		if slices.ContainsFunc(existing.Columns, func(c ExistingColumn) bool {
			return strings.HasPrefix(strings.ToLower(c.Name), prefix) && d.Table.column(c.Name) == nil
		}) {
			warn("has %q flattened into columns of its own, which are kept and no longer written", name)
		}
	}
	var zoneless []string
	for _, c := range d.Table.Columns {
		if d.Adoption.Variants && c.Type.Kind == schemas.TimestampTZ && c.Physical.Kind == schemas.Timestamp {
			zoneless = append(zoneless, c.Name)
		}
	}
	if zoneless != nil {
		warn("has no time zone in %q, which now get UTC; if its earlier rows have local times, copy it again", zoneless)
	}
	switch {
	case d.Table.Rebuild != nil:
		warn("has another key than its source, and stands still until it is copied again")
	case len(d.Table.Key) == 0:
		warn("has no key, so any rows that it has twice stay until it is copied again")
	}
}

// noteUnclaimed remembers the columns that the stream lacks for now, as one that is deselected or has yet to be seen.
func (d *draft) noteUnclaimed(existing *Existing) {
	own := definedNames(d.bookkeeping())
	for _, c := range existing.Columns {
		if d.Table.column(c.Name) == nil && !c.Generated && !slices.Contains(own, c.Name) {
			d.Table.Unclaimed = append(d.Table.Unclaimed, c.Name)
		}
	}
}

// claimColumns takes each unclaimed column that the shape now names for a kept one, which is then written again or moved
// aside like any other. An inferred one that is not hashed is continued, since no copy follows that would restore its values.
func (d *draft) claimColumns(existing *Existing, names nameSet) {
	t := d.Table
	// Any other table with t's columns lacks these.
	if len(t.Unclaimed) == 0 || len(t.alike()) > 1 || existing == nil || existing != d.describe(t.Name) {
		return
	}
	for i, found := range d.counterparts(existing) {
		source := d.shape.Columns[i]
		if found == nil || !slices.Contains(t.Unclaimed, found.Name) || slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Source == source.Name }) {
			continue
		}
		t.Unclaimed = slices.DeleteFunc(t.Unclaimed, func(name string) bool { return name == found.Name })
		names.remove(found.Name)
		continued := source.Inferred && !source.Hashed
		t.Columns = append(t.Columns, Column{Source: source.Name, Name: found.Name, Type: found.Type, Physical: found.Type, Adopted: true, Kept: !continued})
		if j := len(t.Columns) - 1; match(t, d.shape)[i] == j {
			t.Columns[j].Type = source.Type
			d.makeServe(&t.Columns[j])
			d.run(AdoptTable{t.Name, []string{found.Name}})
		} else {
			t.Columns[j].Kept = true
		}
	}
}

// makeServe widens a column whose physical type is of another family than its source's.
func (d *draft) makeServe(c *Column) {
	from := c.Physical
	if serves(from, c.Type) {
		return
	}
	if d.retype(c, d.join(from, d.store(c.Type))); c.Physical != from {
		d.note(Change{Change: "change_type", Column: c.Name, From: from.String(), To: c.Physical.String(), Risk: Red, Action: "widened"})
	}
}

// serves reports whether a physical type is of the right family for a source
// type. Values that then do not fit widen it.
func serves(physical, source schemas.Type) bool {
	isInstant := func(k schemas.Kind) bool {
		return k == schemas.Date || k == schemas.Timestamp || k == schemas.TimestampTZ
	}
	p, s := physical.Kind, source.Kind
	return p == s || s == schemas.Unknown || p == schemas.Text && physical.Native == "" ||
		p.IsNumber() && s.IsNumber() || isInstant(p) && isInstant(s) || p >= schemas.Array && s >= schemas.Array
}

// redescribe takes the exact types that Segue's tap gives a table which another tap
// has fed. They are no change of the source, and no copy need follow them. Nor are the dates of
// a new state, where the last one went on sending them as times because PipelineWise's tap had.
func (d *draft) redescribe() {
	t := d.Table
	if d.shape.Identity == nil || d.shape.continues(t) || t.Rebuild != nil || t.Window != nil {
		return
	}
	for i, j := range match(t, d.shape) {
		if j < 0 || !d.breaks(&t.Columns[j], i) {
			continue
		}
		c := &t.Columns[j]
		wasMidnight := t.Inherited != nil && c.Type == schemas.Type{Kind: schemas.Timestamp} && d.shape.Columns[i].Type.Kind == schemas.Date
		if t.Epoch == "" || wasMidnight {
			c.Type, c.Adopted = d.shape.Columns[i].Type, true
			d.makeServe(c)
		}
	}
}

// Inherited stands for the rows that a table had when it was adopted, which may have no version.
type Inherited struct {
	// Version is the first that another maker's tap activated, or 0. Such a tap repeats the version
	// of a bookmark that it continues, so those rows are taken to be of this one.
	Version int64 `json:"version,omitempty"`
	// Maker is empty in the records of format 1's first release, where the table's columns tell.
	Maker Maker `json:"maker,omitempty"`
}

// Inherit plans what another maker's ACTIVATE_VERSION means for rows with no version, and reports whether they stay.
func Inherit(t *Table, version int64) (plan Plan, spared bool) {
	plan.Table = t
	if t.Inherited == nil {
		return plan, false
	}
	if t.Inherited.Version == 0 {
		plan.Table = t.clone()
		plan.Table.Inherited = &Inherited{version, t.Inherited.Maker}
	}
	return plan, version <= plan.Table.Inherited.Version
}
