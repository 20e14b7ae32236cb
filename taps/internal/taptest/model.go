package taptest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Spelling is the SQL in which sources differ, as format strings, for the random changes of Converges and Faults.
// A source that cannot retype a column or change a key leaves those empty.
type Spelling struct {
	// Retype takes a table, a column and a type.
	Retype string
	// Unkey takes a table, and leaves it with no key but still fit for the log.
	Unkey string
	// Rekey takes a table that has a key, and the columns of its new one.
	Rekey string
	// Large is an expression for text of some 10 kB that does not compress.
	Large string
	// Others take a table, and leave its names and types as they are.
	Others []string
	// Additions are column definitions beyond the portable ones. Each must hold whole numbers.
	Additions []string
	// Transactional is set if DDL can share a transaction with other statements.
	Transactional bool
	// Cascades adds the tables of a family to Converges, for a source that speaks MySQL's SQL.
	Cascades bool
}

// Portable is the start of a Spelling for a source whose Database has a Respell.
var Portable = Spelling{
	Retype: `ALTER TABLE %s ALTER COLUMN %s TYPE %s`,
	Unkey:  `ALTER TABLE %[1]s DROP CONSTRAINT %[1]s_pkey`,
	Rekey:  `ALTER TABLE %[1]s DROP CONSTRAINT %[1]s_pkey, ADD PRIMARY KEY (%[2]s)`,
}

// database is a model of the source's tables, from which valid random changes are drawn.
type database struct {
	random   *rand.Rand
	spelling Spelling
	tables   []*modelTable
	lastID   int
	// suffix ends the name of each table.
	suffix string
}

// modelTable has the unique columns id and code, either or both of which are its key, and others.
type modelTable struct {
	name    string
	keyless bool
	columns []modelColumn
}

type modelColumn struct{ name, sqlType string }

// Few names, so that they are used again.
var (
	columnNames = strings.Fields("a b c d e f")
	tableNames  = strings.Fields("t u v w")
	// retypings gives the types that hold every value that the model writes to a type.
	retypings = map[string][]string{
		"int": {"bigint", "decimal(14,2)", "varchar(30)"}, "bigint": {"int", "text"},
		"decimal(14,2)": {"decimal(16,4)", "int"}, "decimal(16,4)": {"varchar(30)"}, "varchar(30)": {"varchar(60)", "text"}, "varchar(60)": {"text"},
	}
)

func (t *modelTable) has(column string) bool {
	return column == "id" || column == "code" || slices.ContainsFunc(t.columns, func(c modelColumn) bool { return c.name == column })
}

