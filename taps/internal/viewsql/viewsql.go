// Package viewsql finds in the text of a view which columns of which tables its own columns come from.
//
// It knows the outline that all dialects give a SELECT, and none of their expressions: every column that an
// expression names counts. Where it cannot follow a query, each column is said to come from all that the view reads.
package viewsql

import (
	"slices"
	"strings"

	"segue/taps/internal/capture"
)

// Dialect is how a source spells the text of its views.
type Dialect struct {
	// Backslashes is set if they escape characters in strings, as in MySQL, whose stored views have no -- comments.
	Backslashes bool
}

// Trace sets the Origins of the views among tables. queries has each one's SELECT or CREATE VIEW
// statement. A view that has none keeps nil Origins, which says that they are unknown.
func Trace(tables []*capture.Table, queries map[capture.Relation]string, dialect Dialect) {
	byName := map[string][]*capture.Table{}
	for _, table := range tables {
		byName[strings.ToLower(table.Name)] = append(byName[strings.ToLower(table.Name)], table)
	}
	for _, view := range tables {
		if query := queries[capture.Relation{Schema: view.Schema, Name: view.Name}]; view.View && query != "" {
			view.Origins = (&tracer{tables: byName, view: view}).trace(tokenize(query, dialect))
		}
	}
}

// Queries takes rows of a view's schema, its name and its text.
func Queries(rows [][]string) map[capture.Relation]string {
	queries := map[capture.Relation]string{}
	for _, row := range rows {
		queries[capture.Relation{Schema: row[0], Name: row[1]}] = row[2]
	}
	return queries
}

// tracer follows one view.
type tracer struct {
	// tables are by their names in lower case.
	tables  map[string][]*capture.Table
	view    *capture.Table
	origins capture.Origins
	// lost is set once a part of the query was not understood.
	lost bool
	// namesSeen are the names that FROM clauses have had so far, in lower case.
	namesSeen []string
}

func (t *tracer) trace(tokens []token) *capture.Origins {
	if len(tokens) > 0 && tokens[0].isWord("CREATE", "ALTER") {
		tokens = tokens[slices.IndexFunc(tokens, func(k token) bool { return k.isWord("AS") })+1:]
	}
	columns := t.query(tokens, nil)
	if t.lost || len(columns) != len(t.view.Columns) {
		t.readAllNamed(tokens)
		whole := capture.Origin{Computed: true}
		for _, read := range t.origins.Reads {
			whole.Add(capture.Origin{From: []capture.ColumnOf{{Relation: read}}})
		}
		t.origins.Columns = slices.Repeat([]capture.Origin{whole}, len(t.view.Columns))
		return &t.origins
	}
	for _, c := range columns {
		t.origins.Columns = append(t.origins.Columns, c.Origin)
	}
	return &t.origins
}

// readAllNamed takes every name that a table has for a reading of that table.
func (t *tracer) readAllNamed(tokens []token) {
	for _, k := range tokens {
		t.readAllNamed(k.group)
		for _, table := range t.tables[strings.ToLower(k.text)] {
			if table != t.view && !slices.Contains(t.origins.Reads, relationOf(table)) {
				t.origins.Reads = append(t.origins.Reads, relationOf(table))
			}
		}
	}
}

func relationOf(table *capture.Table) capture.Relation {
	return capture.Relation{Schema: table.Schema, Name: table.Name}
}

// find returns the table that a name in a FROM clause means, or nil. A bare name is first looked for beside the view.
func (t *tracer) find(name []string) *capture.Table {
	last, schema := name[len(name)-1], t.view.Schema
	if len(name) > 1 {
		schema = name[len(name)-2]
	}
	named := t.tables[strings.ToLower(last)]
	found := slices.DeleteFunc(slices.Clone(named), func(table *capture.Table) bool { return !strings.EqualFold(table.Schema, schema) })
	if len(found) == 0 && len(name) == 1 {
		found = named
	}
	if i := slices.IndexFunc(found, func(table *capture.Table) bool { return table.Schema == schema && table.Name == last }); i >= 0 {
		return found[i]
	}
	if t.lost = t.lost || len(found) > 1; len(found) == 0 {
		return nil
	}
	return found[0]
}
