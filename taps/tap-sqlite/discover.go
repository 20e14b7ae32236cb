package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	sqlite3 "modernc.org/sqlite/lib"

	"segue/protocol"
	"segue/protocol/sqlrows"
	"segue/schemas"
	"segue/taps/internal/capture"
)

const schemaName = "main"

// declaration is what a table's DDL says. SQLite holds its values to little of it.
type declaration struct {
	name    string
	columns []declaredColumn
	// keys are the primary key and then the unique indexes on NOT NULL columns, by position.
	keys        [][]int
	foreignKeys []schemas.ForeignKey
}

type declaredColumn struct {
	name string
	declaredType
	notNull bool
}

// Tables gives unselected tables by name alone, since describing one takes a scan of it.
func (s *source) Tables(ctx context.Context) ([]*capture.Table, error) {
	s.reopen()
	var tables []*capture.Table
	err := s.inSnapshot(ctx, func(tx *sql.Tx) error {
		// Shadow tables are the insides of a virtual table, such as a full-text index.
		const query = `SELECT name, type FROM pragma_table_list
			WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_segue_*' ORDER BY name`
		return sqlrows.Values(ctx, tx, query, nil, func(row []any) error {
			name := row[0].(string)
			tables = append(tables, &capture.Table{ID: name, Schema: schemaName, Name: name, View: row[1] == "view"})
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	var found []*capture.Table
	for _, table := range tables {
		exists := true
		if s.options.Selects(schemaName, table.Name) {
			err = s.inSnapshot(ctx, func(tx *sql.Tx) (err error) {
				exists, err = s.describe(ctx, tx, table)
				return err
			})
		}
		switch {
		case resultCode(err) == sqlite3.SQLITE_ERROR:
			return nil, protocol.Errorf(protocol.ExitUsage, "cannot read %s: %w", table.QualifiedName(), err).
				WithRemedy("Mend it in the source, or add it to exclude_tables.")
		case err != nil:
			return nil, fmt.Errorf("describing %s: %w", table.QualifiedName(), err)
		case exists:
			found = append(found, table)
		}
	}
	if s.options.HasGuards {
		if err := s.traceViews(ctx, found); err != nil {
			return nil, err
		}
	}
	return s.options.WithoutOwnOutput(found, s.Server(), func([]string) ([]capture.ControlRow, error) { return s.controlRows(ctx) })
}

// describe fills in a table that has only its name.
func (s *source) describe(ctx context.Context, tx *sql.Tx, table *capture.Table) (exists bool, err error) {
	declared, err := declare(ctx, tx, table.Name)
	if err != nil || len(declared.columns) == 0 {
		return false, err
	}
	seen, err := s.survey(ctx, tx, declared)
	if err != nil {
		return false, err
	}
	table.Columns, table.Key = seen.shape()
	table.ForeignKeys, table.Rows = declared.foreignKeys, seen.rows
	return true, nil
}

// declare reads a table's DDL. A table that does not exist has no columns.
func declare(ctx context.Context, tx *sql.Tx, name string) (declaration, error) {
	d := declaration{name: name}
	// Hidden 1 is a virtual table's own column; 2 and 3 are generated columns, which hold data.
	const columns = `SELECT name, type, "notnull" FROM pragma_table_xinfo(?1, 'main') WHERE hidden <> 1 ORDER BY cid`
	err := sqlrows.Values(ctx, tx, columns, []any{name}, func(row []any) error {
		d.columns = append(d.columns, declaredColumn{row[0].(string), parseDeclaredType(row[1].(string)), row[2] != int64(0)})
		return nil
	})
	if err == nil {
		err = d.readKeys(ctx, tx)
	}
	if err == nil {
		err = d.readForeignKeys(ctx, tx)
	}
	return d, err
}

func (d *declaration) readKeys(ctx context.Context, tx *sql.Tx) error {
	const query = `SELECT NULL, pk, name FROM pragma_table_xinfo(?1, 'main') WHERE pk > 0
		UNION ALL
		SELECT i.name, c.seqno, c.name FROM pragma_index_list(?1, 'main') i, pragma_index_info(i.name, 'main') c
		WHERE i."unique" AND NOT i.partial AND i.origin <> 'pk'
		ORDER BY 1, 2`
	var indexes []any
	var keys [][]int
	err := sqlrows.Values(ctx, tx, query, []any{d.name}, func(row []any) error {
		if !slices.Contains(indexes, row[0]) {
			indexes, keys = append(indexes, row[0]), append(keys, nil)
		}
		// An expression has no name, and so no position.
		position := slices.IndexFunc(d.columns, func(c declaredColumn) bool { return row[2] == c.name })
		if key := &keys[len(keys)-1]; !slices.Contains(*key, position) {
			*key = append(*key, position)
		}
		return nil
	})
	for i, key := range keys {
		if indexes[i] == nil || !slices.ContainsFunc(key, func(p int) bool { return p < 0 || !d.columns[p].notNull }) {
			d.keys = append(d.keys, key)
		}
	}
	return err
}

func (d *declaration) readForeignKeys(ctx context.Context, tx *sql.Tx) error {
	// A reference that names no column means the parent's primary key.
	const query = `SELECT f.seq, f."table", f."from",
			coalesce(f."to", (SELECT p.name FROM pragma_table_xinfo(f."table", 'main') p WHERE p.pk = f.seq + 1), '')
		FROM pragma_foreign_key_list(?1, 'main') f ORDER BY f.id DESC, f.seq`
	return sqlrows.Values(ctx, tx, query, []any{d.name}, func(row []any) error {
		if row[0] == int64(0) {
			d.foreignKeys = append(d.foreignKeys, schemas.ForeignKey{Schema: schemaName, Table: row[1].(string)})
		}
		key := &d.foreignKeys[len(d.foreignKeys)-1]
		key.Columns, key.References = append(key.Columns, row[2].(string)), append(key.References, row[3].(string))
		return nil
	})
}

func (d *declaration) sameShape(other declaration) bool {
	return slices.Equal(d.columns, other.columns) && slices.EqualFunc(d.keys, other.keys, slices.Equal[[]int])
}

// Rewritten goes by names, which are all the identity that SQLite has.
func (s *source) Rewritten(old, now *capture.Table) string {
	previous := -1
	for _, column := range now.Columns {
		i := old.ColumnIndex(column.Name)
		switch {
		case i < 0:
			return fmt.Sprintf("column %q is new", column.Name)
		case old.Columns[i].Type != column.Type:
			return fmt.Sprintf("column %q changed from %s to %s", column.Name, old.Columns[i].Type, column.Type)
		case i < previous:
			return "its columns changed places"
		}
		previous = i
	}
	return ""
}
