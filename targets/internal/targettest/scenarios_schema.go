package targettest

import (
	"strings"

	"segue/schemas"
)

var (
	additive = Settings{"schema_changes": "additive"}
	drop     = Settings{"on_drop": "drop"}
	long     = strings.Repeat("é", 600)
)

var columnScenarios = []Scenario{
	{Name: "a fill reaches old rows and is no default", Steps: []Step{
		twoRows,
		{Input: Closed(Ours(1, idA), Row(`"id":3`), Ours(2, idA+`; 3 b text = "it's \\"; 4 c int32 = 5`), Row(`"id":2,"a":"y"`))},
		{SQL: "INSERT INTO t (id) VALUES (4)", Want: Want{"SELECT b, c FROM t ORDER BY id": `it's \|5; NULL|NULL; it's \|5; NULL|NULL`}},
	}},
	{Name: "columns swap names, and the key is renamed", Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 b text"), Row(`"id":1,"a":"was a","b":"was b"`))},
		{
			Input: Closed(Shape{Number: 2, Columns: "1 k int64; 2 b text; 3 a text", Key: "k"}.Line(), Row(`"k":2,"a":"a"`), Row(`"k":2,"a":"a","b":"b"`)),
			Want:  Want{"SELECT k, a, b FROM t ORDER BY k": "1|was b|was a; 2|a|b", "history": "rename_column k; rename_column b; rename_column a", "tables": "t"},
		},
	}},
	{Name: "a dropped column's name is used again, and its id comes back", Steps: []Step{
		twoRows,
		{Input: Closed(Ours(2, "1 id int64; 3 a int32"), Row(`"id":2,"a":7`)), Want: Want{"SELECT a, a_old FROM t ORDER BY id": "NULL|x; 7|y"}},
		{Input: Closed(Ours(3, "1 id int64; 3 a int32; 2 b text")), Want: Want{"SELECT a, b FROM t ORDER BY id": "NULL|x; 7|y", "columns t": "id b a"}},
	}},
	{Name: "a drop spares users' columns, and stops at their views", Settings: drop, Steps: []Step{
		twoRows,
		{SQL: "ALTER TABLE t ADD COLUMN mine text; CREATE VIEW needs_a AS SELECT a FROM t", Input: Closed(Ours(2, "1 id int64")), Exit: 4, Stderr: "needs_a"},
		{SQL: "DROP VIEW needs_a", Input: Closed(Ours(2, "1 id int64; 3 mine text"), Row(`"id":1,"mine":"theirs"`)), Want: Want{"columns t": "id mine mine_3fd30542", "SELECT count(mine) FROM t": "0"}},
	}},
	{Name: "a new epoch or duplicated ids go by name", Steps: []Step{
		twoRows,
		{Input: Closed(Shape{Epoch: "second", Columns: "2 id int64; 1 a text"}.Line()), Want: Want{marked: "1|x|0; 2|y|0", "history": "none"}},
		{Input: Closed(Shape{Epoch: "second", Columns: "2 id int64; 1 copy text; 1 a text"}.Line()), Want: Want{marked: "1|x|0; 2|y|0", "history": "add_column copy"}},
	}},
	{Name: "additive keeps old names and widens", Settings: additive, Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 n int32"), Row(`"id":1,"a":"x","n":5`), Row(`"id":2,"a":"y"`))},
		{
			Input: Closed(Shape{Number: 2, Columns: "1 k int64; 2 b text; 3 n bool", Key: "k"}.Line(), Row(`"k":2,"b":"z","n":true`), Row(`"k":3,"b":"new"`)),
			Want:  Want{"SELECT id, k, a, b, n FROM t ORDER BY k": "1|1|x|x|5; 2|2|y|z|true; 3|3|NULL|new|NULL"},
		},
		{
			Input: Closed(Shape{Epoch: "second", Columns: "3 k int64; 2 b text; 1 n bool", Key: "k"}.Line(), Row(`"k":3,"b":"newer"`)),
			Want:  Want{"SELECT id, b FROM t WHERE k = 3": "3|newer"},
		},
		{Input: Closed(Shape{Epoch: "second", Number: 3, Columns: "3 k int64; 2 b text; 1 n bool", Key: "b"}.Line()), Exit: 4},
		{
			Input: Closed(Shape{Epoch: "second", Number: 3, Table: "u", Columns: "3 k int64; 2 b text; 1 n bool", Key: "k"}.Line(), RowOf("u", 1, `"k":4`)),
			Want:  Want{"SELECT count(*) FROM t": "3", "SELECT count(*) FROM u": "4"},
		},
	}},
	{Name: "fail applies only green changes", Settings: Settings{"schema_changes": "fail"}, Steps: []Step{
		{Input: Closed(Ours(1, "1 id int32; 2 a text(3)"), Row(`"id":1,"a":"x"`))},
		{
			Input: Closed(Ours(2, idA+"; 3 b text"), Row(`"id":5000000000,"a":"long"`), State(1), Ours(3, "1 id int64; 2 c text; 3 b text; 4 d text")),
			Exit:  4, Stderr: "rename_column", LastLine: Saved(1), Want: Want{"columns t": "id a b", marked: "1|x|0; 5000000000|long|0"},
		},
	}},
	{Name: "inferred columns widen in place, even under fail", Settings: Settings{"schema_changes": "fail"}, Steps: []Step{
		{Input: Closed(
			Ours(1, "1 id int64; ~a a int64; ~b b unknown; ~c c bytes; ~d d timestamptz(6); ~e e unknown; ~f f unknown; ~g g unknown; ~h h unknown"),
			Row(`"id":1,"a":5,"c":"00ff","d":"2026-01-31T08:00:00Z"`),
		)},
		{
			Input: Closed(
				Ours(2, "1 id int64; ~a a text; ~b b int64; ~c c json; ~d d json; ~e e bool; ~f f bytes; ~g g timestamptz(6); ~h h json"),
				Row(`"id":2,"a":"x","b":7,"c":[],"d":{},"e":true,"f":"00","g":"2026-01-31T08:00:00Z","h":{}`),
			),
			Want: Want{"SELECT a, b + 1 FROM t ORDER BY id": "5|NULL; x|8", "tables": "t"},
		},
	}},
	{Name: "replayed rows load into an inferred column that is wider", Steps: []Step{
		{Input: Closed(Ours(3, "1 id int64; ~a a text; ~b b json; ~c c json"), Row(`"id":1,"a":"x","b":{}`))},
		{
			Input: Closed(Ours(2, "1 id int64; ~a a int64; ~b b text; ~c c bytes"), Row(`"id":2,"a":5,"b":"y","c":"00"`)),
			Want:  Want{"SELECT id, a, b FROM t ORDER BY id": `1|x|{}; 2|5|"y"`},
		},
	}},
	{Name: "a column that is inferred afresh starts empty, and stays wide", Steps: []Step{
		{Input: Closed(Ours(1, "1 id int64; ~a a text"), Row(`"id":1,"a":"removed since"`))},
		{
			Input: Closed(
				Shape{Epoch: "second", Columns: "1 id int64"}.Line(), Row(`"id":1`),
				Shape{Epoch: "second", Number: 2, Columns: "1 id int64; ~a a int64"}.Line(), Row(`"id":2,"a":5`),
			),
			Want: Want{"SELECT a FROM t ORDER BY id": "NULL; 5", "columns t": "id a", "tables": "t"},
		},
	}},
	{Name: "another tap's types widen in place", Steps: []Step{
		{Input: []string{Theirs(`"id"`, `"id":{"type":"integer"},"a":{"type":"boolean"},"b":{"type":"string"}`), Row(`"id":1,"a":true,"b":"s"`)}},
		{
			Input: []string{Theirs(`"id"`, theirIDA+`,"b":{"type":"object"}`), Row(`"id":2,"a":"x","b":{}`)},
			Want:  Want{"SELECT a, b FROM t ORDER BY id": `true|"s"; x|{}`, "tables": "t"},
		},
	}},
	{Name: "long and colliding names stay apart", Steps: []Step{
		{Input: Closed(Ours(1, "1 id int64; 2 Id text; 3 "+long+"1 text; 4 "+long+"2 text; 5 ctid text; 6 _rowid_ text; 7 _sdc_table_version text; 8 a\"% text"),
			Row(`"id":1,"Id":"b","`+long+`1":"c","`+long+`2":"d","ctid":"e","_rowid_":"f","_sdc_table_version":"g","a\"%":"h"`))},
		{Want: Want{"SELECT * FROM t": "1|b|c|d|e|f|g|h|NULL|1"}},
	}},
	{Name: "foreign keys are recorded", Steps: []Step{
		twoRows,
		{
			Input: Closed(Shape{Number: 2, Columns: idA, ForeignKeys: []schemas.ForeignKey{{Columns: []string{"a"}, Schema: "s", Table: "p", References: []string{"k"}}}}.Line()),
			Want:  Want{"SELECT to_value, risk FROM _segue_schema_history WHERE number = 2": "(a) references s.p (k)|orange"},
		},
	}},
}

