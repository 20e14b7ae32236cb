package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"segue/protocol/supervision"
	"segue/schemas"
	"segue/targets/internal/evolve"
)

// foundVersion flags the rows that a cascade has reached and not yet dealt with. It is never committed.
const foundVersion = math.MinInt64 + 2

var (
	isFound = fmt.Sprintf("%s = %d", evolve.Version.Name, int64(foundVersion))
	// isUntouched holds for the live rows that are not flagged.
	isUntouched = fmt.Sprintf("%s IS NULL AND COALESCE(%s, 0) <> %d", evolve.DeletedAt.Name, evolve.Version.Name, int64(foundVersion))
)

// cascadeSQL is all the SQL of a cascade. Each method changes every table that is kept up for the step's stream,
// and counts the rows of the main one.
type cascadeSQL struct{ *loader }

// take applies a delete or SET NULL to the rows that hold keys, or, after the first step, to the children of flagged rows.
// Rows that have children of their own are only flagged.
func (c cascadeSQL) take(ctx context.Context, step *cascadeStep, keys *Rows) (int64, error) {
	return c.eachTable(step, func(table evolve.Name) (int64, error) {
		var change string
		switch {
		case step.Action == supervision.SetNull:
			var names []string
			for _, f := range step.columns {
				names = append(names, step.stream.storedAs(f)...)
			}
			change = c.assignment(step, table, c.each(names, "%s = NULL", ", "))
		case step.isParent:
			change = c.flagging(table)
		default:
			change = c.deletion(step, table)
		}
		if step.parent == nil {
			return c.whereKeys(ctx, step, table, change, keys)
		}
		// MySQL lets a statement read its own table only through a derived table that cannot be merged into it.
		parents := fmt.Sprintf("(SELECT DISTINCT %s FROM %s WHERE %s)",
			c.each(fieldNames(step.references), "%s", ", "), c.quoteTable(step.parent.table.Written()), isFound)
		return c.run(ctx, change+" WHERE "+c.referringTo(step, step.references, parents))
	})
}

// deleteFound deletes the rows that take has flagged.
func (c cascadeSQL) deleteFound(ctx context.Context, step *cascadeStep) error {
	_, err := c.eachTable(step, func(table evolve.Name) (int64, error) { return c.run(ctx, c.deletion(step, table)+" WHERE "+isFound) })
	return err
}

// update gives the rows that hold the old key the updated values, in the changed columns.
func (c cascadeSQL) update(ctx context.Context, step *cascadeStep, old *Rows, changed []*field, updated *Rows) (int64, error) {
	return c.eachTable(step, func(table evolve.Name) (int64, error) {
		n, err := c.whereKeys(ctx, step, table, c.flagging(table), old)
		if err != nil || n == 0 {
			return 0, err
		}
		key := step.table.Key
		if table != step.table.Written() && step.table.Rebuild != nil {
			key = step.table.Rebuild.OldKey
		}
		if updated.Table = table; slices.ContainsFunc(changed, func(f *field) bool {
			return slices.ContainsFunc(step.stream.storedAs(f), func(name string) bool { return slices.Contains(key, name) })
		}) {
			return n, c.moveFound(ctx, step, key, changed, updated)
		}
		for _, f := range changed {
			for _, name := range step.stream.storedAs(f) {
				if _, err := c.Writer.Join(ctx, updated, func(source string) string {
					return fmt.Sprintf("UPDATE %s SET %s = (SELECT s.%s FROM %s AS s) WHERE %s", c.quoteTable(table), c.Dialect.Quote(name), c.Dialect.Quote(f.name), source, isFound)
				}); err != nil {
					return 0, err
				}
			}
		}
		return c.run(ctx, c.assignment(step, table, fmt.Sprintf("%s = %d", evolve.Version.Name, step.Version))+" WHERE "+isFound)
	})
}

