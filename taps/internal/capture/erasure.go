package capture

import (
	"encoding/json"
	"maps"
	"slices"

	"segue/schemas"
)

// erasure is what a table's state knows of which guards let the target erase stored values. A guard that
// the user gave the table does, unless it was already in force under a version of Segue that erased nothing.
type erasure struct {
	// Spared are the entries of exclude_columns and hash_columns that date from such a version.
	Spared []guardName `json:"spared,omitempty"`
	// ErasesRows is set if the present where came after a copy, and Sweep until the keys that fail it have been sent.
	ErasesRows bool   `json:"erases_rows,omitempty"`
	Sweep      *sweep `json:"sweep,omitempty"`
	// HashedFills has, by source id, the fills of hashed columns, whose plain form is not saved.
	HashedFills map[string]json.RawMessage `json:"hashed_fills,omitempty"`

	// unannounced is set if the target has never been told of the table's guards.
	unannounced bool
}

// guardName is one entry of exclude_columns or hash_columns.
type guardName struct {
	Name   string `json:"name"`
	Hashed bool   `json:"hashed,omitempty"`
}

// ownGuards returns the entries of the settings that cover a column.
func (l layout) ownGuards(id string) (names []guardName) {
	for _, name := range slices.Sorted(maps.Keys(l.Guards)) {
		if slices.Contains(l.Guards[name], id) && !slices.Contains(l.Inherited, id) {
			names = append(names, guardName{name, slices.Contains(l.Hashed, id)})
		}
	}
	return names
}

// hasGuard reports whether the settings have an entry. For a column that is gone, only the name can be told.
func (l layout) hasGuard(g guardName) bool {
	ids, named := l.Guards[g.Name]
	return named && (len(ids) == 0 || slices.Contains(l.Hashed, ids[0]) == g.Hashed)
}

// spareGuards marks the guards of a state that was saved before targets erased anything.
func (c *checkpoint) spareGuards() {
	for _, t := range c.Tables {
		if t == nil {
			continue // validate refuses such a state.
		}
		for _, name := range slices.Sorted(maps.Keys(t.Guards)) {
			t.spare(slices.DeleteFunc([]guardName{{name, false}, {name, true}}, func(g guardName) bool { return !t.hasGuard(g) }))
		}
		t.unannounced = len(t.Spared) > 0 || t.Filter != ""
	}
}

func (e *erasure) spare(names []guardName) {
	for _, name := range names {
		if !slices.Contains(e.Spared, name) {
			e.Spared = append(e.Spared, name)
		}
	}
}

func (e *erasure) spares(names []guardName) bool {
	return slices.ContainsFunc(names, func(name guardName) bool { return slices.Contains(e.Spared, name) })
}

// followGuards precedes the stream's change to a new description and layout.
func (s *Stream) followGuards(now *Table, l layout) {
	before := s.erasure
	// An entry stays spared while the settings have it, also under the name that its column has been given since.
	s.Spared = slices.DeleteFunc(slices.Clone(s.Spared), func(g guardName) bool { return !l.hasGuard(g) })
	for _, column := range now.Columns {
		sameKind := slices.Contains(s.Hashed, column.ID) == slices.Contains(l.Hashed, column.ID)
		if now.ID == s.Source.ID && sameKind && before.spares(s.ownGuards(column.ID)) {
			s.spare(l.ownGuards(column.ID))
		}
	}
	if s.Sweep != nil && (!slices.Equal(sourceKey(s.Source), sourceKey(now)) || !slices.Equal(s.Hashed, l.Hashed)) {
		s.Sweep = &sweep{}
	}
	if now.ID != s.Source.ID || l.HashKey != s.HashKey {
		s.HashedFills = nil // A copy follows.
	}
	s.followFilter(s.Filter, s.FilterInherited, l)
}

// markFirstNamesGuards counts as inherited the guards that a renamed table has only through its first name,
// if another table has taken that name. The user wrote them about that other table.
func (s *Stream) markFirstNamesGuards(now *Table, l layout) layout {
	if s.FirstName == nil || !slices.ContainsFunc(s.engine.streams, func(other *Stream) bool { return other != s && nameOf(other.Source) == *s.FirstName }) {
		return l
	}
	own, _ := s.engine.selection.choose(nameOf(now))
	named := slices.Concat(own.ExcludeColumns, own.HashColumns)
	for _, column := range now.Columns {
		if guards := l.ownGuards(column.ID); len(guards) > 0 && !slices.ContainsFunc(guards, func(g guardName) bool { return slices.Contains(named, g.Name) }) {
			l.Inherited = append(l.Inherited, column.ID)
		}
	}
	l.FilterInherited = l.FilterInherited || l.Filter != "" && own.Where == ""
	return l
}

// followFilter starts a sweep if the user has given the table a where that it did not have.
func (e *erasure) followFilter(was string, wasInherited bool, l layout) {
	switch {
	case l.Filter == "" || l.FilterInherited || len(l.Key) == 0:
		e.ErasesRows, e.Sweep = false, nil
	case l.Filter != was || wasInherited:
		e.ErasesRows, e.Sweep = true, &sweep{}
	}
}

// earlierErasure carries a table's erasure into the next epoch, where the table is found again by its name.
type earlierErasure struct {
	Table           tableName `json:"table"`
	Filter          string    `json:"filter,omitempty"`
	FilterInherited bool      `json:"filter_inherited,omitempty"`
	erasure
}

// erasures returns what the next epoch must know of c's tables.
func (c *checkpoint) erasures() []earlierErasure {
	var all []earlierErasure
	for _, t := range c.Tables {
		all = append(all, earlierErasure{nameOf(t.Source), t.Filter, t.FilterInherited, t.erasure})
	}
	return append(all, c.Erasures...)
}

// resumeErasure gives a new stream what an earlier epoch knew of its table.
func (s *Stream) resumeErasure() {
	c := s.engine.checkpoint
	isOwn := func(earlier earlierErasure) bool { return earlier.Table == nameOf(s.Source) }
	i := slices.IndexFunc(c.Erasures, isOwn)
	if i < 0 {
		return
	}
	earlier := c.Erasures[i]
	s.erasure = earlier.erasure
	if s.HashedFills = nil; s.Sweep != nil {
		s.Sweep = &sweep{}
	}
	s.followFilter(earlier.Filter, earlier.FilterInherited, s.layout)
	c.Erasures = slices.DeleteFunc(c.Erasures, isOwn)
}

// wireGuards is schemas.Identity.Guards.
func (s *Stream) wireGuards() (guards []schemas.Guard) {
	for _, column := range s.Source.Columns {
		if !slices.Contains(s.Omitted, column.ID) && !slices.Contains(s.Hashed, column.ID) {
			continue
		}
		own := s.ownGuards(column.ID)
		if len(own) == 0 && !slices.Contains(s.Inherited, column.ID) {
			continue
		}
		guard := schemas.Guard{
			Kind: schemas.GuardHash, ID: s.wireID(column.ID), Name: s.Source.wireName(column.Name), Erase: len(own) > 0 && !s.spares(own),
		}
		if !slices.Contains(s.Hashed, column.ID) || slices.Contains(s.settings.ExcludeColumns, column.Name) {
			guard.Kind = schemas.GuardExclude
		}
		if s.Source.Documents && column.ID != DocumentColumn {
			guard.Name, guard.Within = column.Name, DocumentColumn
		}
		guards = append(guards, guard)
	}
	if s.Filter != "" {
		guards = append(guards, schemas.Guard{Kind: schemas.GuardWhere, ID: s.Filter, Erase: s.ErasesRows})
	}
	return guards
}
