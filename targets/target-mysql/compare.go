package main

import (
	"context"

	"segue/targets/internal/evolve"
	"segue/targets/internal/stdsql"
)

func (d *dialect) AllowTemporary(context.Context) (string, error) {
	return d.destination.ControlSchema, nil
}

func (d *dialect) Digest(columns []evolve.Definition) string {
	var t table
	for _, c := range columns {
		t.columns = append(t.columns, d.newColumn(c.Name, c.Type))
	}
	return t.digest("", stdsql.NamesOf(columns))
}
