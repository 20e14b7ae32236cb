package redo

import "regexp"

// Statement is one row's change. A column that the SQL does not name is absent from the maps.
type Statement struct {
	// Operation is OpInsert, OpUpdate, OpDelete or OpSelectLOB.
	Operation    Operation
	Owner, Table string
	// Old has the conditions. New has what was inserted or set: an update leaves
	// the other columns as in Old. For OpSelectLOB, it has the LOB, as Unavailable.
	Old, New map[string]Value
	// RowID is that of the ROWID condition, if there is one.
	RowID string
	// Numbered is set if a column is named like "COL 3" and is Raw or Null. Unless the table
	// has such a column, the dictionary did not fit the redo and no value can be used.
	Numbered bool
}

var numberedColumn = regexp.MustCompile(`^COL \d+$`)

// Parse reads a whole SQL_REDO, mined under Session and without PRINT_PRETTY_SQL.
// Whatever it does not understand is an error, which shows no value.
//
// Some servers do not double the apostrophes within a string. Such a string is Unavailable.
func Parse(sql string) (*Statement, error) {
	statement, err := parse(scanner{text: sql})
	if err != nil {
		if statement, err := parse(scanner{text: sql, undoubled: true}); err == nil {
			return statement, nil
		}
	}
	return statement, err
}

func parse(from scanner) (*Statement, error) {
	p := parser{scanner: from}
	switch {
	case p.accept("insert"):
		p.insert()
	case p.accept("update"):
		p.update()
	case p.accept("delete"):
		p.Operation = OpDelete
		p.expect("from")
		p.table()
		p.where()
	case p.accept("declare"):
		p.selectLOB()
	default:
		p.fail("an insert, update or delete")
	}
	if p.accept(";") && p.Operation == OpSelectLOB && p.accept("end") {
		p.accept(";")
	}
	if p.skipSpace(); p.at < len(p.text) {
		p.fail("the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.Statement, nil
}

type parser struct {
	scanner
	Statement
	alias string
}

func (p *parser) insert() {
	p.Operation, p.New = OpInsert, map[string]Value{}
	p.expect("into")
	p.table()
	p.expect("(")
	var names []string
	for more := true; more; more = p.accept(",") {
		names = append(names, p.column())
	}
	p.expect(")", "values", "(")
	for i, name := range names {
		if i > 0 {
			p.expect(",")
		}
		p.put(p.New, name, p.value())
	}
	p.expect(")")
}

func (p *parser) update() {
	p.Operation, p.New = OpUpdate, map[string]Value{}
	p.table()
	p.expect("set")
	for more := true; more; more = p.accept(",") {
		name := p.column()
		p.expect("=")
		p.put(p.New, name, p.value())
	}
	p.where()
}

// selectLOB reads the PL/SQL block that declares some variables and selects a locator into one.
func (p *parser) selectLOB() {
	p.Operation = OpSelectLOB
	for p.err == nil && !p.accept("begin") {
		if variable, dataType := p.word(), p.word(); variable == "" || dataType == "" {
			p.fail("a declaration")
		}
		if p.accept("(") {
			p.word()
			p.expect(")")
		}
		p.expect(";")
	}
	p.expect("select")
	p.New = map[string]Value{p.name(): {Kind: Unavailable}}
	p.expect("into")
	p.word()
	p.expect("from")
	p.table()
	p.where()
	p.expect("for", "update")
}

func (p *parser) table() {
	p.Owner = p.name()
	p.expect(".")
	p.Table = p.name()
	if !p.sees("set") && !p.sees("where") && !p.sees("for") {
		p.alias = p.word()
	}
}

func (p *parser) skipAlias() {
	if p.alias != "" && p.accept(p.alias) {
		p.expect(".")
	}
}

func (p *parser) column() string {
	p.skipAlias()
	return p.name()
}

func (p *parser) where() {
	p.Old = map[string]Value{}
	for more := p.accept("where"); more; more = p.accept("and") {
		if p.skipAlias(); p.RowID == "" && p.accept("rowid") {
			p.expect("=")
			p.RowID = p.quoted('\'')
		} else if name := p.name(); p.accept("is") {
			p.expect("null")
			p.put(p.Old, name, Value{Kind: Null})
		} else {
			p.expect("=")
			p.put(p.Old, name, p.value())
		}
	}
}

func (p *parser) put(values map[string]Value, name string, v Value) {
	if _, twice := values[name]; twice {
		p.fail("each column once")
	}
	if (v.Kind == Raw || v.Kind == Null) && numberedColumn.MatchString(name) {
		p.Numbered = true
	}
	values[name] = v
}
