package capture

import (
	"bytes"
	"context"
	"slices"

	"segue/protocol/supervision"
)

// maxCascadeBytes bounds the keys that wait to be sent, and so the length of a CASCADE message.
const maxCascadeBytes = 256 << 10

// Cascader is a Source whose log leaves out the changes that foreign keys make.
type Cascader interface {
	// Cascades returns, as of the last call of Tables, the foreign keys through which a change can reach a selected table.
	Cascades() []*Cascade
}

// Cascade is a foreign key that changes its child table when a parent row is deleted or gets another key.
type Cascade struct {
	Child, Parent       supervision.TableName
	Columns, References []string
	OnDelete, OnUpdate  supervision.Action
	Comparison          Comparison
	// Computed is set if the child has generated columns, whose values may follow Columns.
	Computed bool
}

// Comparison is how a source decides that a child's values equal its parent's.
type Comparison int

// The comparisons. The two of text promise nothing about values that are not plain; see isPlainText.
const (
	// UnknownComparison cannot be repeated in a destination.
	UnknownComparison Comparison = iota
	ExactValues
	ExactText
	CaselessText
)

// parentChanges are the changes of parent rows that one CASCADE message will stand for: many deletes, or one update.
// A destination has no index on a foreign key, so each message costs it a scan, and deletes are gathered for that reason.
type parentChanges struct {
	*Cascade
	// old has the referenced values of each parent, and known has their foldedKey.
	old   []Row
	known map[string]bool
	// updated has the new values, and is nil for deletes.
	updated Row
	// reach has every table that the changes can affect, with the number of foreign keys that lead there.
	reach map[supervision.TableName]int
}

// ParentChanged notes that a parent row was deleted, or that its referenced values changed. old and updated
// follow c.References; old has no NULL, and updated is nil for a delete.
func (k *Sink) ParentChanged(ctx context.Context, c *Cascade, old, updated Row) error {
	e := k.engine
	// An update keeps its place among the other changes. One that waits is alone.
	if updated != nil || e.cascadeBytes > maxCascadeBytes || len(e.cascades) > 0 && e.cascades[0].updated != nil {
		if err := e.sendCascades(ctx); err != nil {
			return err
		}
	}
	if child := e.loggedStream(c.Child); child != nil && k.alreadySent(child) {
		return nil
	}
	i := slices.IndexFunc(e.cascades, func(p *parentChanges) bool { return p.Cascade == c })
	if i < 0 {
		i = len(e.cascades)
		e.cascades = append(e.cascades, e.newParentChanges(c, updated))
	}
	p, key := e.cascades[i], foldedKey(old)
	p.old, p.known[key] = append(p.old, cloneRow(old)), true
	e.cascadeBytes += len(key) + len(old)
	return nil
}

func (e *engine) newParentChanges(c *Cascade, updated Row) *parentChanges {
	p := &parentChanges{Cascade: c, known: map[string]bool{}, updated: cloneRow(updated), reach: map[supervision.TableName]int{}}
	for _, reached := range e.consequences(c, p.action()) {
		p.reach[reached.Child]++
	}
	return p
}

func (p *parentChanges) action() supervision.Action {
	if p.updated != nil {
		return p.OnUpdate
	}
	return p.OnDelete
}

// CascadeUnknown says that c may have acted on rows that the log does not name. The tables that it reaches are copied again.
func (k *Sink) CascadeUnknown(c *Cascade, reason string) {
	for _, action := range []supervision.Action{c.OnDelete, c.OnUpdate} {
		k.engine.copyAfterCascade(c, action, reason)
	}
}

// Descendants returns the streams that take the log, and that a change of c's parent can reach.
func (k *Sink) Descendants(c *Cascade) (streams []*Stream) {
	for _, reached := range slices.Concat(k.engine.consequences(c, c.OnDelete), k.engine.consequences(c, c.OnUpdate)) {
		if s := k.engine.loggedStream(reached.Child); s != nil {
			streams = append(streams, s)
		}
	}
	return streams
}

// sendCascadesBefore sends the waiting cascades if it matters that they came before a logged change.
func (e *engine) sendCascadesBefore(ctx context.Context, s *Stream, change Change) error {
	if slices.ContainsFunc(e.cascades, func(p *parentChanges) bool { return p.mustPrecede(s, change) }) {
		return e.sendCascades(ctx)
	}
	return nil
}

func (p *parentChanges) mustPrecede(s *Stream, change Change) bool {
	paths := p.reach[s.sourceName()]
	switch {
	case paths == 0:
		return false
	case p.updated != nil:
		return true
	case len(s.Key) == 0 && change.Old != nil:
		return true // The row is found by all its values, which a cascade may have set to NULL.
	case change.New == nil:
		return false
	case paths > 1 || len(p.reach) > 1 || p.Child == p.Parent || len(change.Missing) > 0:
		return true // The row may take the place of one that a cascade has to pass through.
	}
	values := make(Row, len(p.Columns))
	for i, name := range p.Columns {
		position := s.Source.ColumnIndex(name)
		if position < 0 {
			return true
		}
		values[i] = change.New[position]
	}
	return p.known[foldedKey(values)]
}

// consequence is a foreign key, with what it does in the course of one cascade.
type consequence struct {
	*Cascade
	action supervision.Action
}

// consequences returns c, and then every foreign key that may act because c did.
func (e *engine) consequences(c *Cascade, action supervision.Action) (all []consequence) {
	if action == "" {
		return nil
	}
	all = []consequence{{c, action}}
	for i := 0; i < len(all); i++ {
		for _, next := range e.followers(all[i]) {
			if !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return all
}

// followers returns the foreign keys that act on the children of the rows that c deletes or changes.
func (e *engine) followers(c consequence) (next []consequence) {
	for _, other := range e.sourceCascades() {
		switch {
		case other.Parent != c.Child:
		case c.action == supervision.DeleteRows && other.OnDelete != "":
			next = append(next, consequence{other, other.OnDelete})
		case c.action != supervision.DeleteRows && other.OnUpdate != "" && overlaps(c.Columns, other.References):
			next = append(next, consequence{other, other.OnUpdate})
		}
	}
	return next
}

func (e *engine) sourceCascades() []*Cascade {
	if cascader, ok := e.source.(Cascader); ok {
		return cascader.Cascades()
	}
	return nil
}

// takesCascades reports whether the table's rows can be deleted or changed without the log naming them.
func (s *Stream) takesCascades() bool {
	return slices.ContainsFunc(s.engine.sourceCascades(), func(c *Cascade) bool { return c.Child == s.sourceName() })
}

func (s *Stream) sourceName() supervision.TableName {
	return supervision.TableName{Schema: s.Source.Schema, Name: s.Source.Name}
}

// loggedStream returns the stream that takes the log of a table, or nil.
func (e *engine) loggedStream(name supervision.TableName) *Stream {
	for _, s := range e.streams {
		if s.Method == LogBased && s.sourceName() == name {
			return s
		}
	}
	return nil
}

func overlaps(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// foldedKey is equal for any two rows that a destination could take for the same key.
func foldedKey(values Row) string { return string(bytes.ToLower(bytes.Join(values, []byte{0}))) }

func cloneRow(row Row) (clone Row) {
	for _, value := range row {
		clone = append(clone, bytes.Clone(value))
	}
	return clone
}
