package viewsql

import (
	"slices"
	"strings"

	"segue/taps/internal/capture"
)

// column is one that a table or a query gives.
type column struct {
	// otherName is set for an entry that may be SQL Server's name = value.
	name, otherName string
	capture.Origin
}

// rowSource is an item of a FROM clause, or a common table expression.
type rowSource struct {
	name    string
	columns []column
	// rest is the origin of the columns that are not listed, as those of a table function are not.
	rest *capture.Origin
	// stored is set for a table or a view.
	stored bool
	// merged names the columns that USING joins to earlier ones, and natural says that all of the same name are.
	merged  []string
	natural bool
	// reads are the tables behind a common table expression.
	reads []capture.Relation
}

// scope is what the names in one SELECT can mean.
type scope struct {
	outer         *scope
	sources, ctes []*rowSource
}

func isQuery(tokens []token) bool {
	for len(tokens) > 0 && tokens[0].kind == group && (len(tokens) == 1 || isSetOperator(tokens[1]) || tokens[1].isWord("ORDER", "LIMIT")) {
		tokens = tokens[0].group
	}
	return len(tokens) > 0 && tokens[0].isWord("SELECT", "WITH", "VALUES")
}

func isSetOperator(k token) bool { return k.isWord("UNION", "INTERSECT", "EXCEPT", "MINUS") }

// query returns the columns of a whole query: its WITH clause, and SELECTs joined by set operators.
func (t *tracer) query(tokens []token, outer *scope) (columns []column) {
	within := &scope{outer: outer}
	if len(tokens) > 0 && tokens[0].isWord("WITH") {
		tokens = t.with(tokens[1:], within)
	}
	for i, branch := range split(tokens, isSetOperator) {
		for len(branch) > 0 && branch[0].isWord("ALL", "DISTINCT") {
			branch = branch[1:]
		}
		given := t.branch(branch, within)
		if i == 0 {
			columns = given
			continue
		}
		t.lost = t.lost || len(given) != len(columns)
		for j := range min(len(given), len(columns)) {
			columns[j].From = slices.Clone(columns[j].From)
			columns[j].Add(given[j].Origin)
		}
	}
	return columns
}

// with puts the common table expressions into the scope, and returns the query that follows them.
func (t *tracer) with(tokens []token, within *scope) []token {
	if len(tokens) > 0 && tokens[0].isWord("RECURSIVE") {
		tokens = tokens[1:]
	}
	for {
		as := slices.IndexFunc(tokens, func(k token) bool { return k.isWord("AS") })
		body := as + slices.IndexFunc(tokens[max(as, 0):], func(k token) bool { return k.kind == group })
		if as < 1 || body <= as {
			t.lost = true
			return nil
		}
		cte, outerReads := &rowSource{name: tokens[0].text, rest: &capture.Origin{}}, t.origins.Reads
		// SQLite lets one use a later one.
		t.lost = t.lost || slices.Contains(t.namesSeen, strings.ToLower(cte.name))
		within.ctes, t.origins.Reads = append(within.ctes, cte), nil
		columns := renamed(t.query(tokens[body].group, within), tokens[1].group)
		if cte.rest.Computed {
			// It reads itself, and may move a value to another column with each step.
			mixed := union(columns)
			for i := range columns {
				columns[i].Origin = mixed
			}
		}
		cte.columns, cte.rest = columns, nil
		cte.reads, t.origins.Reads = t.origins.Reads, outerReads
		if tokens = tokens[body+1:]; len(tokens) == 0 || !isComma(tokens[0]) {
			return tokens
		}
		tokens = tokens[1:]
	}
}

// renamed gives columns the names of a list such as (a, b).
func renamed(columns []column, list []token) []column {
	columns = slices.Clone(columns)
	for i, name := range split(list, isComma) {
		if i < len(columns) && len(name) > 0 {
			columns[i].name = name[0].text
		}
	}
	return columns
}

// union is the origin of a value that is computed from all the columns.
func union(columns []column) capture.Origin {
	all := capture.Origin{Computed: true}
	for _, c := range columns {
		all.Add(c.Origin)
	}
	return all
}

// branch returns the columns of one SELECT or VALUES.
func (t *tracer) branch(tokens []token, outer *scope) (columns []column) {
	switch {
	case len(tokens) > 0 && tokens[0].kind == group:
		return t.query(tokens[0].group, outer)
	case len(tokens) > 1 && tokens[0].isWord("VALUES"):
		all := t.expression(tokens[1:], outer)
		return slices.Repeat([]column{{Origin: all}}, len(split(tokens[1].group, isComma)))
	case len(tokens) == 0 || !tokens[0].isWord("SELECT"):
		t.lost = true
		return nil
	}
	list, from, clauses := cutSelect(tokens[1:])
	within := &scope{outer: outer}
	t.from(from, within)
	// The other clauses give no values, but may read further tables.
	t.expression(clauses, within)
	for _, item := range split(list, isComma) {
		columns = append(columns, t.item(item, within)...)
	}
	return columns
}

