package taptest

import "segue/tests/replica"

const stamped = `CREATE TABLE t (id int PRIMARY KEY, a text, at timestamp);
	INSERT INTO t SELECT 100 + i, 'old', '2020-01-01 00:00:00' FROM (SELECT 1 AS i UNION SELECT 2 UNION SELECT 3 UNION SELECT 4) s;
	INSERT INTO t VALUES (1, 'newest', '2020-06-01 12:00:00');`

var incrementalScenarios = []Scenario{
	{
		Name:   "rows from the bookmark on, ties included",
		Ways:   []Way{Incremental, BareIncremental},
		Cursor: "n",
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, a text, n bigint); INSERT INTO t SELECT i, 'x', 9007199254740894 + i` + Series(101)},
			// As a float, this bookmark would round up, past the tie.
			{SQL: `INSERT INTO t VALUES (0, 'tie', 9007199254740995)`, Want: Want{MostRows: 2}},
			{SQL: `UPDATE t SET a = 'y', n = 9007199254740999 WHERE id = 5`, Want: Want{MostRows: 3}},
			{Want: Want{MostRows: 1}},
		},
	},
	{
		Name:   "a tie of more rows than a chunk",
		Ways:   []Way{Incremental},
		Cursor: "n",
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 1)`},
			{SQL: `INSERT INTO t SELECT i, 1` + Series(severalChunks)},
		},
	},
	{
		Name:   "a late commit within the look-back",
		Ways:   []Way{Incremental},
		Cursor: "at",
		Steps: []Step{
			{SQL: stamped},
			{SQL: `INSERT INTO t VALUES (2, 'late', '2020-06-01 11:59:30')`, Want: Want{MostRows: 2}},
		},
	},
	{
		Name:   "a time in the future does not become the bookmark",
		Ways:   []Way{Incremental},
		Cursor: "at",
		Steps: []Step{
			{SQL: stamped + `INSERT INTO t VALUES (2, 'typo', '2999-01-01 00:00:00')`},
			{SQL: `INSERT INTO t VALUES (3, 'now', CURRENT_TIMESTAMP)`, Want: Want{MostRows: 3}},
		},
	},
	{
		Name:   "rows whose replication key is NULL are read by every run",
		Ways:   []Way{Incremental},
		Cursor: "n",
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, a text, n int); INSERT INTO t VALUES (1, 'x', NULL)`},
			{SQL: `INSERT INTO t VALUES (2, 'x', -5), (3, 'x', -4), (4, 'x', -3)`},
			{SQL: `UPDATE t SET a = 'y' WHERE id = 1; INSERT INTO t VALUES (5, 'x', NULL)`, Want: Want{MostRows: 3}},
		},
	},
	{
		Name:   "a delete is not seen until a full refresh",
		Ways:   []Way{Incremental},
		Cursor: "id",
		Steps: []Step{
			{SQL: threeRows},
			{
				SQL:  `DELETE FROM t WHERE id = 1`,
				Want: Want{Differs: true, Query: marks, Rows: []string{"1|one|live", "2|two|live", "3|three|live"}},
			},
			{Args: []string{"--full-refresh"}},
		},
	},
	{
		Name:   "another replication key starts over",
		Ways:   []Way{Incremental},
		Cursor: "id",
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (100, 1)`},
			{
				SQL:  `INSERT INTO t VALUES (1, 2)`,
				Tap:  replica.Settings{"streams": replica.Settings{"t": replica.Settings{"replication_key": "n"}}},
				Want: Want{Recopied: []string{"t"}},
			},
		},
	},
	{
		Name:   "no key or no replication key: read in full, with a warning",
		Ways:   []Way{Incremental},
		Cursor: "n",
		Steps: []Step{
			{
				SQL:  keyless + `CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1), (2)`,
				Want: Want{Log: []string{".t is read in full by each run: it has no key", ".u is read in full by each run: it has no replication key"}},
			},
			{SQL: `INSERT INTO t VALUES (2, NULL); DELETE FROM u WHERE id = 1`},
		},
	},
}
