package capture

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"segue/protocol"
)

// tableName is a table's place in its database.
type tableName struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func nameOf(t *Table) tableName { return tableName{t.Schema, t.Name} }

func (n tableName) String() string { return n.Schema + "." + n.Name }

func (n tableName) stream() string { return n.Schema + "-" + n.Name }

// selection says which tables the user wants, and how.
type selection struct {
	settings Settings
	// catalog, when not nil, selects in place of the tables setting.
	catalog map[string]*protocol.CatalogStream
	// children are the tables that inherit from a selected one, as of the last call of selectChildren.
	children map[tableName]bool
	// fullOnly overrides every method with FULL_TABLE.
	fullOnly bool
	// explained has what this run has said of the tables and columns that inherited guards keep out.
	explained []string
	// compared has what this run has found in the rows of tables that resemble guarded ones.
	compared map[string]comparison
}

func newSelection(settings Settings, catalog *protocol.Catalog) selection {
	s := selection{settings: settings, children: map[tableName]bool{}, compared: map[string]comparison{}}
	if catalog != nil {
		s.catalog = map[string]*protocol.CatalogStream{}
		for i := range catalog.Streams {
			entry := &catalog.Streams[i]
			s.catalog[catalogKey(entry)] = entry
		}
	}
	return s
}

// catalogKey is the entry's stream as we name it. Some taps put the database in the id too, or
// have only the table's name in stream. An entry that gives no schema at all has none in its key.
func catalogKey(entry *protocol.CatalogStream) string {
	id, root := cmp.Or(entry.ID, entry.Stream), entry.Root()
	name := tableName{cmp.Or(root.SchemaName, root.DatabaseName), entry.TableName}
	if name.Name == "" && !strings.HasPrefix(entry.Stream, name.Schema+"-") {
		name.Name = entry.Stream
	}
	switch {
	case name.Schema != "" && name.Name != "":
		return name.stream()
	case !strings.Contains(id, "-"):
		return tableName{Name: id}.stream()
	}
	return id
}

// entry returns the table's part of the catalog, or nil.
func (s selection) entry(name tableName) *protocol.CatalogStream {
	return cmp.Or(s.catalog[name.stream()], s.catalog[tableName{Name: name.Name}.stream()])
}

// absent lists, quoted, the selected streams of the catalog that are none of the tables.
func (s selection) absent(tables []tableName) (streams []string) {
	found := map[*protocol.CatalogStream]bool{}
	for _, name := range tables {
		found[s.entry(name)] = true
	}
	for key, entry := range s.catalog {
		if !found[entry] && entry.Root().IsSelected(false) {
			streams = append(streams, strconv.Quote(strings.TrimPrefix(key, "-")))
		}
	}
	slices.Sort(streams)
	return streams
}

// streamID is the name of the table's bookmark in the state of the tap that wrote the catalog.
func (s selection) streamID(name tableName) string {
	if entry := s.entry(name); entry != nil && entry.ID != "" {
		return entry.ID
	}
	return name.stream()
}

// choose returns the settings of a table that goes by any of the names, the
// current one first, and whether it is selected.
func (s selection) choose(names ...tableName) (StreamSettings, bool) {
	var chosen StreamSettings
	for i, name := range slices.Backward(names) {
		if i == 0 && name != names[len(names)-1] && s.lifts(name) {
			chosen.ExcludeColumns, chosen.HashColumns, chosen.Where = nil, nil, ""
		}
		for _, key := range streamKeys(name) {
			if own, ok := s.settings.Streams[key]; ok {
				chosen = own.withGuardsOf(chosen)
			}
		}
	}
	selected := s.matchesGlobs(names)
	if s.catalog != nil {
		selected = s.applyCatalog(names, &chosen) && !matchesAny(s.settings.ExcludeTables, names[0])
	}
	if only := s.settings.FilterSchemas; len(only) > 0 && !slices.Contains(only, names[0].Schema) {
		selected = false
	}
	if chosen.ReplicationMethod == "" && chosen.ReplicationKey+chosen.CreatedKey != "" && s.settings.ReplicationMethod != LogBased {
		chosen.ReplicationMethod = Incremental
	}
	chosen.ReplicationMethod = cmp.Or(chosen.ReplicationMethod, s.settings.ReplicationMethod, FullTable)
	if s.fullOnly {
		chosen.ReplicationMethod = FullTable
	}
	return chosen, selected
}

// passesOverExtension reports whether a table is an extension's, and neither the settings nor a catalog ask for it.
// Its rows usually come with the extension, and its owner is seldom the pipeline's user.
func (s selection) passesOverExtension(table *Table) bool {
	return table.Extension != "" && s.catalog == nil && !s.asksFor(nameOf(table))
}

func (s selection) selects(schema, table string) bool {
	_, selected := s.choose(tableName{schema, table})
	return selected
}

func (s selection) logs(schema, table string) bool {
	chosen, selected := s.choose(tableName{schema, table})
	return selected && chosen.ReplicationMethod == LogBased
}

func (s selection) matchesGlobs(names []tableName) bool {
	if matchesAny(s.settings.ExcludeTables, names[0]) {
		return false
	}
	return len(s.settings.Tables) == 0 ||
		slices.ContainsFunc(names, func(name tableName) bool { return s.children[name] || matchesAny(s.settings.Tables, name) })
}

func (s selection) applyCatalog(names []tableName, chosen *StreamSettings) (selected bool) {
	for _, name := range names {
		entry := s.entry(name)
		if entry == nil {
			continue
		}
		root := entry.Root()
		chosen.ReplicationMethod = cmp.Or(chosen.ReplicationMethod, strings.ToUpper(root.ReplicationMethod))
		chosen.ReplicationKey = cmp.Or(chosen.ReplicationKey, root.ReplicationKey)
		if len(chosen.Key) == 0 {
			chosen.Key = root.ViewKeyProperties
		}
		// A table's own key is the source's to tell: the catalog may be older.
		if len(chosen.Key) == 0 && root.IsView {
			chosen.Key = root.TableKeyProperties
		}
		chosen.listed, chosen.deselected = entry.Columns(), entry.DeselectedColumns()
		return root.IsSelected(false)
	}
	return false
}

// wantsLog reports whether any table, present or future, asks for LOG_BASED.
func (s selection) wantsLog() bool {
	if s.fullOnly {
		return false
	}
	for _, entry := range s.catalog {
		if root := entry.Root(); root.IsSelected(false) && strings.EqualFold(root.ReplicationMethod, LogBased) {
			return true
		}
	}
	for _, own := range s.settings.Streams {
		if own.ReplicationMethod == LogBased {
			return true
		}
	}
	return s.settings.ReplicationMethod == LogBased
}

func matchesAny(globs []string, name tableName) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return matches(glob, name.Name) || matches(glob, name.String())
	})
}

func matches(glob, name string) bool {
	// A slash is an ordinary character in a table's name, but not to path.Match.
	matched, err := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return glob == name || err == nil && matched
}
