package capture

import (
	"reflect"
	"slices"
)

// follower finds the guards of every table in one catalog. A table has those that the settings give it, those that
// it had in the last catalog, and those of the tables that its values come from.
type follower struct {
	selection selection
	// rows is nil if only names are to decide what is a copy.
	rows *comparer
	// earlier are the tables as they were last seen, and tables as they are now.
	earlier, tables []*guardedTable
	byName          map[tableName]*guardedTable
}

// guardedTable is a table's record while its guards are being found.
type guardedTable struct {
	guardRecord
	// table is nil for an earlier description, and stream for a table that has none yet.
	table  *Table
	stream *Stream
	// selected and settings are the settings' word on the table, before any guard is inherited.
	selected bool
	settings StreamSettings
	lifted   bool
	// earlier are the descriptions of this table, or of one that had its name. present is set on those.
	earlier []*guardedTable
	present bool
	// unsettled is set on the description of a stream that this catalog does not count for.
	unsettled bool
	// missed are the guards of tables that this one resembles, if it was being sent before they had them.
	missed []guard
	// unlike names a guarded table whose columns this new one has, but not its rows.
	unlike string
}

// followGuards updates the saved guards from a catalog. listed is that catalog before the source identified its tables.
func (e *engine) followGuards(listed, catalog []*Table, matched map[*Stream]*Table, rows *comparer) *follower {
	f := &follower{selection: e.selection, rows: rows, byName: map[tableName]*guardedTable{}}
	streams := map[*Table]*Stream{}
	for s, table := range matched {
		streams[table] = s
	}
	// A table that the source left out because DDL has just named it still passes its guards on.
	for _, table := range slices.Concat(catalog, listed) {
		if f.byName[nameOf(table)] == nil {
			t := &guardedTable{guardRecord: guardRecord{tableName: nameOf(table)}, table: table, stream: streams[table]}
			f.tables, f.byName[t.tableName] = append(f.tables, t), t
		}
	}
	e.checkpoint.ExcludesNewColumns = e.settings.NewColumns == "exclude"
	records := []guardRecord{}
	if e.selection.hasRules() {
		f.recall(e)
		f.renewRules()
		f.spread()
		records = f.records()
	}
	if len(records)+len(e.checkpoint.Guarded) > 0 && !reflect.DeepEqual(records, e.checkpoint.Guarded) {
		e.checkpoint.Guarded, e.dirty = records, true
	}
	return f
}

func (s selection) guardedTable(r guardRecord) guardedTable {
	t := guardedTable{guardRecord: r, lifted: s.lifts(r.tableName)}
	t.settings, t.selected = s.choose(r.names()...)
	t.Guards = nil
	for _, own := range s.rulesOf(r.names()) {
		g := guard{rule: own}
		if own.Column != "" && !r.Documents {
			g.Columns = slices.Concat(r.idsOf(own.Column), r.Named[own.Column])
		}
		t.add(g)
	}
	if len(r.Late) > 0 {
		t.add(guard{rule: t.lateRule(), Columns: r.Late})
	}
	for _, g := range r.Guards {
		if g.From != "" && !g.Suspected && !r.Documents {
			g.Columns = slices.Concat(g.Columns, r.Named[g.Column])
		}
		t.add(g)
	}
	return t
}

func (t *guardedTable) lateRule() rule {
	return rule{Setting: byNewColumns, Entry: t.names()[1].String()}
}

// recall gives each table its own guards, and those of its earlier descriptions.
func (f *follower) recall(e *engine) {
	var streams []*tracked
	for _, s := range e.streams {
		streams = append(streams, s.tracked)
	}
	byID, byName := map[string][]*guardedTable{}, map[tableName][]*guardedTable{}
	unsettled := map[tableName]*guardedTable{}
	for i, r := range e.checkpoint.guardRecords(streams) {
		was := new(f.selection.guardedTable(r))
		// A stream that has sent nothing yet still has the columns that new_columns goes by.
		was.selected = i < len(streams) || r.Sent
		f.earlier, byID[r.ID], byName[r.tableName] = append(f.earlier, was), append(byID[r.ID], was), append(byName[r.tableName], was)
		if i < len(streams) && e.streams[i].unsettled {
			unsettled[r.tableName], was.unsettled = was, true
		}
	}
	for _, t := range f.tables {
		table, stream, r := t.table, t.stream, newGuardRecord(t.table)
		if was := unsettled[r.tableName]; was != nil {
			// The log has shown a newer shape than this catalog may hold.
			*t, was.present = *was, true
			t.Guards, t.stream = slices.Clone(was.Guards), stream
			continue
		}
		if stream != nil && stream.names(table)[1] != r.tableName {
			r.FirstName = &stream.names(table)[1]
		}
		*t = f.selection.guardedTable(r)
		t.table, t.stream = table, stream
		for _, was := range slices.Concat(byID[r.ID], byName[r.tableName]) {
			if !slices.Contains(t.earlier, was) {
				t.earlier, was.present = append(t.earlier, was), true
			}
		}
		t.recallEarlier()
		for _, id := range table.Partitions {
			for _, was := range byID[id] {
				t.carry(was, was.Guards)
			}
		}
		if f.selection.settings.NewColumns == "exclude" && t.selected {
			t.guardLateColumns()
		}
	}
}

