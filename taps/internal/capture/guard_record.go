package capture

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// guardRecord is what the state remembers of a table that holds guarded values, whether it is selected or not.
// It has names as well as ids, so that it outlives its epoch.
type guardRecord struct {
	ID string `json:"id,omitempty"`
	tableName
	FirstName *tableName       `json:"first_name,omitempty"`
	Columns   []recordedColumn `json:"columns"`
	Documents bool             `json:"documents,omitempty"`
	Guards    []guard          `json:"guards,omitempty"`
	// Named and Late are a layout's Guards and Late, in a record that was made from a stream.
	Named map[string][]string `json:"named,omitempty"`
	Late  []string            `json:"late,omitempty"`
	// Sent is set if the destination has had these columns, and SentAs is the last name under which it had the table.
	Sent   bool       `json:"sent,omitempty"`
	SentAs *tableName `json:"sent_as,omitempty"`
	// Gone is set once a catalog has lacked the table.
	Gone bool `json:"gone,omitempty"`
}

type recordedColumn struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func newGuardRecord(table *Table) guardRecord {
	r := guardRecord{ID: table.ID, tableName: nameOf(table), Documents: table.Documents, Columns: []recordedColumn{}}
	for _, column := range table.Columns[:table.firstPromoted()] {
		r.Columns = append(r.Columns, recordedColumn{column.ID, column.Name})
	}
	return r
}

// guardRecords returns the saved records and one for each of the tables. A table's own description
// replaces that of its saved record, because the log may have changed it since the last catalog.
func (c *checkpoint) guardRecords(tables []*tracked) (records []guardRecord) {
	replaced := make([]bool, len(c.Guarded))
	for _, t := range tables {
		r := newGuardRecord(t.Source)
		r.FirstName, r.Late, r.Sent, r.Named = t.FirstName, t.Late, t.Version > 0, map[string][]string{}
		for name, id := range t.Pins {
			r.Named[name] = []string{id}
		}
		maps.Copy(r.Named, t.Guards)
		if i := c.guardRecordOf(t.Source); i >= 0 {
			replaced[i], r.Guards, r.Sent = true, c.Guarded[i].Guards, r.Sent || c.Guarded[i].Sent
		}
		if r.Sent {
			r.SentAs = new(r.tableName)
		}
		records = append(records, r)
	}
	for i, r := range c.Guarded {
		if !replaced[i] {
			records = append(records, r)
		}
	}
	return records
}

// guardRecordOf returns the position of a table's record, or -1. A table that was renamed may share its id with the record of its old name.
func (c *checkpoint) guardRecordOf(table *Table) int {
	found := -1
	for i := range c.Guarded {
		if r := &c.Guarded[i]; r.ID == table.ID && (found < 0 || r.tableName == nameOf(table)) {
			found = i
		}
	}
	return found
}

// guardsForNextEpoch returns what a new epoch must know of this one. Every table is copied again then, so no guard is Predated.
func (c *checkpoint) guardsForNextEpoch() []guardRecord {
	records := c.guardRecords(c.Tables)
	for i := range records {
		records[i].Guards = slices.Clone(records[i].Guards)
		for j := range records[i].Guards {
			records[i].Guards[j].Predated = false
		}
	}
	return records
}

// followsEntry reports whether an entry of streams has guarded a table, which may have another name by now.
func (c *checkpoint) followsEntry(key string) bool {
	return slices.ContainsFunc(c.Guarded, func(r guardRecord) bool {
		return !r.Gone && slices.ContainsFunc(r.Guards, func(g guard) bool { return g.Entry == key && (g.namesColumn() || g.Setting == byWhere) })
	})
}

func (r *guardRecord) names() []tableName {
	return []tableName{r.tableName, *cmp.Or(r.FirstName, &r.tableName)}
}

