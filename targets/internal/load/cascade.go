package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/value"
)

// addCascade adds an entry for each step of a CASCADE message. The first of them holds the message.
func (in *intake) addCascade(b *batch, m *protocol.Message) error {
	cascade, err := parseCascade(m.Raw)
	for _, step := range cascade.Steps {
		if s := in.sources[step.Stream]; err == nil && (s == nil || s.listed == nil) {
			err = fmt.Errorf("no SCHEMA has described %s", step.Stream)
		}
	}
	if err != nil {
		return protocol.Errorf(protocol.ExitBadInput, "%s: the CASCADE is invalid: %w", m.Place(), err).WithRemedy("Check what stands between the tap and the target.")
	}
	text := b.keep(m.Raw)
	for _, step := range cascade.Steps {
		b.entries, text = append(b.entries, entry{kind: cascadeEntry, stream: in.sources[step.Stream].stream, text: text}), span{}
	}
	return nil
}

func parseCascade(line []byte) (c supervision.Cascade, err error) {
	if json.Unmarshal(line, &c) != nil || len(c.Steps) == 0 || len(c.Keys) == 0 {
		return c, errors.New("it lacks steps or keys")
	}
	if slices.ContainsFunc(c.Keys, func(key []json.RawMessage) bool { return len(key) != len(c.Steps[0].Columns) }) {
		return c, errors.New("its keys do not fit its columns")
	}
	for i, step := range c.Steps {
		known := step.Action == supervision.DeleteRows || step.Action == supervision.SetNull ||
			step.Action == supervision.UpdateRows && len(c.Steps) == 1 && len(c.Keys) == 1 && len(c.Set) > 0
		linked := i == 0 && step.Parent == "" || i > 0 && len(step.References) == len(step.Columns) &&
			slices.ContainsFunc(c.Steps[:i], func(earlier supervision.CascadeStep) bool { return earlier.Stream == step.Parent })
		if !known || !linked || len(step.Columns) == 0 {
			return c, fmt.Errorf("step %d is incomplete", i+1)
		}
	}
	return c, nil
}

// cascadeStep is a step bound to its table.
type cascadeStep struct {
	supervision.CascadeStep
	stream *stream
	table  *evolve.Table
	// columns are the foreign key's. parent and references are nil in the first step.
	columns, references []*field
	parent              *cascadeStep
	// isParent is set if other steps start from the rows that this one deletes.
	isParent bool
}

