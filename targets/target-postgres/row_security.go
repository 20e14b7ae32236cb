package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

// isRowSecurity reports whether the server refused a statement because a policy would apply to it.
// Its SQLSTATE is that of any missing privilege, and its message may be translated, so this goes by the routine.
func isRowSecurity(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Routine == "check_enable_rls"
}

func explainRowSecurity(err error) error {
	return protocol.Errorf(protocol.ExitUsage, "%w", err).
		WithRemedy("A policy could hide rows from an update or a delete. Give the target's user BYPASSRLS; segue check prints the statement.")
}

// checkRowSecurity finds the tables whose policies apply to the user.
func (s *session) checkRowSecurity(ctx context.Context, role string, tables []evolve.Name) (found supervision.Findings, err error) {
	var schemas, names []string
	for _, table := range tables {
		schemas, names = append(schemas, table.Schema), append(names, table.Table)
	}
	err = load.Query(ctx, s.conn, func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		found.Block("row-level security could hide rows of "+name+" from an update or a delete", fmt.Sprintf("Run ALTER ROLE %s BYPASSRLS;", role))
		return err
	}, `SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE (nspname, relname) IN (SELECT * FROM unnest($1::text[], $2::text[])) AND row_security_active(c.oid) ORDER BY 1`, schemas, names)
	return found, err
}
