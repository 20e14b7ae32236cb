package load

import (
	"context"
	"fmt"

	"segue/protocol"
	"segue/targets/internal/evolve"
)

func printTables(ctx context.Context, c call) error {
	tables, err := c.control.tables(ctx)
	if err != nil {
		return err
	}
	// A table's foreign keys may be older or newer than its parent's name, so both are looked up.
	naming, before, after := c.control.Naming, map[evolve.Name]*evolve.Table{}, map[evolve.Name]*evolve.Table{}
	for _, t := range tables {
		was, will := t.Before(naming), t.After(naming)
		for _, version := range []*evolve.Table{was, will} {
			if version == nil {
				continue
			}
			if was != nil && (version == was || before[version.Source] == nil) {
				before[version.Source] = was
			}
			if will != nil && (version == will || after[version.Source] == nil) {
				after[version.Source] = will
			}
		}
	}
	statuses := []protocol.TableStatus{}
	for _, t := range tables {
		status := protocol.TableStatus{
			Stream: t.Stream, Status: statusOf(t),
			Before: t.Before(naming).Outline(before), After: t.After(naming).Outline(after),
		}
		if status.Rows, err = c.control.countLive(ctx, t.Name); err != nil {
			return err
		}
		statuses = append(statuses, status)
	}
	return c.print(statuses)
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

// countLive returns 0 for a table that someone has dropped.
func (d *Destination) countLive(ctx context.Context, table evolve.Name) (rows int64, err error) {
	existing, err := d.Dialect.Describe(ctx, table)
	if existing == nil {
		return 0, err
	}
	err = d.Conn.QueryRowContext(ctx, "SELECT count(*) FROM "+d.quoteTable(table)+" WHERE "+evolve.DeletedAt.Name+" IS NULL").Scan(&rows)
	if err != nil {
		return 0, fmt.Errorf("count the rows of %s: %w", table, err)
	}
	return rows, nil
}
