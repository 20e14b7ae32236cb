package targettest

import (
	"slices"
	"strings"
)

// AdoptAll lets a target take over any table.
var AdoptAll = Settings{"adopt_tables": map[string]bool{"*": true}}

var (
	fromEU      = Shape{Epoch: "eu", Server: "eu", Columns: idA}
	fromEUAgain = Shape{Epoch: "eu2", Server: "eu", Columns: idA}
	fromUS      = Shape{Epoch: "us", Server: "us", Columns: idA}
)

const (
	usersTable = `CREATE TABLE t (id bigint PRIMARY KEY, a text); INSERT INTO t VALUES (7, 'mine')`
	liveIDs    = "SELECT id FROM t WHERE _sdc_deleted_at IS NULL ORDER BY id"
)

// copyOf is a whole copy of public.t, with the one row that fields gives.
func copyOf(shape Shape, version int, fields string) []string {
	return Closed(shape.Line(), RowOf("t", version, fields), Activate(version))
}

func named(pipeline string) Settings { return Settings{"name": pipeline} }

// withIdentity adds JSON members to a SCHEMA's x-segue.
func withIdentity(line, members string) string {
	return strings.Replace(line, `"version_reason"`, members+`,"version_reason"`, 1)
}

// theirStream is a SCHEMA and one RECORD of another tap.
func theirStream(stream, a string) []string {
	rename := strings.NewReplacer(`"public-t"`, `"`+stream+`"`)
	return []string{rename.Replace(Theirs(`"id"`, theirIDA)), rename.Replace(Row(`"id":1,"a":"` + a + `"`))}
}

