package report

import (
	"cmp"
	"slices"
)

const shownTables = 15

// status is a row of the list of tables.
type status struct {
	Name, Stream, Status, Tone, Note string
	Rows                             int64
	Columns                          int
}

var meanings = map[string]struct{ tone, note string }{
	"live":       {"green", ""},
	"migrating":  {"orange", "A window is open"},
	"rebuilding": {"orange", "A new copy is being filled"},
	"stale":      {"red", "Its old key is gone, so it gets no new rows"},
	"parked":     {"red", "A schema change needs a decision, so it gets no new rows"},
	"dropped":    {"plain", "No longer written"},
}

// statusesOf lists the tables that need attention first.
func statusesOf(entities []*entity) folded[status] {
	var list []status
	for _, e := range entities {
		meaning := meanings[e.Status]
		s := status{Name: e.name(), Stream: e.Stream, Status: e.Status, Tone: cmp.Or(meaning.tone, "plain"), Note: meaning.note, Rows: e.Rows}
		if outline := cmp.Or(e.Before, e.After); outline != nil {
			s.Columns = len(outline.Columns)
		}
		if e.renamed() {
			s.Note = "Becomes " + e.After.Name
		}
		list = append(list, s)
	}
	rank := func(s status) int { return slices.Index([]string{"red", "orange", "green", "plain"}, s.Tone) }
	slices.SortStableFunc(list, func(a, b status) int { return rank(a) - rank(b) })
	return fold(shownTables, list)
}
