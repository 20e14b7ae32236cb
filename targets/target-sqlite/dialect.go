package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

var syntax = stdsql.Syntax{
	TypeName:   typeName,
	Literal:    literal,
	LooseEqual: "%s = %s",
	RowID:      []string{"_rowid_"},
	RowImage:   rowImage,
}

// rowImage spells text in hexadecimal, because quote would stop at a NUL.
func rowImage(columns []string) string {
	if len(columns) == 0 {
		return "''"
	}
	var groups []string
	for group := range slices.Chunk(columns, sqlite3.SQLITE_MAX_FUNCTION_ARG-1) {
		groups = append(groups, "concat_ws(',', "+stdsql.Each(group, "iif(typeof(%s) = 'text', hex(%[1]s) || 't', quote(%[1]s))", ", ")+")")
	}
	return "(" + strings.Join(groups, " || ',' || ") + ")"
}

type dialect struct{ conn *sql.Conn }

func (dialect) Quote(identifier string) string { return stdsql.Quote(identifier) }

func (dialect) Placeholder(int) string { return "?" }

func (dialect) Refusal(err error) string {
	if code := resultCode(err); code == sqlite3.SQLITE_ERROR || code == sqlite3.SQLITE_CONSTRAINT {
		return err.Error()
	}
	return ""
}

func (d dialect) HasTables(ctx context.Context) (has bool, err error) {
	err = d.conn.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM sqlite_schema)").Scan(&has)
	return has, err
}

func (d dialect) Describe(ctx context.Context, name evolve.Name) (*evolve.Existing, error) {
	existing := new(evolve.Existing)
	err := d.conn.QueryRowContext(ctx, "SELECT type = 'table' FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND type <> 'trigger'", name.Table).Scan(&existing.IsTable)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err == nil && existing.IsTable {
		err = load.Query(ctx, d.conn, func(rows *sql.Rows) error {
			var (
				column   evolve.ExistingColumn
				declared string
				fallback sql.NullString
				inKey    bool
			)
			if err := rows.Scan(&column.Name, &declared, &fallback, &inKey, &column.Generated); err != nil {
				return err
			}
			// The catalog does not give a generated column's expression.
			if column.Type = parseTypeName(declared); !column.Generated {
				column.SQL = declared + " NULL"
			}
			if fallback.Valid {
				column.SQL += " DEFAULT (" + fallback.String + ")"
			}
			existing.Columns = append(existing.Columns, column)
			if inKey {
				existing.Key = append(existing.Key, column.Name)
			}
			return nil
		}, "SELECT name, type, dflt_value, pk > 0, hidden > 0 FROM pragma_table_xinfo(?)", name.Table)
	}
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", name, err)
	}
	return existing, nil
}

func (d dialect) Statements(ctx context.Context, step evolve.Step) ([]load.Statement, error) {
	switch step := step.(type) {
	case evolve.DropTable:
		drop, spelling := syntax.Statements(step)
		checks, err := d.viewChecks(ctx, "drop "+step.Table.String())
		return append(drop, checks...), errors.Join(spelling, err)
	case evolve.RetypeColumn:
		return d.retype(ctx, step)
	case evolve.SwapTable:
		return d.replace(ctx, step.Table, quietly(renameTable(step.Table.Table, step.Backup.Table), renameTable(step.Incoming.Table, step.Table.Table)))
	case evolve.CreateView:
		return createView(step), nil
	case evolve.DropView:
		return d.dropView(ctx, step)
	default:
		return syntax.Statements(step)
	}
}