// applyCascade repeats the CASCADE whose entries start a slice, and returns their number.
func (l *loader) applyCascade(ctx context.Context, b *batch, entries []entry) (int, error) {
	cascade, err := parseCascade(b.bytes(entries[0].text))
	if err != nil || l.rehearsal != nil {
		return len(cascade.Steps), err
	}
	steps, err := l.bindCascade(ctx, b, cascade, entries)
	if err == nil && len(steps) > 0 {
		if err = l.begin(ctx); err == nil {
			err = l.runCascade(ctx, cascade, steps)
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: repeat a cascade: %w", cascade.Stream, err)
	}
	return len(cascade.Steps), err
}

// bindCascade returns the steps that can be taken. A table whose rows cannot be found, as when its parent is parked, is noted for a copy.
func (l *loader) bindCascade(ctx context.Context, b *batch, cascade supervision.Cascade, entries []entry) (steps []*cascadeStep, err error) {
	for i, sent := range cascade.Steps {
		s := entries[i].stream
		if s.discarded {
			continue
		}
		if err := l.fit(ctx, b, s); err != nil {
			return nil, err
		}
		if !s.binding.loadable {
			continue
		}
		step := &cascadeStep{CascadeStep: sent, stream: s, table: s.binding.table, columns: s.fieldsOf(sent.Columns)}
		if j := slices.IndexFunc(steps, func(p *cascadeStep) bool { return p.Stream == sent.Parent && p.Action == supervision.DeleteRows }); j >= 0 {
			step.parent, step.references = steps[j], steps[j].stream.fieldsOf(sent.References)
		}
		if step.columns == nil || i > 0 && !slices.EqualFunc(step.columns, step.references, areComparable) {
			if err := l.askForCopy(ctx, step.table); err != nil {
				return nil, err
			}
			continue
		}
		steps = append(steps, step)
	}
	for _, step := range steps {
		step.isParent = slices.ContainsFunc(steps, func(child *cascadeStep) bool { return child.Parent == step.Stream })
	}
	return steps, nil
}

// areComparable is false if only one of two columns is stored as text, as in a table that another target made.
func areComparable(a, b *field) bool {
	return (a.Physical.Kind == schemas.Text) == (b.Physical.Kind == schemas.Text)
}

// hasOtherOldType reports whether the old table of a staged rebuild keeps the foreign key in a type that its values may not fit.
func (step *cascadeStep) hasOtherOldType() bool {
	old := step.stream.binding.old
	return old != nil && slices.ContainsFunc(old.data, func(was *field) bool {
		return slices.ContainsFunc(step.columns, func(f *field) bool { return f.name == was.name && !areComparable(f, was) })
	})
}

func (l *loader) askForCopy(ctx context.Context, table *evolve.Table) error {
	l.warnOnce(table.Stream + ": the rows that a foreign key changed in the source cannot be found here, so the table will be copied again")
	marked := *table
	marked.Incomplete, marked.RequestedIn = true, 0
	return l.amendTable(ctx, &marked)
}

// fieldsOf returns a field for each of the stream's named columns, or nil if one is not stored.
func (s *stream) fieldsOf(names []string) (fields []*field) {
	for _, name := range names {
		from := s.shape.ColumnIndex(name)
		i := slices.IndexFunc(s.binding.data, func(f *field) bool { return f.from == from })
		if from < 0 || i < 0 {
			return nil
		}
		fields = append(fields, s.binding.data[i])
	}
	return fields
}

// storedAs returns the names of all the columns that are written with a field's values. A staged rename makes two.
func (s *stream) storedAs(of *field) (names []string) {
	for _, f := range s.binding.data {
		if f.from == of.from {
			names = append(names, f.name)
		}
	}
	return names
}

// runCascade finds every row before it deletes any that is a parent, since a deleted row could not lead to its children.
func (l *loader) runCascade(ctx context.Context, cascade supervision.Cascade, steps []*cascadeStep) error {
	sql, first := cascadeSQL{l}, steps[0]
	keys, err := valueRows(first.columns, cascade.Keys)
	if err != nil || keys.Len() == 0 {
		return err
	}
	if first.Action == supervision.UpdateRows {
		return l.cascadeUpdate(ctx, first, keys, cascade.Set)
	}
	found := map[string]*cascadeStep{}
	for due := []*cascadeStep{first}; len(due) > 0; due = due[1:] {
		step := due[0]
		n, err := sql.take(ctx, step, keys)
		if err != nil {
			return err
		}
		if step.Action == supervision.SetNull {
			l.count(step.stream).Upserted += n
			continue
		}
		if l.count(step.stream).Deleted += n; n == 0 || !step.isParent {
			continue
		}
		found[step.Stream] = step
		for _, child := range steps {
			if child.Parent == step.Stream && !slices.Contains(due[1:], child) {
				due = append(due, child)
			}
		}
	}
	for _, step := range found {
		if err := sql.deleteFound(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) cascadeUpdate(ctx context.Context, step *cascadeStep, old *Rows, set map[string]json.RawMessage) error {
	names, values := slices.Sorted(maps.Keys(set)), []json.RawMessage{}
	for _, name := range names {
		values = append(values, set[name])
	}
	changed := step.stream.fieldsOf(names)
	updated, err := valueRows(changed, [][]json.RawMessage{values})
	if err != nil {
		return err
	}
	if changed == nil || updated.Len() == 0 {
		return l.askForCopy(ctx, step.table)
	}
	n, err := cascadeSQL{l}.update(ctx, step, old, changed, updated)
	l.count(step.stream).Upserted += n
	return err
}

// valueRows makes rows for some columns. It leaves out those that the columns cannot hold, and so do not hold.
func valueRows(columns []*field, values [][]json.RawMessage) (*Rows, error) {
	var fields []*field
	for i, f := range columns {
		fields = append(fields, &field{name: f.name, from: i, Converter: f.Converter})
	}
	var picks []pick
	b := new(batch)
	for n, row := range values {
		b.entries = append(b.entries, entry{cells: uint32(len(b.cells))})
		fits := true
		for i, f := range fields {
			var v schemas.Value
			if string(row[i]) != "null" {
				var err error
				if v, err = value.FromJSON(row[i], f.Source.Kind); err != nil {
					return nil, err
				}
			}
			b.cells, fits = append(b.cells, cell{b.keep(v.Bytes), v.Token}), fits && f.Fits(v)
		}
		if fits {
			picks = append(picks, pick{int32(n), none})
		}
	}
	return new(binding).rows(evolve.Name{}, b, picks, fields), nil
}
