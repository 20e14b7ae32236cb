package capture

import (
	"encoding/json"
	"maps"
	"slices"

	"segue/schemas"
)

// withoutPlainFills returns a table's state with no plain fill of a guarded column, which is the value of all its older
// rows. An omitted column needs none, since it is copied if it is ever sent. A hashed one keeps the hash.
func (t *tracked) withoutPlainFills(hashKey string) *tracked {
	isPlain := func(c schemas.Column) bool {
		return c.Fill != nil && (slices.Contains(t.Omitted, c.ID) || slices.Contains(t.Hashed, c.ID))
	}
	if !slices.ContainsFunc(t.Source.Columns, isPlain) {
		return t
	}
	saved, source := *t, *t.Source
	saved.Source, source.Columns, saved.HashedFills = &source, slices.Clone(source.Columns), map[string]json.RawMessage{}
	maps.Copy(saved.HashedFills, t.HashedFills)
	for i, column := range source.Columns {
		if !isPlain(column) {
			continue
		}
		if source.Columns[i].Fill = nil; slices.Contains(t.Hashed, column.ID) {
			saved.HashedFills[column.ID] = hashedColumn(column, hashKey).Fill
		}
	}
	return &saved
}

// hashedOnWire is hashedColumn, with the fill that the state kept if the plain one is forgotten.
func (s *Stream) hashedOnWire(column schemas.Column) schemas.Column {
	if column = hashedColumn(column, s.engine.settings.HashKey); column.Fill == nil {
		column.Fill = s.HashedFills[column.ID]
	}
	return column
}
