package capture

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"segue/schemas"
)

// adopt gives the stream a new description and layout. It announces a changed
// shape, and asks for a copy where the destination cannot follow without one.
func (s *Stream) adopt(now *Table, l layout) error {
	l = s.markFirstNamesGuards(now, l)
	if sameDescription(s.Source, now) && sameLayout(s.layout, l) {
		return nil
	}
	before := s.wireTable()
	if reason := s.layoutNeedsCopy(now, l); reason != "" {
		s.Recopy(reason)
	}
	s.followGuards(now, l)
	if now.ID != s.Source.ID {
		s.carryIDsByName(now)
	}
	if name := nameOf(now); name != nameOf(s.Source) {
		s.FirstName = &s.names(now)[1]
		s.Stream = s.engine.freeStreamName(name)
	}
	s.Source, s.layout, s.encoder, s.engine.dirty = keepFills(s.Source, now), l, nil, true

	after := s.wireTable()
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if reason := shapeNeedsCopy(before, after); reason != "" {
		s.Recopy(reason)
	}
	s.resendForShape(before, after)
	s.renumber()
	if was, is := before.Identity, after.Identity; was.Schema != is.Schema || was.Table != is.Table {
		s.Named = s.Shape
	}
	if s.Version == 0 {
		return nil
	}
	return s.announce()
}

// renumber makes the stream's shape the latest.
func (s *Stream) renumber() {
	s.Shape, s.tentative = nextNumber(s.Shape), s.engine.staleShapes && s.Live()
}

// reaffirm announces every table's shape as the latest. The state may be older than
// the destination, and a change that the source has undone since would otherwise stay there.
func (e *engine) reaffirm() error {
	if !e.staleShapes || e.reaffirmed {
		return nil
	}
	e.reaffirmed = true
	for _, s := range e.streams {
		if s.unsettled || s.Version == 0 || !s.restored {
			continue
		}
		s.renumber()
		s.Named, e.dirty = s.Shape, true
		if err := s.announce(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) layoutNeedsCopy(now *Table, l layout) string {
	switch {
	case l.Method != s.Method:
		return "its replication method is now " + l.Method
	case !slices.Equal(l.Cursors, s.Cursors):
		return "its replication key changed"
	case l.Filter != s.Filter:
		return "its where changed"
	case l.Deleted != s.Deleted:
		return "its deleted_key changed"
	case l.HashKey != s.HashKey && l.HashKey != "" && s.HashKey != "":
		return "hash_key changed"
	case s.Pass != nil && len(s.Pass.Ranges) > 0 && !slices.Equal(sourceKey(s.Source), sourceKey(now)):
		return "its key changed while it was being read"
	}
	for _, column := range now.Columns {
		if s.Source.ColumnByID(column.ID) >= 0 && slices.Contains(l.Hashed, column.ID) != slices.Contains(s.Hashed, column.ID) {
			return fmt.Sprintf("hash_columns changed for %q", column.Name)
		}
	}
	for _, id := range s.Omitted {
		if i := now.ColumnByID(id); i >= 0 && !slices.Contains(l.Omitted, id) {
			return fmt.Sprintf("column %q is newly selected", now.Columns[i].Name)
		}
	}
	return s.fieldsNeedCopy(now, l)
}

func shapeNeedsCopy(before, after *schemas.Table) string {
	keyIDs := func(t *schemas.Table) (ids []string) {
		for _, name := range t.Key {
			ids = append(ids, t.Columns[t.ColumnIndex(name)].ID)
		}
		return ids
	}
	if !slices.Equal(keyIDs(before), keyIDs(after)) {
		return "its key changed"
	}
	for _, column := range after.Columns {
		i := slices.IndexFunc(before.Columns, func(old schemas.Column) bool { return old.ID == column.ID })
		if i >= 0 && !schemas.Widens(before.Columns[i].Type, column.Type) {
			return fmt.Sprintf("column %q changed from %s to %s", column.Name, before.Columns[i].Type, column.Type)
		}
	}
	return ""
}

// carryIDsByName gives the columns of a table that took this one's place the wire ids of their namesakes.
func (s *Stream) carryIDsByName(now *Table) {
	wireIDs := map[string]string{}
	var special []string
	for _, column := range now.Columns {
		if i := s.Source.ColumnIndex(column.Name); i >= 0 {
			oldID := s.Source.Columns[i].ID
			wireIDs[column.ID] = s.wireID(oldID)
			if slices.Contains(s.Special, oldID) {
				special = append(special, column.ID)
			}
		}
	}
	// An entry of no column keeps the map from vanishing in the state when no name matches.
	wireIDs[""] = now.ID
	s.WireIDs, s.Special = wireIDs, special
}

// keepFills returns now with the fills that known columns came with. Sources forget
// them later, but a target may still have to write rows from before the column, also after a widening.
func keepFills(old, now *Table) *Table {
	if old.ID != now.ID {
		return now
	}
	kept := *now
	kept.Columns = slices.Clone(now.Columns)
	for i, column := range kept.Columns {
		if j := old.ColumnByID(column.ID); j >= 0 && schemas.Widens(old.Columns[j].Type, column.Type) {
			kept.Columns[i].Fill = old.Columns[j].Fill
		}
	}
	return &kept
}

// sameDescription compares what is saved of two tables, but for the fills.
func sameDescription(a, b *Table) bool {
	sameColumn := func(x, y schemas.Column) bool { return x.ID == y.ID && x.Name == y.Name && x.Type == y.Type }
	sameForeignKey := func(x, y schemas.ForeignKey) bool { return reflect.DeepEqual(x, y) }
	return a.ID == b.ID && nameOf(a) == nameOf(b) && bytes.Equal(a.Stamp, b.Stamp) && slices.Equal(a.Key, b.Key) &&
		slices.EqualFunc(a.Columns, b.Columns, sameColumn) && slices.EqualFunc(a.ForeignKeys, b.ForeignKeys, sameForeignKey)
}
