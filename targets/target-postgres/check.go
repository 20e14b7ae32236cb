package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

func (s *session) Check(ctx context.Context, schemas []string, tables []evolve.Name) (found supervision.Findings, err error) {
	var user, database string
	var readOnly, mayCreate bool
	err = s.conn.QueryRowContext(ctx, `SELECT current_user, current_database(), current_setting('transaction_read_only')::bool,
		has_database_privilege(current_database(), 'CREATE')`).Scan(&user, &database, &readOnly, &mayCreate)
	if err != nil {
		return nil, err
	}
	role := pgx.Identifier{user}.Sanitize()
	if readOnly {
		found.Block("the server is a standby, or the session is read-only",
			fmt.Sprintf("Connect to the primary, or run ALTER ROLE %s SET default_transaction_read_only = off;", role))
	}
	var absent []string
	for _, schema := range schemas {
		var usable *bool // nil if there is no such schema
		err := s.conn.QueryRowContext(ctx, `SELECT (SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE')
			FROM pg_namespace WHERE nspname = $1)`, schema).Scan(&usable)
		switch {
		case err != nil:
			return nil, err
		case usable == nil:
			absent = append(absent, schema)
		case !*usable:
			found.Block(user+" may not create tables in schema "+schema,
				fmt.Sprintf("Run GRANT USAGE, CREATE ON SCHEMA %s TO %s;", pgx.Identifier{schema}.Sanitize(), role))
		}
	}
	if absent != nil && !mayCreate {
		found.Block(user+" may not create schema "+strings.Join(absent, ", "),
			fmt.Sprintf("Run GRANT CREATE ON DATABASE %s TO %s;", pgx.Identifier{database}.Sanitize(), role))
	}
	owners, err := s.checkOwners(ctx, role, tables)
	if err != nil {
		return nil, err
	}
	filtered, err := s.checkRowSecurity(ctx, role, tables)
	return slices.Concat(found, owners, filtered), err
}

// checkOwners only warns: rows can be written under a grant, but a schema change needs the owner.
func (s *session) checkOwners(ctx context.Context, role string, tables []evolve.Name) (found supervision.Findings, err error) {
	var schemas, names []string
	for _, table := range tables {
		schemas, names = append(schemas, table.Schema), append(names, table.Table)
	}
	err = load.Query(ctx, s.conn, func(rows *sql.Rows) error {
		var name string
		var writes bool
		err := rows.Scan(&name, &writes)
		remedy := fmt.Sprintf("Run ALTER TABLE %s OWNER TO %s;", name, role)
		if writes {
			found.Warn(name+" has another owner, so its schema cannot follow the source's", remedy)
		} else {
			found.Block(name+" has another owner, and cannot be written to", remedy)
		}
		return err
	}, `SELECT format('%I.%I', nspname, relname),
			(SELECT bool_and(has_table_privilege(c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE (nspname, relname) IN (SELECT * FROM unnest($1::text[], $2::text[])) AND NOT pg_has_role(relowner, 'USAGE') ORDER BY 1`, schemas, names)
	return found, err
}
