package taptest

import "segue/tests/replica"

func policy(name string) replica.Settings { return replica.Settings{"schema_changes": name} }

const numberColumn = `CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(20)); INSERT INTO t VALUES (1, 10, 'b1'), (2, 20, 'b2');`

var policyScenarios = []Scenario{
	{
		Name: "fail applies green changes, and stops at any other",
		Ways: []Way{Log, BareLog}, NeedsIDs: true,
		Steps: []Step{
			{SQL: twoColumns, Target: policy("fail")},
			{SQL: `ALTER TABLE t ADD COLUMN c int DEFAULT 1`, Want: Want{Changes: []string{"t add_column c"}}},
			{
				SQL:  `ALTER TABLE t RENAME COLUMN a TO d; UPDATE t SET d = 'new'`,
				Want: Want{Exit: 4, Log: []string{"rename_column"}, Query: `SELECT a FROM {t} WHERE id = 1`, Rows: []string{"a1"}},
			},
			{Want: Want{Exit: 4}},
			{Target: policy("follow"), Want: Want{Changes: []string{"t rename_column d"}, Unparked: onlyT}},
		},
	},
	{
		Name: "additive never takes anything away",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: numberColumn + otherTable, Target: replica.Settings{"schema_changes": "additive", "on_drop": "drop"}},
			{
				SQL: `ALTER TABLE t RENAME COLUMN b TO c; UPDATE t SET c = 'new' WHERE id = 1`,
				Want: Want{
					Changes: []string{"t rename_column c"}, Ignore: columnsOfT("b"),
					Query: `SELECT b, c FROM {t} ORDER BY id`, Rows: []string{"b1|new", "b2|b2"},
				},
			},
			{
				SQL:  `ALTER TABLE t ALTER COLUMN a TYPE text; INSERT INTO t VALUES (3, 'thirty', NULL)`,
				Want: Want{Changes: []string{"t change_type a"}, Recopied: onlyT, Columns: map[string][]string{"t_backup": nil}},
			},
			{
				SQL:  `ALTER TABLE other RENAME TO another; INSERT INTO another VALUES (2)`,
				Want: Want{Changes: []string{"another rename_table"}, Query: `SELECT id FROM {other}`, Rows: []string{"1"}},
				// Such a source renames its tables once the log is drained.
				WantByDDL: &Want{Changes: []string{"another rename_table"}, Query: `SELECT id FROM {other} ORDER BY id`, Rows: []string{"1", "2"}},
			},
			{
				SQL:  `DELETE FROM t WHERE id = 3; ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, c)`,
				Want: Want{Exit: 4, AnyWay: true, Log: []string{"change_key"}},
			},
			{Target: policy("follow"), Want: Want{Changes: []string{"t change_key", "t swap_table"}, Recopied: onlyT}},
		},
	},
	{
		Name: "rows kept through a truncate outlive a later copy",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: threeRows, Target: replica.Settings{"on_truncate": "ignore", "hard_delete": true}},
			{
				SQL:  `TRUNCATE t; INSERT INTO t VALUES (4, 'four')`,
				Want: Want{Differs: true, Query: `SELECT id FROM {t} ORDER BY id`, Rows: []string{"1", "2", "3", "4"}},
			},
			{
				SQL: `DELETE FROM t`, Args: []string{"--full-refresh"},
				Want: Want{Differs: true, Query: `SELECT id FROM {t} ORDER BY id`, Rows: []string{"1", "2", "3"}},
			},
		},
	},
	{
		Name: "what users made in the destination survives",
		Ways: []Way{Log}, NeedsIDs: true,
		Steps: []Step{
			{SQL: numberColumn, Target: dropWhatIsDropped},
			{
				InDestination: `ALTER TABLE {t} ADD COLUMN note text; UPDATE {t} SET note = 'mine' WHERE id = 1;
					CREATE VIEW report AS SELECT id, a, note FROM {t}; CREATE INDEX by_b ON {t} (b); CREATE TABLE mine (n int)`,
				SQL: `ALTER TABLE t RENAME COLUMN b TO c; UPDATE t SET a = 11 WHERE id = 1`,
				Want: Want{
					Changes: []string{"t rename_column c"}, Ignore: columnsOfT("note"),
					Query: `SELECT * FROM report ORDER BY id`, Rows: []string{"1|11|mine", "2|20|NULL"},
				},
			},
			{
				SQL: `ALTER TABLE t ALTER COLUMN a TYPE text; INSERT INTO t VALUES (3, 'thirty', NULL)`,
				Want: Want{
					Changes: []string{"t change_type a", "t swap_table"}, Recopied: onlyT,
					Query: `SELECT * FROM report ORDER BY id`, Rows: []string{"1|11|mine", "2|20|NULL", "3|thirty|NULL"},
				},
			},
			{SQL: `ALTER TABLE t DROP COLUMN a`, Want: Want{Exit: 4, Log: []string{"report"}}},
			{InDestination: `DROP VIEW report`, Want: Want{Changes: []string{"t drop_column a"}, Unparked: onlyT, Query: `SELECT count(*) FROM mine`, Rows: []string{"0"}}},
		},
	},
}
