package main

import (
	"context"
	"fmt"
	"slices"

	"segue/taps/internal/capture"
	"segue/taps/internal/viewsql"
)

// traceViews sets the origins of the views. The server hides a view's query from a user who lacks SHOW VIEW.
func (s *source) traceViews(ctx context.Context, databases []string, tables []*capture.Table) error {
	queries := map[capture.Relation]string{}
	for _, database := range databases {
		if !slices.ContainsFunc(tables, func(t *capture.Table) bool { return t.View && t.Schema == database }) {
			continue
		}
		rows, err := s.queryRows(ctx, "SELECT TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = "+quoteText(database))
		if err != nil {
			return fmt.Errorf("reading what the views of %s select: %w", database, err)
		}
		for _, row := range rows {
			queries[capture.Relation{Schema: database, Name: row[0]}] = row[1]
		}
	}
	viewsql.Trace(tables, queries, viewsql.Dialect{Backslashes: true})
	return nil
}
