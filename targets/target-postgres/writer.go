package main

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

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
	// mostlyUpdates says how each table's last merge went.
	mostlyUpdates map[evolve.Name]bool
	stream        copyStream
	arrays        []byte
}

func newWriter(conn *sql.Conn) *writer {
	return &writer{conn: conn, backoff: stdsql.Backoff{}, mostlyUpdates: map[evolve.Name]bool{}}
}

func (w *writer) Upsert(ctx context.Context, rows *load.Rows) error {
	if len(rows.Key) == 0 {
		return w.copy(ctx, rows)
	}
	if rows.Len() < minCopyRows {
		return w.exec(ctx, stdsql.Upsert(rows, unnest(rows)), rows)
	}
	if copied, err := w.tryCopy(ctx, rows); copied || err != nil {
		return err
	}
	return w.merge(ctx, rows)
}

// merge updates the rows whose keys exist, and copies the others. That is quicker than ON CONFLICT,
// which locks or confirms each row apart. While many keys are new, it asks about the keys alone first.
func (w *writer) merge(ctx context.Context, rows *load.Rows) error {
	table, exists := stdsql.Table(rows.Table), make([]bool, rows.Len())
	note := func(n []byte) { exists[binary.BigEndian.Uint32(n)-1] = true }
	number := freeName(rows, "_segue_n")
	numbered := func(rows *load.Rows) string { return unnest(rows) + ", generate_subscripts($1, 1) AS " + number }
	update := fmt.Sprintf("UPDATE %s AS t SET %s FROM (%s) AS s WHERE %s", table, stdsql.Each(stdsql.NonKey(rows), "%s = s.%[1]s", ", "), numbered(rows), keysMatch(rows))

	var err error
	if w.mostlyUpdates[rows.Table] {
		err = w.byKey(ctx, update+" RETURNING s."+number, rows, note)
	} else {
		keys := rows.KeysOnly()
		err = w.byKey(ctx, fmt.Sprintf("SELECT s.%s FROM (%s) AS s JOIN %s AS t ON %s", number, numbered(keys), table, keysMatch(rows)), keys, note)
		if old := rows.Where(exists, true); err == nil && old.Len() > 0 {
			err = w.byKey(ctx, update, old, nil)
		}
	}
	added := rows.Where(exists, false)
	if w.mostlyUpdates[rows.Table] = added.Len() < rows.Len()/4; err != nil || added.Len() == 0 {
		return err
	}
	return w.copy(ctx, added)
}

// freeName returns name, with a number after it if one of the rows' columns has that name.
func freeName(rows *load.Rows, name string) string {
	free := name
	for n := 2; slices.ContainsFunc(rows.Columns, func(c evolve.Definition) bool { return c.Name == free }); n++ {
		free = fmt.Sprint(name, n)
	}
	return free
}

func keysMatch(rows *load.Rows) string { return stdsql.Each(rows.Key, "t.%s = s.%[1]s", " AND ") }

// byKey runs a statement that joins many rows by key. A generic plan uses the key's
// index, where a custom one copies the arrays several times and may scan the table.
func (w *writer) byKey(ctx context.Context, statement string, rows *load.Rows, each func(first []byte)) error {
	if rows.Len() < minCopyRows {
		return w.query(ctx, statement, rows, each)
	}
	_, err := w.conn.ExecContext(ctx, "SET LOCAL plan_cache_mode = force_generic_plan")
	if err == nil {
		err = w.query(ctx, statement, rows, each)
	}
	if err == nil {
		_, err = w.conn.ExecContext(ctx, "SET LOCAL plan_cache_mode TO DEFAULT")
	}
	return err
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
	table, source, match := stdsql.Table(rows.Table), unnest(rows), keysMatch(rows)
	switch {
	case len(rows.Key) == 0:
		return w.exec(ctx, syntax.DeleteKeyless(rows, source, mark), rows)
	case mark:
		return w.byKey(ctx, fmt.Sprintf("UPDATE %s AS t SET %s = s.%[2]s FROM (%s) AS s WHERE %s AND t.%[2]s IS NULL", table, evolve.DeletedAt.Name, source, match), rows, nil)
	default:
		return w.byKey(ctx, fmt.Sprintf("DELETE FROM %s AS t USING (%s) AS s WHERE %s", table, source, match), rows, nil)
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

func (w *writer) Join(ctx context.Context, rows *load.Rows, statement func(source string) string) (changed int64, err error) {
	err = w.query(ctx, statement("("+unnest(rows)+")")+" RETURNING true", rows, func([]byte) { changed++ })
	return changed, err
}

func (w *writer) exec(ctx context.Context, statement string, rows *load.Rows) error {
	return w.query(ctx, statement, rows, nil)
}

// query passes the rows as parameters, and gives each the first value, in binary, of every row returned.
func (w *writer) query(ctx context.Context, statement string, rows *load.Rows, each func(first []byte)) error {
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
		inBinary := []int16{pgtype.BinaryFormatCode}
		result := conn.ExecParams(ctx, statement, parameters, oids, inBinary, inBinary)
		for result.NextRow() {
			each(result.Values()[0])
		}
		_, err := result.Close()
		return err
	})
}

func (w *writer) raw(work func(*pgconn.PgConn) error) error {
	err := w.conn.Raw(func(driver any) error { return work(driver.(interface{ Conn() *pgx.Conn }).Conn().PgConn()) })
	if isRowSecurity(err) {
		return explainRowSecurity(err)
	}
	return err
}
