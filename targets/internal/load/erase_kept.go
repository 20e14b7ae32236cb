package load

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// A source without ids shows a renamed column as one that has gone and another that is new. The
// destination keeps the first, with values that a later guard on the second is meant to erase.

// earlierNames returns g once for each kept column that may be the guarded one under an earlier name, with that
// name as Former. Those whose values show it are proven. It must be called before the guarded column is erased.
func (l *loader) earlierNames(ctx context.Context, table *evolve.Table, shape evolve.Shape, g evolve.Guard, history []supervision.Change) (proven, possible []evolve.Guard, err error) {
	if g.Within != "" || !slices.ContainsFunc(table.Columns, func(c evolve.Column) bool { return c.Kept }) {
		return nil, nil, nil
	}
	provenance, err := l.trace(ctx, table, history)
	if err != nil {
		return nil, nil, err
	}
	holders, err := l.holdersOf(ctx, table, provenance)
	if err != nil || len(holders) == 0 {
		return nil, nil, err
	}
	live, origin := holders[0], provenance.Guarded(g, shape)
	var stored []string
	for _, column := range live.Columns {
		stored = append(stored, column.Name)
	}
	for _, kept := range table.Columns {
		hasOwnGuard := slices.ContainsFunc(table.Guards, func(own evolve.Guard) bool { return own.Name == kept.Source })
		if !kept.Kept || hasOwnGuard || origin.Has(live.Holder, kept.Name) || !slices.Contains(stored, kept.Name) {
			continue
		}
		earlier, same := g, false
		earlier.Former = kept.Source
		for _, guarded := range stored {
			if !same && origin.Has(live.Holder, guarded) {
				if same, err = l.haveSameValues(ctx, live.Name, kept.Name, guarded); err != nil {
					return nil, nil, err
				}
			}
		}
		if same {
			proven = append(proven, earlier)
		} else {
			possible = append(possible, earlier)
		}
	}
	return proven, possible, nil
}

// haveSameValues reports whether two columns agree in every row that has both. Agreement on one constant shows nothing.
func (l *loader) haveSameValues(ctx context.Context, table evolve.Name, a, b string) (same bool, err error) {
	query := fmt.Sprintf(`SELECT count(CASE WHEN concat(%[1]s) <> concat(%[2]s) THEN 1 END), count(DISTINCT concat(%[1]s))
		FROM %[3]s WHERE %[1]s IS NOT NULL AND %[2]s IS NOT NULL`, l.Dialect.Quote(a), l.Dialect.Quote(b), l.quoteTable(table))
	var differing, distinct int64
	err = Query(ctx, l.Conn, func(rows *sql.Rows) error { return rows.Scan(&differing, &distinct) }, query)
	return differing == 0 && distinct > 1, err
}

// warnOfKept prints the SQL that purges the kept columns which earlierNames could not prove, if they have values.
func (l *loader) warnOfKept(ctx context.Context, s *stream, possible []evolve.Guard, history []supervision.Change) error {
	for _, g := range possible {
		troves, err := l.findPlain(ctx, l.table(s.number), s.shape, g, history)
		if err != nil {
			return err
		}
		var purges []purge
		for _, found := range troves {
			purges = append(purges, found.purges...)
		}
		statements, err := l.needed(ctx, purges)
		if err != nil {
			return err
		}
		if statements != "" {
			l.warnOnce(fmt.Sprintf("%s: the kept column %q is not erased. If it is %q under an earlier name, this purges it:\n%s", s.shape.Stream, g.Former, g.Name, statements))
		}
	}
	return nil
}
