package capture

import (
	"regexp"
	"slices"
	"strings"
)

// tellingColumns is how many columns two tables must share before that alone shows one to be a copy with more columns.
const tellingColumns = 3

// copySource is a guarded table, now or as it was last seen, that another may be a copy of.
type copySource struct {
	*guardedTable
	guards []guard
}

func (f *follower) copySources() (sources []copySource) {
	for _, t := range slices.Concat(f.earlier, f.tables) {
		if now := f.byName[t.tableName]; now != nil && now != t && now.ID == t.ID && slices.Equal(now.Columns, t.Columns) {
			continue
		}
		if guards := t.active(); guards != nil {
			sources = append(sources, copySource{t, guards})
		}
	}
	return sources
}

// inheritByLikeness gives a table the guards of those that it is plainly a copy of. No catalog records a copy, and
// some do not record a rename. A table that was sent before it resembled a guarded one is taken to be unrelated.
func (f *follower) inheritByLikeness(t *guardedTable, sources []copySource) (grew bool) {
	origins := t.table.Origins
	if t.table.View && origins != nil && !origins.Partial {
		return false
	}
	excluded := slices.ContainsFunc(t.Guards, func(g guard) bool { return g.Setting == byExcludeTables && !g.inherited() })
	for _, source := range sources {
		onlyExcluded := len(source.guards) == 1 && source.guards[0].Setting == byExcludeTables
		if onlyExcluded && (t.Sent || excluded) || source.guardedTable == t || slices.Contains(t.earlier, source.guardedTable) {
			continue
		}
		like := likenessOf(t, source.guardedTable)
		for _, g := range source.guards {
			for _, passed := range f.passByLikeness(t, source.guardedTable, g, like) {
				grew = t.add(passed) || grew
			}
		}
	}
	return grew
}

// passByLikeness returns what t inherits of one guard of source.
func (f *follower) passByLikeness(t, source *guardedTable, g guard, like likeness) []guard {
	passed := g.passedOn(source.tableName)
	passed.Alike = true
	if g.Setting == byExcludeTables {
		if !t.Sent && f.copiesExcluded(t, source, like) && !f.provesUnrelated(like, g) {
			return []guard{passed}
		}
		return nil
	}
	if g.From != "" && t.isOriginOf(g) {
		return nil
	}
	// Where a view's query is hidden, or a table came as the guarded one went, a column's name is all that there is to go by.
	hidden := (t.table.View || like.vanished && len(t.earlier) == 0) && g.namesColumn() && !g.inherited() && !t.Documents
	if (!like.isCopy() || like.isLoose() && !g.namesColumn()) && !hidden {
		return f.passToPartialCopy(t, source, g)
	}
	passed.Columns = source.sameColumns(g.Columns, &t.guardRecord)
	if !like.vanished && t.hasOwnInPlaceOf(passed) {
		return nil
	}
	if f.provesUnrelated(like, g) {
		return nil
	}
	if !t.table.View && t.wasSent(t.covered(passed)) {
		if !g.coversColumns() || t.covered(passed) != nil {
			t.missed = append(t.missed, passed)
		}
		return nil
	}
	if g.Setting == byWhere && !t.Documents {
		columns := f.conditionColumns(source, g)
		passed.Unfit = g.Unfit || columns == nil || slices.ContainsFunc(columns, func(name string) bool { return t.position(name) < 0 })
	}
	suspected := passed
	if suspected.Suspected, suspected.Columns = true, nil; like.isCopy() && (like.named || like.vanished) && g.Setting != byNewColumns {
		suspected.Columns = source.suspects(g.Columns, &t.guardRecord)
	}
	if suspected.Columns == nil {
		return []guard{passed}
	}
	return []guard{passed, suspected}
}

// isOriginOf reports whether another table has inherited the guard from this one.
func (t *guardedTable) isOriginOf(g guard) bool {
	return t.has(g.rule) && slices.ContainsFunc(t.names(), func(name tableName) bool { return name.String() == g.From })
}

func (t *guardedTable) has(r rule) bool {
	return slices.ContainsFunc(t.Guards, func(g guard) bool { return g.rule == r })
}

