package main

import (
	"context"

	"segue/targets/internal/evolve"
	"segue/targets/internal/stdsql"
)

func (d dialect) AllowTemporary(ctx context.Context) (string, error) {
	return "pg_temp", d.conn.Raw(func(conn any) error {
		if pinned, ok := conn.(*pinnedConn); ok {
			return pinned.allowTemporary(ctx)
		}
		return nil
	})
}

func (dialect) Digest(columns []evolve.Definition) string {
	return "encode(sha256(convert_to(" + syntax.RowImage(stdsql.NamesOf(columns)) + `, 'UTF8')), 'base64') COLLATE "C"`
}
