package capture

import (
	"fmt"
	"slices"
	"strings"
)

// tie says how a table came by an inherited guard. Its subject is that table.
func (g guard) tie() string {
	switch {
	case g.Alike && g.Setting == byExcludeTables:
		return fmt.Sprintf("looks like a copy of %s, which is in exclude_tables", g.From)
	case g.Alike:
		return fmt.Sprintf("looks like a copy of %s, which has %s", g.From, g.title())
	case g.Setting == byExcludeTables:
		return fmt.Sprintf("holds values of %s, which is in exclude_tables", g.From)
	}
	return fmt.Sprintf("holds values that %s keeps back in %s", g.Setting, g.From)
}

func (r rule) title() string {
	switch {
	case r.Setting == byWhere:
		return "a where"
	case r.Setting == byCatalog:
		return fmt.Sprintf("the catalog's deselection of %q", r.Column)
	case r.Column == "":
		return r.Setting
	}
	return fmt.Sprintf("%s for %q", r.Setting, r.Column)
}

// remedy says how to lift an inherited guard, and what else that would lift.
func (t *guardedTable) remedy(g guard) string {
	if g.Setting == byExcludeTables {
		return fmt.Sprintf("To send it, add %s: {} under streams", t.tableName)
	}
	return fmt.Sprintf("To lift that, set exclude_columns: [] for %s under streams%s", t.tableName, t.alsoLifted(g.rule))
}

// alsoLifted returns a sentence that names the other guards which an empty exclude_columns would lift, or "".
func (t *guardedTable) alsoLifted(named rule) string {
	var others []string
	for _, g := range t.active() {
		other := g.title() + " from " + g.From
		if g.From != "" && g.rule != named && g.Setting != byExcludeTables && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	if others == nil {
		return ""
	}
	return ". That also lifts " + strings.Join(others, ", and ") + "; unguarded_columns lifts only the columns that it lists"
}

// withoutExcluded returns those of the columns that no guard leaves out.
func (t *guardedTable) withoutExcluded(ids []string) []string {
	active := t.active()
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return slices.ContainsFunc(active, func(g guard) bool { return !g.hashes() && slices.Contains(g.Columns, id) })
	})
}

// isOverruled reports whether all the columns that a guard would hash are left out by others.
func (t *guardedTable) isOverruled(g guard) bool {
	return g.hashes() && !t.Documents && len(t.withoutExcluded(g.Columns)) == 0
}

// describeUninherited tells of the guards that the table lacks although it resembles a table that has them.
func (t *guardedTable) describeUninherited() (notes []string) {
	if t.lifted {
		return nil
	}
	for _, g := range t.missed {
		if !t.has(g.rule) && (g.Columns == nil || len(t.withoutExcluded(g.Columns)) > 0) {
			notes = append(notes, fmt.Sprintf("%s %s, but it was sent before and does not inherit that. "+
				"Under streams, give it guards of its own, or exclude_columns: [] if it needs none%s", t.tableName, g.tie(), t.alsoLifted(g.rule)))
		}
	}
	if t.unlike != "" && !slices.ContainsFunc(t.Guards, guard.inherited) {
		notes = append(notes, fmt.Sprintf("%s has the columns of %s but rows of its own, so it inherits no guard. If it needs one, give it under streams",
			t.tableName, t.unlike))
	}
	return notes
}
