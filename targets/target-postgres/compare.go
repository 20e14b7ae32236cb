package main

import (
	"context"

	"segue/targets/internal/evolve"
	"segue/targets/internal/stdsql"
)

func (dialect) AllowTemporary(context.Context) (string, error) { return "pg_temp", nil }

func (dialect) Digest(columns []evolve.Definition) string {
	return "encode(sha256(convert_to(" + syntax.RowImage(stdsql.NamesOf(columns)) + `, 'UTF8')), 'base64') COLLATE "C"`
}
