package viewsql

import (
	"slices"
	"strings"

	"segue/taps/internal/capture"
)

// TraceVirtual sets the origins of SQLite's virtual tables that show another table's values: a full-text
// index with external content, and the vocabulary of an index. statements are those that made the tables.
func TraceVirtual(tables []*capture.Table, statements map[capture.Relation]string) {
	for _, table := range tables {
		name, sameColumns := contentOf(statements[capture.Relation{Schema: table.Schema, Name: table.Name}])
		if name == "" {
			continue
		}
		i := slices.IndexFunc(tables, func(other *capture.Table) bool { return strings.EqualFold(other.Name, name) })
		if i < 0 {
			continue
		}
		content := capture.Relation{Schema: tables[i].Schema, Name: tables[i].Name}
		table.Origins = &capture.Origins{Reads: []capture.Relation{content}}
		for _, column := range table.Columns {
			from := capture.ColumnOf{Relation: content}
			if sameColumns {
				from.Column = column.Name
			}
			table.Origins.Columns = append(table.Origins.Columns, capture.Origin{From: []capture.ColumnOf{from}, Computed: !sameColumns})
		}
	}
}

// contentOf names the table that a virtual one reads, if any, and says whether each column is that table's of the same name.
func contentOf(statement string) (table string, sameColumns bool) {
	tokens := tokenize(statement, Dialect{})
	i := slices.IndexFunc(tokens, func(t token) bool { return t.kind == group })
	if i < 2 || !tokens[i-2].isWord("using") || len(tokens[i].group) == 0 {
		return "", false
	}
	arguments := tokens[i].group
	switch strings.ToLower(tokens[i-1].text) {
	case "fts5vocab", "fts4aux":
		return arguments[0].text, false
	case "fts4", "fts5":
		for j := 0; j+2 < len(arguments); j++ {
			if arguments[j].isWord("content") && arguments[j+1].isSign("=") {
				return arguments[j+2].text, true
			}
		}
	}
	return "", false
}
