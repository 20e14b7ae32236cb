package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// minCopyRows is the fewest rows for which COPY is worth a savepoint and the risk of a conflict.
const minCopyRows = 200

// writer copies rows straight into a table while their keys are new. Otherwise
// it merges them from array parameters, which unlike a staging table leave
// nothing in the catalog, however many tables and commits there are.
type writer struct {
	conn    *sql.Conn
	backoff stdsql.Backoff
	stream  copyStream
	arrays  []byte
}

func newWriter(conn *sql.Conn) *writer {
	return &writer{conn: conn, backoff: stdsql.Backoff{}}
}

func (w *writer) Upsert(ctx context.Context, rows *load.Rows) error {
	if len(rows.Key) == 0 {
		return w.copy(ctx, rows)
	}
	if rows.Len() >= minCopyRows {
		if copied, err := w.tryCopy(ctx, rows); copied || err != nil {
			return err
		}
	}
	return w.exec(ctx, stdsql.Upsert(rows, unnest(rows)), rows)
}

func (w *writer) tryCopy(ctx context.Context, rows *load.Rows) (copied bool, err error) {
	if due, err := w.backoff.Due(ctx, w.conn, stdsql.Table(rows.Table)); !due || err != nil {
		return false, err
	}
	if _, err := w.conn.ExecContext(ctx, "SAVEPOINT straight"); err != nil {
		return false, err
	}
	end := "RELEASE straight"
	switch err := w.copy(ctx, rows); {
	case err == nil:
		copied = true
	case sqlState(err) == uniqueViolation:
		end = "ROLLBACK TO straight; RELEASE straight"
	default:
		return false, err
	}
	w.backoff.Note(stdsql.Table(rows.Table), copied)
	_, err = w.conn.ExecContext(ctx, end)
	return copied, err
}

func (w *writer) Delete(ctx context.Context, rows *load.Rows, mark bool) error {
	table, source, match := stdsql.Table(rows.Table), unnest(rows), stdsql.Each(rows.Key, "t.%s = s.%[1]s", " AND ")
	switch {
	case len(rows.Key) == 0:
		return w.exec(ctx, syntax.DeleteKeyless(rows, source, mark), rows)
	case mark:
		return w.exec(ctx, fmt.Sprintf("UPDATE %s AS t SET %s = s.%[2]s FROM (%s) AS s WHERE %s AND t.%[2]s IS NULL", table, evolve.DeletedAt.Name, source, match), rows)
	default:
		return w.exec(ctx, fmt.Sprintf("DELETE FROM %s AS t USING (%s) AS s WHERE %s", table, source, match), rows)
	}
}

// unnest selects rows from one array parameter for each column.
func unnest(rows *load.Rows) string {
	columns := make([]string, len(rows.Columns))
	for i, c := range rows.Columns {
		columns[i] = fmt.Sprintf("unnest($%d)::%s AS %s", i+1, typeName(c.Type), stdsql.Quote(c.Name))
	}
	return "SELECT " + strings.Join(columns, ", ")
}

func (w *writer) exec(ctx context.Context, statement string, rows *load.Rows) error {
	ends, oids := make([]int, len(rows.Columns)), make([]uint32, len(rows.Columns))
	w.arrays = w.arrays[:0]
	for column := range ends {
		w.arrays, oids[column] = appendColumn(w.arrays, rows, column)
		ends[column] = len(w.arrays)
	}
	parameters, start := make([][]byte, len(ends)), 0
	for column, end := range ends {
		parameters[column], start = w.arrays[start:end], end
	}
	return w.raw(func(conn *pgconn.PgConn) error {
		_, err := conn.ExecParams(ctx, statement, parameters, oids, []int16{pgtype.BinaryFormatCode}, nil).Close()
		return err
	})
}

func (w *writer) raw(work func(*pgconn.PgConn) error) error {
	return w.conn.Raw(func(driver any) error { return work(driver.(*stdlib.Conn).Conn().PgConn()) })
}