var tableScenarios = []Scenario{
	{Name: "tables swap names", Steps: []Step{
		twoRows,
		{Input: Closed(Shape{ID: "200", Table: "u", Columns: idA}.Line(), RowOf("u", 1, `"id":9,"a":"u"`))},
		{
			Input: Closed(Shape{Number: 2, Table: "u", Columns: idA}.Line(), RowOf("u", 1, `"id":3`), Shape{Number: 2, ID: "200", Columns: idA}.Line(), Row(`"id":8`)),
			Want:  Want{"tables": "t u", "SELECT id FROM t ORDER BY 1": "8; 9", "SELECT id FROM u ORDER BY 1": "1; 2; 3"},
		},
	}},
	{Name: "a dropped table is kept, comes back, and gives up its name", Steps: []Step{
		twoRows,
		{Input: Closed(Shape{Number: 2, Columns: idA, Dropped: true}.Line(), Ours(3, idA), Shape{Number: 4, Columns: idA, Dropped: true}.Line())},
		{
			Input: Closed(Shape{ID: "200", Columns: "1 id text"}.Line(), Row(`"id":"new"`)),
			Want:  Want{"SELECT id FROM t": "new", "SELECT count(*) FROM t_old": "2", "history": "drop_table; restore_table; drop_table; replace_table; create_table"},
		},
	}},
	{Name: "a table is dropped unless a view needs it", Settings: drop, Steps: []Step{
		twoRows,
		{SQL: "CREATE VIEW needs_t AS SELECT a FROM t", Input: Closed(Shape{Number: 2, Columns: idA, Dropped: true}.Line()), Exit: 4, Stderr: "needs_t", Want: Want{"tables": "t"}},
		{SQL: "DROP VIEW needs_t", Input: Closed(Shape{Number: 2, Columns: idA, Dropped: true}.Line()), Want: Want{"tables": ""}},
	}},
	{Name: "one name in two schemas", Steps: []Step{
		twoRows,
		{Input: Closed(Shape{ID: "200", Schema: "other", Columns: idA}.Line()), Want: Want{"tables": "other_t t"}},
	}},
	{Name: "an existing table is adopted", Steps: []Step{{
		SQL:   "CREATE TABLE t (id integer PRIMARY KEY, a integer, name varchar, mine text, _sdc_deleted_at varchar); INSERT INTO t VALUES (1, 5, 'n', 'm', NULL), (3, 6, 'o', 'm', NULL)",
		Input: []string{Theirs(`"id"`, theirIDA+`,"Name":{"type":"string"},"b":{"type":"string"}`), Row(`"id":5000000000,"a":"007","Name":"N"`), Delete(`"id":3`)},
		Want:  Want{"columns t": "id a name mine b", marked: "1|5|0; 3|6|1; 5000000000|007|0", "SELECT name, mine FROM t ORDER BY id": "n|m; o|m; N|NULL"},
	}}},
}

