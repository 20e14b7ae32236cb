package main

import (
	"context"
	"errors"
	"fmt"

	"segue/protocol"
	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/stdsql"
)

func (dialect) Field(column evolve.Definition, name string) (text, without string) {
	path := literal(schemas.Value{Bytes: protocol.AppendString([]byte("$."), name)}, schemas.Type{Kind: schemas.Text})
	document := stdsql.Quote(column.Name)
	return fmt.Sprintf("iif(json_valid(%s), %[1]s ->> %s, NULL)", document, path), fmt.Sprintf("json_remove(%s, %s)", document, path)
}

// Scrub writes the file anew and empties its write-ahead log. Both keep old values, and not only those of the
// last erasure: every earlier update and dropped table has left some, which secure_delete would not reach.
func (d dialect) Scrub(ctx context.Context, tables []evolve.Name) error {
	// ANALYZE stores samples of indexed values, if a user has run it.
	samples, err := d.Describe(ctx, evolve.Name{Table: "sqlite_stat4"})
	for i := 0; i < len(tables) && samples != nil && err == nil; i++ {
		_, err = d.conn.ExecContext(ctx, "ANALYZE "+stdsql.Table(tables[i]))
	}
	if err != nil {
		return err
	}
	if _, err := d.conn.ExecContext(ctx, "VACUUM"); err != nil {
		return fmt.Errorf("vacuum: %w", err)
	}
	var busy, frames, moved int
	if err := d.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved); err != nil {
		return fmt.Errorf("empty the write-ahead log: %w", err)
	}
	if busy != 0 {
		return errors.New("another program has a transaction open, so the write-ahead log cannot be emptied")
	}
	return nil
}
