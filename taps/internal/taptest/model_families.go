package taptest

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"
)

// family is a model of tables that foreign keys with actions tie together, in MySQL's SQL. It has a chain, a self-reference,
// a key that holds a foreign key, text that ignores case, and a child with no key. Its values come from so
// few that they are used again, and IGNORE passes over the rows that a constraint refuses.
type family struct{ random *rand.Rand }

// newFamily draws on numbers of its own, so that a seed gives the other tables the same history with it as without.
func newFamily(t *testing.T) family {
	return family{rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 0))}
}

func (f family) create() []string {
	actions := func() string {
		choices := []string{"CASCADE", "CASCADE", "SET NULL"}
		return " ON DELETE " + pick(f.random, choices) + " ON UPDATE " + pick(f.random, choices)
	}
	statements := []string{
		`CREATE TABLE roots (id int PRIMARY KEY, name varchar(9) UNIQUE, note int)`,
		`CREATE TABLE branches (id int PRIMARY KEY, root int, up int, FOREIGN KEY (root) REFERENCES roots (id)` + actions() +
			`, FOREIGN KEY (up) REFERENCES branches (id)` + actions() + `)`,
		`CREATE TABLE twigs (branch int, n int, PRIMARY KEY (branch, n), FOREIGN KEY (branch) REFERENCES branches (id) ON DELETE CASCADE ON UPDATE CASCADE)`,
		`CREATE TABLE leaves (branch int, n int, FOREIGN KEY (branch, n) REFERENCES twigs (branch, n)` + actions() + `)`,
		`CREATE TABLE labels (id int PRIMARY KEY, name varchar(9), FOREIGN KEY (name) REFERENCES roots (name)` + actions() + `)`,
	}
	return append(statements, f.grow(), f.grow())
}

// fill puts a small number for each #, and a name for each @.
func (f family) fill(template string) string {
	var filled strings.Builder
	for _, c := range template {
		switch c {
		case '#':
			fmt.Fprint(&filled, f.random.IntN(8))
		case '@':
			fmt.Fprintf(&filled, "'%s%d'", pick(f.random, []string{"n", "N"}), f.random.IntN(8))
		default:
			filled.WriteRune(c)
		}
	}
	return filled.String()
}

func (f family) grow() string {
	var inserts []string
	for _, table := range []string{"roots (#, @, #)", "branches (#, #, NULL)", "branches (1#, #, #)", "twigs (#, #)", "twigs (1#, 0)", "labels (##, @)"} {
		name, row, _ := strings.Cut(table, " ")
		inserts = append(inserts, f.fill("INSERT IGNORE INTO "+name+" VALUES "+row+strings.Repeat(", "+row, 4)))
	}
	return strings.Join(append(inserts, f.fill("INSERT INTO leaves SELECT branch, n FROM twigs WHERE n <= #")), "; ")
}

func (f family) change() string {
	if f.random.IntN(3) == 0 {
		return f.grow()
	}
	return f.fill(pick(f.random, []string{
		"DELETE IGNORE FROM roots WHERE id = #", "DELETE IGNORE FROM roots WHERE id IN (#, #)", "DELETE IGNORE FROM branches WHERE id IN (#, #)", "DELETE FROM twigs WHERE n = #",
		"UPDATE IGNORE roots SET id = # WHERE id = #", "UPDATE IGNORE roots SET name = @ WHERE id = #", "UPDATE roots SET note = #",
		"UPDATE IGNORE branches SET id = 1######## WHERE id = 1#", "UPDATE IGNORE branches SET root = # WHERE id > #", "UPDATE IGNORE twigs SET n = # WHERE branch = #",
		"SET foreign_key_checks = 0; DELETE FROM roots WHERE id = #; SET foreign_key_checks = 1",
	}))
}
