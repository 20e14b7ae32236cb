package main

import (
	"fmt"
	"strings"
	"testing"

	"segue/protocol/mysqlurl"
	suite "segue/targets/internal/targettest"
)

// wide returns a key and many columns of one type, and fields that fill every nth of them.
func wide(columns int, of string, nth int, value string) (shape, fields string) {
	shape, fields = "0 id int64", `"id":1`
	for i := 1; i <= columns; i++ {
		if shape += fmt.Sprintf("; %d c%[1]d %s", i, of); i%nth == 0 {
			fields += fmt.Sprintf(`,"c%d":%q`, i, value)
		}
	}
	return shape, fields
}

func TestLayout(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("k", 5000)
	keys := func(columns, key string) string { return suite.Shape{Number: 2, Columns: columns, Key: key}.Line() }
	broad, broadRow := wide(30, "text(2000)", 1, strings.Repeat("😀", 2000))
	narrow, narrowRow := wide(150, "text(60)", 1, strings.Repeat("😀", 60))
	accents, ideographs := strings.Repeat("é", 64), strings.Repeat("表", 64)
	scenarios := []suite.Scenario{
		{Name: "long keys stay distinct, through a rename", Steps: []suite.Step{
			{Input: suite.Closed(suite.Shape{Columns: "1 id text; 2 b bytes; 3 a int32", Key: "id b"}.Line(),
				suite.Row(`"id":"`+long+`a","b":"00","a":1`), suite.Row(`"id":"`+long+`A","b":"00","a":2`),
				suite.Row(`"id":"`+long+`a ","b":"00","a":3`), suite.Row(`"id":"`+long+`a","b":"0000","a":4`))},
			{
				Input: suite.Closed(keys("1 k text; 2 b bytes; 3 a int32", "k b"), suite.Row(`"k":"`+long+`A","b":"00","a":5`), suite.Delete(`"k":"`+long+`a","b":"00"`)),
				Want:  suite.Want{"SELECT a, _sdc_deleted_at IS NULL FROM t ORDER BY a": "1|0; 3|1; 4|1; 5|1"},
			},
		}},
		{Name: "a short key keeps case and spaces, and outgrows its index", Settings: suite.Settings{"hard_delete": true}, Steps: []suite.Step{
			{Input: suite.Closed(suite.Ours(1, "1 id text(9); 2 a text(9)"), suite.Row(`"id":"k"`), suite.Row(`"id":"K"`), suite.Row(`"id":"k "`))},
			{
				SQL:   "CREATE INDEX by_a ON t (a, id)",
				Input: suite.Closed(suite.Ours(2, "1 id text; 2 a text"), suite.Row(`"id":"`+long+`"`), suite.Row(`"id":"K","a":"x"`), suite.Delete(`"id":"k"`)),
				Want:  suite.Want{"SELECT length(id), a FROM t ORDER BY 1": "1|x; 2|NULL; 5000|NULL", indexes: "by_a"},
			},
		}},
		{Name: "an adopted key stops ignoring case", Settings: suite.AdoptAll, Steps: []suite.Step{{
			SQL:   "CREATE TABLE t (id varchar(9) PRIMARY KEY, a varchar(9)) ENGINE = MyISAM CHARACTER SET latin1; INSERT INTO t VALUES ('k', 'é')",
			Input: suite.Closed(suite.Ours(1, "1 id text(9); 2 a text(9)"), suite.Row(`"id":"K","a":"😀"`)),
			Want:  suite.Want{"SELECT id, a FROM t ORDER BY id": "K|😀; k|é", "SELECT engine FROM information_schema.tables WHERE table_schema = database() AND table_name = 't'": "InnoDB"},
		}}},
		{Name: "many wide varchars", Steps: []suite.Step{{
			Input: suite.Closed(suite.Ours(1, broad), suite.Row(broadRow), suite.Ours(2, broad+"; 99 more text(9000)")),
			Want:  suite.Want{"SELECT char_length(c1), char_length(c30), more FROM t": "2000|2000|NULL"},
		}}},
		{Name: "many narrow varchars, all full", Steps: []suite.Step{{
			Input: suite.Closed(suite.Ours(1, narrow), suite.Row(narrowRow)), Want: suite.Want{"SELECT char_length(c1), char_length(c150) FROM t": "60|60"},
		}}},
		{Name: "names", Steps: []suite.Step{{
			Input: suite.Closed(
				suite.Ours(1, "1 id int64; 2 "+ideographs+" int32; 3 a😀 int32; 4 `?% int32"), suite.Row(`"id":1,"`+ideographs+`":2,"a😀":3,"`+"`"+`?%":4`),
				suite.Shape{ID: "2", Table: accents, Columns: "1 id int64"}.Line(), suite.Shape{ID: "3", Table: "T", Columns: "1 id int64"}.Line(),
				suite.Shape{ID: "4", Table: "u ", Columns: "1 id int64"}.Line(), suite.Shape{ID: "5", Table: ideographs, Columns: "1 id int64"}.Line()),
			Want: suite.Want{
				"SELECT * FROM t": "1|2|3|4|NULL|1", "SELECT `" + ideographs + "` FROM t": "2", "SELECT count(*) FROM `" + accents + "`": "0",
				"SELECT count(*) FROM information_schema.tables WHERE table_schema = database() AND table_name NOT LIKE '\\_segue%'": "5",
			},
		}}},
	}
	onBoth(t, func(t *testing.T, d suite.Destination) { suite.RunScenarios(t, d, scenarios) })
}

func TestNineHundredSparseColumns(t *testing.T) {
	t.Parallel()
	shape, row := wide(900, "text", 30, strings.Repeat("x", 500))
	onBoth(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		if target.Kind == "mysql" {
			p := target.Start(t, nil)
			p.Send(suite.Closed(suite.Ours(1, shape))...)
			if exit, _, stderr := p.Finish(t); exit != 2 || !strings.Contains(stderr, "SESSION_VARIABLES_ADMIN") {
				t.Fatalf("without the privilege: exit %d: %s", exit, stderr)
			}
			target.AdminExec(t, "GRANT SESSION_VARIABLES_ADMIN ON *.* TO "+target.Name)
		}
		finish(t, target.Start(t, nil), suite.Ours(1, shape), suite.Row(row), suite.Ours(2, shape+"; 901 more text"))
		target.Check(t, suite.Want{"SELECT c1, length(c900), more FROM t": "NULL|500|NULL"})
	})
}

func TestRefusesTheSourceTable(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		variables := map[string]string{}
		for _, row := range target.Rows(t, mysqlurl.ServerVariables) {
			variables[row[0]] = row[1]
		}
		server := mysqlurl.Server(variables, target.Kind == "mariadb")
		for schema, want := range map[string]int{"": 2, target.Name + "_copy": 0} {
			p := target.Start(t, suite.Settings{"schema": schema})
			p.Send(suite.Closed(suite.Shape{System: "mysql", Schema: target.Name, Columns: "1 id int64", Server: server}.Line())...)
			if exit, _, stderr := p.Finish(t); exit != want {
				t.Errorf("into %q: exit %d, want %d: %s", schema, exit, want, stderr)
			}
		}
	})
}
