package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

var syntax = stdsql.Syntax{
	TypeName:   typeName,
	Literal:    literal,
	LooseEqual: "%s::text = %s::text",
	RowID:      []string{"tableoid", "ctid"}, // each partition has its own ctids
	RowImage:   func(columns []string) string { return "ROW(" + stdsql.List(columns) + `)::text COLLATE "C"` },
}

var literalEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", "\uFFFD")

func literal(v schemas.Value, t schemas.Type) string {
	return "E'" + literalEscapes.Replace(string(appendInput(nil, v, t))) + "'"
}

type dialect struct{ conn *sql.Conn }

func (dialect) Quote(identifier string) string { return stdsql.Quote(identifier) }

func (dialect) Placeholder(n int) string { return "$" + strconv.Itoa(n) }

func (dialect) Refusal(err error) string {
	var failure *pgconn.PgError
	if !errors.As(err, &failure) || !slices.Contains([]string{"0A", "22", "23", "2B", "42"}, failure.Code[:2]) || isContention(err) {
		return ""
	}
	if failure.Detail == "" {
		return failure.Message
	}
	return failure.Message + " (" + strings.ReplaceAll(failure.Detail, "\n", "; ") + ")"
}

const describeQuery = `
SELECT c.relkind IN ('r', 'p'), a.attname, coalesce(format_type(a.atttypid, a.atttypmod), ''),
	coalesce(a.attgenerated <> '', false), coalesce(pg_get_expr(d.adbin, d.adrelid), ''),
	EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p' AND a.attnum = ANY (k.conkey))
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
WHERE n.nspname = $1 AND c.relname = $2
ORDER BY a.attnum`

func (d dialect) Describe(ctx context.Context, name evolve.Name) (existing *evolve.Existing, err error) {
	err = load.Query(ctx, d.conn, func(rows *sql.Rows) error {
		if existing == nil {
			existing = new(evolve.Existing)
		}
		var (
			column     evolve.ExistingColumn
			columnName sql.NullString
			expression string
			inKey      bool
		)
		if err := rows.Scan(&existing.IsTable, &columnName, &column.SQL, &column.Generated, &expression, &inKey); err != nil || !columnName.Valid {
			return err
		}
		column.Name, column.Type = columnName.String, parseTypeName(column.SQL)
		if column.Generated {
			column.SQL += " GENERATED ALWAYS AS (" + expression + ") STORED"
		} else if expression != "" {
			column.SQL += " DEFAULT " + expression
		}
		existing.Columns = append(existing.Columns, column)
		if inKey {
			existing.Key = append(existing.Key, column.Name)
		}
		return nil
	}, describeQuery, name.Schema, name.Table)
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", name, err)
	}
	return existing, nil
}

func (d dialect) Statements(ctx context.Context, step evolve.Step) ([]load.Statement, error) {
	switch step := step.(type) {
	case evolve.CreateTable:
		schema, err := d.createSchema(ctx, step.Table.Schema)
		create, spelling := syntax.Statements(step)
		revoke, asking := d.limitGrants(ctx, step.Table, step.Like)
		return slices.Concat(schema, create, revoke), errors.Join(err, spelling, asking)
	case evolve.RenameTable:
		if step.Table.Schema != step.To.Schema {
			return d.moveTable(ctx, step)
		}
	case evolve.AddColumn:
		if step.Fill.Token != schemas.NullToken {
			// A constant default reaches the existing rows without a rewrite, and they keep it once it is dropped.
			table := stdsql.Table(step.Table)
			return []load.Statement{
				stdsql.Statementf("ALTER TABLE %s ADD COLUMN %s DEFAULT %s", table, syntax.Definition(step.Column), literal(step.Fill, step.Column.Type)),
				stdsql.Statementf("ALTER TABLE %s ALTER COLUMN %s DROP DEFAULT", table, stdsql.Quote(step.Column.Name)),
			}, nil
		}
	case evolve.RetypeColumn:
		return d.retype(ctx, step)
	case evolve.SwapTable:
		return d.swap(ctx, step)
	case evolve.CopyGrants:
		return d.copyGrants(ctx, step)
	case evolve.GrantSelect:
		return d.grantSelect(ctx, step)
	case evolve.CreateView:
		return d.createView(ctx, step)
	case evolve.DropView:
		return d.dropView(ctx, step)
	}
	return syntax.Statements(step)
}

