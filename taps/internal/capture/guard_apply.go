package capture

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"segue/schemas"
)

// chooseGuarded returns a table's settings with the guards that it has, and whether it is sent.
// names are as for selection.choose. It tells the user, once in a run, of what the settings alone do not show.
func (e *engine) chooseGuarded(f *follower, names ...tableName) (StreamSettings, bool) {
	own, selected := e.selection.choose(names...)
	name, t := names[0], f.byName[names[0]]
	if !selected {
		return own, false
	}
	beingSent := t.stream != nil || e.checkpoint.formerStream(name) != ""
	if original := e.originalOf(f, name); original != "" && !beingSent && !e.selection.asksFor(name) {
		e.explain(fmt.Sprintf("%s is left out: it is an online migration's shadow of %s. To send it, name it under streams", name, original))
		return own, false
	}
	if t.table != nil && !beingSent && e.selection.passesOverExtension(t.table) {
		e.tellOnce(slog.LevelInfo, fmt.Sprintf("%s is left out: it is a part of the extension %s. To send it, name it under streams", name, t.table.Extension))
		return own, false
	}
	untraced := t.table != nil && t.table.View && t.table.Origins == nil && !t.Documents && !t.lifted && f.guardsValues()
	if untraced && !beingSent && !e.selection.asksFor(name) {
		e.explain(fmt.Sprintf("%s is left out: this user cannot see the view's query, so it may show guarded values. "+
			"Let the user see it, or name the view under streams", name))
		return own, false
	}
	var applied []guard
	var notes []string
	for _, g := range t.active() {
		if g.Setting == byExcludeTables && e.selection.asksFor(name) {
			continue
		}
		switch obstacle := t.obstacle(g); {
		case !g.inherited():
		case g.Predated && (obstacle != "" || !t.canOmit(g)):
			notes = append(notes, fmt.Sprintf("%s %s, but is sent as before. A run with --full-refresh guards it. "+
				"To keep it as it is, set exclude_columns: [] for it under streams%s", name, g.tie(), t.alsoLifted(g.rule)))
			continue
		case obstacle != "":
			e.explain(fmt.Sprintf("%s is left out: %s. %s", name, obstacle, t.remedy(g)))
			return own, false
		case !t.isOverruled(g):
			notes = append(notes, t.describe(g))
		}
		applied = append(applied, g)
	}
	if !t.sendsAColumn(applied) {
		e.explain(fmt.Sprintf("%s is left out: all its columns come from guarded ones. To lift every guard that it inherits, "+
			"set exclude_columns: [] for it under streams", name))
		return own, false
	}
	notes = append(notes, t.describeUninherited()...)
	if untraced {
		notes = append(notes, fmt.Sprintf("the query of the view %s cannot be read, so guards reach only its columns that have a guarded one's name. "+
			"Let this user see the view's definition", name))
	}
	for _, note := range notes {
		e.explain(note)
	}
	return own.withGuards(applied, t.Documents, e.settings), true
}

// guardsValues reports whether the user has written a guard on any table's columns or rows.
func (f *follower) guardsValues() bool {
	return slices.ContainsFunc(f.tables, func(t *guardedTable) bool {
		return slices.ContainsFunc(t.Guards, func(g guard) bool { return g.namesColumn() || g.Setting == byWhere })
	})
}

// explain logs a warning, unless this run already has.
func (e *engine) explain(message string) { e.tellOnce(slog.LevelWarn, message) }

func (e *engine) tellOnce(level slog.Level, message string) {
	if !slices.Contains(e.selection.explained, message) {
		e.selection.explained = append(e.selection.explained, message)
		e.logger.Log(context.Background(), level, message)
	}
}

