package load

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"segue/protocol/supervision"
	"segue/schemas"
	"segue/targets/internal/evolve"
)

// A guard that the user adds to a loaded table erases what it would have kept back. The erasure changes rows only,
// so in every destination it commits together with the STATE that has the guard, and with the note that it is done.

// Eraser is what a dialect contributes to erasing values.
type Eraser interface {
	// Field returns two expressions for a top-level field of a column of JSON objects: its value as
	// text, which is NULL where it is null or missing, and the column without it.
	Field(column evolve.Definition, name string) (text, without string)
	// Scrub removes the traces that committed erasures leave outside the rows of tables. No transaction is open.
	Scrub(ctx context.Context, tables []evolve.Name) error
}

// FieldRemover is a Dialect whose own JSON functions would alter the rest of a document that is stored as text.
type FieldRemover interface {
	// RemoveField removes a top-level field from the documents in a text column, unless keep accepts its JSON value.
	RemoveField(ctx context.Context, table evolve.Name, column, field string, keep func(value []byte) bool) error
}

// purge is one statement that erases a guard's plain values from one column.
type purge struct {
	table evolve.Name
	// plain is the condition that a row has such a value, and change the statement up to its WHERE.
	plain, change string
	// document is set if the values are a field of that column.
	document *evolve.Definition
	// recopied is set if a copy replaces the values of the live rows with hashes.
	recopied bool
}

func (p purge) statement() string { return p.change + " WHERE " + p.plain }

// trove is where one table's record and its holders have plain values of a guarded column.
type trove struct {
	table      *evolve.Table
	provenance *evolve.Provenance
	origin     evolve.Origin
	purges     []purge
}

// findPlain looks in a stream's table, and in those of dropped source tables that had its name.
func (l *loader) findPlain(ctx context.Context, table *evolve.Table, shape evolve.Shape, g evolve.Guard, history []supervision.Change) (troves []trove, err error) {
	for _, t := range l.tables {
		own := shape
		if t.Number != table.Number {
			if !t.Precedes(table) {
				continue
			}
			own = evolve.Shape{Table: new(schemas.Table)}
		}
		found := trove{table: t}
		if found.provenance, err = l.trace(ctx, t, history); err != nil {
			return nil, err
		}
		found.origin = found.provenance.Guarded(g, own)
		holders, err := l.holdersOf(ctx, t, found.provenance)
		if err != nil {
			return nil, err
		}
		for _, h := range holders {
			for _, column := range h.Columns {
				if p, ok := l.purgeOf(h, column.Definition, g, found.origin); ok && !column.Generated {
					p.recopied = g.Kind == schemas.GuardHash && t.Number == table.Number && slices.Contains(t.Fed(), h.Name) &&
						slices.ContainsFunc(t.Columns, func(c evolve.Column) bool { return c.Name == column.Name && !c.Kept })
					found.purges = append(found.purges, p)
				}
			}
		}
		troves = append(troves, found)
	}
	return troves, nil
}

// purgeOf returns the purge of one column, if it holds the guard's values.
func (l *loader) purgeOf(h holder, column evolve.Definition, g evolve.Guard, origin evolve.Origin) (p purge, ok bool) {
	table, quoted := l.quoteTable(h.Name), l.Dialect.Quote(column.Name)
	p.table = h.Name
	stored := quoted
	switch {
	case column.Name == g.Within:
		var without string
		stored, without = l.Dialect.Field(column, g.Name)
		p.change, p.document = fmt.Sprintf("UPDATE %s SET %s = %s", table, quoted, without), &column
	case !origin.Has(h.Holder, column.Name):
		return p, false
	case slices.Contains(h.Key, column.Name):
		p.change = "DELETE FROM " + table // A key cannot be NULL.
	default:
		p.change = fmt.Sprintf("UPDATE %s SET %s = NULL", table, quoted)
	}
	p.plain = stored + " IS NOT NULL"
	if g.Kind == schemas.GuardHash && (g.KeepsHashes || g.Stored == evolve.Spared) {
		p.plain += fmt.Sprintf(" AND length(concat(%s)) <> %d", stored, evolve.HashType.Size)
	}
	return p, true
}