var rebuildScenarios = []Scenario{
	{Name: "a rebuild outlasts runs and further changes, and carries users' things", Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 gone text"), Row(`"id":1,"a":"x","gone":"g"`), Row(`"id":2,"a":"y"`))},
		{
			SQL: `CREATE TABLE t_backup (earlier text); ALTER TABLE t ADD COLUMN mine text; UPDATE t SET mine = 'm'; CREATE INDEX by_a ON t (a);
				CREATE VIEW v AS SELECT id, a, mine FROM t; CREATE VIEW w AS SELECT * FROM v`,
			Input: Closed(Ours(2, "1 id int64; 2 b int32"), RowOf("t", 2, `"id":1,"b":10`)),
			Want:  Want{"SELECT * FROM w ORDER BY 1": "1|x|m; 2|y|m", "tables": "t t_backup t_incoming"},
		},
		{Input: Closed(Ours(1, idA+"; 3 gone text"), Row(`"id":7,"a":"stale"`), Activate(1)), Want: Want{"tables": "t t_backup t_incoming"}},
		{
			Input: Closed(Ours(3, "1 id int64; 2 c int64; 4 d int32 = 4"), RowOf("t", 2, `"id":3,"c":30`), Activate(2), RowOf("t", 2, `"id":4`)),
			Want: Want{
				"SELECT * FROM w ORDER BY 1": "1|10|m; 3|30|NULL; 4|NULL|NULL", "SELECT gone, d FROM t WHERE id = 1": "g|4",
				"tables": "t t_backup t_backup_2", "columns t_backup": "earlier", "SELECT count(*) FROM t_backup_2": "2",
				"history": "drop_column gone; rename_column b; change_type b; rename_column c; widen_type c; add_column d; swap_table",
			},
		},
		{SQL: "DROP TABLE t_backup_2; DROP INDEX by_a"},
	}},
	{Name: "the key moves twice, and its old column is dropped", Settings: drop, Steps: []Step{
		twoRows,
		{Input: Closed(Shape{Number: 2, Columns: idA, Key: "id a"}.Line(), RowOf("t", 2, `"id":1,"a":"abandoned"`))},
		{
			Input: Closed(Shape{Number: 3, Columns: "2 a text", Key: "a"}.Line(), RowOf("t", 3, `"a":"x"`), State(1), RowOf("t", 3, `"a":"x"`), Activate(3)),
			Want:  Want{"SELECT a FROM t": "x", "columns t": "a", "tables": "t t_backup"},
		},
	}},
	{Name: "a view that cannot be carried over stops the swap", Settings: drop, Steps: []Step{
		twoRows,
		{
			SQL: "CREATE VIEW needs_id AS SELECT id FROM t", Input: Closed(Shape{Number: 2, Columns: "2 a text", Key: "a"}.Line(), State(1), Activate(2)),
			Exit: 4, Stderr: "needs_id", Want: Want{"SELECT count(*) FROM needs_id": "2"},
		},
	}},
	{Name: "another tap's key changes if the new one is unique", Steps: []Step{
		{Input: []string{Theirs(`"id"`, theirIDA), Row(`"id":1,"a":"x"`), Row(`"id":2,"a":"x"`)}},
		{Input: []string{Theirs(`"a"`, theirIDA)}, Exit: 4, Stderr: "repeated", Want: Want{"tables": "t"}},
		{
			SQL: "UPDATE t SET a = 'y' WHERE id = 2", Input: []string{Theirs(`"a"`, theirIDA), Row(`"id":1,"a":"y"`)},
			Want: Want{marked: "1|x|0; 1|y|0", "tables": "t t_backup"},
		},
	}},
}

var replayScenarios = []Scenario{
	{Name: "a replayed shape undoes nothing", Settings: Settings{"on_drop": "drop", "hard_delete": true}, Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 gone text"), Row(`"id":1`), Shape{Number: 90, Table: "u", Columns: "1 id int64; 2 b text; 4 c int32 = 4"}.Line())},
		{
			Input: Closed(Ours(1, idA+"; 3 gone text"), RowOf("t", 2, `"id":2,"a":"x","gone":"g"`), Activate(2)),
			Want:  Want{"tables": "u", "columns u": "id b c", "SELECT id, b, c FROM u": "2|x|4", "history": "rename_table; drop_column gone; rename_column b; add_column c"},
		},
	}},
	{Name: "a replay from before a key change is skipped", Steps: []Step{
		twoRows,
		{Input: Closed(Shape{Number: 90, Columns: idA, Key: "a"}.Line(), RowOf("t", 2, `"id":1,"a":"x"`), Activate(2))},
		{Input: Closed(Ours(1, idA), Row(`"id":2,"a":"x"`), Delete(`"id":1`)), Want: Want{marked: "1|x|0", "tables": "t t_backup"}},
	}},
}
