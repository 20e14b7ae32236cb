package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"segue/taps/internal/capture"
	"segue/taps/internal/viewsql"
)

// traceViews sets the origins of views and generated columns. The server hides a view's query from a user who lacks SHOW VIEW.
func (s *source) traceViews(ctx context.Context, databases []string, tables []*capture.Table) error {
	queries := map[capture.Relation]string{}
	for _, database := range databases {
		generated, err := s.queryRows(ctx, `SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, GENERATION_EXPRESSION FROM information_schema.COLUMNS
			WHERE GENERATION_EXPRESSION <> '' AND TABLE_SCHEMA = `+quoteText(database))
		if err != nil {
			return fmt.Errorf("reading the generated columns of %s: %w", database, err)
		}
		for _, row := range generated {
			// MySQL escapes the quotes of a string once more here, which would make one string of all that lies between two.
			row[3] = strings.ReplaceAll(row[3], "'", " ")
		}
		viewsql.TraceGenerated(tables, generated, viewsql.Dialect{})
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