// moveFound writes the flagged rows under their new key and deletes them under the old, as records would for a changed key.
func (c cascadeSQL) moveFound(ctx context.Context, step *cascadeStep, key []string, changed []*field, updated *Rows) error {
	table, columns := c.quoteTable(updated.Table), fieldNames(step.stream.binding.data)
	for _, stamp := range step.table.Stamps {
		columns = append(columns, stamp.Name)
	}
	newValues := func(names []string) string {
		values := make([]string, len(names))
		for i, name := range names {
			values[i] = "t." + c.Dialect.Quote(name)
			for _, f := range changed {
				if slices.Contains(step.stream.storedAs(f), name) {
					values[i] = "s." + c.Dialect.Quote(f.name) + " AS " + c.Dialect.Quote(name)
				}
			}
		}
		return strings.Join(values, ", ")
	}
	found := func(source string) string { return fmt.Sprintf("%s AS t, %s AS s WHERE t.%s", table, source, isFound) }
	// A row that was marked as deleted may still have a new key.
	_, err := c.Writer.Join(ctx, updated, func(source string) string {
		return fmt.Sprintf("DELETE FROM %s WHERE %s", table, c.among(key, "(SELECT DISTINCT "+newValues(key)+" FROM "+found(source)+")"))
	})
	if err == nil && len(step.table.Stamps) > 0 {
		_, err = c.run(ctx, c.assignment(step, updated.Table, isFound)+" WHERE "+isFound)
	}
	if err == nil {
		_, err = c.Writer.Join(ctx, updated, func(source string) string {
			return fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %d FROM %s", table, c.each(columns, "%s", ", "), evolve.Version.Name, newValues(columns), step.Version, found(source))
		})
	}
	if err == nil {
		_, err = c.run(ctx, c.deletion(step, updated.Table)+" WHERE "+isFound)
	}
	return err
}

func (c cascadeSQL) eachTable(step *cascadeStep, change func(evolve.Name) (int64, error)) (rows int64, err error) {
	for _, table := range step.table.Fed() {
		if table != step.table.Written() && step.hasOtherOldType() {
			c.warnOnce(fmt.Sprintf("%s does not follow cascades until its migration is completed, since its foreign key has changed type", table))
			continue
		}
		n, err := change(table)
		if err != nil {
			return 0, fmt.Errorf("change %s: %w", table, err)
		}
		if table == step.table.Written() {
			rows = n
		}
	}
	return rows, nil
}

func (c cascadeSQL) whereKeys(ctx context.Context, step *cascadeStep, table evolve.Name, change string, keys *Rows) (int64, error) {
	keys.Table = table
	return c.Writer.Join(ctx, keys, func(source string) string { return change + " WHERE " + c.referringTo(step, step.columns, source) })
}

// referringTo is the condition that a row's foreign key is among the referenced columns of a table of parents.
func (c cascadeSQL) referringTo(step *cascadeStep, referenced []*field, parents string) string {
	list := func(prefix string, fields []*field) string {
		values := make([]string, len(fields))
		for i, f := range fields {
			if values[i] = prefix + c.Dialect.Quote(f.name); step.Caseless && f.Physical.Kind == schemas.Text {
				values[i] = "LOWER(" + values[i] + ")"
			}
		}
		return strings.Join(values, ", ")
	}
	return fmt.Sprintf("%s AND (%s) IN (SELECT %s FROM %s AS s)", isUntouched, list("", step.columns), list("s.", referenced), parents)
}

func (c cascadeSQL) flagging(table evolve.Name) string {
	return "UPDATE " + c.quoteTable(table) + " SET " + isFound
}

func (c cascadeSQL) deletion(step *cascadeStep, table evolve.Name) string {
	if c.settings.removesDeleted(step.table) {
		return "DELETE FROM " + c.quoteTable(table)
	}
	return c.assignment(step, table, fmt.Sprintf("%s = '%s', %s = %d", evolve.DeletedAt.Name, c.now(), evolve.Version.Name, step.Version))
}

func (c cascadeSQL) assignment(step *cascadeStep, table evolve.Name, set string) string {
	return "UPDATE " + c.quoteTable(table) + " SET " + set + c.stampAssignments(step.table)
}

func (c cascadeSQL) run(ctx context.Context, statement string) (int64, error) {
	result, err := c.Conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func fieldNames(fields []*field) (names []string) {
	for _, f := range fields {
		names = append(names, f.name)
	}
	return names
}
