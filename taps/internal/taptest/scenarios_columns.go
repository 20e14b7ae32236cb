package taptest

import "segue/tests/replica"

const twoColumns = `CREATE TABLE t (id int PRIMARY KEY, a varchar(20), b varchar(20));
	INSERT INTO t VALUES (1, 'a1', 'b1'), (2, 'a2', 'b2'), (3, 'a3', NULL);`

var (
	dropWhatIsDropped = replica.Settings{"on_drop": "drop", "hard_delete": true}
	onlyT             = []string{"t"}
)

// columnsOfT is a Want.Columns.
func columnsOfT(names ...string) map[string][]string { return map[string][]string{"t": names} }

var columnChanges = []Scenario{
	{
		Name: "a column renamed, with and without later writes",
		Ways: []Way{Full, Incremental, Log, BareLog, Following}, Cursor: "id", NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns},
			{
				SQL:  `INSERT INTO t VALUES (4, 'a4', 'b4'); ALTER TABLE t RENAME COLUMN a TO c; INSERT INTO t VALUES (5, 'c5', 'b5')`,
				Want: Want{Changes: []string{"t rename_column c"}, Columns: columnsOfT("id", "c", "b")},
			},
			{SQL: `ALTER TABLE t RENAME COLUMN id TO n`, Want: Want{Changes: []string{"t rename_column n"}}},
			{SQL: `INSERT INTO t VALUES (6, 'c6', 'b6')`},
		},
	},
	{
		Name: "without ids, a rename is a drop and an add",
		Ways: []Way{Full, Incremental}, Cursor: "id", NeedsNoIDs: true,
		Steps: []Step{
			{SQL: twoColumns, Target: dropWhatIsDropped},
			{SQL: `ALTER TABLE t RENAME COLUMN a TO c`, Want: Want{Changes: []string{"t drop_column a", "t add_column c"}, Recopied: onlyT}},
		},
	},
	{
		Name: "rename, write, rename back while stopped",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns},
			{
				SQL:       `ALTER TABLE t RENAME COLUMN a TO c`,
				Then:      []string{`INSERT INTO t VALUES (4, 'y', 'z')`, `ALTER TABLE t RENAME COLUMN c TO a`},
				Want:      Want{Columns: columnsOfT("id", "a", "b")},
				WantByDDL: &Want{Changes: []string{"t rename_column c", "t rename_column a"}, Columns: columnsOfT("id", "a", "b")},
			},
		},
	},
	{
		Name: "two columns swap names",
		Ways: []Way{Log, Following}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns},
			{
				SQL: `UPDATE t SET a = 'before' WHERE id = 1;
					ALTER TABLE t RENAME COLUMN a TO x; ALTER TABLE t RENAME COLUMN b TO a; ALTER TABLE t RENAME COLUMN x TO b;
					UPDATE t SET a = 'after' WHERE id = 2`,
				Want: Want{Changes: []string{"t rename_column a", "t rename_column b"}, Columns: columnsOfT("id", "b", "a")},
				WantByDDL: &Want{
					Changes: []string{"t rename_column x", "t rename_column a", "t rename_column b"}, Columns: columnsOfT("id", "b", "a"),
				},
			},
		},
	},
	{
		Name: "a dropped column is kept, with its last values",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns},
			{
				SQL:  `UPDATE t SET a = 'last' WHERE id = 1; INSERT INTO t VALUES (4, 'a4', 'b4')`,
				Then: []string{`ALTER TABLE t DROP COLUMN a`, `UPDATE t SET b = 'new'; INSERT INTO t VALUES (5, 'b5')`},
				Want: Want{
					Changes: []string{"t drop_column a"}, Ignore: columnsOfT("a"),
					Query: `SELECT a FROM {t} ORDER BY id`, Rows: []string{"last", "a2", "a3", "a4", "NULL"},
				},
			},
		},
	},
	{
		Name: "the last column dropped and one of another type added, between writes",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns, Target: dropWhatIsDropped},
			{
				SQL: `UPDATE t SET b = 'x'; ALTER TABLE t DROP COLUMN b; UPDATE t SET a = 'y' WHERE id = 1;
					ALTER TABLE t ADD COLUMN n int; UPDATE t SET n = 2 WHERE id = 2`,
				Want: Want{Changes: []string{"t drop_column b", "t add_column n"}},
			},
		},
	},
	{
		Name: "a column dropped and its name used again",
		Ways: []Way{Incremental, Log, Following}, Cursor: "id", NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns},
			{
				SQL: `ALTER TABLE t DROP COLUMN b; ALTER TABLE t ADD COLUMN b varchar(20)`,
				Want: Want{
					Changes: []string{"t drop_column b", "t replace_column b", "t add_column b"}, Ignore: columnsOfT("b_old"),
					Query: `SELECT b_old, b FROM {t} WHERE id = 1`, Rows: []string{"b1|NULL"},
				},
			},
		},
	},
	{
		Name: "a name used again, with writes on both sides that look alike",
		Ways: []Way{Log, Following}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns, Target: dropWhatIsDropped},
			{
				SQL: `UPDATE t SET b = 'old' WHERE id = 1; ALTER TABLE t DROP COLUMN b; ALTER TABLE t ADD COLUMN b varchar(20);
					UPDATE t SET b = 'new' WHERE id = 2`,
				Want:      Want{AnyWay: true},
				WantByDDL: &Want{Changes: []string{"t drop_column b", "t add_column b"}},
			},
		},
	},
	{
		Name: "DDL, DML and DDL in quick succession",
		Ways: []Way{Log, BareLog, Following},
		Steps: []Step{
			{SQL: twoColumns, Target: dropWhatIsDropped},
			{
				Then: []string{
					`ALTER TABLE t ADD COLUMN c int`, `UPDATE t SET c = id`, `ALTER TABLE t RENAME COLUMN a TO d`, `UPDATE t SET d = 'd' WHERE id = 1`,
					`ALTER TABLE t DROP COLUMN b`, `INSERT INTO t VALUES (4, 'd4', 4)`, `ALTER TABLE t ADD COLUMN e int DEFAULT 9`,
				},
				Want: Want{Changes: []string{"t add_column c", "t rename_column d", "t drop_column b", "t add_column e"}},
			},
			{
				SQL: `ALTER TABLE t ADD COLUMN brief text; UPDATE t SET brief = 'x', e = 1; ALTER TABLE t ADD COLUMN f int;
					INSERT INTO t (id, f) VALUES (5, 5); ALTER TABLE t DROP COLUMN brief; UPDATE t SET f = 1 WHERE id = 1`,
				Want:      Want{AnyWay: true},
				WantByDDL: &Want{Changes: []string{"t add_column brief", "t add_column f", "t drop_column brief"}},
			},
		},
	},
	{
		Name: "constant defaults fill old rows with no copy",
		Ways: []Way{Log, Following}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns},
			{
				SQL: `INSERT INTO t VALUES (4, 'before', NULL);
					ALTER TABLE t ADD COLUMN s varchar(20) DEFAULT 'it''s "a,b"', ADD COLUMN e varchar(5) DEFAULT '',
						ADD COLUMN d decimal(5,2) DEFAULT 1.5, ADD COLUMN day date DEFAULT '2020-02-29';
					ALTER TABLE t ALTER COLUMN d SET DEFAULT 7; INSERT INTO t (id) VALUES (5)`,
				Want: Want{Changes: []string{"t add_column s", "t add_column e", "t add_column d", "t add_column day"}},
			},
		},
	},
	{
		Name: "a keyless table follows its columns",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: `CREATE TABLE t (a int, b text); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 'x'), (1, 'x'), (1, 'y'), (2, 'z')`},
			{
				SQL: `DELETE FROM t WHERE a = 2; ALTER TABLE t ADD COLUMN c int DEFAULT 5; ALTER TABLE t RENAME COLUMN a TO n;
					UPDATE t SET c = 6 WHERE b = 'y'`,
				Want: Want{Changes: []string{"t add_column c", "t rename_column n"}},
			},
			{SQL: `ALTER TABLE t DROP COLUMN b; DELETE FROM t WHERE c = 5`, Want: Want{Changes: []string{"t drop_column b"}, Ignore: columnsOfT("b")}},
		},
	},
	{
		Name: "types widen in place",
		Ways: []Way{Log, Following}, NeedsIDs: true,
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, a varchar(3), d decimal(4,2), at timestamp(0));
				INSERT INTO t VALUES (1, 'abc', 12.34, '2020-01-01 00:00:01')`},
			{
				SQL: `UPDATE t SET a = 'x'; ALTER TABLE t ALTER a TYPE varchar(9), ALTER d TYPE decimal(9,2), ALTER at TYPE timestamp(6);
					INSERT INTO t VALUES (2, 'abcdefghi', 1234567.89, '2020-01-01 00:00:00.123456')`,
				Want: Want{Changes: []string{"t widen_type a", "t widen_type d", "t widen_type at"}},
			},
			{
				SQL:       `ALTER TABLE t ALTER id TYPE bigint; INSERT INTO t (id) VALUES (9007199254740993)`,
				Want:      Want{Changes: []string{"t widen_type id"}, Recopied: onlyT, Columns: map[string][]string{"t_backup": nil}},
				WantByDDL: &Want{Changes: []string{"t widen_type id"}, Columns: map[string][]string{"t_backup": nil}},
			},
		},
	},
	{
		Name: "timestamp precision is lowered",
		Ways: []Way{Log, Following}, NeedsIDs: true,
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, at timestamp(6)); INSERT INTO t VALUES (1, '2020-01-01 00:00:00.123456')`},
			{
				SQL:  `INSERT INTO t VALUES (2, '2020-01-01 00:00:00.111111'); ALTER TABLE t ALTER COLUMN at TYPE timestamp(2)`,
				Want: Want{Changes: []string{"t change_type at", "t swap_table"}, Recopied: onlyT},
			},
		},
	},
	{
		Name: "a column retyped and then renamed",
		Ways: []Way{Incremental, Log, BareLog}, Cursor: "id", NeedsIDs: true,
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 10)`},
			{
				SQL:  `INSERT INTO t VALUES (2, 20); ALTER TABLE t ALTER COLUMN a TYPE text`,
				Then: []string{`INSERT INTO t VALUES (3, 'thirty')`, `ALTER TABLE t RENAME COLUMN a TO b`},
				Want: Want{
					Changes: []string{"t change_type b", "t rename_column b", "t swap_table"}, Recopied: onlyT,
					Columns: map[string][]string{"t": {"id", "b"}, "t_backup": {"id", "b"}, "t_incoming": nil},
				},
				WantByDDL: &Want{
					Changes: []string{"t change_type a", "t rename_column b", "t swap_table"}, Recopied: onlyT,
					Columns: map[string][]string{"t": {"id", "b"}, "t_backup": {"id", "b"}, "t_incoming": nil},
				},
			},
		},
	},
}
