package main

import (
	"context"
	"database/sql"

	"segue/targets/internal/load"
)

func (d dialect) HasTables(ctx context.Context) (has bool, err error) {
	err = d.conn.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)')`).Scan(&has)
	return has, err
}

func (d dialect) SchemasWith(ctx context.Context, table string) (schemas []string, err error) {
	err = load.Query(ctx, d.conn, func(rows *sql.Rows) error {
		schemas = append(schemas, "")
		return rows.Scan(&schemas[len(schemas)-1])
	}, `SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relname = $1 AND relkind = 'r' AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') ORDER BY 1`, table)
	return schemas, err
}
