package main

import (
	"context"
	"fmt"

	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/stdsql"
)

func (dialect) Field(column evolve.Definition, name string) (text, without string) {
	document := stdsql.Quote(column.Name) + "::jsonb"
	key := literal(schemas.Value{Token: schemas.StringToken, Bytes: []byte(name)}, schemas.Type{Kind: schemas.Text})
	if column.Type.Kind != schemas.JSON {
		// A hashed document is text, and no JSON.
		document = fmt.Sprintf("(CASE WHEN %s::text LIKE '{%%' THEN %s END)", stdsql.Quote(column.Name), document)
	}
	return fmt.Sprintf("(%s ->> %s)", document, key), fmt.Sprintf("%s - %s", document, key)
}

// Scrub replaces the planner's statistics, in which pg_stats shows a column's most common values to its readers.
func (d dialect) Scrub(ctx context.Context, tables []evolve.Name) error {
	for _, table := range tables {
		if _, err := d.conn.ExecContext(ctx, "ANALYZE "+stdsql.Table(table)); err != nil {
			return fmt.Errorf("analyze %s: %w", table, err)
		}
	}
	return nil
}
