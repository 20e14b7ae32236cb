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

// traceViews sets the origins of the views, if the pipeline has guards.
func (s *source) traceViews(ctx context.Context, tables []*capture.Table) error {
	if !s.options.HasGuards || !slices.ContainsFunc(tables, func(t *capture.Table) bool { return t.View }) {
		return nil
	}
	rows, err := sqlrows.Text(ctx, s.db, viewsQuery)
	if err != nil {
		return fmt.Errorf("reading what the views select: %w", err)
	}
	viewsql.Trace(tables, viewsql.Queries(rows), viewsql.Dialect{})
	return nil
}
