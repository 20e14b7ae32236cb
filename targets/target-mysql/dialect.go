package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

type dialect struct {
	server
	conn        *sql.Conn
	destination *load.Destination
}

func (*dialect) Quote(identifier string) string { return quote(identifier) }

func (*dialect) Placeholder(int) string { return "?" }

func one(format string, args ...any) []load.Statement {
	return []load.Statement{stdsql.Statementf(format, args...)}
}

func alterTable(t evolve.Name, purpose string, clauses ...string) load.Statement {
	return load.Statement{SQL: "ALTER TABLE " + quoteTable(t) + " " + strings.Join(clauses, ", "), Purpose: purpose}
}

func adding(definitions []string) []string {
	clauses := make([]string, len(definitions))
	for i, definition := range definitions {
		clauses[i] = "ADD " + definition
	}
	return clauses
}

func (t *table) modifying(names []string) (clauses []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		clauses = append(clauses, "MODIFY COLUMN "+t.column(name).definition())
	}
	return clauses
}

func (d *dialect) Statements(ctx context.Context, step evolve.Step) ([]load.Statement, error) {
	switch step := step.(type) {
	case evolve.CreateTable:
		return d.createTable(ctx, step)
	case evolve.AdoptTable:
		return d.adoptTable(ctx, step)
	case evolve.RenameTable:
		return d.renameTable(ctx, step)
	case evolve.DropTable:
		return []load.Statement{{SQL: "DROP TABLE IF EXISTS " + quoteTable(step.Table), Purpose: "drop " + step.Table.String()}}, nil
	case evolve.AddColumn:
		return d.addColumn(ctx, step)
	case evolve.FillColumn:
		return fill(step), nil
	case evolve.ClearColumn:
		return one("UPDATE %s SET %s = NULL WHERE %[2]s IS NOT NULL", quoteTable(step.Table), quote(step.Column)), nil
	case evolve.CopyColumn:
		return one("UPDATE %s SET %s = %s", quoteTable(step.Table), quote(step.To), quote(step.From)), nil
	case evolve.RenameColumn:
		return d.renameColumn(ctx, step)
	case evolve.DropColumn:
		return d.dropColumn(ctx, step)
	case evolve.RetypeColumn:
		return d.retype(ctx, step)
	case evolve.CopyRows:
		where := ""
		if step.LiveOnly {
			where = " WHERE " + evolve.DeletedAt.Name + " IS NULL"
		}
		return one("INSERT INTO %s (%s) SELECT %[2]s FROM %s%s", quoteTable(step.To), list(step.Columns), quoteTable(step.From), where), nil
	case evolve.CarryValues:
		return d.carryValues(ctx, step)
	case evolve.SwapTable:
		return d.swap(ctx, step)
	case evolve.CopyGrants:
		return d.copyGrants(ctx, step.From, step.To)
	case evolve.CreateView:
		return d.createView(ctx, step)
	case evolve.DropView:
		return one("DROP VIEW IF EXISTS %s", quoteTable(step.View)), nil
	default:
		return nil, fmt.Errorf("no statement for the step %T", step)
	}
}

func (d *dialect) createTable(ctx context.Context, step evolve.CreateTable) ([]load.Statement, error) {
	t := &table{name: step.Table, key: step.Key}
	for _, definition := range step.Columns {
		c := d.newColumn(definition.Name, definition.Type)
		if slices.Contains(t.key, c.name) {
			d.setType(&c, keyType(c.physical))
			c.attributes = " NOT NULL"
		}
		t.columns = append(t.columns, c)
	}
	keys := []string{"PRIMARY KEY (" + list(t.key) + ")"}
	if t.needsHash() {
		d.steadyKey(t)
		keys = append(d.counter(), d.hashing(t)...)
	} else if len(t.key) == 0 {
		keys = d.counter()
	}
	d.fitRow(t, "")
	var parts []string
	for _, c := range t.columns {
		parts = append(parts, c.definition())
	}
	create := one("CREATE TABLE %s (%s) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARACTER SET utf8mb4 COLLATE %s",
		quoteTable(t.name), strings.Join(append(parts, keys...), ", "), d.collation())
	revoke, err := d.revokeLeftovers(ctx, step.Table, step.Like)
	if err != nil {
		return nil, err
	}
	return d.inDatabase(ctx, t.name.Schema, append(revoke, create...))
}

// inDatabase makes a database first, if it is missing. Even IF NOT EXISTS needs a privilege that the user may lack.
func (d *dialect) inDatabase(ctx context.Context, database string, create []load.Statement) ([]load.Statement, error) {
	if exists, err := d.hasDatabase(ctx, database); exists || err != nil {
		return create, err
	}
	return append(one("CREATE DATABASE IF NOT EXISTS %s CHARACTER SET utf8mb4", quote(database)), create...), nil
}

