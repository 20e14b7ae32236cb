package load

import (
	"context"
	"fmt"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

func printTables(ctx context.Context, c call) error {
	tables, parked, err := c.control.inventory(ctx)
	if err != nil {
		return err
	}
	var before, after []*evolve.Table
	for _, t := range tables {
		before, after = append(before, t.Before(c.control.Naming)), append(after, t.After(c.control.Naming, tables))
	}
	parentsBefore, parentsAfter := bySource(before, after), bySource(after, before)
	statuses := []supervision.TableStatus{}
	for i, t := range tables {
		status := supervision.TableStatus{Stream: t.Stream, Table: t.Name.String(), Status: statusOf(t), Before: before[i].Outline(parentsBefore), After: after[i].Outline(parentsAfter)}
		if status.Rows, err = c.control.countLive(ctx, t.Name); err != nil {
			return err
		}
		if p := parkingOf(parked, t.Number); p != nil {
			status.Status, status.Parked = "parked", &p.Parked
		}
		statuses = append(statuses, status)
	}
	for _, p := range parked {
		if p.Table == 0 {
			statuses = append(statuses, supervision.TableStatus{Stream: p.Stream, Status: "parked", Parked: &p.Parked})
		}
	}
	return c.print(statuses)
}

// bySource finds tables by their sources' names, and failing that by those of their
// other versions: a foreign key may be older or newer than its parent's rename.
func bySource(tables, others []*evolve.Table) map[evolve.Name]*evolve.Table {
	found := map[evolve.Name]*evolve.Table{}
	for _, versions := range [][]*evolve.Table{others, tables} {
		for i, version := range versions {
			if version != nil && tables[i] != nil {
				found[version.Source] = tables[i]
			}
		}
	}
	return found
}

func statusOf(t *evolve.Table) string {
	switch {
	case t.Rebuild != nil && t.Rebuild.Stale:
		return "stale"
	case t.Window != nil:
		return "migrating"
	case t.Dropped || t.Aside:
		return "dropped"
	case t.Rebuild != nil:
		return "rebuilding"
	default:
		return "live"
	}
}

// countLive returns 0 for a table that is gone, as one is that a live run has just swapped.
func (d *Destination) countLive(ctx context.Context, table evolve.Name) (rows int64, err error) {
	err = d.Conn.QueryRowContext(ctx, "SELECT count(*) FROM "+d.quoteTable(table)+" WHERE "+evolve.DeletedAt.Name+" IS NULL").Scan(&rows)
	if err == nil {
		return rows, nil
	}
	if existing, describing := d.Dialect.Describe(ctx, table); existing == nil {
		return 0, describing
	}
	return 0, fmt.Errorf("count the rows of %s: %w", table, err)
}
