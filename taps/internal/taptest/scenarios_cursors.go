package taptest

import (
	"strings"
	"testing"

	"segue/tests/replica"
)

const twoKeys = `CREATE TABLE t (id int PRIMARY KEY, a text, created_at timestamp NULL, updated_at timestamp NULL);
	INSERT INTO t VALUES (1, 'x', '2020-01-01 00:00:00', NULL), (2, 'x', '2020-01-02 00:00:00', NULL), (3, 'x', '2020-01-03 00:00:00', NULL),
		(4, 'x', '2020-02-01 00:00:00', NULL);`

var cursorScenarios = []Scenario{
	{
		Name: "a row is read when either key has moved",
		Ways: []Way{Incremental, BareIncremental},
		Steps: []Step{
			{SQL: twoKeys, Tap: forT(replica.Settings{"replication_key": "updated_at", "created_key": "created_at"})},
			{SQL: `UPDATE t SET a = 'y', updated_at = '2020-03-01 00:00:00' WHERE id = 1`, Want: Want{MostRows: 2}},
			{SQL: `INSERT INTO t VALUES (5, 'imported', '2020-04-01 00:00:00', '1999-01-01 00:00:00')`, Want: Want{MostRows: 3}},
			{Want: Want{MostRows: 2}},
		},
	},
	{
		Name: "one key alone gets a warning",
		Ways: []Way{Incremental},
		Steps: []Step{
			{SQL: twoKeys, Tap: forT(replica.Settings{"created_key": "id"}), Want: Want{Log: []string{"updates are missed"}}},
			{SQL: `INSERT INTO t (id) VALUES (5)`, Want: Want{MostRows: 2}},
			{Tap: forT(replica.Settings{"replication_key": "updated_at"}), Want: Want{Log: []string{"does not raise updated_at"}, Recopied: onlyT}},
		},
	},
	{
		Name: "keys are proposed by name",
		Ways: []Way{Incremental},
		Steps: []Step{
			{
				SQL: twoKeys + `CREATE TABLE u (id int PRIMARY KEY, created_at timestamp NULL)`, Tap: replica.Settings{"propose_keys": true},
				Want: Want{Log: []string{"is read by updated_at and created_at", ".u is read in full"}},
			},
			{SQL: `UPDATE t SET a = 'y', updated_at = '2020-03-01 00:00:00' WHERE id = 1`, Want: Want{MostRows: 2}},
		},
	},
	{
		Name: "deleted_key marks rows, and a row can come back",
		Ways: []Way{Incremental, Log},
		Steps: []Step{
			{
				SQL: `CREATE TABLE t (id int PRIMARY KEY, a text, n int, gone boolean); INSERT INTO t VALUES (1, 'x', 1, false), (2, 'x', 1, true), (3, 'x', 1, NULL)`,
				Tap: forT(replica.Settings{"replication_key": "n", "deleted_key": "gone"}), Want: liveRows("1", "3"),
			},
			{
				SQL:  `UPDATE t SET a = 'last', gone = true, n = 2 WHERE id = 1; UPDATE t SET gone = false, n = 2 WHERE id = 2`,
				Want: Want{Differs: true, Query: marks, Rows: []string{"1|last|deleted", "2|x|live", "3|x|live"}},
			},
		},
	},
	{
		Name: "start_from skips the first copy, and only that",
		Ways: []Way{Incremental, Log}, Cursor: "id",
		Steps: []Step{
			{SQL: threeRows, Tap: replica.Settings{"start_from": "now"}, Want: Want{Differs: true, Query: `SELECT id FROM {t} WHERE id < 3`}},
			{
				SQL:  `INSERT INTO t VALUES (4, 'four'); CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)`,
				Want: Want{Equal: []string{"u"}, Query: `SELECT id FROM {t} WHERE id <> 3`, Rows: []string{"4"}},
			},
		},
	},
}

// lateCommitOfALowerNumber commits a row after one with a higher key has been read.
func (s Source) lateCommitOfALowerNumber(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, threeRows)
	p.Tap = forT(replica.Settings{"replication_key": "id"})
	p.Run(t)
	open, err := p.Source.DB.Begin()
	if err == nil {
		_, err = open.Exec(`INSERT INTO t VALUES (4, 'late')`)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.exec(t, p, `INSERT INTO t VALUES (5, 'early')`)
	p.Run(t)
	if err := open.Commit(); err != nil {
		t.Fatal(err)
	}
	if log := p.Run(t).Log; strings.Contains(log, "copying") {
		t.Errorf("the table was copied:\n%s", log)
	}
	p.Equal(t)
}
