package capture

import (
	"slices"
	"strings"
)

// inheritFromOrigins gives a table the guards of those that the catalog says its values come from.
func (f *follower) inheritFromOrigins(t *guardedTable) (grew bool) {
	origins := t.table.Origins
	if origins == nil {
		return false
	}
	for _, read := range origins.Reads {
		source := f.byName[tableName(read)]
		if source == nil || source == t {
			continue
		}
		for _, g := range source.active() {
			passed := g.passedOn(source.tableName)
			switch {
			case g.Setting == byExcludeTables:
			case t.Documents:
				passed.Unfit = g.Unfit || slices.ContainsFunc(origins.Columns, g.escapesThrough)
			case g.Setting == byWhere:
				passed.Unfit = g.Unfit || !f.keepsCondition(t, source, g)
			default:
				passed.Columns = t.columnsFrom(source, g)
			}
			grew = t.add(passed) || grew
		}
	}
	return grew
}

// guardGenerated passes the guards of a table's columns on to those that are computed from them.
func (t *guardedTable) guardGenerated() (grew bool) {
	if len(t.table.Generated) == 0 {
		return false
	}
	for _, g := range t.active() {
		if !g.namesColumn() {
			continue
		}
		passed, guarded := g.passedOn(t.tableName), t.covered(g)
		passed.Generated = true
		for name, from := range t.table.Generated {
			if !slices.Contains(guarded, name) && (from == nil || slices.ContainsFunc(from, func(c string) bool { return slices.Contains(guarded, c) })) {
				passed.Columns = append(passed.Columns, t.idsOf(name)...)
			}
		}
		grew = t.add(passed) || grew
	}
	return grew
}

// escapesThrough reports whether a view of documents defeats the guard: by moving a guarded
// field's value to another name, or by changing the fields that a where looks at.
func (g guard) escapesThrough(document Origin) bool {
	if g.Setting == byWhere {
		return document.Computed
	}
	return slices.ContainsFunc(document.From, func(from ColumnOf) bool { return from.Column == "" || from.Column == g.Column })
}

// columnsFrom returns the ids of t's columns whose values come, or may come, from those that a guard of source covers.
func (t *guardedTable) columnsFrom(source *guardedTable, g guard) (ids []string) {
	for i, origin := range t.table.Origins.Columns {
		if slices.ContainsFunc(origin.From, func(from ColumnOf) bool {
			if tableName(from.Relation) != source.tableName || len(g.Columns) == 0 {
				return false
			}
			position := source.position(from.Column)
			return position < 0 || slices.Contains(g.Columns, source.Columns[position].ID)
		}) {
			ids = append(ids, t.Columns[i].ID)
		}
	}
	return ids
}

// keepsCondition reports whether the where of source means the same in t: t reads that table
// once, and has each column of the condition unchanged and under the same name.
func (f *follower) keepsCondition(t, source *guardedTable, g guard) bool {
	origins, read := t.table.Origins, Relation(source.tableName)
	columns := f.conditionColumns(source, g)
	if first := slices.Index(origins.Reads, read); columns == nil || slices.Contains(origins.Reads[first+1:], read) {
		return false
	}
	return !slices.ContainsFunc(columns, func(name string) bool {
		i := t.position(name)
		if i < 0 || origins.Columns[i].Computed {
			return true
		}
		from := origins.Columns[i].From
		return !slices.Contains(from, ColumnOf{read, name}) ||
			slices.ContainsFunc(from, func(c ColumnOf) bool { return c.Relation == read && c.Column != name })
	})
}

// conditionColumns names the columns that a where may use. It returns nil if the condition
// cannot be moved to another table, because it has none or gives its own table's name.
func (f *follower) conditionColumns(source *guardedTable, g guard) (names []string) {
	condition := f.selection.settings.Streams[g.Entry].Where
	unquoted := strings.NewReplacer(`"`, "", "`", "", "]", "").Replace(strings.ToLower(condition))
	if strings.Contains(unquoted, strings.ToLower(source.names()[1].Name)+".") {
		return nil
	}
	for _, c := range source.Columns {
		if mentions(condition, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}
