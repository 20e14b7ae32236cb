package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"segue/protocol/sqlrows"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// swap builds the users' indexes first, so that readers never see the table without them.
func (d *dialect) swap(ctx context.Context, step evolve.SwapTable) (statements []load.Statement, err error) {
	old, _, err := d.readTable(ctx, step.Table)
	if err != nil {
		return nil, err
	}
	incoming, _, err := d.readTable(ctx, step.Incoming)
	if err != nil {
		return nil, err
	}
	if statements, err = d.revokeLeftovers(ctx, step.Backup, step.Table); err != nil {
		return nil, err
	}
	for _, index := range old.indexes {
		name := index.firstName()
		has := slices.ContainsFunc(incoming.indexes, func(other tokens) bool { return other.firstName() == name })
		if fitted := incoming.fitIndex(index); fitted != "" && !has {
			statements = append(statements, alterTable(incoming.name, "carry over the index "+name, "ADD "+fitted))
		}
	}
	luggage, err := d.constraints(ctx, old)
	if err != nil {
		return nil, err
	}
	triggers, err := d.triggers(ctx, old.name)
	rename := stdsql.Statementf("RENAME TABLE %s TO %s, %s TO %[1]s", quoteTable(step.Table), quoteTable(step.Backup), quoteTable(step.Incoming))
	rename.Purpose = "swap in " + step.Incoming.String()
	return append(statements, append(luggage, triggers...).Around(rename)...), err
}

// constraints returns the table's own, and the foreign keys that point at it.
func (d *dialect) constraints(ctx context.Context, t *table) (luggage stdsql.Luggage, err error) {
	carry := func(owner evolve.Name, constraint tokens) {
		name := constraint.firstName()
		c := stdsql.Carried{What: "the constraint " + name + " of " + owner.String(), Restore: alterTable(owner, "", "ADD "+constraint.String()).SQL}
		switch {
		case constraint.at(4) == "FOREIGN":
			c.Remove = alterTable(owner, "", "DROP FOREIGN KEY "+quote(name)).SQL
		case !d.mariadb:
			// Its name is unique in the database.
			c.Remove = alterTable(owner, "", "DROP CHECK "+quote(name)).SQL
		}
		if d.mariadb && c.Remove != "" {
			// MariaDB has no error number of its own for a foreign key that exists.
			c.Restore = c.Remove[:len(c.Remove)-len(quote(name))] + "IF EXISTS " + quote(name) + "; " + c.Restore
		}
		luggage = append(luggage, c)
	}
	for _, constraint := range t.constraints {
		carry(t.name, constraint)
	}
	rows, err := sqlrows.Text(ctx, d.conn, "SELECT constraint_schema, table_name, constraint_name, referenced_table_name FROM information_schema.referential_constraints "+
		"WHERE unique_constraint_schema = "+literal(t.name.Schema)+" AND referenced_table_name = "+literal(t.name.Table))
	if err != nil {
		return nil, fmt.Errorf("find the foreign keys to %s: %w", t.name, err)
	}
	for _, row := range rows {
		name := evolve.Name{Schema: row[0], Table: row[1]}
		if name == t.name || !d.sameName(row[3], t.name.Table) {
			continue
		}
		child, _, err := d.readTable(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, constraint := range child.constraints {
			if constraint.firstName() == row[2] {
				carry(name, constraint)
			}
		}
	}
	return luggage, nil
}

// triggers returns the table's triggers in the order in which they fire. Each
// is made again under its own settings, which Session.Alter then restores.
func (d *dialect) triggers(ctx context.Context, table evolve.Name) (luggage stdsql.Luggage, err error) {
	rows, err := sqlrows.Text(ctx, d.conn, "SELECT event_object_table, trigger_name, sql_mode, collation_connection, definer, action_timing, event_manipulation, action_statement "+
		"FROM information_schema.triggers WHERE event_object_schema = "+literal(table.Schema)+" AND event_object_table = "+literal(table.Table)+" ORDER BY action_order")
	if err != nil {
		return nil, fmt.Errorf("find the triggers of %s: %w", table, err)
	}
	for _, row := range rows {
		if !d.sameName(row[0], table.Table) {
			continue
		}
		name, at := quoteTable(evolve.Name{Schema: table.Schema, Table: row[1]}), max(0, strings.LastIndexByte(row[4], '@'))
		definer := quote(row[4][:at]) + "@" + quote(strings.TrimPrefix(row[4][at:], "@"))
		luggage = append(luggage, stdsql.Carried{
			What: "the trigger " + row[1], Remove: "DROP TRIGGER " + name,
			Restore: fmt.Sprintf("SET sql_mode = %s, collation_connection = %s; CREATE DEFINER = %s TRIGGER %s %s %s ON %s FOR EACH ROW %s",
				literal(row[2]), literal(row[3]), definer, name, row[5], row[6], quoteTable(table), row[7]),
		})
	}
	return luggage, nil
}
