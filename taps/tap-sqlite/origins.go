package main

import (
	"context"
	"database/sql"
	"fmt"

	sqlite3 "modernc.org/sqlite/lib"

	"segue/protocol/sqlrows"
	"segue/schemas"
	"segue/taps/internal/capture"
	"segue/taps/internal/viewsql"
)

// traceViews sets the origins of views and generated columns. Guards come from unselected tables too, so those get their columns' names.
func (s *source) traceViews(ctx context.Context, tables []*capture.Table) error {
	queries := map[capture.Relation]string{}
	err := s.inSnapshot(ctx, func(tx *sql.Tx) error {
		for _, table := range tables {
			if table.Columns != nil {
				continue
			}
			// An unselected view may be broken, and a virtual table may lack its module.
			if err := nameColumns(ctx, tx, table); err != nil && resultCode(err) != sqlite3.SQLITE_ERROR {
				return err
			}
		}
		rows, err := sqlrows.Text(ctx, tx, `SELECT name, sql FROM sqlite_schema WHERE type IN ('view', 'table')`)
		for _, row := range rows {
			queries[capture.Relation{Schema: schemaName, Name: row[0]}] = row[1]
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("reading what the views select: %w", err)
	}
	viewsql.Trace(tables, queries, viewsql.Dialect{})
	viewsql.TraceVirtual(tables, queries)
	for _, table := range tables {
		if !table.View {
			viewsql.TraceDefinition(table, queries[capture.Relation{Schema: schemaName, Name: table.Name}], viewsql.Dialect{})
		}
	}
	return nil
}

func nameColumns(ctx context.Context, tx *sql.Tx, table *capture.Table) error {
	rows, err := sqlrows.Text(ctx, tx, `SELECT name FROM pragma_table_xinfo(?1, 'main') WHERE hidden <> 1 ORDER BY cid`, table.Name)
	for _, row := range rows {
		table.Columns = append(table.Columns, schemas.Column{ID: row[0], Name: row[0]})
	}
	return err
}
