package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
)

const (
	idAB    = "1 id int64; 2 a text(9); 3 b text(9)"
	indexes = "SELECT DISTINCT index_name FROM information_schema.statistics WHERE table_schema = database() AND table_name = 't' AND index_name LIKE 'by%'"
)

var oneRow = suite.Step{Input: suite.Closed(suite.Ours(1, idAB), suite.Row(`"id":1,"a":"was a","b":"was b"`))}

func TestUsersThingsSurvive(t *testing.T) {
	t.Parallel()
	renamed := suite.Closed(suite.Shape{Number: 2, Table: "u", Columns: "1 id int64; 2 b text(9); 3 a text(9)"}.Line())
	scenarios := []suite.Scenario{
		{Name: "views follow renames", Steps: []suite.Step{oneRow, {
			SQL: "CREATE TABLE u2 (id int, a text); INSERT INTO u2 VALUES (1, 'other'); CREATE VIEW plain (x, y) AS SELECT a, '`t`.`a`' FROM t;" +
				`CREATE VIEW joined AS SELECT p.a, q.a AS other, (SELECT max(b) FROM t WHERE t.id = q.id) AS b FROM u2 q JOIN t p USING (id);
				CREATE VIEW nested AS WITH c AS (SELECT a FROM t) SELECT trim(LEADING 'w' FROM c.a) AS a FROM c UNION ALL SELECT d.b FROM (SELECT b FROM t) d`,
			Input: renamed,
			Want: suite.Want{
				"SELECT x, y FROM plain": "was a|`t`.`a`", "SELECT a, other, b FROM joined": "was a|other|was b",
				"SELECT a FROM nested ORDER BY 1": "as a; was b", "SELECT a FROM u": "was b",
			},
		}}},
		{Name: "a view that cannot follow stops the whole change", Steps: []suite.Step{oneRow, {
			SQL:   "CREATE TABLE u2 (a text); CREATE VIEW twice AS SELECT (SELECT x.a FROM t x) AS one, (SELECT x.a FROM u2 x) AS other",
			Input: renamed, Exit: 4, Stderr: "twice", Want: suite.Want{"SELECT a FROM t": "was a", "SELECT count(*) FROM _segue_journal": "0"},
		}}},
		{Name: "indexes, constraints and triggers move to a rebuilt table", Steps: []suite.Step{oneRow, {
			SQL: `CREATE INDEX by_a ON t (a, b); ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0); CREATE TABLE seen (id bigint);
				CREATE TABLE child (id bigint, CONSTRAINT up FOREIGN KEY (id) REFERENCES t (id)); INSERT INTO child VALUES (1);
				CREATE TRIGGER watch AFTER INSERT ON t FOR EACH ROW BEGIN INSERT INTO seen VALUES (new.id); END`,
			Input: suite.Closed(suite.Ours(2, "1 id int64; 2 a bytes; 3 b int32"), suite.RowOf("t", 2, `"id":1`), suite.Activate(2)),
		}, {
			SQL: "INSERT INTO t (id) VALUES (2); INSERT INTO child VALUES (2)",
			Want: suite.Want{
				indexes: "by_a", "SELECT id FROM seen": "2",
				"SELECT constraint_name FROM information_schema.table_constraints WHERE table_schema = database() AND table_name = 't' AND constraint_type = 'CHECK'": "positive",
			},
		}}},
		{Name: "a user's unique index does not merge rows", Steps: []suite.Step{oneRow, {
			SQL:   "CREATE UNIQUE INDEX one_a ON t (a)",
			Input: suite.Closed(suite.Ours(1, idAB), suite.Row(`"id":1,"a":"was a","b":"new"`), suite.State(1), suite.Ours(2, idAB), suite.Row(`"id":2,"a":"was a"`)),
			Exit:  1, Stderr: "unique index", Want: suite.Want{"SELECT id, b FROM t": "1|new"},
		}}},
		{Name: "a new key of a new column is refused before the column is added", Steps: []suite.Step{
			{Input: []string{suite.Theirs(`"id"`, `"id":{"type":"integer"}`), suite.Row(`"id":1`)}},
			{Input: []string{suite.Theirs(`"k"`, `"id":{"type":"integer"},"k":{"type":"integer"}`)}, Exit: 4, Stderr: "repeated", Want: suite.Want{"columns t": "id"}},
		}},
	}
	onBoth(t, func(t *testing.T, d suite.Destination) { suite.RunScenarios(t, d, scenarios) })
}

func TestGrantsFollowRenames(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		finish(t, target.Start(t, nil), oneRow.Input...)
		reader := target.Name + "_reader"
		target.AdminExec(t, "CREATE USER "+reader+"; GRANT SELECT, UPDATE (a) ON t TO "+reader+"; CREATE VIEW admins AS SELECT a FROM t")
		renamed := suite.Shape{Number: 2, Table: "u", Columns: "1 id int64; 2 c text(9); 3 b text(9)"}.Line()

		p := target.Start(t, nil)
		p.Send(suite.Closed(renamed)...)
		if exit, _, stderr := p.Finish(t); exit != 4 {
			t.Fatalf("with another definer's view: exit %d: %s", exit, stderr)
		}
		target.Check(t, suite.Want{"SELECT a FROM admins": "was a"})

		finish(t, target.Start(t, suite.Settings{"url": target.AdminURL}), renamed)
		var got string
		err := target.Admin(t).QueryRow("SELECT group_concat(concat_ws(' ', table_name, table_priv, (SELECT group_concat(table_name, '.', column_name) "+
			"FROM mysql.columns_priv WHERE user = ?))) FROM mysql.tables_priv WHERE user = ?", reader, reader).Scan(&got)
		if want := "u Select u.c"; err != nil || got != want {
			t.Errorf("the grants are %q, want %q (%v)", got, want, err)
		}
		target.Check(t, suite.Want{"SELECT a FROM admins": "was a"})
	})
}
