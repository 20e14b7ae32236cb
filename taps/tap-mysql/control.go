package main

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/protocol/bookkeeping"
	"segue/taps/internal/capture"
)

// controlRows reads what target-mysql has recorded of its tables in these databases. A new table is in its
// journal before it is made, and moves from there, so the journal is read first.
func (s *source) controlRows(ctx context.Context, databases []string) (all []capture.ControlRow, err error) {
	for _, database := range databases {
		for _, control := range []struct{ table, column string }{{"journal", "plan"}, {"tables", "definition"}} {
			rows, err := s.queryRows(ctx, "SELECT pipeline, "+control.column+" FROM "+quoteName(database)+"."+bookkeeping.ControlPrefix+control.table)
			if code := errorCode(err); err != nil && code != mysql.ER_NO_SUCH_TABLE && code != mysql.ER_TABLEACCESS_DENIED_ERROR {
				return nil, err
			}
			for _, row := range rows {
				all = append(all, capture.ControlRow{Pipeline: row[0], JSON: []byte(row[1])})
			}
		}
	}
	return all, nil
}
