package main

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"segue/schemas"
	"segue/tests/servers"
)

func TestTablesFindKeysAndObstacles(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		type want struct{ definition, key, obstacle string }
		cases := map[string]want{
			"composite": {"(a int, b int, c int NOT NULL UNIQUE, PRIMARY KEY (b, a))", "b,a", ""},
			"uniques":   {"(a int UNIQUE, b varchar(9) NOT NULL, c int NOT NULL UNIQUE, UNIQUE (b(3)))", "c", ""},
			"prefixed":  {"(a text, PRIMARY KEY (a(5)))", "a", ""},
			"invisible": {"(a int NOT NULL DEFAULT 1 INVISIBLE PRIMARY KEY, b int)", "a", ""},
			"keyless":   {"(a int UNIQUE)", "", ""},
			"myisam":    {"(a int) ENGINE MyISAM", "", "no snapshots"},
			"gbk_value": {"(a int PRIMARY KEY, b text CHARSET gbk)", "a", ""},
			"gbk_key":   {"(a varchar(5) CHARSET gbk PRIMARY KEY)", "a", "utf8mb4"},
		}
		if db.Kind == "mariadb" {
			cases["versioned"] = want{"(a int PRIMARY KEY) WITH SYSTEM VERSIONING", "a", "system-versioned"}
			cases["compressed"] = want{"(a int PRIMARY KEY, b text COMPRESSED)", "a", "COMPRESSED"}
		} else {
			cases["functional"] = want{"(a int NOT NULL, UNIQUE (a, (a + 1)))", "", ""}
		}
		for name, c := range cases {
			db.Exec(t, "CREATE TABLE "+name+" "+c.definition)
		}
		db.Exec(t, "CREATE VIEW seen AS SELECT * FROM keyless; CREATE TABLE _segue_state (a int)")
		cases["seen"] = want{obstacle: "view"}
		tables := describeAll(t, openSource(t, db.URL))
		if got := slices.Sorted(maps.Keys(tables)); !slices.Equal(got, slices.Sorted(maps.Keys(cases))) {
			t.Fatalf("the tables are %v", got)
		}
		for name, c := range cases {
			table := tables[name]
			if strings.Join(table.Key, ",") != c.key || (table.LogObstacle == "") != (c.obstacle == "") || !strings.Contains(table.LogObstacle, c.obstacle) {
				t.Errorf("%s has the key %v and the obstacle %q", name, table.Key, table.LogObstacle)
			}
		}
	})
}

func TestForeignKeysAreListed(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		db.Exec(t, `CREATE TABLE parent (a int, b int, PRIMARY KEY (a, b));
			CREATE TABLE plain (id int PRIMARY KEY, x int, y int, FOREIGN KEY (y, x) REFERENCES parent (a, b))`)
		want := []schemas.ForeignKey{{Columns: []string{"y", "x"}, Schema: db.Name, Table: "parent", References: []string{"a", "b"}}}
		if got := describeAll(t, openSource(t, db.URL))["plain"].ForeignKeys; !reflect.DeepEqual(got, want) {
			t.Errorf("the foreign keys are %v", got)
		}
	})
}

func TestOnlyAQualifiedGlobReachesAnotherDatabase(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		other := db.Name + "_other"
		db.Exec(t, "CREATE DATABASE "+other)
		for _, table := range []string{"a", "b", other + ".a", other + ".b"} {
			db.Exec(t, "CREATE TABLE "+table+" AS SELECT 1 AS id")
		}
		for globs, want := range map[string][]string{
			"": {"a", "b"}, "*": {"a", "b"}, "a " + other + ".b": {"a", other + "-b"}, "*.a": {"a", other + "-a"},
		} {
			p := tapOnly(t, db, "FULL_TABLE", "DO 0")
			if globs != "" {
				p.Tap["tables"] = strings.Fields(globs)
			}
			if records, _ := tapRun(t, p); !slices.Equal(slices.Sorted(maps.Keys(records)), want) {
				t.Errorf("%q selects %v", globs, slices.Sorted(maps.Keys(records)))
			}
		}
	})
}
