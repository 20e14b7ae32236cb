package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"segue/protocol"
)

// Masks and row-level security give a reader other values and fewer rows, with no error. So each read looks for them first.

const (
	// isMasked is a column of columnsQuery. Before SQL Server 2022, UNMASK can be granted only on the database.
	isMasked = `CASE WHEN c.is_masked = 0 THEN 0 WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 1 THEN 0
		WHEN HAS_PERMS_BY_NAME(QUOTENAME(s.name) + '.' + QUOTENAME(o.name), 'OBJECT', 'UNMASK', c.name, 'COLUMN') = 1 THEN 0 ELSE 1 END`
	// filteredObjects has the tables under a filter predicate, as far as the user may see their policies.
	filteredObjects = `SELECT DISTINCT r.target_object_id FROM sys.security_predicates AS r
	JOIN sys.security_policies AS y ON y.object_id = r.object_id WHERE y.is_enabled = 1 AND r.predicate_type = 0`
	seesPoliciesQuery = `SELECT 1 WHERE HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION') = 1`

	storedRowsQuery = `SELECT SUM(rows) FROM sys.partitions WHERE object_id = %s AND index_id IN (0, 1)`
	// visibleRowsQuery counts uncommitted rows, as the catalog does.
	visibleRowsQuery = `SELECT COUNT_BIG(*) FROM %s WITH (READUNCOMMITTED)`

	// countAttempts allows for writes that make the two counts differ for a moment.
	countAttempts = 3
	// recountPause is how long a table is trusted to hide no rows, since counting them is a scan.
	recountPause = time.Minute
)

// requireUnmasked refuses a table if the user would get masks in place of the columns at these positions.
func (s *source) requireUnmasked(d *definition, positions []int) error {
	var names []string
	for _, position := range d.masked {
		if slices.Contains(positions, position) {
			names = append(names, d.Columns[position].Name)
		}
	}
	if names == nil {
		return nil
	}
	return protocol.Errorf(protocol.ExitUsage, "%s sees only masked values of %s.%s (%s)", s.user, d.schema, d.name, strings.Join(names, ", ")).
		WithRemedy("Run GRANT UNMASK TO %s; or put those columns in exclude_columns. If masks were copied before, then run with --full-refresh.", quoteName(s.user))
}

// requireAllRows refuses a table of which a security policy hides rows. No right bypasses
// a policy, so only a count can tell whether its predicate lets this user through.
func (s *source) requireAllRows(ctx context.Context, d *definition) error {
	if !d.filtered {
		return nil
	}
	if at, counted := s.counted.Load(d.id); counted && time.Since(at.(time.Time)) < recountPause {
		return nil
	}
	stored := fmt.Sprintf(storedRowsQuery, d.id)
	var before, visible, after int64
	for range countAttempts {
		for _, count := range []struct {
			into  *int64
			query string
		}{{&before, stored}, {&visible, fmt.Sprintf(visibleRowsQuery, d.quotedName())}, {&after, stored}} {
			rows, err := readNumber(ctx, s.db, count.query)
			if err != nil {
				return fmt.Errorf("counting the rows of %s.%s: %w", d.schema, d.name, explainDenial(err))
			}
			*count.into = rows.Int64
		}
		if visible >= min(before, after) {
			s.counted.Store(d.id, time.Now())
			return nil
		}
	}
	return protocol.Errorf(protocol.ExitUsage, "row-level security lets %s see only %d of the %d rows of %s.%s", s.user, visible, after, d.schema, d.name).
		WithRemedy("Have the policy's filter function pass every row when USER_NAME() = %s, or put the table in exclude_tables. "+
			"If it was copied before, then run with --full-refresh.", unicodeLiteral(s.user))
}
