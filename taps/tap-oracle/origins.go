package main

import (
	"context"
	"fmt"
	"slices"

	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
	"segue/taps/internal/viewsql"
)

// viewsQuery leaves out the views whose text is too long for text_vc, which would cut it short.
const viewsQuery = `SELECT v.owner, v.view_name, v.text_vc FROM all_views v
	JOIN all_objects o ON o.owner = v.owner AND o.object_name = v.view_name AND o.object_type = 'VIEW'
	WHERE o.oracle_maintained = 'N' AND v.text_length < 4000`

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