// obstacle says why an inherited guard keeps the whole table out, or returns "".
func (t *guardedTable) obstacle(g guard) string {
	switch {
	case !g.inherited():
		return ""
	case g.Setting == byExcludeTables:
		return "it " + g.tie()
	case g.Unfit:
		return fmt.Sprintf("it %s, and that setting cannot be applied to it", g.tie())
	case !g.namesColumn():
		return ""
	}
	for _, column := range t.covered(g) {
		if slices.Contains(t.key(), column) && (g.Setting == byExcludeColumns || g.Predated) {
			return fmt.Sprintf("its key has %q, whose values %s keeps back", column, g.Setting)
		}
		if t.settings.ReplicationMethod == Incremental && (column == t.settings.ReplicationKey || column == t.settings.CreatedKey) {
			return fmt.Sprintf("its replication key is %q, whose values %s keeps back", column, g.Setting)
		}
	}
	return ""
}

// canOmit reports whether leaving out columns applies the guard, which unlike any other way needs no copy.
func (t *guardedTable) canOmit(g guard) bool {
	return g.coversColumns() && !t.Documents && slices.ContainsFunc(t.Columns, func(c recordedColumn) bool { return !slices.Contains(g.Columns, c.ID) })
}

func (t *guardedTable) sendsAColumn(guards []guard) bool {
	var omitted []string
	for _, g := range guards {
		if g.From != "" && !g.Predated && g.Setting != byHashColumns {
			omitted = append(omitted, g.Columns...)
		}
	}
	return omitted == nil || len(t.key()) > 0 || slices.ContainsFunc(t.Columns, func(c recordedColumn) bool { return !slices.Contains(omitted, c.ID) })
}

// describe says what an inherited guard does to the table.
func (t *guardedTable) describe(g guard) string {
	effect := "excluded"
	if g.hashes() {
		effect, g.Columns = "hashed", t.withoutExcluded(g.Columns)
	}
	columns := strings.Trim(strings.ReplaceAll(fmt.Sprintf("%q", t.covered(g)), `" "`, `", "`), "[]")
	switch {
	case g.Setting == byWhere:
		return fmt.Sprintf("%s is read with the where of %s, because it %s. %s", t.tableName, g.From, g.tie(), t.remedy(g))
	case g.Generated:
		return fmt.Sprintf("%s: %s is %s, because it is generated from %q. To send it as it is, list it in unguarded_columns for the table under streams",
			t.tableName, columns, effect, g.Column)
	case g.Suspected:
		return fmt.Sprintf("%s: %s is %s, because it may be %q under a new name. If it is not, list it in unguarded_columns for the table under streams",
			t.tableName, columns, effect, g.Column)
	default:
		return fmt.Sprintf("%s: %s is %s, because it %s. %s", t.tableName, columns, effect, g.tie(), t.remedy(g))
	}
}

// hashes is false for a Predated guard, whose columns are left out instead.
func (g guard) hashes() bool { return g.Setting == byHashColumns && !g.Predated }

// savedSettings returns the settings of a table in the state, with the guards that it had then.
func (e *engine) savedSettings(s *Stream) StreamSettings {
	own, _ := e.selection.choose(s.names(s.Source)...)
	i := e.checkpoint.guardRecordOf(s.Source)
	if i < 0 {
		return own
	}
	t := e.selection.guardedTable(e.checkpoint.Guarded[i])
	t.table, t.settings = s.Source, own
	guards := slices.DeleteFunc(t.active(), func(g guard) bool {
		// A rule that is gone may only have been reworded, which the next catalog will show.
		awaitsCatalog := g.inherited() && g.coversColumns() && (!g.hashes() || e.settings.HashKey != "")
		return !e.selection.stillHas(g.rule) && !awaitsCatalog || t.obstacle(g) != "" || g.Predated && !t.canOmit(g)
	})
	return own.withGuards(guards, t.Documents, e.settings)
}

