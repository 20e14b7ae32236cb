package viewsql

import (
	"slices"
	"strings"

	"segue/taps/internal/capture"
)

// notAliases are the words that can follow a table in a FROM clause.
var notAliases = []string{
	"ON", "USING", "NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "OUTER", "CROSS", "INDEXED", "NOT", "USE", "FORCE", "IGNORE", "WITH", "FOR",
}

// from puts the items of a FROM clause into the scope.
func (t *tracer) from(tokens []token, within *scope) {
	natural := false
	for _, item := range split(tokens, func(k token) bool { return isComma(k) || k.isWord("JOIN", "STRAIGHT_JOIN", "APPLY") }) {
		if len(item) > 0 && item[0].isWord("LATERAL") {
			item = item[1:]
		}
		if len(item) == 0 {
			continue
		}
		first := len(within.sources)
		rest := t.fromItem(item, within)
		for _, source := range within.sources[first:] {
			source.natural = source.natural || natural
			if i := slices.IndexFunc(rest, func(k token) bool { return k.isWord("USING") }); i >= 0 && i+1 < len(rest) {
				for _, name := range rest[i+1].group {
					source.merged = append(source.merged, name.text)
				}
			}
		}
		// The condition of a join gives no values, but may read further tables.
		t.expression(rest, within)
		natural = slices.ContainsFunc(rest, func(k token) bool { return k.isWord("NATURAL") })
		t.lost = t.lost || slices.ContainsFunc(rest, func(k token) bool { return k.isWord("PIVOT", "UNPIVOT") })
	}
}

// fromItem adds a table, a subquery, a table function or a nested join to the scope, and returns what follows it and its alias.
func (t *tracer) fromItem(tokens []token, within *scope) (rest []token) {
	source, rest := &rowSource{}, tokens[1:]
	switch k := tokens[0]; {
	case k.kind == group && isQuery(k.group):
		source.columns = t.query(k.group, within)
	case k.kind == group:
		first := len(within.sources)
		if t.from(k.group, within); len(rest) == 0 || !rest[0].isName() || rest[0].isWord(notAliases...) {
			return rest
		}
		source.columns = t.star("", &scope{sources: within.sources[first:]})
		within.sources = within.sources[:first]
	default:
		var name []string
		name, rest = dottedName(tokens)
		if source = t.named(name, within); len(rest) > 0 && rest[0].kind == group && source.rest != nil {
			source.rest, rest = new(t.expression(rest[0].group, within)), rest[1:]
		}
	}
	if len(rest) > 1 && rest[0].isWord("AS") {
		rest = rest[1:]
	}
	if len(rest) > 0 && (rest[0].isName() || rest[0].kind == literal) && !rest[0].isWord(notAliases...) {
		t.lost = t.lost || rest[0].isWord("PIVOT", "UNPIVOT", "PARTITION")
		if source.name, rest = rest[0].text, rest[1:]; len(rest) > 0 && rest[0].kind == group {
			source.columns, rest = renamed(source.columns, rest[0].group), rest[1:]
		}
	}
	within.sources = append(within.sources, source)
	return rest
}

// named returns the common table expression or the table of a name.
func (t *tracer) named(name []string, within *scope) *rowSource {
	source := &rowSource{name: name[len(name)-1]}
	for s := within; s != nil && len(name) == 1; s = s.outer {
		for _, cte := range s.ctes {
			if !strings.EqualFold(cte.name, source.name) {
				continue
			}
			if cte.rest != nil {
				// Its own query is still being read. Unless it is recursive, the name may also be a table's.
				cte.rest.Computed, t.lost = true, t.lost || t.tables[strings.ToLower(source.name)] != nil
			}
			for _, read := range cte.reads {
				t.read(read)
			}
			source.columns, source.rest = cte.columns, cte.rest
			return source
		}
	}
	table := t.find(name)
	t.namesSeen = append(t.namesSeen, strings.ToLower(source.name))
	if table == nil {
		source.rest, t.origins.Partial = &capture.Origin{Computed: true}, t.origins.Partial || !strings.EqualFold(source.name, "dual")
		return source
	}
	t.read(relationOf(table))
	source.stored = true
	for _, c := range table.Columns {
		from := []capture.ColumnOf{{Relation: relationOf(table), Column: c.Name}}
		source.columns = append(source.columns, column{name: c.Name, Origin: capture.Origin{From: from}})
	}
	return source
}

// read notes a reading of a table. More than two say no more than two do.
func (t *tracer) read(table capture.Relation) {
	if first := slices.Index(t.origins.Reads, table); first < 0 || !slices.Contains(t.origins.Reads[first+1:], table) {
		t.origins.Reads = append(t.origins.Reads, table)
	}
}