// passToPartialCopy guards a column that is about to be sent for the first time, if it has a guarded one's name and values.
func (f *follower) passToPartialCopy(t, source *guardedTable, g guard) []guard {
	if !g.namesColumn() || g.inherited() || source.table == nil {
		return nil
	}
	passed := g.passedOn(source.tableName)
	passed.Alike, passed.Columns = true, source.sameColumns(g.Columns, &t.guardRecord)
	if passed.Columns == nil || t.has(g.rule) || t.wasSent(t.covered(passed)) || t.hasOwnInPlaceOf(passed) || f.compareRows(t, source, g).copied == nil {
		return nil
	}
	return []guard{passed}
}

func (f *follower) compareRows(t, source *guardedTable, g guard) comparison {
	now := f.byName[source.tableName]
	if now == nil || now == t || t.lifted {
		return comparison{}
	}
	return f.rows.compare(t, now.table, source.covered(g))
}

// provesUnrelated reports whether its rows clear a table that has a guarded one's columns, and no name that suggests a copy.
// An archive of moved rows shares none with its original either, so it takes more than that. It takes least for
// a guard of rows, because a table that lacks rows looks whole, while one that lacks a column does not.
func (f *follower) provesUnrelated(like likeness, g guard) bool {
	t, source := like.table, like.source
	if like.named || like.vanished || t.has(g.rule) || like.namesake && g.coversColumns() || !like.namesake && like.mentionsSource() {
		return false
	}
	rows := f.compareRows(t, source, g)
	stoodBeside := len(source.earlier) == 0 && source.table != nil || len(t.earlier) > 0
	unrelated := rows.ownRows && (stoodBeside || rows.keysCollide)
	if g.coversColumns() {
		// A table that has appeared since may be the guarded one under a new name, whatever has been written to it.
		unrelated = rows.ownRows && stoodBeside && (rows.keysCollide || len(t.Columns) > like.shared)
	}
	if unrelated && !t.Sent {
		t.unlike = source.String()
	}
	return unrelated
}

// hasOwnInPlaceOf reports whether the table's own guards already decide on all that g covers. Without
// this test, each of many tables that are alike and guarded alike would inherit from all the others.
func (t *guardedTable) hasOwnInPlaceOf(g guard) bool {
	if g.Setting == byWhere {
		return t.settings.Where != ""
	}
	var decided []string
	for _, own := range t.Guards {
		// A column that only new_columns or the catalog keeps out may be let in with no thought of g.
		if !own.inherited() && (own.namesColumn() || own.Setting == g.Setting) {
			decided = append(decided, t.covered(own)...)
		}
	}
	covered := t.covered(g)
	return covered != nil && !slices.ContainsFunc(covered, func(name string) bool { return !slices.Contains(decided, name) })
}

// wasSent reports whether the destination has had the table with all of these columns.
func (t *guardedTable) wasSent(columns []string) bool {
	return slices.ContainsFunc(t.earlier, func(was *guardedTable) bool {
		return was.Sent && (t.Documents || !slices.ContainsFunc(columns, func(name string) bool { return was.position(name) < 0 }))
	})
}

// copiesExcluded is stricter than isCopy, because it keeps out a whole table, and
// because the excluded table is often itself a copy of one that is wanted.
func (f *follower) copiesExcluded(t, source *guardedTable, like likeness) bool {
	switch {
	case t.Documents:
		return like.named
	case like.vanished && len(t.earlier) == 0 && like.isCopy():
		return true // It may have been renamed and altered between two catalogs.
	case like.shared < len(source.Columns) || t.SentAs != nil:
		return false
	case like.named:
		return true
	case like.shared < len(t.Columns) || len(source.earlier) == 0 && source.table != nil || len(t.earlier) > 0:
		return false
	}
	if !like.vanished && (like.namesake || source.namedAsCopyOf(t.tableName)) {
		return false
	}
	// What remains is a table that has appeared since the excluded one was seen, and has just its columns.
	return like.vanished || t.selected && !slices.ContainsFunc(f.earlier, func(other *guardedTable) bool {
		return other.Sent && len(other.Columns) == like.shared && likenessOf(t, other).shared == like.shared
	})
}

// likeness is how far a table resembles a guarded one, which is its source.
type likeness struct {
	table, source *guardedTable
	// shared counts the names that both have for a column.
	shared int
	// named is set if the table's name says that it is a copy of the source.
	named bool
	// namesake is set if it has the source's very name, in a schema that is not named as one for copies.
	namesake bool
	// vanished is set if the source was in the last catalog and is not in this one.
	vanished bool
}