// withGuards returns the settings of a table that has these guards.
func (s StreamSettings) withGuards(guards []guard, documents bool, all Settings) StreamSettings {
	s.guards = guards
	var conditions []string
	for _, g := range guards {
		switch {
		case g.Setting == byWhere && g.inherited():
			conditions = append(conditions, all.Streams[g.Entry].Where)
		case !documents:
		case g.Setting == byExcludeColumns && g.inherited():
			s.ExcludeColumns = append(slices.Clone(s.ExcludeColumns), g.Column)
		case g.Setting == byHashColumns && g.inherited():
			s.HashColumns = append(slices.Clone(s.HashColumns), g.Column)
		case g.Setting == byCatalog && !slices.Contains(s.deselected, g.Column):
			s.deselected = append(slices.Clone(s.deselected), g.Column)
		}
	}
	slices.Sort(conditions)
	if conditions = slices.Compact(conditions); len(conditions) == 1 {
		s.Where = conditions[0]
	} else if len(conditions) > 1 {
		// Each is on its own line, so that a comment at its end cannot swallow what follows.
		s.Where = "(\n" + strings.Join(conditions, "\n) AND (\n") + "\n)"
	}
	return s
}

// guardedByID returns the ids of the columns that the guards for one name in a setting of the table's own are known to cover.
func (s StreamSettings) guardedByID(setting, name string) (ids []string) {
	for _, g := range s.guards {
		if g.Setting == setting && g.Column == name && !g.inherited() {
			ids = append(ids, g.Columns...)
		}
	}
	return ids
}

// applyGuards adds to the layout the guards that resolvePrivacy cannot read from the table's own settings.
func (r *resolver) applyGuards(own StreamSettings, settings Settings) error {
	decided := slices.Concat(r.Omitted, r.Hashed)
	for _, g := range own.guards {
		r.FilterInherited = r.FilterInherited || g.Setting == byWhere && g.inherited()
		ids := slices.DeleteFunc(r.covered(g, own), func(id string) bool { return slices.Contains(decided, id) })
		if i := r.table.ColumnIndex(g.Column); r.table.Documents && i >= 0 && g.namesColumn() && g.inherited() {
			r.Inherited = append(r.Inherited, r.table.Columns[i].ID)
		}
		switch {
		case g.hashes():
			r.Hashed = append(r.Hashed, ids...)
		case g.Setting == byNewColumns && !g.inherited():
			r.Late = append(r.Late, ids...)
			r.omit(ids...)
		default:
			r.omit(ids...)
		}
		for _, id := range ids {
			if g.inherited() && (slices.Contains(r.Omitted, id) || slices.Contains(r.Hashed, id)) && !slices.Contains(r.Inherited, id) {
				r.Inherited = append(r.Inherited, id)
			}
		}
	}
	r.Hashed = slices.DeleteFunc(r.Hashed, func(id string) bool { return slices.Contains(r.Inherited, id) && slices.Contains(r.Omitted, id) })
	if len(r.Hashed) == 0 {
		r.Hashed = nil
		return nil
	}
	if settings.HashKey == "" {
		return r.refuse("hash_columns needs the hash_key setting")
	}
	r.HashKey = fingerprint(settings.HashKey)
	return nil
}

// covered returns the ids of a guard's columns. Between two catalogs, the log may have given its name to a new one.
func (r *resolver) covered(g guard, own StreamSettings) (ids []string) {
	byName := g.Column != "" && !g.Suspected && !r.table.View && !r.table.Documents &&
		!slices.Contains(slices.Concat(own.ExcludeColumns, own.HashColumns), g.Column)
	for _, c := range r.table.Columns {
		named := c.Name == g.Column || slices.Contains(r.before.Guards[g.Column], c.ID) && slices.Contains(r.before.Inherited, c.ID)
		if slices.Contains(g.Columns, c.ID) || byName && named && !slices.Contains(own.UnguardedColumns, c.Name) {
			ids = append(ids, c.ID)
		}
	}
	if byName && g.inherited() && ids != nil {
		r.Guards[g.Column] = slices.Clone(ids)
	}
	return ids
}

// withoutInherited returns the table without the columns that inherited guards cover.
func (s StreamSettings) withoutInherited(table *Table) *Table {
	open := *table
	open.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(c schemas.Column) bool {
		return slices.ContainsFunc(s.guards, func(g guard) bool { return g.inherited() && slices.Contains(g.Columns, c.ID) })
	})
	return &open
}