func (d *database) has(table string) bool {
	return slices.ContainsFunc(d.tables, func(t *modelTable) bool { return t.name == table })
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

// unused returns a name that is not taken, or "".
func (d *database) unused(names []string, taken func(string) bool) string {
	if free := slices.DeleteFunc(slices.Clone(names), taken); len(free) > 0 {
		return pick(d.random, free)
	}
	return ""
}

func (d *database) unusedTable() string {
	if name := d.unused(tableNames, func(name string) bool { return d.has(name + d.suffix) }); name != "" {
		return name + d.suffix
	}
	return ""
}

// change returns the transactions of one random change.
func (d *database) change() []string {
	table := pick(d.random, d.tables)
	switch n := d.random.IntN(20); {
	case n < 8:
		return []string{d.write(table)}
	case n < 16:
		statements := []string{d.write(table), d.alterColumn(table), d.write(table)}
		if d.spelling.Transactional && n%2 == 0 {
			return []string{strings.Join(statements, "; ")}
		}
		return statements[d.random.IntN(2) : 2+d.random.IntN(2)]
	default:
		return d.alterTable(table)
	}
}

func (d *database) write(t *modelTable) string {
	some := fmt.Sprintf(" WHERE id %% 4 = %d", d.random.IntN(4))
	switch n := d.random.IntN(12); {
	case n < 4 && len(t.columns) > 0:
		c := pick(d.random, t.columns)
		return fmt.Sprintf("UPDATE %s SET %s = %s%s", t.name, c.name, d.value(c), some)
	case n == 4 || n == 5:
		return "DELETE FROM " + t.name + some
	case n == 6:
		// Only positive keys move, so no two meet.
		return fmt.Sprintf("UPDATE %s SET id = -id, code = -code%s AND id > 0", t.name, some)
	default:
		return d.insert(t)
	}
}

func (d *database) insert(t *modelTable) string {
	names, rows := "id, code", make([]string, 1+d.random.IntN(6))
	for _, c := range t.columns {
		names += ", " + c.name
	}
	for i := range rows {
		d.lastID++
		rows[i] = fmt.Sprintf("%d, %d", d.lastID, 1000+d.lastID)
		for _, c := range t.columns {
			rows[i] += ", " + d.value(c)
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", t.name, names, strings.Join(rows, "), ("))
}

func (d *database) value(c modelColumn) string {
	switch n := d.random.IntN(1000); {
	case n < 100:
		return "NULL"
	case c.sqlType == "text" && n < 500:
		return d.spelling.Large
	case c.sqlType == "text" || strings.HasPrefix(c.sqlType, "varchar"):
		return fmt.Sprintf("'%s%d'", c.name, n)
	default:
		return fmt.Sprint(n)
	}
}

func (d *database) alterColumn(t *modelTable) string {
	alter, free := "ALTER TABLE "+t.name, d.unused(columnNames, t.has)
	n := d.random.IntN(10)
	if len(t.columns) < 2 || n < 3 && free != "" {
		definition := pick(d.random, append([]string{"int", "text", "varchar(30)", "int DEFAULT 7", "varchar(30) DEFAULT 'x'"}, d.spelling.Additions...))
		t.columns = append(t.columns, modelColumn{free, strings.Fields(definition)[0]})
		return fmt.Sprintf("%s ADD COLUMN %s %s", alter, free, definition)
	}
	i := d.random.IntN(len(t.columns))
	c, next := &t.columns[i], &t.columns[(i+1)%len(t.columns)]
	rename := func(from, to string) string { return fmt.Sprintf("%s RENAME COLUMN %s TO %s", alter, from, to) }
	switch was := c.name; {
	case n < 5 && free != "":
		c.name = free
		return rename(was, free)
	case n == 5:
		c.name, next.name = next.name, was
		return rename(was, "spare") + "; " + rename(c.name, was) + "; " + rename("spare", c.name)
	case n < 8 && retypings[c.sqlType] != nil && d.spelling.Retype != "":
		c.sqlType = pick(d.random, retypings[c.sqlType])
		return fmt.Sprintf(d.spelling.Retype, t.name, c.name, c.sqlType)
	default:
		t.columns = slices.Delete(t.columns, i, i+1)
		return alter + " DROP COLUMN " + was
	}
}

func (d *database) alterTable(t *modelTable) []string {
	free := d.unusedTable()
	switch was, n := t.name, d.random.IntN(12); {
	case n == 0 && free != "":
		return d.create()
	case n == 1 && len(d.tables) > 1:
		d.tables = slices.DeleteFunc(d.tables, func(other *modelTable) bool { return other == t })
		return []string{"DROP TABLE " + was}
	case n < 4 && free != "":
		t.name = free
		return []string{fmt.Sprintf("ALTER TABLE %s RENAME TO %s", was, free)}
	case n == 4:
		fresh := d.define("fresh")
		statements := d.creation(fresh)
		*t = modelTable{name: was, columns: fresh.columns}
		return append(statements, fmt.Sprintf("ALTER TABLE %[1]s RENAME TO retired; ALTER TABLE fresh RENAME TO %[1]s", was), "DROP TABLE retired")
	case n == 5:
		return []string{"TRUNCATE " + was, d.insert(t)}
	case n == 6 && !t.keyless && d.spelling.Unkey != "":
		t.keyless = true
		return []string{fmt.Sprintf(d.spelling.Unkey, was)}
	case n < 9 && d.spelling.Rekey != "":
		statement := d.spelling.Rekey
		if t.keyless {
			statement, t.keyless = "ALTER TABLE %s ADD PRIMARY KEY (%s)", false
		}
		return []string{fmt.Sprintf(statement, was, pick(d.random, []string{"id", "code", "code, id"}))}
	default:
		return []string{fmt.Sprintf(pick(d.random, d.spelling.Others), was)}
	}
}

func (d *database) define(name string) *modelTable {
	t := &modelTable{name: name}
	for range 1 + d.random.IntN(3) {
		t.columns = append(t.columns, modelColumn{d.unused(columnNames, t.has), pick(d.random, []string{"int", "text", "varchar(30)"})})
	}
	return t
}

func (d *database) creation(t *modelTable) []string {
	columns := "id int NOT NULL PRIMARY KEY, code int NOT NULL"
	for _, c := range t.columns {
		columns += ", " + c.name + " " + c.sqlType
	}
	return []string{fmt.Sprintf("CREATE TABLE %s (%s)", t.name, columns), d.insert(t)}
}

func (d *database) create() []string {
	t := d.define(d.unusedTable())
	d.tables = append(d.tables, t)
	return d.creation(t)
}