func (t *guardedTable) recallEarlier() {
	// The query of a view says afresh where its values come from.
	traced := t.table.View && t.table.Origins != nil && !t.table.Origins.Partial
	for _, was := range t.earlier {
		if t.Sent = t.Sent || was.Sent && t.selected; t.SentAs == nil || was.SentAs != nil && *was.SentAs == t.tableName {
			t.SentAs = was.SentAs
		}
	}
	for _, was := range t.earlier {
		t.carry(was, slices.DeleteFunc(slices.Clone(was.Guards), func(g guard) bool {
			// An excluded table's name passes nothing to the next table that has it.
			return traced && g.From != "" || g.Setting == byExcludeTables && was.Gone
		}))
	}
}

// carry gives t the guards of an earlier description of itself, or of a table that has become a part of it.
func (t *guardedTable) carry(was *guardedTable, guards []guard) {
	for _, g := range guards {
		// Loading a table under an excluded name, and then swapping it in, is ordinary work.
		if g.Setting == byExcludeTables && t.SentAs != nil && *t.SentAs == t.tableName {
			continue
		}
		kept := g
		if g.From == "" && !t.owns(g.rule, was) {
			if g.Setting == byExcludeTables && was.tableName == t.tableName {
				continue
			}
			kept = g.passedOn(was.names()[1])
		}
		kept.Columns = was.sameColumns(g.Columns, &t.guardRecord)
		if g.Column != "" && !g.Suspected && !g.Generated && !t.table.View && !t.Documents {
			kept.Columns = append(kept.Columns, t.idsOf(g.Column)...)
		}
		t.add(kept)
		if g.Setting != byNewColumns {
			kept.Suspected, kept.Columns = true, was.suspects(g.Columns, &t.guardRecord)
			if kept.Columns != nil {
				t.add(kept)
			}
		}
	}
}

// owns reports whether a rule that was about an earlier description is still about this table.
func (t *guardedTable) owns(r rule, was *guardedTable) bool {
	if r.Setting == byCatalog || r.Setting == byNewColumns {
		return t.names()[1] == was.names()[1]
	}
	return slices.ContainsFunc(t.Guards, func(g guard) bool { return g.rule == r && !g.inherited() })
}

// guardLateColumns covers the columns that new_columns keeps out, so that a view or a copy does not send them either.
func (t *guardedTable) guardLateColumns() {
	if t.Documents {
		return
	}
	var late []string
	known := false
	for _, was := range t.earlier {
		if was.selected {
			late, known = append(late, was.newIn(&t.guardRecord)...), true
		}
	}
	for _, c := range t.Columns {
		if !known && t.settings.listed != nil {
			late = append(late, c.ID)
		}
	}
	t.add(guard{rule: t.lateRule(), Columns: late})
	sent := t.idsOf(slices.Concat(t.settings.listed, t.key())...)
	for i, g := range t.Guards {
		if g.Setting == byNewColumns && !g.inherited() {
			t.Guards[i].Columns = slices.DeleteFunc(slices.Clone(g.Columns), func(id string) bool { return slices.Contains(sent, id) })
		}
	}
	t.Guards = slices.DeleteFunc(t.Guards, func(g guard) bool { return g.Setting == byNewColumns && len(g.Columns) == 0 })
}

// key names the columns that identify the table's rows on the wire.
func (t *guardedTable) key() []string {
	if len(t.settings.Key) > 0 || t.table == nil {
		return t.settings.Key
	}
	return t.table.Key
}