// cutSelect divides what follows SELECT into its list, its FROM clause and its other clauses.
func cutSelect(tokens []token) (list, from, clauses []token) {
	for len(tokens) > 1 && tokens[0].isWord("ALL", "DISTINCT", "STRAIGHT_JOIN") {
		tokens = tokens[1:]
	}
	for i := range tokens {
		if startsClause(tokens[i:]) {
			tokens, clauses = tokens[:i], tokens[i:]
			break
		}
	}
	for i, k := range tokens {
		if k.isWord("FROM") && (i == 0 || !tokens[i-1].isWord("DISTINCT")) {
			return tokens[:i], tokens[i+1:], clauses
		}
	}
	return tokens, nil, clauses
}

// startsClause looks past the words that some dialects also allow as names.
func startsClause(tokens []token) bool {
	followedBy := func(i int, keyword string) bool { return i < len(tokens) && tokens[i].isWord(keyword) }
	k := tokens[0]
	return k.isWord("WHERE", "HAVING") || k.isSign(";") || k.isWord("GROUP", "ORDER") && followedBy(1, "BY") ||
		k.isWord("LIMIT") && len(tokens) > 1 && strings.Trim(tokens[1].text, "0123456789") == "" ||
		k.isWord("WINDOW") && followedBy(2, "AS") && len(tokens) > 3 && tokens[3].kind == group
}

// item returns the columns of one entry of a SELECT's list.
func (t *tracer) item(tokens []token, within *scope) []column {
	n := len(tokens)
	switch {
	case n == 0:
		t.lost = true
		return nil
	case n > 2 && tokens[n-1].isSign("*") && tokens[n-2].isSign("."):
		return t.star(tokens[n-3].text, within)
	case tokens[n-1].isSign("*"):
		return t.star("", within)
	}
	c := column{name: tokens[n-1].text}
	if n > 2 && tokens[n-2].isWord("AS") {
		tokens = tokens[:n-2]
	} else if n > 2 && tokens[1].isSign("=") {
		c.otherName = tokens[0].text
	}
	c.Origin = t.expression(tokens, within)
	if tokens[0].isName() {
		// What follows a name without AS is its alias.
		_, rest := dottedName(tokens)
		if plain := len(rest) == 0 || len(rest) == 1 && len(tokens) == n && rest[0].isName(); plain {
			c.Origin = t.reference(tokens[:len(tokens)-len(rest)], within)
		}
	}
	return []column{c}
}

// star returns the columns of the named source, or of all.
func (t *tracer) star(name string, within *scope) (columns []column) {
	for _, source := range within.sources {
		if name != "" && !strings.EqualFold(source.name, name) {
			continue
		}
		t.lost = t.lost || source.rest != nil
		earlier := len(columns)
		for _, c := range source.columns {
			same := func(other string) bool { return strings.EqualFold(other, c.name) }
			i := slices.IndexFunc(columns[:earlier], func(other column) bool { return same(other.name) })
			if i >= 0 && (source.natural || slices.ContainsFunc(source.merged, same)) {
				columns[i].From = slices.Clone(columns[i].From)
				columns[i].Add(c.Origin)
			} else {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// expression returns the origin of a computed value: all the columns that it names, and all that its subqueries give.
func (t *tracer) expression(tokens []token, within *scope) capture.Origin {
	origin := capture.Origin{Computed: true}
	for len(tokens) > 0 {
		k, rest := tokens[0], tokens[1:]
		switch {
		case k.kind == group && isQuery(k.group):
			origin.Add(union(t.query(k.group, within)))
		case k.kind == group:
			origin.Add(t.expression(k.group, within))
		case k.isName():
			_, rest = dottedName(tokens)
			origin.Add(t.reference(tokens[:len(tokens)-len(rest)], within))
		}
		tokens = rest
	}
	return origin
}

// reference returns the origin of the column that a dotted name means. A name that is no column's has none.
func (*tracer) reference(tokens []token, within *scope) (origin capture.Origin) {
	parts, _ := dottedName(tokens)
	name, found := parts[len(parts)-1], false
	var derived []column
	for ; within != nil && !found; within = within.outer {
		for _, source := range within.sources {
			if len(parts) > 1 && !strings.EqualFold(source.name, parts[len(parts)-2]) {
				continue
			}
			for _, c := range source.columns {
				if name == "*" || strings.EqualFold(c.name, name) || strings.EqualFold(c.otherName, name) {
					origin.Add(c.Origin)
					found = true
				}
			}
			if source.rest != nil {
				origin.Add(*source.rest)
			}
			if !source.stored {
				derived = append(derived, source.columns...)
			}
		}
	}
	// A server makes up a name for a subquery's column that has none, or that has another's.
	if !found && tokens[len(tokens)-1].kind == quotedName {
		origin.Add(union(derived))
	}
	origin.Computed = origin.Computed || !found
	return origin
}
