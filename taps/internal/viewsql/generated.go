package viewsql

import (
	"slices"
	"strings"

	"segue/taps/internal/capture"
)

// TraceGenerated sets the tables' Generated. Each of rows has a schema, a table, a generated column and its
// expression, which is empty if the source hides it.
func TraceGenerated(tables []*capture.Table, rows [][]string, dialect Dialect) {
	byName := map[capture.Relation]*capture.Table{}
	for _, table := range tables {
		byName[capture.Relation{Schema: table.Schema, Name: table.Name}] = table
	}
	for _, row := range rows {
		if table := byName[capture.Relation{Schema: row[0], Name: row[1]}]; table != nil {
			noteGenerated(table, row[2], tokenize(row[3], dialect))
		}
	}
}

// TraceDefinition sets a table's Generated from its CREATE TABLE statement.
func TraceDefinition(table *capture.Table, statement string, dialect Dialect) {
	tokens := tokenize(statement, dialect)
	body := slices.IndexFunc(tokens, func(t token) bool { return t.kind == group })
	if body < 0 {
		return
	}
	for _, definition := range split(tokens[body].group, isComma) {
		if as := slices.IndexFunc(definition, func(t token) bool { return t.isWord("AS") }); as > 0 {
			noteGenerated(table, definition[0].text, definition[as+1:])
		}
	}
}

func noteGenerated(table *capture.Table, column string, expression []token) {
	var from []string
	if len(expression) > 0 {
		from = []string{}
	}
	for _, c := range table.Columns {
		if names(expression, c.Name) {
			from = append(from, c.Name)
		}
	}
	if table.Generated == nil {
		table.Generated = map[string][]string{}
	}
	table.Generated[column] = from
}

func names(expression []token, column string) bool {
	return slices.ContainsFunc(expression, func(t token) bool { return t.isName() && strings.EqualFold(t.text, column) || names(t.group, column) })
}