// renewRules drops the guards whose rules the settings have lost. Where the user has only reworded a rule,
// as by giving a column's or a table's new name, the new rule takes the old one's place in every table.
func (f *follower) renewRules() {
	successors := map[rule]rule{}
	for _, t := range f.tables {
		for _, old := range t.Guards {
			if f.selection.stillHas(old.rule) {
				continue
			}
			for _, own := range t.Guards {
				if !own.inherited() && f.selection.stillHas(own.rule) && t.rewords(old, own) {
					successors[old.rule] = own.rule
				}
			}
		}
	}
	for _, t := range slices.Concat(f.earlier, f.tables) {
		guards := t.Guards
		t.Guards = nil
		for _, g := range guards {
			successor, reworded := successors[g.rule]
			if reworded && !slices.ContainsFunc(guards, func(own guard) bool { return own.rule == successor && !own.inherited() }) && g.From != "" {
				g.rule = successor
			}
			if f.selection.stillHas(g.rule) {
				t.add(g)
			}
		}
	}
}

// rewords reports whether the table's own guard covers what one did that the user had given it before.
func (t *guardedTable) rewords(old, own guard) bool {
	wasOwn := slices.ContainsFunc(t.earlier, func(was *guardedTable) bool {
		return slices.ContainsFunc(was.Guards, func(g guard) bool { return g.rule == old.rule && g.From == "" })
	})
	if !wasOwn || !old.coversColumns() {
		return wasOwn && old.Setting == own.Setting
	}
	return slices.ContainsFunc(t.covered(old), func(name string) bool { return slices.Contains(t.covered(own), name) })
}

// spread passes guards on until no table gains one, so that they reach a view of a copy of a view.
func (f *follower) spread() {
	for grew := true; grew; {
		grew = false
		sources := f.copySources()
		for _, t := range f.tables {
			if t.table != nil {
				grew = f.inheritFromOrigins(t) || grew
				grew = t.guardGenerated() || grew
				grew = f.inheritByLikeness(t, sources) || grew
			}
		}
	}
	for _, t := range f.tables {
		for i, g := range t.Guards {
			t.Guards[i].Predated = g.From != "" && t.predates(g)
		}
	}
}

// predates reports whether the guard reached the table when a state from before guards followed values was first read.
func (t *guardedTable) predates(g guard) bool {
	if t.table == nil {
		return g.Predated
	}
	if t.stream != nil && t.stream.Predates && t.Sent {
		return true
	}
	return slices.ContainsFunc(t.earlier, func(was *guardedTable) bool {
		return slices.ContainsFunc(was.Guards, func(old guard) bool { return old.rule == g.rule && old.Predated })
	})
}

// active returns the guards that the table's own settings have not lifted.
func (t *guardedTable) active() (guards []guard) {
	for _, g := range t.Guards {
		if g.inherited() {
			if t.lifted && g.From != "" || g.Setting == byWhere && t.settings.Where != "" {
				continue
			}
			decided := slices.Concat(t.settings.UnguardedColumns, t.settings.ExcludeColumns, t.settings.HashColumns)
			ids := t.idsOf(decided...)
			g.Columns = slices.DeleteFunc(slices.Clone(g.Columns), func(id string) bool { return slices.Contains(ids, id) })
			if g.coversColumns() && (t.covered(g) == nil || t.Documents && slices.Contains(decided, g.Column)) {
				continue
			}
		}
		guards = append(guards, g)
	}
	return guards
}

// records returns what the next catalog must be held against.
func (f *follower) records() []guardRecord {
	records := []guardRecord{}
	for _, t := range f.tables {
		// Once a table's stream has begun its copy, the stream itself says what was sent.
		if len(t.Guards) > 0 || t.Sent && (t.stream == nil || t.stream.Version == 0) {
			records = append(records, t.guardRecord)
		}
	}
	for _, was := range f.earlier {
		switch {
		case f.byName[was.tableName] != nil:
		case was.unsettled && !was.present:
			records = append(records, was.guardRecord)
		case was.hasOwnGuard():
			// A guarded table that is gone may come back, and its copies may yet appear. Its id may be used again.
			r := was.guardRecord
			r.ID, r.Gone, r.Sent, r.Named, r.Late = "", true, false, nil, nil
			records = append(records, r)
		}
	}
	return records
}
