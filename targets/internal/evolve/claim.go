package evolve

import (
	"fmt"
	"slices"

	"segue/protocol"
)

// Pipeline names one of the pipelines that load into a destination.
type Pipeline struct {
	// Control is the schema of its control tables.
	Control string `json:"control,omitempty"`
	Name    string `json:"name"`
}

// Claim is another pipeline's record of a table.
type Claim struct {
	Pipeline Pipeline
	Table    *Table
	// Changing is set while that pipeline has a half-made schema change of the table to finish.
	Changing bool
}

// Release ends a Claim, and fences out its pipeline's run.
type Release struct {
	Pipeline Pipeline `json:"pipeline"`
	Number   int64    `json:"number"`
	Stream   string   `json:"stream"`
}

// Claims indexes the records of all other pipelines.
type Claims struct {
	naming   Naming
	byName   map[Name][]Claim
	bySource map[Name][]Claim
}

// NewClaims indexes claims under a destination's rules for names.
func NewClaims(naming Naming, all []Claim) Claims {
	c := Claims{naming, map[Name][]Claim{}, map[Name][]Claim{}}
	for _, claim := range all {
		t := claim.Table
		names := slices.Concat(t.Names(), t.Retained)
		for _, former := range t.Formers {
			names = append(names, former.Name)
		}
		for _, name := range names {
			c.byName[c.key(name)] = append(c.byName[c.key(name)], claim)
		}
		c.bySource[t.Source] = append(c.bySource[t.Source], claim)
	}
	return c
}

func (c Claims) key(name Name) Name { return Name{name.Schema, c.naming.fold(name.Table)} }

// on returns the claims that have the name for a table, or for its backup, old name or incoming table.
func (c Claims) on(name Name) []Claim { return c.byName[c.key(name)] }

// Has reports whether another pipeline uses a name.
func (c Claims) Has(name Name) bool { return len(c.on(name)) > 0 }

// claims may be a moment old, unless fresh is set.
func (d *draft) claims(fresh bool) Claims {
	claims, err := d.Adoption.Claims(fresh)
	if err != nil {
		d.fail(err)
	}
	return claims
}

// claimsOn looks again for a table with Segue's bookkeeping and no claim, which another pipeline may have only just made.
func (d *draft) claimsOn(name Name, existing *Existing) []Claim {
	claims := d.claims(false).on(name)
	if len(claims) == 0 && existing.column(Version.Name) != nil {
		claims = d.claims(true).on(name)
	}
	return claims
}

// takeOver returns the record of the table that the stream's source fills under another pipeline's name, renumbered
// for this one. It returns nil if there is none to continue. That pipeline is refused the table from then on.
func (d *draft) takeOver() *Table {
	source, _ := d.shape.origin()
	for _, claim := range d.claims(false).bySource[source] {
		theirs := claim.Table
		if theirs.Aside || !d.shape.hasSourceOf(theirs) || theirs.Name.Schema != d.plainName(source).Schema || d.isGone(theirs.Name) ||
			slices.ContainsFunc(d.known, func(t *Table) bool { return d.standsFor(t, source) || d.Naming.same(t.Name, theirs.Name) }) {
			continue
		}
		if theirs.Window != nil && d.Adoption.allows(d.shape.Stream) {
			continue // A migration is its own pipeline's, so the table is adopted as it stands.
		}
		t := theirs.clone()
		t.Number, t.RequestedIn = d.nextNumber(), 0
		d.refuseClaims(t.Name, d.claims(false).on(t.Name))
		d.release(t)
		d.note(Change{Table: t.Name.String(), Change: "adopt_table", Risk: Green, Action: fmt.Sprintf("taken over from the pipeline %q", claim.Pipeline.Name)})
		return t
	}
	return nil
}

// refuseClaims fails the plan unless the stream may take the named table from every pipeline that has it.
func (d *draft) refuseClaims(name Name, claims []Claim) {
	source, _ := d.shape.origin()
	for _, claim := range claims {
		theirs, other := claim.Table, claim.Pipeline.Name
		switch {
		case !d.Naming.same(theirs.Name, name):
			d.fail(protocol.Errorf(protocol.ExitDecision, "%w", NotOwned(fmt.Sprintf("%s is where the pipeline %q keeps earlier or later rows of %s", name, other, theirs.Name))).
				WithRemedy(loadElsewhere))
		case claim.Changing:
			d.fail(protocol.Errorf(protocol.ExitDecision, "%w", NotOwned(fmt.Sprintf("the pipeline %q is in the middle of a change to %s", other, name))).
				WithRemedy("Let a run of that pipeline finish it, or load into another schema or database."))
		case d.Adoption.allows(d.shape.Stream):
		case theirs.WasTakenFrom(d.Adoption.Pipeline):
			d.fail(d.Adoption.RefuseTaken(claim))
		case theirs.Owner == nil || d.shape.Identity == nil:
			d.refuseTable(fmt.Sprintf("If this is that pipeline, call it %q again. Otherwise load into another schema or database.", other),
				"%s belongs to the pipeline %q, and nothing shows that both have one source", name, other)
		case !d.shape.hasSourceOf(theirs) || theirs.Source != source || theirs.Aside:
			d.refuseTable(loadElsewhere, "%s belongs to the pipeline %q: it is a copy of %s, and %s", name, other, theirs.describeSource(), d.shape.describeSource())
		case theirs.Owner.Guards != d.shape.owner().Guards:
			d.refuseTable("Give this pipeline the same where, exclude_columns and hash_columns, or load into another schema or database. "+
				"Overwriting the table would also load whatever only that pipeline keeps back.",
				"%s belongs to the pipeline %q, which may keep other rows or columns back than this one does", name, other)
		case theirs.Window != nil:
			d.refuseTable("Complete that migration first.", "%s belongs to the pipeline %q, which has a migration of it open", name, other)
		}
	}
}

// WasTakenFrom reports whether that pipeline had the table earlier.
func (t *Table) WasTakenFrom(p Pipeline) bool { return slices.Contains(t.TakenFrom, p) }

// RefuseTaken returns the refusal of a table that the claim's pipeline has taken from this one, or nil if the user wants it back.
func (a Adoption) RefuseTaken(claim Claim) error {
	if a.allows(claim.Table.Stream) {
		return nil
	}
	return errNotOwned(claim.Table.Stream, "Run that pipeline, and tear this one down or leave the table out of it.",
		fmt.Sprintf("the pipeline %q has taken %s over from this one", claim.Pipeline.Name, claim.Table.Name))
}

// release plans the end of the other pipelines' claims on t, which is now this one's.
func (d *draft) release(t *Table) {
	for _, claim := range d.claims(false).on(t.Name) {
		release := Release{claim.Pipeline, claim.Table.Number, claim.Table.Stream}
		if !d.Naming.same(claim.Table.Name, t.Name) || slices.Contains(d.Released, release) {
			continue
		}
		d.Released = append(d.Released, release)
		// A pipeline that takes its table back has a state from before the other's writes.
		t.Incomplete = t.Incomplete || d.shape.Identity != nil && claim.Table.WasTakenFrom(d.Adoption.Pipeline)
		losers := slices.Concat(claim.Table.TakenFrom, []Pipeline{claim.Pipeline})
		t.TakenFrom = slices.DeleteFunc(losers, func(p Pipeline) bool { return p == d.Adoption.Pipeline })
	}
}
