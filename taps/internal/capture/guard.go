package capture

import (
	"cmp"
	"slices"
	"strings"
)

// The settings that give guards.
const (
	byExcludeColumns = "exclude_columns"
	byHashColumns    = "hash_columns"
	byWhere          = "where"
	byExcludeTables  = "exclude_tables"
	byNewColumns     = "new_columns"
	byCatalog        = "the catalog"
)

// rule is a place in the settings, or in the catalog, that keeps values back.
type rule struct {
	Setting string `json:"setting"`
	// Entry is the key under streams, the glob of exclude_tables, or else the table's name.
	Entry string `json:"entry"`
	// Column is the name that the setting gives, if it names columns.
	Column string `json:"column,omitempty"`
}

// coversColumns is false for the rules that keep back rows or whole tables.
func (r rule) coversColumns() bool { return r.Setting != byWhere && r.Setting != byExcludeTables }

// namesColumn is true for the rules that the user wrote about one column.
func (r rule) namesColumn() bool { return r.Setting == byExcludeColumns || r.Setting == byHashColumns }

// guard is a rule as it applies to one table.
type guard struct {
	rule
	// From is the table whose values brought the guard here. It is empty if the rule is about this table.
	From string `json:"from,omitempty"`
	// Columns are the ids of the covered columns. A collection has none: its fields go by the rule's name.
	Columns []string `json:"columns,omitempty"`
	// Suspected is set if the source cannot show whether these columns are the guarded one under a new name.
	Suspected bool `json:"suspected,omitempty"`
	// Alike is set if only a likeness, and nothing in the catalog, ties the table to From.
	Alike bool `json:"alike,omitempty"`
	// Generated is set if these columns are computed from the guarded one, in the same table.
	Generated bool `json:"generated,omitempty"`
	// Unfit is set if the guard cannot be applied to this table, as a where cannot to a view without its columns.
	Unfit bool `json:"unfit,omitempty"`
	// Predated is set if the table was replicated before guards followed values, and so must not be copied again for it.
	Predated bool `json:"predated,omitempty"`
}

func (g guard) inherited() bool { return g.From != "" || g.Suspected }

// passedOn returns the guard that another table gets from this one, without its columns.
func (g guard) passedOn(from tableName) guard {
	return guard{rule: g.rule, From: cmp.Or(g.From, from.String()), Suspected: g.Suspected, Alike: g.Alike, Unfit: g.Unfit}
}

// streamKeys are the keys under streams that apply to a table, the widest first.
func streamKeys(name tableName) []string { return []string{name.Name, name.stream(), name.String()} }

// hasRules reports whether the settings or the catalog may keep anything back.
func (s selection) hasRules() bool {
	for _, own := range s.settings.Streams {
		if len(own.ExcludeColumns)+len(own.HashColumns)+len(own.Where) > 0 {
			return true
		}
	}
	return s.catalog != nil || len(s.settings.ExcludeTables) > 0 || s.settings.NewColumns == "exclude"
}

// rulesOf returns the rules about a table that goes by the names, the current one first. new_columns is not among them.
func (s selection) rulesOf(names []tableName) (rules []rule) {
	chosen, selected := s.choose(names...)
	for _, name := range names {
		for _, key := range streamKeys(name) {
			own := s.settings.Streams[key]
			for _, column := range own.ExcludeColumns {
				if slices.Contains(chosen.ExcludeColumns, column) {
					rules = append(rules, rule{byExcludeColumns, key, column})
				}
			}
			for _, column := range own.HashColumns {
				if slices.Contains(chosen.HashColumns, column) {
					rules = append(rules, rule{byHashColumns, key, column})
				}
			}
			if own.Where != "" && own.Where == chosen.Where {
				rules = append(rules, rule{Setting: byWhere, Entry: key})
			}
		}
	}
	for _, glob := range s.settings.ExcludeTables {
		if !selected && matchesAny([]string{glob}, names[0]) {
			rules = append(rules, rule{Setting: byExcludeTables, Entry: glob})
		}
	}
	return append(rules, s.catalogRules(names)...)
}

func (s selection) catalogRules(names []tableName) (rules []rule) {
	for _, name := range names {
		entry := s.entry(name)
		if entry == nil {
			continue
		}
		deselected, root := entry.DeselectedColumns(), entry.Root()
		// Meltano deselects all the columns of a stream that is not selected, which says nothing about any of them.
		if root.IsSelected(false) || len(deselected)+max(len(root.TableKeyProperties), len(entry.KeyProperties)) < len(entry.Columns()) {
			for _, column := range deselected {
				rules = append(rules, rule{byCatalog, catalogKey(entry), column})
			}
		}
		break
	}
	return rules
}

// stillHas reports whether a rule of an earlier run is in force.
func (s selection) stillHas(r rule) bool {
	own := s.settings.Streams[r.Entry]
	switch r.Setting {
	case byExcludeColumns:
		return slices.Contains(own.ExcludeColumns, r.Column)
	case byHashColumns:
		return slices.Contains(own.HashColumns, r.Column)
	case byWhere:
		return own.Where != ""
	case byExcludeTables:
		return slices.Contains(s.settings.ExcludeTables, r.Entry)
	case byNewColumns:
		return s.settings.NewColumns == "exclude"
	case byCatalog:
		// A catalog that was discovered after a rename lacks the old name, and has not selected the column by that.
		entry := s.catalog[r.Entry]
		return s.catalog != nil && (entry == nil || !slices.Contains(entry.Columns(), r.Column) || slices.Contains(entry.DeselectedColumns(), r.Column))
	}
	return false
}

// lifts reports whether the table's own entry has an empty exclude_columns, which lifts all that it would inherit.
func (s selection) lifts(name tableName) bool {
	return slices.ContainsFunc(streamKeys(name), func(key string) bool {
		excluded := s.settings.Streams[key].ExcludeColumns
		return excluded != nil && len(excluded) == 0
	})
}

// asksFor reports whether the settings give a table's very name, under tables or streams.
func (s selection) asksFor(name tableName) bool {
	return slices.ContainsFunc(streamKeys(name), func(key string) bool {
		_, hasEntry := s.settings.Streams[key]
		return hasEntry || slices.Contains(s.settings.Tables, key)
	})
}

// mentions reports whether a condition has the name as a word. It errs toward yes.
func mentions(condition, name string) bool {
	inWord := func(text string, i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || text[i] >= 'a' && text[i] <= 'z' || text[i] >= '0' && text[i] <= '9')
	}
	condition, name = strings.ToLower(condition), strings.ToLower(name)
	for start := range len(condition) {
		if strings.HasPrefix(condition[start:], name) && !inWord(condition, start-1) && !inWord(condition, start+len(name)) {
			return true
		}
	}
	return false
}
