package main

import (
	"context"
	"slices"

	"github.com/jackc/pglogrepl"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// loggedRelation is a table as the log last described it: with the names and
// types of that moment, and no attnums.
type loggedRelation struct {
	*pglogrepl.RelationMessage
	id      string
	mapping *mapping
	// copied caches the stream's Snapshot.
	copied snapshot
}

// mapping puts the values of logged rows into the columns of the stream's table.
type mapping struct {
	table *capture.Table
	// positions gives each logged column's place in table, or -1.
	positions []int
	// generated are the positions in table that the log never has.
	generated []int
	// labels holds the known labels of the logged columns that are enums.
	labels []enumLabels
	key    []int
	// identified is set when updates and deletes carry all of the key.
	identified bool
	// The rows are reused. Columns that are younger than the logged row keep their fill.
	oldRow, newRow capture.Row
	missing        []int
}

type enumLabels struct {
	logged int
	known  map[string]bool
}

// describeAfter returns a table's description as of the open transaction or later, or nil if it is gone.
func (l *walLog) describeAfter(ctx context.Context, oid uint32) (*relation, error) {
	// A standby's snapshots do not list running transactions.
	if r := l.source.known(oid); r != nil && r.seen.sees(l.open.xid) && !l.source.standby {
		return r, nil
	}
	if err := l.AwaitVisible(ctx); err != nil {
		return nil, err
	}
	_, err := l.source.lookUp(ctx, oid)
	return l.source.known(oid), err
}

const nameTakenQuery = `
	SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2)`

// mapRelation works out which attnums the logged columns had, and moves the
// stream on to the catalog's shape. Where that is in doubt, it asks for a copy.
func (l *walLog) mapRelation(ctx context.Context, logged *loggedRelation, stream *capture.Stream, sink *capture.Sink, partition uint32) error {
	r, err := l.describeAfter(ctx, logged.RelationID)
	if err != nil {
		return err
	}
	current := stream.Table()
	if r == nil {
		l.mapDropped(logged, stream)
		return nil
	}
	now := l.source.table(r)
	reason := l.source.Rewritten(current, now)
	if r.kind == "p" && partition != 0 && !slices.ContainsFunc(r.leaves, func(l leaf) bool { return l.oid == partition }) {
		reason = "a partition was detached or dropped"
	}
	base := stampIn(current)
	numbers, certain := align(logged.Columns, base, stampOf(r))
	if reason == "" && !certain {
		reason = "several schema changes leave it unclear which columns its logged rows have"
	}
	if reason != "" {
		stream.Recopy(reason)
		return nil
	}

	// The stamp's columns stay those of a moment that the log has passed, since align needs one.
	latest := stampOf(r)
	base.Leaves, base.Types = latest.Leaves, latest.Types
	now.Stamp = base.encode()
	if now.QualifiedName() != current.QualifiedName() {
		// The stream stays with its name if another table has taken it, which the next round acts on.
		var taken bool
		if err := l.source.pool.QueryRow(ctx, nameTakenQuery, current.Schema, current.Name).Scan(&taken); err != nil {
			return err
		}
		if taken {
			now.Schema, now.Name = current.Schema, current.Name
		}
	}
	now.Columns = withDroppedColumns(now, current, numbers)
	if err := sink.Reshape(ctx, stream, now); err != nil || !stream.Live() {
		return err
	}
	logged.mapping = newMapping(logged, stream, numbers, r)
	return nil
}

// mapDropped delivers the last rows of a table that is gone, if they have its last known shape.
func (l *walLog) mapDropped(logged *loggedRelation, stream *capture.Stream) {
	table, base := stream.Table(), stampIn(stream.Table())
	same := slices.EqualFunc(logged.Columns, table.Columns, func(in *pglogrepl.RelationMessageColumn, column schemas.Column) bool {
		was, _ := base.attribute(numberOf(column))
		return in.Name == column.Name && in.DataType == was.Type && in.TypeModifier == was.Modifier
	})
	if !same {
		stream.Recopy("it was altered and then dropped")
		return
	}
	numbers := make([]int, len(table.Columns))
	for i, column := range table.Columns {
		numbers[i] = numberOf(column)
	}
	logged.mapping = newMapping(logged, stream, numbers, &relation{})
}

// withDroppedColumns adds to now's columns those that were dropped after the
// logged rows were written, so that a destination that keeps them gets their last values.
func withDroppedColumns(now, current *capture.Table, logged []int) []schemas.Column {
	columns := slices.Clone(now.Columns)
	for _, column := range current.Columns {
		if slices.Contains(logged, numberOf(column)) && now.ColumnByID(column.ID) < 0 && now.ColumnIndex(column.Name) < 0 {
			column.Dropped = true
			columns = append(columns, column)
		}
	}
	slices.SortFunc(columns, func(a, b schemas.Column) int { return numberOf(a) - numberOf(b) })
	return columns
}

func newMapping(logged *loggedRelation, stream *capture.Stream, numbers []int, r *relation) *mapping {
	table := stream.Table()
	m := &mapping{table: table, key: stream.KeyColumns(), oldRow: make(capture.Row, len(table.Columns))}
	var identity []int
	for i, number := range numbers {
		position := slices.IndexFunc(table.Columns, func(c schemas.Column) bool { return numberOf(c) == number })
		m.positions = append(m.positions, position)
		if logged.Columns[i].Flags&1 != 0 {
			identity = append(identity, position)
		}
		if a := r.attribute(number); a != nil && a.labels != nil {
			known := map[string]bool{}
			for _, label := range a.labels {
				known[label] = true
			}
			m.labels = append(m.labels, enumLabels{logged: i, known: known})
		}
	}
	for position, column := range table.Columns {
		if a := r.attribute(numberOf(column)); a != nil && a.generated {
			m.generated = append(m.generated, position)
		} else if a != nil {
			m.oldRow[position] = a.fill()
		}
	}
	m.newRow = slices.Clone(m.oldRow)
	m.identified = logged.ReplicaIdentity == 'f' ||
		len(m.key) > 0 && !slices.ContainsFunc(m.key, func(position int) bool { return !slices.Contains(identity, position) })
	return m
}

// knowsLabels is false for a row whose enum label is new, or has since been renamed.
func (m *mapping) knowsLabels(row *tuple) bool {
	if row == nil {
		return true
	}
	for _, labels := range m.labels {
		if value := row.values[labels.logged]; value != nil && !labels.known[string(value)] {
			return false
		}
	}
	return true
}

// change builds a change from the tuples, and reports whether it identifies its row.
func (m *mapping) change(old, changed *tuple) (change capture.Change, identified bool) {
	identified = m.identified
	if old != nil {
		change.Old = m.place(old, m.oldRow)
	}
	if changed == nil {
		return change, identified
	}
	change.New = m.place(changed, m.newRow)
	m.missing = append(m.missing[:0], m.generated...)
	for _, i := range changed.unchanged {
		switch position := m.positions[i]; {
		case position < 0:
		case old != nil && old.values[i] != nil:
			change.New[position] = old.values[i]
		default:
			m.missing = append(m.missing, position)
			identified = identified && !slices.Contains(m.key, position)
		}
	}
	change.Missing = m.missing
	return change, identified
}

func (m *mapping) place(from *tuple, row capture.Row) capture.Row {
	for i, position := range m.positions {
		if position >= 0 {
			row[position] = from.values[i]
		}
	}
	return row
}
