package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

var destination = suite.Destination{
	Executable: "target-sqlite",
	Open:       servers.SQLite,
	Tables:     "SELECT name FROM sqlite_schema WHERE type = 'table'",
	Columns:    "SELECT name FROM pragma_table_info($1)",
}

func TestSuite(t *testing.T) { suite.Run(t, destination) }

func TestSQLite(t *testing.T) {
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "every kind", Steps: []suite.Step{{
			Input: suite.Closed(
				suite.Ours(1, "1 id int32; 2 b bool; 3 d decimal(30,2); 4 f float64; 5 ts timestamp(3); 6 tags array:text[]; 7 s text"),
				suite.Row(`"id":1,"b":true,"d":1234567890123456789012.50,"f":0.30000000000000004,"ts":"0044-03-15T08:00:00 BC","tags":["a",null],"s":"a\u0000b"`),
				suite.Row(`"id":2,"b":false,"f":"NaN"`), suite.Row(`"id":3,"f":"-Infinity"`)),
			Want: suite.Want{
				"SELECT b, d, f, ts, tags, hex(s) FROM t WHERE id = 1": `1|1234567890123456789012.50|0.30000000000000004|0044-03-15T08:00:00 BC|["a",null]|610062`,
				"SELECT f FROM t WHERE id > 1 ORDER BY id":             "NaN; -Inf",
			},
		}}},
		{Name: "a change of type keeps the table's own definition and triggers", Settings: suite.AdoptAll, Steps: []suite.Step{{
			SQL: `CREATE TABLE t (id INTEGER PRIMARY KEY, [a] decimal(10, 2), twice AS (id * 2)); INSERT INTO t VALUES (1, 0.1);
				CREATE TABLE seen (id); CREATE TRIGGER watch AFTER INSERT ON t BEGIN INSERT INTO seen VALUES (new.id); END`,
			Input: []string{suite.Theirs(`"id"`, `"id":{"type":"integer"},"a":{"type":"number"}`), suite.Row(`"id":2,"a":0.12345678901234567890123`)},
			Want:  suite.Want{"SELECT a, twice FROM t ORDER BY id": "0.1|2; 0.12345678901234567890123|4", "SELECT id FROM seen": "2"},
		}}},
	})
}

func TestRefusesTheSourceTable(t *testing.T) {
	target := suite.NewTarget(t, destination)
	target.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY)")
	path, err := filepath.EvalSymlinks(strings.TrimPrefix(target.URL, "sqlite:"))
	if err != nil {
		t.Fatal(err)
	}
	p := target.Start(t, nil)
	p.Send(suite.Closed(suite.Shape{Schema: "main", Columns: "1 id int64", System: "sqlite", Server: path}.Line())...)
	if exit, _, stderr := p.Finish(t); exit != 2 || !strings.Contains(stderr, "source table itself") {
		t.Errorf("exit %d: %s", exit, stderr)
	}
}

func TestReadingCreatesNoFile(t *testing.T) {
	dir := t.TempDir()
	p := suite.NewTarget(t, destination).Start(t, suite.Settings{"url": "sqlite:" + filepath.Join(dir, "new.db")}, "state", "show")
	exit, stdout, stderr := p.Finish(t)
	if files, _ := os.ReadDir(dir); exit != 0 || stdout != "" || len(files) > 0 {
		t.Errorf("exit %d, stdout %q, files %v: %s", exit, stdout, files, stderr)
	}
}
