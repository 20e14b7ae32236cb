package main

import (
	"context"

	"github.com/jackc/pgx/v5"

	"segue/protocol/bookkeeping"
	"segue/taps/internal/capture"
)

// controlRows reads what target-postgres has recorded of its tables in this database. That may be in any schema.
func (s *source) controlRows(ctx context.Context) (all []capture.ControlRow, err error) {
	rows, _ := s.pool.Query(ctx, `SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relname = $1 AND relkind = 'r' AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')`, bookkeeping.ControlPrefix+"tables")
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		rows, _ := s.pool.Query(ctx, "SELECT pipeline, definition FROM "+table)
		if all, err = pgx.AppendRows(all, rows, pgx.RowToStructByPos[capture.ControlRow]); err != nil {
			return nil, err
		}
	}
	return all, nil
}
