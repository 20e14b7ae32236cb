package main

import (
	"context"

	"segue/taps/internal/capture"
)

// Recognize knows a restore or a replica by a table with the same object_id, made in the same millisecond.
// It need not ask for the recovery fork again, since Tables does.
func (s *source) Recognize(_ context.Context, saved capture.SavedSource) (capture.Verdict, error) {
	if saved.Server == "" || saved.Server == s.server {
		return capture.Verdict{Kinship: capture.Identical}, nil
	}
	shared, err := saved.SharesTable(func(table *capture.Table) string { return table.ID + "@" + stampOf(table).Created })
	if !shared {
		return capture.Verdict{}, err
	}
	// DBCC CLONEDATABASE copies the catalog without the rows.
	return capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtIfEmptied}, err
}

// Traits has nothing to add to the stamps of the state's tables.
func (*source) Traits([]*capture.Table) string { return "" }