// eraseDue follows a stream's SCHEMA, and erases the plain values of the columns that it newly guards.
func (l *loader) eraseDue(ctx context.Context, s *stream) error {
	if !l.mayErase(s) {
		return nil
	}
	table := l.table(s.number)
	if l.isParked(s.number) {
		if guarded := table.WithGuards(s.shape); !reflect.DeepEqual(guarded.Guards, table.Guards) {
			if err := l.amendTable(ctx, guarded); err != nil {
				return err
			}
		}
	}
	for _, g := range l.table(s.number).Guards {
		// Where DDL commits by itself the table may be at a later shape than the stream, whose rows are then still plain.
		if g.Stored != evolve.Due || !s.shape.Has(g) {
			continue
		}
		if err := l.eraseColumn(ctx, s, g); err != nil {
			return fmt.Errorf("%s: erase the plain values of %q: %w", s.shape.Stream, g.Name, err)
		}
	}
	return nil
}

// mayErase reports whether the stream has a table that this run may erase from.
func (l *loader) mayErase(s *stream) bool {
	table := l.table(s.number)
	if table == nil || l.part != nil || s.discarded || s.shape.Identity == nil {
		return false
	}
	// A table may be parked for the very reason that the stream is not its source.
	return !l.isParked(s.number) || table.IsFilledBy(s.shape)
}

func (l *loader) eraseColumn(ctx context.Context, s *stream, g evolve.Guard) error {
	if l.rehearsal != nil {
		l.log.Info("would erase the stored plain values of a column", "stream", s.shape.Stream, "column", g.Name)
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	history, err := l.history(ctx)
	if err != nil {
		return err
	}
	proven, possible, err := l.earlierNames(ctx, l.table(s.number), s.shape, g, history)
	if err != nil {
		return err
	}
	for _, named := range append(proven, g) {
		if err := l.erasePlain(ctx, s, named, history); err != nil {
			return err
		}
	}
	l.lastErasure = time.Now()
	l.log.Info("erasing the stored plain values of a column", "stream", s.shape.Stream, "column", g.Name)
	for _, earlier := range proven {
		l.log.Info("erasing a kept column that has the same values", "stream", s.shape.Stream, "column", earlier.Former)
	}
	return l.warnOfKept(ctx, s, possible, history)
}

func (l *loader) erasePlain(ctx context.Context, s *stream, g evolve.Guard, history []supervision.Change) error {
	troves, err := l.findPlain(ctx, l.table(s.number), s.shape, g, history)
	if err != nil {
		return err
	}
	for _, found := range troves {
		for _, p := range found.purges {
			if err := l.runPurge(ctx, p, g); err != nil {
				return err
			}
		}
		if err := l.redactRejected(ctx, found, g); err != nil {
			return err
		}
		var columns []string
		for _, c := range found.table.Columns {
			if found.origin.Has(found.provenance.Holders[0], c.Name) {
				columns = append(columns, c.Name)
			}
		}
		erased := found.table.WithoutFills(columns, s.shape).Settle(g)
		erased.Unscrubbed = true
		if err := l.amendTable(ctx, erased); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) runPurge(ctx context.Context, p purge, g evolve.Guard) (err error) {
	if remover, ok := l.Dialect.(FieldRemover); ok && p.document != nil && p.document.Type.Kind != schemas.JSON {
		err = remover.RemoveField(ctx, p.table, p.document.Name, g.Name, func(value []byte) bool {
			return g.KeepsHashes && g.Kind == schemas.GuardHash && len(value) == evolve.HashType.Size+len(`""`)
		})
	} else {
		_, err = l.Conn.ExecContext(ctx, p.statement())
	}
	if err != nil {
		return l.Explain(Statement{SQL: p.statement(), Purpose: "change the rows of " + p.table.String()}, err, "Nothing was erased.")
	}
	return nil
}

// amendTable replaces what is remembered of a table, in the open transaction.
func (l *loader) amendTable(ctx context.Context, table *evolve.Table) error {
	if l.remember(table); l.rehearsal != nil {
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	return l.saveTable(ctx, table)
}