// adoptTable gives a table transactions, a key that keeps distinct values apart, and room for any text.
func (d *dialect) adoptTable(ctx context.Context, step evolve.AdoptTable) ([]load.Statement, error) {
	t, _, err := d.readTable(ctx, step.Table)
	if err != nil {
		return nil, err
	}
	var changed []string
	for _, name := range step.Columns {
		c := t.column(name)
		if c == nil || !isCharacters(c.physical) {
			continue
		}
		if !strings.Contains(c.spelled, "utf8mb4") || slices.Contains(t.key, name) && !strings.HasSuffix(c.spelled, d.collation()) {
			d.setType(c, c.physical)
			changed = append(changed, name)
		}
	}
	clauses := t.modifying(append(changed, d.fitRow(t, "")...))
	if len(t.key) == 0 && !t.hasRowID {
		clauses = append(clauses, adding(d.counter())...)
	}
	if t.engine != "InnoDB" {
		clauses = append(clauses, "ENGINE = InnoDB")
	}
	if len(clauses) == 0 {
		return nil, nil
	}
	return []load.Statement{alterTable(t.name, "adopt "+t.name.String(), clauses...)}, nil
}

func (d *dialect) addColumn(ctx context.Context, step evolve.AddColumn) ([]load.Statement, error) {
	if step.Column.SQL != "" {
		return []load.Statement{alterTable(step.Table, "carry over the column "+step.Column.Name, "ADD COLUMN "+quote(step.Column.Name)+" "+step.Column.SQL)}, nil
	}
	t, _, err := d.readTable(ctx, step.Table)
	if err != nil {
		return nil, err
	}
	name := step.Column.Name
	t.columns = append(t.columns, d.newColumn(name, step.Column.Type))
	room := t.modifying(slices.DeleteFunc(d.fitRow(t, name), func(changed string) bool { return changed == name }))
	add := "ADD COLUMN " + t.column(name).definition()
	var then []load.Statement
	switch {
	case step.Fill.Token == schemas.NullToken:
	case isLarge(t.column(name).physical):
		then = fill(evolve.FillColumn(step))
	default:
		// A constant default reaches the existing rows without a rewrite, and they keep it once it is dropped.
		add += " DEFAULT " + string(appendLiteral(nil, step.Fill, step.Column.Type))
		then = append(then, alterTable(t.name, "", "ALTER COLUMN "+quote(name)+" SET DEFAULT NULL"))
	}
	return append([]load.Statement{alterTable(t.name, "", append(room, add)...)}, then...), nil
}

func fill(step evolve.FillColumn) []load.Statement {
	return one("UPDATE %s SET %s = %s WHERE %[2]s IS NULL", quoteTable(step.Table), quote(step.Column.Name), appendLiteral(nil, step.Fill, step.Column.Type))
}

// dropColumn drops the indexes that have the column; the server would keep the rest of them, and a unique one would be stricter.
func (d *dialect) dropColumn(ctx context.Context, step evolve.DropColumn) ([]load.Statement, error) {
	t, _, err := d.readTable(ctx, step.Table)
	if err != nil {
		return nil, err
	}
	var clauses []string
	for _, index := range t.indexes {
		if indexHas(index, step.Column) {
			clauses = append(clauses, "DROP KEY "+quote(index.firstName()))
		}
	}
	purpose := fmt.Sprintf("drop the column %s of %s", step.Column, step.Table)
	return []load.Statement{alterTable(t.name, purpose, append(clauses, "DROP COLUMN "+quote(step.Column))...)}, nil
}

func (d *dialect) carryValues(ctx context.Context, step evolve.CarryValues) ([]load.Statement, error) {
	from, _, err := d.readTable(ctx, step.From)
	if err != nil {
		return nil, err
	}
	to, _, err := d.readTable(ctx, step.To)
	if err != nil {
		return nil, err
	}
	var matches []string
	for _, name := range step.On {
		format := "t.%s = s.%[1]s"
		// Between text and a number the server would compare doubles.
		if a, b := from.column(name), to.column(name); a != nil && b != nil && a.physical.Kind != b.physical.Kind && (!a.physical.Kind.IsNumber() || !b.physical.Kind.IsNumber()) {
			format = "CAST(t.%s AS BINARY) = CAST(s.%[1]s AS BINARY)"
			if isCharacters(b.physical) {
				format = "t.%s = CAST(s.%[1]s AS CHAR) COLLATE " + d.collation()
			} else if isCharacters(a.physical) {
				format = "s.%s = CAST(t.%[1]s AS CHAR) COLLATE " + d.collation()
			}
		}
		matches = append(matches, fmt.Sprintf(format, quote(name)))
	}
	if step.Where != "" {
		matches = append(matches, step.Where)
	}
	return one("UPDATE %s AS t JOIN %s AS s ON %s SET %s", quoteTable(step.To), quoteTable(step.From),
		strings.Join(matches, " AND "), each(step.Columns, "t.%s = s.%[1]s", ", ")), nil
}
