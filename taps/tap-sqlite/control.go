package main

import (
	"context"

	sqlite3 "modernc.org/sqlite/lib"

	"segue/protocol/bookkeeping"
	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
)

// controlRows reads what target-sqlite has recorded of its tables in this file, if it has ever loaded it.
func (s *source) controlRows(ctx context.Context) (all []capture.ControlRow, err error) {
	rows, err := sqlrows.Text(ctx, s.db, "SELECT pipeline, definition FROM "+bookkeeping.ControlPrefix+"tables")
	if resultCode(err) == sqlite3.SQLITE_ERROR {
		return nil, nil
	}
	for _, row := range rows {
		all = append(all, capture.ControlRow{Pipeline: row[0], JSON: []byte(row[1])})
	}
	return all, err
}
