package main

import "segue/taps/internal/capture"

// The kinds of entry in a query's range table that are followed column by column. Their numbers are the same in every version.
const (
	rangeRelation = 0
	rangeSubquery = 1
	rangeJoin     = 2
	rangeCTE      = 6
)

// viewTracer follows the columns of one view through its stored query.
type viewTracer struct {
	*family
	// seen has the expressions that already count toward the column being traced. A recursive query comes back to them.
	seen map[*node]bool
}

// queryLevel is a query within the ones around it, which its expressions can refer to.
type queryLevel struct {
	query *node
	outer *queryLevel
}

func (l *queryLevel) up(levels int64) *queryLevel {
	for ; levels > 0 && l.outer != nil; levels-- {
		l = l.outer
	}
	return l
}

// viewOrigins returns nil if the tree cannot be read.
func (f *family) viewOrigins(view *relation, tree string) *capture.Origins {
	query := parseNodeTree(tree).item(0)
	if !query.is("QUERY") {
		return nil
	}
	t := &viewTracer{family: f, seen: map[*node]bool{}}
	origins := &capture.Origins{}
	t.noteReads(query, view, origins)
	for _, a := range view.attributes {
		clear(t.seen)
		origins.Columns = append(origins.Columns, t.output(&queryLevel{query: query}, int64(a.number)))
	}
	return origins
}

func (t *viewTracer) noteReads(n *node, view *relation, origins *capture.Origins) {
	// Before version 16 a view's range table also has the view itself.
	if oid := uint32(n.number("relid")); isRangeEntry(n) && n.number("rtekind") == rangeRelation && oid != view.oid {
		holders := t.holders(oid, n.field("inh").value() == "true")
		origins.Partial = origins.Partial || holders == nil && oid >= firstUserOID
		for _, holder := range holders {
			origins.Reads = append(origins.Reads, holder.asOrigin())
		}
	}
	// A function of the user's own that returns rows may read any table.
	if n.is("RANGETBLFUNCTION") && n.field("funcexpr").number("funcid") >= firstUserOID {
		origins.Partial = true
	}
	if body := t.calledBody(n); body != nil && !t.seen[body] {
		t.seen[body] = true
		t.noteReads(body, view, origins)
	}
	for _, item := range n.list() {
		t.noteReads(item, view, origins)
	}
}

// calledBody returns the stored body of the function that a call or an operator runs, or nil.
func (t *viewTracer) calledBody(n *node) *node {
	return t.functionBodies[max(n.number("funcid"), n.number("opfuncid"))]
}

// isRangeEntry knows the name that entries have had since version 15, and the one before.
func isRangeEntry(n *node) bool { return n.is("RANGETBLENTRY") || n.is("RTE") }

// output returns the origin of a query's column, or of all its columns if the number is 0.
func (t *viewTracer) output(level *queryLevel, number int64) (origin capture.Origin) {
	origin.Computed = number == 0
	if level.query.field("setOperations").is("SETOPERATIONSTMT") {
		for _, entry := range level.query.field("rtable").list() {
			if entry.number("rtekind") == rangeSubquery {
				origin.Add(t.output(&queryLevel{entry.field("subquery"), level}, number))
			}
		}
		return origin
	}
	for _, target := range level.query.field("targetList").list() {
		if target.number("resno") == number || number == 0 && target.field("resjunk").value() != "true" {
			origin.Add(t.expression(level, target.field("expr")))
		}
	}
	return origin
}

// expression returns the origin of a value: all the columns that it uses, and all that its subqueries give.
func (t *viewTracer) expression(level *queryLevel, n *node) (origin capture.Origin) {
	if t.seen[n] {
		return origin
	}
	t.seen[n] = true
	switch {
	case n.is("VAR"):
		origin = t.variable(level.up(n.number("varlevelsup")), n)
	case n.is("QUERY"):
		origin = t.output(&queryLevel{n, level}, 0)
	default:
		origin.Computed = true
		if body := t.calledBody(n); body != nil {
			origin.Add(t.expression(level, body))
		}
		for _, item := range n.list() {
			if item.list() != nil {
				origin.Add(t.expression(level, item))
			}
		}
	}
	return origin
}

// variable returns the origin of a column of one of the level's range entries.
func (t *viewTracer) variable(level *queryLevel, variable *node) (origin capture.Origin) {
	entry, number := level.query.field("rtable").item(int(variable.number("varno"))-1), variable.number("varattno")
	switch kind := entry.number("rtekind"); {
	case number < 0:
		return capture.Origin{Computed: true} // a system column, such as ctid
	case kind == rangeRelation:
		oid := uint32(entry.number("relid"))
		for _, holder := range t.holders(oid, entry.field("inh").value() == "true") {
			origin.From = append(origin.From, capture.ColumnOf{Relation: holder.asOrigin(), Column: t.columnName(oid, int(number))})
		}
		origin.Computed = number == 0
		return origin
	case kind == rangeSubquery:
		return t.output(&queryLevel{entry.field("subquery"), level}, number)
	case kind == rangeJoin && number > 0:
		return t.expression(level, entry.field("joinaliasvars").item(int(number)-1))
	case entry.field("groupexprs") != nil && number > 0:
		// Since version 18 a grouped query reads its grouping expressions through an entry of their own.
		return t.expression(level, entry.field("groupexprs").item(int(number)-1))
	case kind == rangeCTE:
		owner := level.up(entry.number("ctelevelsup"))
		for _, cte := range owner.query.field("cteList").list() {
			if cte.field("ctename").value() == entry.field("ctename").value() {
				// SEARCH and CYCLE add columns behind the query's own, and make them from those.
				if number > int64(len(cte.field("ctecolnames").list())) {
					number = 0
				}
				origin.Add(t.output(&queryLevel{cte.field("ctequery"), owner}, number))
			}
		}
		return origin
	default:
		// The columns of a function or of VALUES may come from anything that it is given.
		return t.expression(level, entry)
	}
}