func likenessOf(t, source *guardedTable) likeness {
	like := likeness{table: t, source: source, vanished: source.table == nil && !source.present && !source.Gone}
	like.named = t.namedAsCopyOf(source.tableName) || source.FirstName != nil && t.namedAsCopyOf(*source.FirstName)
	like.namesake = !like.named && slices.ContainsFunc(source.names(), func(name tableName) bool { return strings.EqualFold(t.Name, name.Name) })
	for i, c := range source.Columns {
		if t.position(c.Name) >= 0 {
			like.shared++
		} else if !like.named && !like.namesake && (!like.vanished || i > like.shared) {
			break // Most pairs are unrelated, and a catalog may have thousands of tables.
		}
	}
	return like
}

func (l likeness) isCopy() bool {
	columns, sourceColumns := len(l.table.Columns), len(l.source.Columns)
	switch {
	case l.table.Documents:
		// Every collection has the same columns.
		return l.named || l.namesake
	case l.named, l.namesake:
		return l.sharesMoreThanKey() && 2*l.shared >= min(columns, sourceColumns)
	case l.vanished && (l.shared == sourceColumns && l.shared > 1 || l.shared == columns && l.shared >= tellingColumns):
		// A table may have been renamed, and have gained or lost a column.
		return true
	case l.shared == sourceColumns:
		onlyAKey := l.shared == 1 && len(l.source.key()) == 1
		return l.shared >= tellingColumns || columns == sourceColumns && (l.vanished || l.source.hasOwnGuard() && !onlyAKey)
	default:
		// A table and one of its columns may both have been renamed.
		return l.vanished && columns == sourceColumns && l.shared == columns-1 && l.shared > 0 &&
			(l.sharesMoreThanKey() || l.source.hasOwnGuard() && len(l.table.earlier) == 0)
	}
}

// sharesMoreThanKey reports whether the two share a column that is in neither's key, or is guarded, or all of the source's.
func (l likeness) sharesMoreThanKey() bool {
	keys := slices.Concat(l.table.key(), l.source.key())
	return l.shared == len(l.source.Columns) || slices.ContainsFunc(l.source.Columns, func(c recordedColumn) bool {
		guarded := slices.ContainsFunc(l.source.Guards, func(g guard) bool { return slices.Contains(g.Columns, c.ID) })
		return l.table.position(c.Name) >= 0 && (guarded || !slices.Contains(keys, c.Name))
	})
}

// mentionsSource reports whether the source's name is a word of the table's, as in people_history.
func (l likeness) mentionsSource() bool {
	return mentions(strings.ReplaceAll(l.table.Name, "_", " "), strings.ReplaceAll(l.source.Name, "_", " "))
}

// isLoose is true for a namesake that lacks some of the source's columns, and for a table that has more and nothing else to
// tie it to the source. Both are common among unrelated tables, so that is enough only for a column which the user has named as private.
func (l likeness) isLoose() bool {
	if l.namesake && !l.vanished {
		return l.shared < len(l.source.Columns)
	}
	return len(l.table.Columns) > l.shared && !l.named && !l.vanished && !l.mentionsSource()
}

const digits = "0123456789"

// copyAffix matches what people put before or after a table's name when they copy it.
var copyAffix = regexp.MustCompile(`^([\W_]|v?\d+|ba?k|bkp|backup|copy|of|old|new|archived?|te?mp|orig|original|prev|snapshot|staging)*$`)

// namedAsCopyOf reports whether the name marks a copy of the original. Where only the schemas differ, the
// schema must say so: archive.orders is a copy of public.orders, but public.orders is none of staging.orders.
func (n tableName) namedAsCopyOf(original tableName) bool {
	if n.Schema != original.Schema && strings.EqualFold(n.Name, original.Name) {
		return copyAffix.MatchString(strings.ToLower(n.Schema)) || namedAsCopy(n.Schema, original.Schema)
	}
	return namedAsCopy(n.Name, original.Name)
}

// namedAsCopy reports whether a name is the original's with only a date or such a word as "backup", or is that of its shadow.
func namedAsCopy(name, original string) bool {
	if len(name) < len(original) {
		return false
	}
	before, after, found := strings.Cut(strings.ToLower(name), strings.ToLower(original))
	// shard_10 is a sibling of shard_1.
	if found && strings.TrimRight(original, digits) != original && strings.TrimLeft(after, digits) != after {
		return false
	}
	return found && (copyAffix.MatchString(before) && copyAffix.MatchString(after) || slices.Contains(shadowed(name), original))
}
