package evolve

import (
	"slices"

	"segue/schemas"
)

// Stamp is a column in which other targets note when a row was loaded: as a timestamp, or in milliseconds.
type Stamp struct {
	Name     string       `json:"name"`
	Physical schemas.Type `json:"physical"`
}

// RunStartedAt names the one stamp that is the same for a whole run.
const RunStartedAt = "_sdc_sync_started_at"

var (
	stampTime  = schemas.Type{Kind: schemas.Timestamp, Scale: 6}
	batchedAt  = Stamp{"_sdc_batched_at", stampTime}
	receivedAt = Stamp{"_sdc_received_at", stampTime}

	// WiseStamps are those of PipelineWise's target, and MeltanoStamps those of MeltanoLabs'.
	WiseStamps    = []Stamp{{"_sdc_extracted_at", stampTime}, batchedAt}
	MeltanoStamps = append(slices.Clip(WiseStamps), receivedAt, Stamp{"_sdc_sequence", Version.Type}, Stamp{RunStartedAt, Version.Type})
)

func (t *Table) hasStamp(name string) bool {
	return slices.ContainsFunc(t.Stamps, func(s Stamp) bool { return s.Name == name })
}

// chooseStamps keeps up those that an adopted table has, and adds those that the settings ask for.
// existing is nil for a new table. A column that the tap sends is the tap's.
func (d *draft) chooseStamps(existing *Existing) {
	t := d.Table
	if !d.Adoption.Variants {
		return
	}
	if existing == nil {
		existing = new(Existing)
	}
	for _, stamp := range MeltanoStamps {
		switch found := existing.column(stamp.Name); {
		case d.shape.ColumnIndex(stamp.Name) >= 0 || t.column(stamp.Name) != nil:
		case found == nil && slices.Contains(d.Stamps, stamp):
			t.Stamps = append(t.Stamps, stamp)
		case found != nil && !found.Generated && (found.Type == stamp.Physical || stamp.Physical == stampTime && found.Type == DeletedAt.Type):
			t.Stamps = append(t.Stamps, Stamp{stamp.Name, found.Type})
		}
	}
	if found := existing.column(DeletedAt.Name); found != nil && (found.Type == stampTime || found.Type == schemas.Type{Kind: schemas.Text}) {
		t.Mark = &found.Type
	}
}

// bookkeeping returns the table's columns that have no source.
func (d *draft) bookkeeping() []Definition {
	columns := []Definition{DeletedAt, Version}
	for i := range columns {
		columns[i].Type = d.store(columns[i].Type)
	}
	if d.Table.Mark != nil {
		columns[0].Type = *d.Table.Mark
	}
	for _, stamp := range d.Table.Stamps {
		columns = append(columns, Definition{Name: stamp.Name, Type: stamp.Physical})
	}
	return columns
}

// forgetDroppedStamps lets users drop the stamps that they do not want.
func (t *Table) forgetDroppedStamps(existing *Existing) {
	t.Stamps = slices.DeleteFunc(slices.Clone(t.Stamps), func(s Stamp) bool { return existing.column(s.Name) == nil && t.Rebuild == nil })
}
