package load

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"segue/protocol/supervision"
	"segue/schemas"
	"segue/targets/internal/evolve"
)

// privacy is what a run remembers of the guards of its tables.
type privacy struct {
	// unaudited has the shapes, by table, whose spared guards have yet to be held against what is stored.
	unaudited map[int64]evolve.Shape
	// copied has the tables whose copy has ended in this run.
	copied map[int64]bool
	warned map[string]bool
	// lastErasure is when rows or values were last erased.
	lastErasure time.Time
	scrubFailed bool
	inputEnded  bool
}

func (l *loader) watchPrivacy(s *stream) {
	if l.rehearsal != nil || s.shape.Table == nil || l.table(s.number) == nil {
		return
	}
	if l.unaudited == nil {
		l.unaudited, l.copied = map[int64]evolve.Shape{}, map[int64]bool{}
	}
	l.unaudited[s.number] = s.shape
}

// watchCopied is watchPrivacy at the end of a copy.
func (l *loader) watchCopied(s *stream) {
	if l.watchPrivacy(s); l.copied != nil {
		l.copied[s.number] = true
	}
}

func (l *loader) warnOnce(warning string) {
	if l.warned == nil {
		l.warned = map[string]bool{}
	}
	if !l.warned[warning] {
		l.warned[warning] = true
		l.log.Warn(warning)
	}
}

// auditPrivacy prints the SQL that would erase what spared guards have left stored. It needs all rows to be committed.
func (l *loader) auditPrivacy(ctx context.Context) error {
	if len(l.unaudited) == 0 || !l.opened.IsZero() {
		return nil
	}
	for _, number := range slices.Sorted(maps.Keys(l.unaudited)) {
		table, shape := l.table(number), l.unaudited[number]
		if table == nil || !slices.ContainsFunc(table.Guards, func(g evolve.Guard) bool { return g.Stored == evolve.Spared }) {
			delete(l.unaudited, number)
			continue
		}
		// A swap is about to move the values, and only the end of a copy shows which rows a where leaves out.
		swaps := table.Rebuild != nil && !table.Rebuild.Staged && !l.isParked(number)
		filters := slices.ContainsFunc(table.Guards, func(g evolve.Guard) bool { return g.Stored == evolve.Spared && g.Kind == schemas.GuardWhere })
		if swaps || filters && !l.copied[number] && !l.inputEnded {
			continue
		}
		delete(l.unaudited, number)
		if err := l.auditTable(ctx, table, shape); err != nil {
			return fmt.Errorf("%s: look for values that are now kept back: %w", table.Stream, err)
		}
	}
	return nil
}

func (l *loader) auditTable(ctx context.Context, table *evolve.Table, shape evolve.Shape) error {
	history, err := l.history(ctx)
	for _, g := range table.Guards {
		switch {
		case err != nil:
			return err
		case g.Stored != evolve.Spared:
		case g.Kind == schemas.GuardWhere:
			err = l.auditRows(ctx, l.table(table.Number), shape, g, history)
		default:
			err = l.auditColumn(ctx, table, shape, g, history)
		}
	}
	return err
}

func (l *loader) auditColumn(ctx context.Context, table *evolve.Table, shape evolve.Shape, g evolve.Guard, history []supervision.Change) error {
	troves, err := l.findPlain(ctx, table, shape, g, history)
	if err != nil {
		return err
	}
	var purges []purge
	for _, found := range troves {
		for _, p := range found.purges {
			if p.recopied {
				p.plain += " AND " + evolve.DeletedAt.Name + " IS NOT NULL"
			}
			purges = append(purges, p)
		}
	}
	statements, err := l.needed(ctx, purges)
	if statements != "" {
		setting := map[string]string{schemas.GuardExclude: "excluded", schemas.GuardHash: "hashed"}[g.Kind]
		l.warnOnce(fmt.Sprintf("%s: %q is %s, but the destination still has plain values from earlier runs. This purges them:\n%s", table.Stream, g.Name, setting, statements))
	}
	return err
}

// auditRows speaks once. The target cannot tell a row that fails the where from one that the source has deleted, so it would never fall silent.
func (l *loader) auditRows(ctx context.Context, table *evolve.Table, shape evolve.Shape, g evolve.Guard, history []supervision.Change) error {
	provenance, err := l.trace(ctx, table, history)
	if err != nil {
		return err
	}
	holders, err := l.holdersOf(ctx, table, provenance)
	if err != nil {
		return err
	}
	var purges []purge
	for _, h := range holders {
		name := l.quoteTable(h.Name)
		p := purge{table: h.Name, change: "DELETE FROM " + name, plain: evolve.DeletedAt.Name + " IS NOT NULL"}
		if !slices.Contains(table.Fed(), h.Name) && h.Name != table.Name {
			p.plain = l.absentFrom(holders[0], h, shape, provenance)
		}
		purges = append(purges, p)
	}
	statements, err := l.needed(ctx, purges)
	if err != nil {
		return err
	}
	if statements != "" {
		l.warnOnce(fmt.Sprintf("%s has a where, but the destination may still have rows that fail it. This purges them, and also those that the source has deleted:\n%s", table.Stream, statements))
	}
	if err := l.amendTable(ctx, table.Settle(g)); err != nil {
		return err
	}
	return l.commit(ctx)
}

// absentFrom is the condition that a row of a backup is not among the live rows. It holds for all if they have no key in common.
func (l *loader) absentFrom(live, backup holder, shape evolve.Shape, provenance *evolve.Provenance) string {
	liveKey, backupKey := l.keyIn(live, shape, provenance), l.keyIn(backup, shape, provenance)
	if liveKey == nil || backupKey == nil {
		return "1 = 1"
	}
	matches := []string{"live." + evolve.DeletedAt.Name + " IS NULL"}
	for i, f := range liveKey {
		format := "live.%s = %s.%s"
		if f.Physical.Kind != backupKey[i].Physical.Kind {
			format = "concat(live.%s) = concat(%s.%s)"
		}
		matches = append(matches, fmt.Sprintf(format, l.Dialect.Quote(f.name), l.quoteTable(backup.Name), l.Dialect.Quote(backupKey[i].name)))
	}
	return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS live WHERE %s)", l.quoteTable(live.Name), strings.Join(matches, " AND "))
}

// needed returns the statements, one to a line, of the purges that would change a row.
func (l *loader) needed(ctx context.Context, purges []purge) (string, error) {
	var statements []string
	for _, p := range purges {
		err := Query(ctx, l.Conn, func(*sql.Rows) error {
			statements = append(statements, p.statement()+";")
			return nil
		}, "SELECT 1 FROM "+l.quoteTable(p.table)+" WHERE "+p.plain+" LIMIT 1")
		if err != nil && p.document != nil && l.Dialect.Refusal(err) != "" {
			// The server cannot read one of the documents, which may then have the field.
			statements = append(statements, p.statement()+";")
		} else if err != nil {
			return "", err
		}
	}
	return strings.Join(statements, "\n"), nil
}
