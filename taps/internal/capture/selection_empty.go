package capture

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"segue/protocol"
	"segue/schemas/spelling"
)

// TableLister is a Source whose catalog leaves out the tables that are not selected.
type TableLister interface {
	// AllTables returns every table, with only its schema and name.
	AllTables(ctx context.Context) ([]*Table, error)
}

// EmptyExplainer is a Source that can be opened although there is no such database.
type EmptyExplainer interface {
	// ExplainEmpty says why the catalog has no table, or returns "".
	ExplainEmpty(ctx context.Context) string
}

// requireTables refuses a bounded run that selects nothing, and a first run that lacks a table which
// the settings name outright. Either would end as a success, and the former would drop every stream.
func (e *engine) requireTables(ctx context.Context, catalog []*Table) error {
	if !e.settings.Follow && len(e.selectedTables(catalog)) == 0 && !e.logMayShowRename(catalog) {
		return e.errNothingSelected(ctx, catalog)
	}
	if !e.hasLoadedNothing() || e.inherited != nil && len(e.inherited.Bookmarks) > 0 || e.selection.catalog != nil {
		return nil
	}
	missing := slices.DeleteFunc(e.unmatchedTables(catalog), func(name string) bool { return strings.ContainsAny(name, "*?[") })
	if len(missing) == 0 {
		return nil
	}
	return e.errNoMatch(ctx, missing, catalog)
}

// selectedTables returns those of the catalog that a run would read, including any that a rename has left selected.
func (e *engine) selectedTables(catalog []*Table) (selected []*Table) {
	names, matched := map[*Table][]tableName{}, e.match(catalog)
	e.selection.selectChildren(catalog, matched)
	for s, table := range matched {
		if table != nil {
			names[table] = s.names(table)
		}
	}
	for _, table := range catalog {
		if names[table] == nil {
			names[table] = []tableName{nameOf(table)}
		}
		if _, chosen := e.selection.choose(names[table]...); chosen {
			selected = append(selected, table)
		}
	}
	return selected
}

// logMayShowRename reports whether a table that seems gone may be in the catalog under a name that only the log can tell.
func (e *engine) logMayShowRename(catalog []*Table) bool {
	if _, idsFromLog := e.source.(Identifier); !idsFromLog || e.checkpoint.Position == "" || len(catalog) == 0 {
		return false
	}
	matched := e.match(catalog)
	return slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.Method == LogBased && matched[s] == nil })
}

// unmatchedTables returns the entries of the tables setting that match none of the catalog's.
func (e *engine) unmatchedTables(catalog []*Table) []string {
	return slices.DeleteFunc(slices.Clone(e.settings.Tables), func(glob string) bool {
		return slices.ContainsFunc(catalog, func(table *Table) bool { return matchesAny([]string{glob}, nameOf(table)) })
	})
}

func (e *engine) errNothingSelected(ctx context.Context, catalog []*Table) error {
	catalog = e.allTables(ctx, catalog)
	if len(catalog) == 0 {
		problem := "the source has no table that this user can see"
		if explainer, ok := e.source.(EmptyExplainer); ok {
			if cause := explainer.ExplainEmpty(ctx); cause != "" {
				problem = cause
			}
		}
		return protocol.Errorf(protocol.ExitUsage, "no table is selected: %s", problem).
			WithRemedy("Check that the tap's settings name the right database. To wait for tables that are yet to be made, use --follow.")
	}
	var names []tableName
	var streams, schemas []string
	for _, table := range catalog {
		names, streams, schemas = append(names, nameOf(table)), append(streams, nameOf(table).stream(), table.Name), append(schemas, table.Schema)
	}
	if absent := e.selection.absent(names); len(absent) > 0 {
		for i, quoted := range absent {
			stream, _ := strconv.Unquote(quoted) // absent has quoted it
			absent[i] += Suggest(stream, streams)
		}
		return protocol.Errorf(protocol.ExitUsage, "the catalog selects %s, but there is no such table", strings.Join(absent, ", ")).
			WithRemedy("Check that the tap's settings name the right database, or make a new catalog with --discover.")
	}
	if unmatched := e.unmatchedTables(catalog); len(unmatched) > 0 && e.selection.catalog == nil {
		return e.errNoMatch(ctx, unmatched, catalog)
	}
	for _, schema := range e.settings.FilterSchemas {
		if !slices.Contains(schemas, schema) {
			return protocol.Errorf(protocol.ExitUsage, "no table is selected: filter_schemas has %q%s, which holds none", schema, Suggest(schema, schemas)).
				WithRemedy("Correct filter_schemas; --discover lists the tables.")
		}
	}
	settings := "tables, exclude_tables and filter_schemas"
	if e.selection.catalog != nil {
		settings = `the catalog, in which a stream needs "selected": true`
	}
	return protocol.Errorf(protocol.ExitUsage, "no table is selected, of the %d that the source has", len(catalog)).WithRemedy("Check %s.", settings)
}

func (e *engine) errNoMatch(ctx context.Context, unmatched []string, catalog []*Table) error {
	return protocol.Errorf(protocol.ExitUsage, "no table matches %s", withNearestTables(unmatched, e.allTables(ctx, catalog))).
		WithRemedy("Correct tables (--table), as schema.table or a bare name; --discover lists them. For a table that is yet to be made, use a glob.")
}

// withNearestTables lists entries of the tables setting, each with the table that it may have meant.
func withNearestTables(entries []string, catalog []*Table) string {
	var bare, qualified, listed []string
	for _, table := range catalog {
		bare, qualified = append(bare, table.Name), append(qualified, table.QualifiedName())
	}
	for _, entry := range entries {
		candidates := bare
		if strings.Contains(entry, ".") {
			candidates = qualified
		}
		listed = append(listed, entry+Suggest(entry, candidates))
	}
	return strings.Join(listed, ", ")
}

// allTables adds the tables that the source leaves out of its catalog. They only improve a message, so a failure is passed over.
func (e *engine) allTables(ctx context.Context, catalog []*Table) []*Table {
	if lister, ok := e.source.(TableLister); ok {
		if all, err := lister.AllTables(ctx); err == nil {
			return all
		}
	}
	return catalog
}

// Suggest returns the words to put after a name that was not found, or "" if no candidate is close to it.
func Suggest(name string, candidates []string) string {
	if nearest, found := spelling.Nearest(name, candidates); found && nearest != name {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}