// position finds a column by name, or returns -1. Case counts only where two names differ in nothing else.
func (r *guardRecord) position(name string) int {
	if i := slices.IndexFunc(r.Columns, func(c recordedColumn) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(r.Columns, func(c recordedColumn) bool { return strings.EqualFold(c.Name, name) })
}

func (r *guardRecord) positionOfID(id string) int {
	return slices.IndexFunc(r.Columns, func(c recordedColumn) bool { return c.ID == id })
}

// idsOf returns the ids of those of the named columns that the table has.
func (r *guardRecord) idsOf(names ...string) (ids []string) {
	for _, c := range r.Columns {
		if slices.Contains(names, c.Name) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// covered returns the names of the columns, or of the field, that a guard covers.
func (r *guardRecord) covered(g guard) (names []string) {
	if r.Documents && g.Column != "" {
		return []string{g.Column}
	}
	for _, c := range r.Columns {
		if slices.Contains(g.Columns, c.ID) {
			names = append(names, c.Name)
		}
	}
	return names
}

// add merges a guard into the record, and reports whether that covers anything more.
func (r *guardRecord) add(g guard) (grew bool) {
	i := slices.IndexFunc(r.Guards, func(known guard) bool {
		return known.rule == g.rule && known.Suspected == g.Suspected && known.Generated == g.Generated
	})
	if i < 0 {
		if g.inherited() && g.coversColumns() && r.covered(g) == nil {
			return false
		}
		r.Guards, i, grew = append(r.Guards, g), len(r.Guards), true
	}
	known := &r.Guards[i]
	columns := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Columns, g.Columns))))
	unfit := known.inherited() && (known.Unfit || g.Unfit)
	grew = grew || len(columns) > len(known.Columns) || unfit != known.Unfit
	known.Columns, known.Unfit = columns, unfit
	return grew
}

// hasOwnGuard reports whether a rule that keeps back columns or rows is about this very table.
func (r *guardRecord) hasOwnGuard() bool {
	return slices.ContainsFunc(r.Guards, func(g guard) bool { return !g.inherited() && g.Setting != byExcludeTables })
}

// sameColumns returns the ids in another table of some of this one's columns: those of the same name,
// and in a later description of this table those of the same id.
func (r *guardRecord) sameColumns(ids []string, other *guardRecord) (found []string) {
	for _, c := range r.Columns {
		if !slices.Contains(ids, c.ID) {
			continue
		}
		if i := other.position(c.Name); i >= 0 {
			found = append(found, other.Columns[i].ID)
		}
		if r.ID == other.ID && other.positionOfID(c.ID) >= 0 {
			found = append(found, c.ID)
		}
	}
	return found
}

// showsRenames reports whether the ids tell a renamed column from a new one in a later description of the table.
func (r *guardRecord) showsRenames(later *guardRecord) bool {
	return r.ID == later.ID && !slices.ContainsFunc(later.Columns, func(c recordedColumn) bool { return c.ID == c.Name })
}

// newIn returns the ids of the columns that a later description has and this one lacks.
func (r *guardRecord) newIn(later *guardRecord) (ids []string) {
	byID := r.showsRenames(later)
	for _, c := range later.Columns {
		if byID && r.positionOfID(c.ID) < 0 || !byID && r.position(c.Name) < 0 {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// suspects returns the new columns of a later description that may be some of this one's under other names: all
// new ones if such a column has vanished, and those that stand in its old place if its name has moved behind them.
func (r *guardRecord) suspects(ids []string, later *guardRecord) (found []string) {
	if r.showsRenames(later) {
		return nil
	}
	added := r.newIn(later)
	for i, c := range r.Columns {
		if !slices.Contains(ids, c.ID) {
			continue
		}
		now := later.position(c.Name)
		if now < 0 {
			return added
		}
		// Its old place is behind the earlier columns. One of them that has vanished is taken to be renamed.
		place := 0
		for _, earlier := range r.Columns[:i] {
			if j := later.position(earlier.Name); j < 0 {
				place++
			} else if j < now {
				place = max(place, j+1)
			}
		}
		for ; place < now && slices.Contains(added, later.Columns[place].ID); place++ {
			found = append(found, later.Columns[place].ID)
		}
	}
	return found
}
