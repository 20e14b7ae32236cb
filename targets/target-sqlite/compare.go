package main

import (
	"context"

	"segue/targets/internal/evolve"
	"segue/targets/internal/stdsql"
)

// AllowTemporary lifts query_only, which covers temporary tables too.
func (d dialect) AllowTemporary(ctx context.Context) (string, error) {
	_, err := d.conn.ExecContext(ctx, "PRAGMA query_only = OFF")
	return "temp", err
}

// Digest is the whole image, since SQLite has no hash function.
func (dialect) Digest(columns []evolve.Definition) string { return rowImage(stdsql.NamesOf(columns)) }
