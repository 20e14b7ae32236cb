package main

import (
	"context"
	"fmt"
	"slices"

	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
	"segue/taps/internal/viewsql"
)

// viewsQuery leaves out the views that are encrypted, or on which the user lacks VIEW DEFINITION.
const viewsQuery = `SELECT s.name, v.name, m.definition FROM sys.views AS v
JOIN sys.schemas AS s ON s.schema_id = v.schema_id JOIN sys.sql_modules AS m ON m.object_id = v.object_id
WHERE m.definition IS NOT NULL`

// computedQuery gives an empty expression to a user who lacks VIEW DEFINITION.
const computedQuery = `SELECT s.name, t.name, c.name, COALESCE(c.definition, N'') FROM sys.computed_columns AS c
JOIN sys.tables AS t ON t.object_id = c.object_id JOIN sys.schemas AS s ON s.schema_id = t.schema_id`

// traceViews sets the origins of views and computed columns, if the pipeline has guards.
func (s *source) traceViews(ctx context.Context, tables []*capture.Table) error {
	if !s.options.HasGuards {
		return nil
	}
	computed, err := sqlrows.Text(ctx, s.db, computedQuery)
	if err != nil {
		return fmt.Errorf("reading the computed columns: %w", err)
	}
	viewsql.TraceGenerated(tables, computed, viewsql.Dialect{})
	if !slices.ContainsFunc(tables, func(t *capture.Table) bool { return t.View }) {
		return nil
	}
	rows, err := sqlrows.Text(ctx, s.db, viewsQuery)
	if err != nil {
		return fmt.Errorf("reading what the views select: %w", err)
	}
	viewsql.Trace(tables, viewsql.Queries(rows), viewsql.Dialect{})
	return nil
}
