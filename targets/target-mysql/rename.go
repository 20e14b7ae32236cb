package main

import (
	"context"
	"fmt"
	"slices"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// Views and grants refer to names, and indexes, constraints and triggers to the table
// itself. So a rename carries over the first two, and a swap the others.

func (d *dialect) renameTable(ctx context.Context, step evolve.RenameTable) ([]load.Statement, error) {
	revoke, err := d.revokeLeftovers(ctx, step.To, step.Table)
	if err != nil {
		return nil, err
	}
	luggage, err := d.followers(ctx, step)
	// Run twice, this must complain of the new name or of nothing. MariaDB would complain of the old one.
	condition := ""
	if d.mariadb {
		condition = "IF EXISTS "
	}
	rename := stdsql.Statementf("RENAME TABLE %s%s TO %s", condition, quoteTable(step.Table), quoteTable(step.To))
	rename.Purpose = "rename " + step.Table.String()
	return append(revoke, luggage.Around(rename)...), err
}

func (d *dialect) renameColumn(ctx context.Context, step evolve.RenameColumn) ([]load.Statement, error) {
	t, _, err := d.readTable(ctx, step.Table)
	if err != nil {
		return nil, err
	}
	clauses := []string{fmt.Sprintf("RENAME COLUMN %s TO %s", quote(step.From), quote(step.To))}
	if i := slices.Index(t.key, step.From); i >= 0 && t.hashed {
		t.key[i], t.column(step.From).name = step.To, step.To
		clauses = slices.Concat(t.unhashing(), clauses, adding(d.hashing(t)))
	}
	luggage, err := d.followers(ctx, step)
	return luggage.Around(alterTable(t.name, fmt.Sprintf("rename the column %s of %s", step.From, t.name), clauses...)), err
}

// followers returns the views and grants that a rename would leave behind.
func (d *dialect) followers(ctx context.Context, step evolve.Step) (luggage stdsql.Luggage, err error) {
	table, _ := subject(step)
	views, err := d.readViews(ctx, table)
	if err != nil {
		return nil, err
	}
	for _, v := range views {
		if changed, err := v.follow(step); err != nil {
			return nil, err
		} else if changed {
			luggage = append(luggage, stdsql.Carried{What: v.what(), Restore: v.statement()})
		}
	}
	grants, err := d.readGrants(ctx, table)
	for _, g := range grants {
		if moved, changed := g.follow(step); changed {
			luggage = append(luggage, stdsql.Carried{What: g.what(), Remove: g.revocation(), Restore: moved.statement()})
		}
	}
	return luggage, err
}

// subject returns the table of a step that takes away a name, and the column if it is one's.
func subject(step evolve.Step) (table evolve.Name, column string) {
	switch step := step.(type) {
	case evolve.RenameTable:
		return step.Table, ""
	case evolve.DropTable:
		return step.Table, ""
	case evolve.RenameColumn:
		return step.Table, step.From
	case evolve.DropColumn:
		return step.Table, step.Column
	default:
		return evolve.Name{}, ""
	}
}

// Vet plays the steps through on the views and grants. It states each that will
// move once more as it is, which changes nothing and proves that the user may.
func (d *dialect) Vet(ctx context.Context, steps []evolve.Step) error {
	var views []*view
	var grants []grant
	var proofs []load.Statement
	read := map[evolve.Name]bool{{}: true}
	for i, step := range steps {
		if drop, ok := step.(evolve.DropColumn); ok {
			step = evolve.DropColumn{Table: finalName(drop.Table, steps[i:]), Column: drop.Column}
		}
		if share, ok := step.(evolve.CopyGrants); ok {
			same, err := d.copyGrants(ctx, share.From, share.From)
			if proofs = append(proofs, same...); err != nil {
				return err
			}
		}
		table, _ := subject(step)
		if original, _ := evolve.Before(steps[:i], table, ""); !read[original] {
			read[original] = true
			found, err := d.readViews(ctx, original)
			if err != nil {
				return err
			}
			given, err := d.readGrants(ctx, original)
			if err != nil {
				return err
			}
			views, grants = append(views, found...), append(grants, given...)
		}
		for _, v := range views {
			if changed, err := v.follow(step); err != nil {
				return err
			} else if changed {
				proofs = append(proofs, load.Statement{SQL: v.original, Purpose: "carry over " + v.what()})
			}
		}
		for _, g := range grants {
			if _, changed := g.follow(step); changed {
				proofs = append(proofs, load.Statement{SQL: g.statement(), Purpose: "carry over " + g.what()})
			}
		}
	}
	for _, proof := range proofs {
		if _, err := d.conn.ExecContext(ctx, proof.SQL); err != nil {
			return d.destination.Explain(proof, err, "Nothing was changed.")
		}
	}
	return nil
}

// finalName returns the name that an incoming table is about to take, or else its own.
func finalName(table evolve.Name, later []evolve.Step) evolve.Name {
	for _, step := range later {
		if swap, ok := step.(evolve.SwapTable); ok && swap.Incoming == table {
			return swap.Table
		}
	}
	return table
}
