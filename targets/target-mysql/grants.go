package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"segue/protocol/sqlrows"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

// grant is one privilege on a table, or on one of its columns.
type grant struct {
	table                      evolve.Name
	grantee, privilege, column string
	grantable                  bool
}

// readGrants sees others' grants only if the user may read the mysql database.
func (d *dialect) readGrants(ctx context.Context, table evolve.Name) (grants []grant, err error) {
	where := "WHERE table_schema = " + literal(table.Schema) + " AND table_name = " + literal(table.Table)
	rows, err := sqlrows.Text(ctx, d.conn, "SELECT grantee, privilege_type, '', is_grantable, table_name FROM information_schema.table_privileges "+where+
		" UNION ALL SELECT grantee, privilege_type, column_name, is_grantable, table_name FROM information_schema.column_privileges "+where)
	if err != nil {
		return nil, fmt.Errorf("read the grants on %s: %w", table, err)
	}
	for _, row := range rows {
		if !d.sameName(row[4], table.Table) {
			continue
		}
		// The catalog puts quotes around the parts of an account, and does not escape them.
		account := row[0][1 : len(row[0])-1]
		grantee := literal(account)
		if at := strings.LastIndex(account, "'@'"); at >= 0 {
			if grantee = literal(account[:at]); account[at+3:] != "" {
				grantee += "@" + literal(account[at+3:])
			}
		}
		grants = append(grants, grant{table: table, grantee: grantee, privilege: row[1], column: row[2], grantable: row[3] == "YES"})
	}
	return grants, nil
}

func (d *dialect) copyGrants(ctx context.Context, from, to evolve.Name) (statements []load.Statement, err error) {
	grants, err := d.readGrants(ctx, from)
	for _, g := range grants {
		purpose := "carry over " + g.what()
		g.table = to
		statements = append(statements, load.Statement{SQL: g.statement(), Purpose: purpose})
	}
	return statements, err
}

// revokeLeftovers returns the revocations of the grants on a name that is about to get the rows of another table, apart from
// those that that table has too. The server keeps a dropped table's grants, and applies them to whatever takes its name.
func (d *dialect) revokeLeftovers(ctx context.Context, name, like evolve.Name) (statements []load.Statement, err error) {
	if like == (evolve.Name{}) {
		return nil, nil
	}
	left, err := d.readGrants(ctx, name)
	if err != nil || len(left) == 0 {
		return nil, err
	}
	allowed, err := d.readGrants(ctx, like)
	if err != nil {
		return nil, err
	}
	var account string
	if err := d.conn.QueryRowContext(ctx, "SELECT current_user()").Scan(&account); err != nil {
		return nil, err
	}
	at := max(0, strings.LastIndexByte(account, '@'))
	own := literal(account[:at]) + "@" + literal(account[at+1:])
	// Columns go first, since revoking a privilege on a table takes theirs too.
	for _, g := range slices.Backward(left) {
		same := g
		if same.table = like; g.grantee != own && !slices.Contains(allowed, same) {
			statements = append(statements, load.Statement{SQL: g.revocation(), Purpose: "revoke " + g.what() + ", which an earlier table of that name left"})
		}
	}
	return statements, nil
}

func (g grant) what() string { return "the grant to " + g.grantee + " on " + g.table.String() }

func (g grant) object() string {
	if g.column != "" {
		return fmt.Sprintf("%s (%s) ON %s", g.privilege, quote(g.column), quoteTable(g.table))
	}
	return g.privilege + " ON " + quoteTable(g.table)
}

func (g grant) statement() string {
	statement := "GRANT " + g.object() + " TO " + g.grantee
	if g.grantable {
		statement += " WITH GRANT OPTION"
	}
	return statement
}

// revocation keeps the privilege from passing to whatever takes the old name.
func (g grant) revocation() string { return "REVOKE " + g.object() + " FROM " + g.grantee }

// follow returns the grant as it is to be after a step.
func (g grant) follow(step evolve.Step) (moved grant, changed bool) {
	moved = g
	switch step := step.(type) {
	case evolve.RenameTable:
		if g.table == step.Table {
			moved.table = step.To
		}
	case evolve.RenameColumn:
		if g.table == step.Table && strings.EqualFold(g.column, step.From) {
			moved.column = step.To
		}
	}
	return moved, moved != g
}
