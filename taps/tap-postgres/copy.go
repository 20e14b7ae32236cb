package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"segue/protocol"
	"segue/schemas"
	"segue/taps/internal/capture"
	"segue/taps/internal/sqlscan"
)

func (s *source) Boundary(ctx context.Context, scan capture.Scan, n int) (bound capture.Bound, err error) {
	_, err = s.query(ctx, scan, func(t sqlscan.Table) string { return t.Boundary(scan, n) }, nil, func(row capture.Row) error {
		for _, value := range row {
			bound = append(bound, string(value))
		}
		return nil
	})
	return bound, err
}

func (s *source) Read(ctx context.Context, scan capture.Scan, emit func(capture.Row) error) (string, error) {
	formats, emit := timestampsInBinary(scan, emit)
	seen, err := s.query(ctx, scan, func(t sqlscan.Table) string { return t.Select(scan) }, formats, emit)
	if !scan.Exact {
		return "", err
	}
	return seen.text, err
}

// Watermark is the column's highest value. A time is capped at the start of the
// oldest open transaction, whose rows will carry that time or a later one.
func (s *source) Watermark(ctx context.Context, table *capture.Table, column int) (value []byte, err error) {
	statement := func(t sqlscan.Table) string {
		highest := fmt.Sprintf("(SELECT %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL ORDER BY 1 DESC LIMIT 1)", t.Column(column), t.From)
		cast := map[schemas.Kind]string{schemas.Date: "date", schemas.Timestamp: "timestamp", schemas.TimestampTZ: "timestamptz"}[table.Columns[column].Type.Kind]
		if cast == "" {
			return "SELECT " + highest
		}
		return fmt.Sprintf(`SELECT least(highest, now()::%[2]s, (SELECT min(xact_start)::%[2]s FROM pg_stat_activity
				WHERE datname = current_database() AND backend_type = 'client backend'))
			FROM %[1]s AS t (highest)`, highest, cast)
	}
	_, err = s.query(ctx, capture.Scan{Table: table, Columns: []int{column}}, statement, nil, func(row capture.Row) error {
		value = slices.Clone(row[0])
		return nil
	})
	if err != nil || table.Columns[column].Type.Kind.IsTemporal() {
		return value, err
	}
	// A transaction that is writing now may hold a lower number, so the mark counts only once those have ended.
	if ended, err := s.awaitWriters(ctx, s.known(oidOf(table))); !ended {
		return nil, err
	}
	return value, nil
}

// query runs a statement on the scan's table. It locks the table before taking
// its snapshot, and then checks that the table is still the one described.
// A user with a grant on only some columns has to lock it afterwards.
func (s *source) query(ctx context.Context, scan capture.Scan, statement func(sqlscan.Table) string,
	formats []int16, emit func(capture.Row) error) (seen snapshot, err error) {
	expected := s.known(oidOf(scan.Table))
	if expected == nil {
		return seen, capture.ErrChanged
	}
	options, isTable := snapshotOptions, expected.kind == "r" || expected.kind == "p"
	if isTable && expected.lockable {
		options.BeginQuery = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK TABLE " + expected.from() + " IN ACCESS SHARE MODE"
	}
	started := false
	err = pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error {
		found, err := s.describe(ctx, tx, expected.oid)
		if err != nil {
			return err
		}
		if len(found) == 0 || found[0].quotedName() != expected.quotedName() || !s.stillServes(found[0], scan) {
			return capture.ErrChanged
		}
		if isTable && !expected.lockable {
			if err := lockAfterSnapshot(ctx, tx, found[0]); err != nil {
				return err
			}
		}
		seen = found[0].seen
		return stream(ctx, tx, statement(found[0].spelling(scan.Table)), formats, func(row capture.Row) error {
			started = true
			return emit(row)
		})
	})
	switch {
	case !started && hasState(err, codeUndefinedTable, codeUndefinedSchema, codeDeadlock):
		return seen, s.changedOr(ctx, expected, err)
	case hasState(err, codeNoPrivilege):
		return seen, protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy(
			"Run GRANT SELECT ON %s TO %[2]s, and ALTER ROLE %[2]s BYPASSRLS if it has row-level security; or leave it out with exclude_tables.",
			expected.quotedName(), quoteName(s.user))
	case hasState(err, codeNotUTF8):
		return seen, protocol.Errorf(protocol.ExitBadInput, "%w", err).WithRemedy("Mend the text in the source, or deselect its column.")
	}
	return seen, err
}

// changedOr returns ErrChanged if cause is DDL on the table, rather than a broken view.
func (s *source) changedOr(ctx context.Context, expected *relation, cause error) error {
	if expected.kind == "r" || expected.kind == "p" {
		return capture.ErrChanged
	}
	found, err := s.lookUp(ctx, expected.oid)
	if err == nil && (len(found) == 0 || found[0].quotedName() != expected.quotedName()) {
		return capture.ErrChanged
	}
	return errors.Join(cause, err)
}

// stream passes on rows straight from the connection's buffer, as text unless formats says otherwise.
func stream(ctx context.Context, tx pgx.Tx, statement string, formats []int16, emit func(capture.Row) error) error {
	conn := tx.Conn().PgConn()
	result := conn.ExecParams(ctx, statement, nil, nil, nil, formats)
	for result.NextRow() {
		if err := emit(result.Values()); err != nil {
			// Closing the result would read all the remaining rows.
			_ = conn.Conn().Close()
			_, _ = result.Close()
			return err
		}
	}
	_, err := result.Close()
	return err
}

// stillServes reports whether reading r gives what the scan means. Renamed and added columns do no harm.
func (s *source) stillServes(r *relation, scan capture.Scan) bool {
	now := s.table(r)
	used := slices.Concat(scan.Columns, scan.Table.KeyColumns())
	for since := scan.Since; since != nil; since = since.Or {
		used = append(used, since.Column)
	}
	for _, position := range used {
		column := scan.Table.Columns[position]
		if i := now.ColumnByID(column.ID); i < 0 || now.Columns[i].Type != column.Type {
			return false
		}
	}
	// A keyless table's log is skipped up to this read, and with it the rows that would fill a new column.
	if scan.Exact && r.attributeCount != stampIn(scan.Table).AttributeCount {
		return false
	}
	return s.Rewritten(scan.Table, now) == ""
}

// from leaves out tables that inherit from r, since each is a stream of its own.
func (r *relation) from() string {
	if r.kind == "r" {
		return "ONLY " + r.quotedName()
	}
	return r.quotedName()
}

// spelling names the columns of table, which may be an older description, as they are called in r.
func (r *relation) spelling(table *capture.Table) sqlscan.Table {
	at := func(position int) *attribute { return r.attribute(numberOf(table.Columns[position])) }
	return sqlscan.Table{
		From:   r.from(),
		Column: func(position int) string { return quoteName(at(position).name) },
		Literal: func(position int, value string) string {
			if a := at(position); a.composite {
				return quoteText(value) + "::" + a.declared.spelling
			}
			return quoteText(value)
		},
	}
}
