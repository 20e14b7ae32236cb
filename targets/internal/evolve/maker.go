package evolve

import (
	"slices"
	"strings"
)

// Maker is the kind of Singer target that made a table.
type Maker string

// The makers. OtherMaker is also any user who made an adopted table.
const (
	MeltanoLabs  Maker = "meltanolabs"
	PipelineWise Maker = "pipelinewise"
	OtherMaker   Maker = "other"
)

// pipelineWiseTypes are all that PipelineWise's target gives a column. It sets no default.
var pipelineWiseTypes = []string{
	"character varying", "numeric", "double precision", "smallint", "integer", "bigint", "boolean",
	"timestamp without time zone", "time without time zone", "jsonb",
}

// makerOf returns the other maker whose target made a table, or nothing. Most leave columns named _sdc_. Where one was set to
// leave none, the settings must be that target's, and the table as it would have made it.
func (d *draft) makerOf(existing *Existing) Maker {
	isMark := func(c ExistingColumn) bool { return strings.HasPrefix(strings.ToLower(c.Name), "_sdc_") }
	isAnothersMark := func(c ExistingColumn) bool { return isMark(c) && c.Name != DeletedAt.Name && c.Name != Version.Name }
	switch {
	case len(d.shape.Key) > 0 && len(existing.Key) == 0:
		return "" // CREATE TABLE AS copies the columns, and no key
	case existing.column(Version.Name) != nil && !slices.ContainsFunc(existing.Columns, isAnothersMark):
		return "" // Segue's own
	case existing.column(receivedAt.Name) != nil:
		return MeltanoLabs
	case slices.ContainsFunc(existing.Columns, isMark):
		return OtherMaker
	}
	isUnlikeWise := func(c *ExistingColumn) bool { return c != nil && !slices.Contains(pipelineWiseTypes, c.SQL) }
	switch alike, _ := d.likeness(existing); {
	case !d.Adoption.Variants || !alike:
		return ""
	case d.Adoption.Unmarked == PipelineWise && slices.ContainsFunc(d.counterparts(existing), isUnlikeWise):
		return ""
	default:
		return d.Adoption.Unmarked
	}
}

// IsFromMeltanoLabs reports whether the table was adopted from that maker's target.
func (t *Table) IsFromMeltanoLabs() bool {
	return t.Inherited != nil && (t.Inherited.Maker == MeltanoLabs || t.Inherited.Maker == "" && t.hasStamp(receivedAt.Name))
}
