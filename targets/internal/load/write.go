package load

import (
	"context"
	"fmt"
	"math"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/schemas"
	"segue/targets/internal/evolve"
)

// sparedVersion is given to rows that outlived an ignored TRUNCATE, so that no later version retires them.
const sparedVersion = math.MaxInt64

// flush writes the pending records of every stream.
func (l *loader) flush(ctx context.Context, b *batch) error {
	defer l.forgetPending()
	if err := l.fitPending(ctx, b); err != nil || l.rehearsal != nil {
		return err
	}
	for _, s := range l.waiting {
		if err := l.write(ctx, b, s); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) addPending(s *stream, entry int) {
	if s.pending == nil {
		l.waiting = append(l.waiting, s)
	}
	s.pending = append(s.pending, int32(entry))
}

func (l *loader) forgetPending() {
	for _, s := range l.waiting {
		s.pending = nil
	}
	l.waiting = l.waiting[:0]
}

// fitPending does all the DDL that the pending records need, before any of them is written.
func (l *loader) fitPending(ctx context.Context, b *batch) error {
	for _, s := range l.waiting {
		if err := l.fit(ctx, b, s); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) write(ctx context.Context, b *batch, s *stream) error {
	// Another stream of the same table may have widened it since this one was fitted.
	if s.binding.table != l.table(s.number) {
		if err := l.fit(ctx, b, s); err != nil {
			return err
		}
	}
	if !s.binding.loadable {
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	if err := l.writePending(ctx, b, s); err != nil {
		return fmt.Errorf("%s: %w", s.shape.Stream, err)
	}
	loaded := l.count(s)
	lowest, isNew := l.lowest[s.number]
	for _, i := range s.pending {
		e := &b.entries[i]
		if lowest = min(lowest, e.version); !e.hasVersion {
			lowest = math.MinInt64
		}
		if e.kind == upsertEntry {
			loaded.Upserted++
		} else if !e.replaced {
			loaded.Deleted++
		}
	}
	if isNew {
		l.lowest[s.number] = lowest
	}
	return nil
}

// writePending folds a stream's records, and writes them to each of its tables.
func (l *loader) writePending(ctx context.Context, b *batch, s *stream) error {
	binding, table := s.binding, s.binding.table
	l.folder.hard = l.settings.removesDeleted(table)
	if s.appends {
		l.folder.keepAll(s.pending)
		keyless := *binding
		keyless.keyNames, binding = nil, &keyless
	} else {
		l.folder.fold(b, binding, s.pending)
	}
	switch {
	case table.Rebuild == nil:
		for _, name := range table.Served() {
			if err := l.writeFolded(ctx, b, binding, name); err != nil {
				return err
			}
		}
		return nil
	case table.Rebuild.Staged && !table.Rebuild.Stale:
		return l.writeStaged(ctx, b, s)
	default:
		return l.writeFolded(ctx, b, binding, table.Written())
	}
}

// writeFolded writes what the folder holds to one table.
func (l *loader) writeFolded(ctx context.Context, b *batch, binding *binding, table evolve.Name) (err error) {
	f := &l.folder
	if len(f.removals) > 0 {
		err = l.Writer.Delete(ctx, binding.rows(table, b, f.removals, binding.identifying()), false)
	}
	if err == nil && len(f.marks) > 0 {
		err = l.stampMarked(ctx, b, binding, table)
	}
	if err == nil && len(f.marks) > 0 {
		err = l.Writer.Delete(ctx, binding.rows(table, b, f.marks, binding.identifying(), binding.mark), true)
	}
	if err == nil && len(f.upserts) > 0 {
		err = l.Writer.Upsert(ctx, binding.rows(table, b, f.upserts, binding.data, append(l.stampFields(binding.table), binding.mark, binding.version)...))
	}
	if err != nil {
		return fmt.Errorf("load %s: %w", table, err)
	}
	return nil
}

// fit binds a stream to its table as it is now, and widens the columns that a pending value does not fit.
func (l *loader) fit(ctx context.Context, b *batch, s *stream) error {
	table := l.table(s.number)
	if s.ignored || l.isParked(s.number) || table != nil && table.Muted {
		s.binding = &binding{table: table}
		return nil
	}
	if table == nil {
		return protocol.Errorf(protocol.ExitBadInput, "%s: a RECORD follows the SCHEMA that dropped its table", s.shape.Stream)
	}
	if s.binding == nil || s.binding.table != table {
		var err error
		if s.binding, err = bind(table, s.shape, l.Types); err != nil {
			return fmt.Errorf("%s: %w", s.shape.Stream, err)
		}
		if !s.binding.loadable {
			if !s.shape.Replays(table) {
				return protocol.Errorf(protocol.ExitBadInput, "%s: the key %q is not made of the stream's columns", s.shape.Stream, s.shape.Key)
			}
			l.log.Info("skipping replayed records from before a change of key or type; the copy that follows has their rows", "stream", s.shape.Stream)
		}
	}
	if !s.binding.loadable || s.binding.holdsAll(b, s.pending) {
		return nil
	}
	if l.part != nil {
		l.decline(s, "a value needs a wider column")
		return nil
	}
	for _, f := range s.binding.data {
		if f.widenFor(b, s.pending) {
			plan := l.planner.Widen(s.binding.table, f.name, f.Physical)
			if err := l.apply(ctx, s, plan); err != nil {
				s.binding = new(binding)
				widening := &evolve.Definition{Name: f.name, Type: f.Physical}
				return l.park(ctx, &parking{Parked: supervision.Parked{Stream: table.Stream}, Table: s.number, Widening: widening}, err)
			}
			if s.binding.table = plan.Table; s.binding.old != nil {
				s.binding.old.table = plan.Table
			}
		}
	}
	return nil
}

// activate ends a rebuild, if one is open, and retires the rows of older versions.
func (l *loader) activate(ctx context.Context, s *stream, version int64) error {
	if l.isParked(s.number) {
		return nil
	}
	l.watchCopied(s)
	table := l.table(s.number)
	if s.shape.Table == nil {
		var err error
		if table, err = l.tableOfStream(s.shape.Stream); err != nil {
			return err
		}
	} else if table != nil && !table.Muted {
		plan, err := l.planner.Activate(l.tables, table, s.shape)
		if err == nil {
			l.swapsDue = l.swapsDue || l.commitsDDL() && plan.Table.Rebuild != nil && plan.Table.Rebuild.Complete
			table, err = plan.Table, l.apply(ctx, s, plan)
		}
		if err != nil {
			return l.parkSwap(ctx, l.table(s.number), err)
		}
	}
	if table == nil || table.Muted || l.rehearsal != nil {
		return nil
	}
	older := olderThan(version)
	if table.Epoch == "" {
		retires, spared, err := l.foreignVersion(ctx, s, table, version)
		if err != nil || !retires {
			return err
		}
		if table = l.table(table.Number); spared {
			older = fmt.Sprintf("%s < %d", evolve.Version.Name, version)
		}
	}
	if lowest, isNew := l.lowest[table.Number]; isNew && lowest >= version {
		return nil // There is nothing to retire, and so no need to scan the table.
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	truncated := s.shape.Table != nil && s.shape.Identity != nil && s.shape.Identity.VersionReason == schemas.ReasonTruncate
	spare := truncated && l.settings.OnTruncate == "ignore"
	result, err := l.Conn.ExecContext(ctx, l.retirement(table, table.Written(), table.Key, older, spare))
	if err != nil {
		return fmt.Errorf("%s: retire older rows of %s: %w", s.shape.Stream, table.Written(), err)
	}
	retired, err := result.RowsAffected()
	if retired > 0 && !spare {
		l.count(s).Deleted += retired
	}
	if err != nil {
		return err
	}
	return l.retireServed(ctx, table, version, older, truncated, spare)
}

// tableOfStream serves other makers' taps that send ACTIVATE_VERSION before SCHEMA. It finds no table that Segue's tap fills.
func (l *loader) tableOfStream(name string) (*evolve.Table, error) {
	for _, table := range l.tables {
		if table.Stream == name && !table.Aside && table.Epoch == "" {
			existing, err := l.planner.Describe(table.Written())
			if existing == nil || existing.WasReplaced() {
				return nil, err
			}
			return table, nil
		}
	}
	return nil, nil
}

func olderThan(version int64) string {
	return fmt.Sprintf("(%[1]s IS NULL OR %[1]s < %[2]d)", evolve.Version.Name, version)
}

// retirement retires the rows for which older holds, in one of a table's names.
func (l *loader) retirement(table *evolve.Table, in evolve.Name, key []string, older string, spare bool) string {
	name := l.quoteTable(in)
	live := evolve.DeletedAt.Name + " IS NULL"
	switch {
	case spare:
		return fmt.Sprintf("UPDATE %s SET %s = %d WHERE %s", name, evolve.Version.Name, int64(sparedVersion), older)
	case l.settings.HardDelete:
		return fmt.Sprintf("DELETE FROM %s WHERE %s", name, older)
	case len(key) == 0:
		// Marking would keep one more copy of the table each time that it is read.
		return fmt.Sprintf("DELETE FROM %s WHERE %s AND %s", name, older, live)
	default:
		return fmt.Sprintf("UPDATE %s SET %s = '%s'%s WHERE %s AND %s", name, evolve.DeletedAt.Name, l.now(), l.stampAssignments(table), older, live)
	}
}

func (l *loader) reject(ctx context.Context, b *batch, e *entry) error {
	if l.rehearsal != nil {
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	l.count(e.stream).Rejected++
	return l.insert(ctx, rejectedTable, l.pipeline, l.now(), e.stream.shape.Stream, e.line, string(b.value(e, 0).Bytes), string(b.bytes(e.text)))
}