var ownershipScenarios = []Scenario{
	{Name: "a user's table with rows is taken only on the user's word", Steps: []Step{
		{SQL: usersTable, Input: copyOf(fromEU, 1, `"id":1`), Exit: 4, Stderr: "adopt_tables", Want: Want{"SELECT * FROM t": "7|mine"}},
		{Input: []string{Activate(1), Theirs("", theirIDA), Activate(1)}, Exit: 4, Stderr: "no Singer target", Want: Want{"SELECT * FROM t": "7|mine"}},
		{Settings: Settings{"adopt_tables": map[string]bool{"*": true, "public-t": false}}, Input: copyOf(fromEU, 1, `"id":1`), Exit: 4, Stderr: "forbids"},
		{Settings: Settings{"adopt_tables": map[string]bool{"public-t": true}}, Input: copyOf(fromEU, 1, `"id":1`), Want: Want{liveIDs: "1"}},
		{Input: copyOf(fromEU, 2, `"id":2`), Want: Want{liveIDs: "2"}},
	}},
	{Name: "an empty table is adopted unasked, but not by a copy of it", Steps: []Step{
		{
			SQL:   `CREATE TABLE t (id bigint PRIMARY KEY, a text)`,
			Input: Closed(Ours(1, idA+"; 3 _sdc_deleted_at_source timestamptz(6); 4 _sdc_table_version int64")), Exit: 4, Stderr: "swapped", Want: Want{"columns t": "id a"},
		},
		{Input: copyOf(fromEU, 1, `"id":1`), Want: Want{liveIDs: "1"}},
	}},
	{Name: "a table with Segue's columns and no record is of an unknown source", Steps: []Step{
		{Input: copyOf(fromEU, 1, `"id":1`)},
		{SQL: "CREATE TABLE u AS SELECT * FROM t", Input: Closed(Shape{Epoch: "eu", ID: "200", Table: "u", Columns: idA}.Line()), Exit: 4, Stderr: "no pipeline has a record"},
		{SQL: "DELETE FROM _segue_tables", Input: copyOf(fromUS, 2, `"id":2`), Exit: 4, Stderr: "no pipeline has a record", Want: Want{liveIDs: "1"}},
	}},
	{Name: "a user's table in place of a loaded one is the user's", Settings: Settings{"on_drop": "drop"}, Steps: []Step{
		{Input: []string{Theirs(`"id"`, theirIDA), Row(`"id":1`)}},
		{SQL: "DROP TABLE t; " + usersTable, Input: []string{Activate(2), Theirs(`"id"`, theirIDA)}, Exit: 4, Stderr: "no Singer target"},
		{Input: Closed(Shape{Columns: idA, Dropped: true}.Line()), Want: Want{"SELECT * FROM t": "7|mine"}},
	}},
	{Name: "a user's table in place of an incoming one is not dropped", Steps: []Step{
		{Input: slices.Concat(copyOf(Shape{Columns: idA}, 1, `"id":1`), Closed(Ours(2, "1 id int64; 2 a bool")))},
		{
			SQL:   "DROP TABLE t; DROP TABLE t_incoming; CREATE TABLE t_incoming (id bigint); INSERT INTO t_incoming VALUES (7)",
			Input: copyOf(Shape{Number: 2, Columns: "1 id int64; 2 a bool"}, 2, `"id":2`),
			Want:  Want{"SELECT id FROM t_incoming": "7", liveIDs: "2"},
		},
	}},
	{Name: "a second source under the same name is refused the table", Settings: Settings{"on_drop": "drop"}, Steps: []Step{
		{Input: copyOf(fromEU, 1, `"id":1`)},
		{Input: copyOf(fromUS, 2, `"id":2`), Exit: 4, Stderr: "of the database eu"},
		{Input: Closed(Shape{Epoch: "us", Server: "us", Schema: "us", Columns: idA}.Line()), Exit: 4, Stderr: "of the database eu"},
		{Input: Closed(Shape{Epoch: "us", Server: "us", Columns: idA, Dropped: true}.Line())},
		{Input: []string{Activate(3), Theirs(`"id"`, theirIDA)}, Exit: 4, Stderr: "another maker's tap", Want: Want{"tables": "t", liveIDs: "1"}},
		{Input: copyOf(fromEUAgain, 4, `"id":4`), Want: Want{liveIDs: "4"}},
		{Input: Closed(withIdentity(Shape{Epoch: "moved", Server: "replica", Columns: idA}.Line(), `"lineage":"eu2"`), RowOf("t", 4, `"id":5`)), Want: Want{liveIDs: "4; 5"}},
		{Settings: AdoptAll, Input: copyOf(fromUS, 6, `"id":6`), Want: Want{liveIDs: "6"}},
		{Input: copyOf(fromEU, 7, `"id":7`), Exit: 4, Want: Want{liveIDs: "6"}},
	}},
	{Name: "a second source under another name is refused the table", Steps: []Step{
		{Settings: named("eu"), Input: copyOf(fromEU, 1, `"id":1`)},
		{Settings: named("us"), Input: copyOf(fromUS, 2, `"id":2`), Exit: 4, Stderr: `belongs to the pipeline "eu"`},
		{Settings: named("us"), Args: []string{"vet"}, Input: []string{fromUS.Line()}, Stdout: `"blocks":true`},
		{Settings: named("rest"), Input: theirStream("public-t", "x"), Exit: 4, Stderr: "nothing shows", Want: Want{liveIDs: "1"}},
		{SQL: "DROP TABLE t", Settings: named("us"), Input: copyOf(fromUS, 3, `"id":3`)},
		{Settings: named("eu"), Input: copyOf(fromEU, 4, `"id":4`), Exit: 4, Stderr: `"us" has taken`, Want: Want{liveIDs: "3"}},
	}},
	{Name: "the same source under another name takes the table over", Steps: []Step{
		{Settings: named("old"), Input: copyOf(fromEU, 1, `"id":1`)},
		{Settings: named("new"), Input: Closed(withIdentity(fromEUAgain.Line(), `"filter":"f00"`)), Exit: 4, Stderr: "same where"},
		{Settings: named("new"), Input: Closed(withIdentity(fromEUAgain.Line(), `"withheld":["card"]`)), Exit: 4, Stderr: "same where"},
		{
			Settings: named("new"), Input: copyOf(fromEUAgain, 2, `"id":2`),
			Want: Want{liveIDs: "2", "SELECT pipeline FROM _segue_tables": "new"},
		},
		{Settings: named("old"), Args: []string{"--run", "1"}, Input: Closed(fromEU.Line(), Row(`"id":3`)), Exit: 6},
		{Settings: named("old"), Input: Closed(fromEU.Line(), Row(`"id":3`)), Exit: 4, Stderr: `"new" has taken`, Want: Want{liveIDs: "2"}},
		{Settings: Settings{"name": "old", "adopt_tables": AdoptAll["adopt_tables"]}, Input: copyOf(fromEU, 4, `"id":4`), Want: Want{liveIDs: "4"}},
		{Settings: named("new"), Input: Closed(fromEUAgain.Line()), Exit: 4, Stderr: `"old" has taken`},
	}},
	{Name: "another pipeline's backup is never taken", Steps: []Step{
		{Input: slices.Concat(copyOf(fromEU, 1, `"id":1`), copyOf(Shape{Epoch: "eu", Server: "eu", Number: 2, Columns: "1 id int64; 2 a bool"}, 2, `"id":2`))},
		{
			Settings: Settings{"name": "other", "adopt_tables": AdoptAll["adopt_tables"]}, Input: theirStream("t_backup", "x"),
			Exit: 4, Stderr: "keeps earlier or later rows", Want: Want{"SELECT id, a FROM t_backup": "1|NULL"},
		},
	}},
	{Name: "the default schema's table gets the bare name, even if it comes later", Steps: []Step{
		{Input: Closed(withIdentity(Shape{Schema: "archive", ID: "200", Columns: idA}.Line(), `"default_schema":"public","shadowed":true`)), Stderr: "the name", Want: Want{"tables": "archive_t"}},
		{Input: Closed(Ours(1, idA)), Want: Want{"tables": "archive_t t"}},
		{Args: []string{"tables"}, Stdout: `archive_t","rows"`},
	}},
	{Name: "another tap's streams of one name are told apart by their schemas", Steps: []Step{
		{
			Input:  slices.Concat(theirStream("cost-type", "cost"), theirStream("pay-type", "pay"), theirStream("archive-t", "old"), []string{State(1)}, theirStream("public-t", "new")),
			Stderr: "pay_type, because",
			Want:   Want{"tables": "archive_t pay_type t type", "SELECT a FROM pay_type": "pay", "SELECT a FROM t": "new", "SELECT a FROM archive_t": "old"},
		},
		// A name that an earlier run gave stays, also after its table is lost.
		{SQL: "DROP TABLE pay_type", Input: slices.Concat(theirStream("public-type", "late"), theirStream("pay-type", "pay")), Want: Want{"tables": "archive_t pay_type public_type t type"}},
	}},
}
