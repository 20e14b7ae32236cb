package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// writer runs one prepared statement for each row; with no server, there is no round trip to save.
type writer struct{ conn *sql.Conn }

func (w *writer) Upsert(ctx context.Context, rows *load.Rows) error {
	return w.each(ctx, stdsql.Upsert(rows, values(rows)), rows)
}

func (w *writer) Delete(ctx context.Context, rows *load.Rows, mark bool) error {
	if len(rows.Key) == 0 {
		return w.deleteKeyless(ctx, rows, mark)
	}
	var match []string
	for i, name := range stdsql.Names(rows)[:len(rows.Key)] {
		match = append(match, fmt.Sprintf("%s = ?%d", stdsql.Quote(name), i+1))
	}
	table, where := stdsql.Table(rows.Table), strings.Join(match, " AND ")
	if mark {
		return w.each(ctx, fmt.Sprintf("UPDATE %s SET %s = ?%d WHERE %s AND %[2]s IS NULL", table, evolve.DeletedAt.Name, len(rows.Columns), where), rows)
	}
	return w.each(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", table, where), rows)
}

// deleteKeyless stages the rows, so that the table is scanned once and not once for each.
func (w *writer) deleteKeyless(ctx context.Context, rows *load.Rows, mark bool) error {
	const staging = "temp." + evolve.ControlPrefix + "staging"
	var columns []string
	for _, column := range rows.Columns {
		columns = append(columns, syntax.Definition(column))
	}
	if _, err := w.conn.ExecContext(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", staging, strings.Join(columns, ", "))); err != nil {
		return err
	}
	if err := w.each(ctx, "INSERT INTO "+staging+" "+values(rows), rows); err != nil {
		return err
	}
	_, err := w.conn.ExecContext(ctx, syntax.DeleteKeyless(rows, "SELECT * FROM "+staging, mark)+"; DROP TABLE "+staging)
	return err
}

func values(rows *load.Rows) string {
	return "VALUES (?" + strings.Repeat(", ?", len(rows.Columns)-1) + ")"
}

// each goes straight to the driver, because database/sql would copy and convert every argument again.
func (w *writer) each(ctx context.Context, statement string, rows *load.Rows) error {
	return w.conn.Raw(func(conn any) (err error) {
		prepared, err := conn.(driver.Conn).Prepare(statement)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, prepared.Close()) }()
		// A context that can be cancelled costs the driver a goroutine for each row.
		uninterrupted, exec := context.WithoutCancel(ctx), prepared.(driver.StmtExecContext)
		arguments := make([]driver.NamedValue, len(rows.Columns))
		for row := range rows.Len() {
			for i := range arguments {
				arguments[i].Ordinal = i + 1
				if arguments[i].Value, err = argument(rows.Value(row, i), rows.Columns[i].Type); err != nil {
					return fmt.Errorf("column %s: %w", rows.Columns[i].Name, err)
				}
			}
			if _, err := exec.ExecContext(uninterrupted, arguments); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
