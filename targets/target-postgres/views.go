package main

import (
	"context"
	"errors"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// readersQuery takes a view that uses whole rows as using every column.
const readersQuery = `
SELECT DISTINCT n.nspname, c.relname
FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class c ON c.oid = r.ev_class JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass AND r.rulename = '_RETURN' AND c.oid <> d.refobjid
	AND d.refobjid = (SELECT t.oid FROM pg_class t JOIN pg_namespace s ON s.oid = t.relnamespace WHERE s.nspname = $1 AND t.relname = $2)
	AND ($3::name = '' OR d.refobjsubid = (SELECT attnum FROM pg_attribute WHERE attrelid = d.refobjid AND attname = $3::name)
		OR strpos(r.ev_action::text, ':varattno 0 ') > 0)`

func (d dialect) Readers(ctx context.Context, use evolve.Use) ([]evolve.Name, error) {
	return stdsql.ReadNames(ctx, d.conn, readersQuery, use.Table.Schema, use.Table.Table, use.Column)
}

// Marked searches the stored form of each view, because spelling one out would lock its tables.
func (d dialect) Marked(ctx context.Context, mark string) ([]evolve.Name, error) {
	return stdsql.ReadNames(ctx, d.conn, `SELECT n.nspname, c.relname
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_rewrite r ON r.ev_class = c.oid
		WHERE c.relkind = 'v' AND (strpos(n.nspname, $1) > 0 OR starts_with(c.relname, $2)) AND strpos(r.ev_action::text, $3) > 0 ORDER BY 1, 2`,
		evolve.PreviewSuffix, evolve.PreviewPrefix, mark)
}

func (d dialect) createView(ctx context.Context, step evolve.CreateView) ([]load.Statement, error) {
	statements, err := d.createSchema(ctx, step.View.Schema)
	used, asking := d.isUsed(ctx, step.View)
	create := stdsql.Statementf("CREATE OR REPLACE VIEW %s AS %s", stdsql.Table(step.View), step.Query)
	if used {
		create.Purpose = "give " + step.View.String() + " other columns while something is built on it"
	}
	revoke, limiting := d.limitGrants(ctx, step.View, step.Like)
	return append(append(statements, create), revoke...), errors.Join(err, asking, limiting)
}

// isUsed reports whether anything but its own rule and row type depends on a view.
func (d dialect) isUsed(ctx context.Context, view evolve.Name) (used bool, err error) {
	err = d.conn.QueryRowContext(ctx, `SELECT EXISTS (
		SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_depend d ON (d.refclassid, d.refobjid) IN (('pg_class'::regclass, c.oid), ('pg_type'::regclass, c.reltype))
		WHERE n.nspname = $1 AND c.relname = $2 AND d.deptype = 'n'
			AND NOT (d.classid = 'pg_rewrite'::regclass AND d.objid IN (SELECT oid FROM pg_rewrite WHERE ev_class = c.oid)))`, view.Schema, view.Table).Scan(&used)
	return used, err
}

func (d dialect) dropView(ctx context.Context, step evolve.DropView) ([]load.Statement, error) {
	if used, err := d.isUsed(ctx, step.View); !used {
		return []load.Statement{stdsql.Statementf("DROP VIEW IF EXISTS %s", stdsql.Table(step.View))}, err
	}
	existing, err := d.Describe(ctx, step.View)
	if existing == nil {
		return nil, err
	}
	var columns []string
	for _, c := range existing.Columns {
		columns = append(columns, "NULL::"+c.SQL+" AS "+stdsql.Quote(c.Name))
	}
	return []load.Statement{stdsql.Statementf("CREATE OR REPLACE VIEW %s AS %s", stdsql.Table(step.View), stdsql.Hollow(columns, step.Mark))}, nil
}
