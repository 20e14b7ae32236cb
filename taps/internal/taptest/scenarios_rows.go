package taptest

import "segue/tests/replica"

const (
	threeRows = `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t VALUES (1, 'one'), (2, 'two'), (3, 'three');`
	// marks reads every row of t in the destination, deleted or not.
	marks = `SELECT id, a, CASE WHEN _sdc_deleted_at IS NULL THEN 'live' ELSE 'deleted' END FROM {t} ORDER BY id`
)

var hardDelete = replica.Settings{"hard_delete": true}

var rowScenarios = []Scenario{
	{
		Name: "inserts, updates and hard deletes",
		Ways: []Way{Full, BareFull, Log, BareLog, Following},
		Steps: []Step{
			{SQL: threeRows, Target: hardDelete},
			{SQL: `INSERT INTO t VALUES (4, 'four'); UPDATE t SET a = 'uno' WHERE id = 1; DELETE FROM t WHERE id = 2`},
			{
				SQL: `INSERT INTO t VALUES (5, 'a'); DELETE FROM t WHERE id = 5; INSERT INTO t VALUES (5, 'b'), (6, 'gone');
				      DELETE FROM t WHERE id = 6`,
				Then: []string{`UPDATE t SET a = NULL WHERE id = 3`, `BEGIN; DELETE FROM t; ROLLBACK`},
			},
		},
	},
	{
		Name: "a soft delete keeps the values, and an insert clears the mark",
		Ways: []Way{Full, Log},
		Steps: []Step{
			{SQL: threeRows},
			{
				SQL:  `DELETE FROM t WHERE id > 1`,
				Want: Want{Query: marks, Rows: []string{"1|one|live", "2|two|deleted", "3|three|deleted"}},
			},
			{
				SQL:  `INSERT INTO t VALUES (2, 'back'), (3, 'three')`,
				Want: Want{Query: marks, Rows: []string{"1|one|live", "2|back|live", "3|three|live"}},
			},
		},
	},
	{
		Name: "the log carries only what changed",
		Ways: []Way{Log},
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t SELECT i, 'x'` + Series(100)},
			{Want: Want{MostRows: NoRows}},
			{SQL: `UPDATE t SET a = 'y' WHERE id = 7; DELETE FROM t WHERE id = 8`, Want: Want{MostRows: 2}},
			{Want: Want{MostRows: NoRows}},
		},
	},
	{
		Name: "truncate",
		Ways: []Way{Full, Log, Following},
		Steps: []Step{
			{SQL: threeRows, Target: hardDelete},
			{SQL: `INSERT INTO t VALUES (4, 'before'); TRUNCATE t; INSERT INTO t VALUES (1, 'one'), (5, 'after')`},
			{SQL: `TRUNCATE t`, Then: []string{`INSERT INTO t VALUES (6, 'between')`, `TRUNCATE t`}},
			{SQL: `INSERT INTO t VALUES (7, 'again')`},
		},
	},
	{
		Name: "values",
		Ways: []Way{Full, Log},
		Steps: []Step{
			{SQL: `CREATE TABLE t (id bigint PRIMARY KEY, n bigint, d decimal(12,2), f double precision, b boolean, day date, s text);
				INSERT INTO t VALUES ` + awkwardRows},
			{SQL: `DELETE FROM t WHERE id = 9007199254740993`},
			{SQL: `DELETE FROM t; INSERT INTO t VALUES ` + awkwardRows},
			{SQL: `UPDATE t SET s = CASE WHEN s = '' THEN NULL WHEN s IS NULL THEN '' ELSE s END`},
		},
	},
	{
		Name: "a destination table that is gone is copied again",
		Ways: []Way{Log},
		Steps: []Step{
			{SQL: threeRows},
			{InDestination: `DROP TABLE {t}`, Want: Want{Recopied: []string{"t"}}},
		},
	},
}

// awkwardRows has neighbours past 2^53, the empty string beside NULL, and text that each layer must escape.
const awkwardRows = `
	(9007199254740992, 9223372036854775807, 9999999999.99, 0.1, true, '2024-02-29', ''),
	(9007199254740993, -9223372036854775807, -0.01, 1.7976931348623157e308, false, '0001-01-01', NULL),
	(-9007199254740993, 9007199254740993, 0, 2.5e-300, NULL, '9999-12-31', 'NULL'),
	(1, NULL, NULL, NULL, NULL, NULL, '\N'),
	(2, 0, 1.5, 3, true, NULL, 'it''s "quoted", back\slash, tab	and
line'),
	(3, 0, 1, 0.30000000000000004, true, NULL, ' żółć 日本語 🦆 '),
	(4, 0, 1, -1e21, true, NULL, '007')`