// createSchema looks first, because even IF NOT EXISTS needs a privilege that the user may lack.
func (d dialect) createSchema(ctx context.Context, schema string) ([]load.Statement, error) {
	var exists bool
	if err := d.conn.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", schema).Scan(&exists); err != nil || exists {
		return nil, err
	}
	return []load.Statement{stdsql.Statementf("CREATE SCHEMA IF NOT EXISTS %s", stdsql.Quote(schema))}, nil
}

// moveTable goes by way of a name that neither schema has. The key's index moves
// too, and the other schema may have one of its name.
func (d dialect) moveTable(ctx context.Context, step evolve.RenameTable) ([]load.Statement, error) {
	statements, err := d.createSchema(ctx, step.To.Schema)
	if err != nil {
		return nil, err
	}
	err = load.Query(ctx, d.conn, func(rows *sql.Rows) error {
		statements = append(statements, load.Statement{})
		return rows.Scan(&statements[len(statements)-1].SQL)
	}, `SELECT format('ALTER INDEX %s RENAME TO %I', c.oid::regclass, left(c.relname, 12) || '_' || c.oid)
		FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
		WHERE i.indrelid = to_regclass($1) AND i.indisprimary AND to_regclass(format('%I.%I', $2::text, c.relname)) IS NOT NULL`,
		stdsql.Table(step.Table), step.To.Schema)
	const via = evolve.ControlPrefix + "moving"
	return append(statements,
		renameTable(step.Table, via),
		stdsql.Statementf("ALTER TABLE %s SET SCHEMA %s", stdsql.Table(evolve.Name{Schema: step.Table.Schema, Table: via}), stdsql.Quote(step.To.Schema)),
		renameTable(evolve.Name{Schema: step.To.Schema, Table: via}, step.To.Table),
	), err
}

func renameTable(table evolve.Name, to string) load.Statement {
	return stdsql.Statementf("ALTER TABLE %s RENAME TO %s", stdsql.Table(table), stdsql.Quote(to))
}

func (d dialect) retype(ctx context.Context, step evolve.RetypeColumn) ([]load.Statement, error) {
	if typeName(step.From) == typeName(step.To) {
		return nil, nil
	}
	column := stdsql.Quote(step.Column)
	alter := stdsql.Statementf("ALTER TABLE %s ALTER COLUMN %s TYPE %s", stdsql.Table(step.Table), column, typeName(step.To))
	if using := conversion(column, step.From, step.To); using != "" {
		alter.SQL += " USING " + using
	}
	alter.Purpose = fmt.Sprintf("change the column %s of %s to %s", step.Column, step.Table, typeName(step.To))
	views, err := d.views(ctx, step.Table, step.Column)
	if err != nil {
		return nil, err
	}
	expressions, err := d.expressions(ctx, step.Table)
	return append(views, expressions...).Around(alter), err
}

func (d dialect) swap(ctx context.Context, step evolve.SwapTable) ([]load.Statement, error) {
	views, err := d.views(ctx, step.Table, "")
	if err != nil {
		return nil, err
	}
	cleared, err := d.clearGrants(ctx, stdsql.Table(step.Incoming))
	if err != nil {
		return nil, err
	}
	attached, err := d.attachments(ctx, stdsql.Table(step.Table))
	renames := append(cleared.Around(), renameTable(step.Table, step.Backup.Table), renameTable(step.Incoming, step.Table.Table))
	return views.Around(attached.Around(renames...)...), err
}
