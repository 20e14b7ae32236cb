package main

import (
	"os"
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/replica"
	"segue/tests/servers"
)

func TestSQLiteScenarios(t *testing.T) {
	full, manyRows := []taptest.Way{taptest.Full}, taptest.Series(2100)
	suite.Play(t, taptest.Scenario{
		Name: "values that defy their declarations",
		Ways: full,
		Steps: []taptest.Step{{SQL: `
			CREATE TABLE t (id INTEGER PRIMARY KEY, i INT, r REAL, n NUMERIC, s TEXT, x BLOB, at DATETIME, b BOOLEAN, anything,
				doubled AS (id * 2), stored TEXT AS (id || '!') STORED);
			INSERT INTO t VALUES
				(1, 1, 9e999, 9007199254740993, 'a', x'', '2026-01-31 08:00:00', 1, 1),
				(2, 'n/a', -9e999, 0.5, CAST(x'fffe' AS TEXT), x'00ff', '2026-01-31T08:00:00.500+02:00', 2, 'one'),
				(3, 2.5, 5e-324, 1e300, '', NULL, 'never', NULL, x'01')`,
			// MySQL's numbers hold neither infinity nor 1e300 in full.
			WantInto: map[string]taptest.Want{"mysql": {Changes: []string{"t widen_type n", "t widen_type r"}}}}},
	}, taptest.Scenario{
		Name: "a declared decimal stays a number",
		Ways: full,
		Steps: []taptest.Step{{
			SQL: `CREATE TABLE t (id INTEGER PRIMARY KEY, price DECIMAL(10,2), whole NUMERIC(18), vast DECIMAL(30,2));
				INSERT INTO t VALUES (1, 9.5, 9, 9007199254740993), (2, 19.99, 9007199254740993, 0.25)`,
			Want: taptest.Want{Query: `SELECT id FROM {t} WHERE price > 10 OR whole > 10`, Rows: []string{"2"}},
		}},
	}, taptest.Scenario{
		Name: "chunks end on keys of every storage class",
		Ways: full,
		Steps: []taptest.Step{{SQL: `
			CREATE TABLE blobs (k BLOB PRIMARY KEY) WITHOUT ROWID; INSERT INTO blobs SELECT unhex(printf('%04x', i * 31))` + manyRows + `;
			CREATE TABLE floats (k REAL PRIMARY KEY); INSERT INTO floats SELECT i / 7.0` + manyRows + `;
			CREATE TABLE latin1 (k TEXT PRIMARY KEY); INSERT INTO latin1 SELECT CAST(x'e9' AS TEXT) || i` + manyRows + `;
			CREATE TABLE nocase (k TEXT COLLATE NOCASE PRIMARY KEY); INSERT INTO nocase SELECT iif(i % 2, 'a', 'B') || i` + manyRows,
			Want: taptest.Want{MostRows: 4 * 2100}}},
	}, taptest.Scenario{
		Name: "keys that cannot tell rows apart",
		Ways: full,
		Steps: []taptest.Step{{
			SQL: `CREATE TABLE nulls (k TEXT PRIMARY KEY, n INT); INSERT INTO nulls VALUES (NULL, 1), (NULL, 2), ('a', 3);
				CREATE TABLE mixed (k PRIMARY KEY, n INT); INSERT INTO mixed VALUES (1, 1), ('1', 2)`,
			Want: taptest.Want{Log: []string{"main.nulls is read as a table with no key", "main.mixed is read as a table with no key"}},
		}, {
			SQL: `DELETE FROM nulls WHERE n = 1; UPDATE mixed SET n = n + 1`,
		}},
	}, taptest.Scenario{
		Name:   "a later value of another class changes the type",
		Ways:   []taptest.Way{taptest.Incremental},
		Cursor: "id",
		Steps: []taptest.Step{{
			SQL: `CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)`,
		}, {
			SQL:  `INSERT INTO t VALUES (3, 'three')`,
			Want: taptest.Want{Recopied: []string{"t"}, Changes: []string{"t change_type n", "t swap_table"}},
		}},
	}, taptest.Scenario{
		Name:   "a replication key of numbers and text has no bookmark",
		Ways:   []taptest.Way{taptest.Incremental},
		Cursor: "n",
		Steps: []taptest.Step{
			{SQL: `CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 'unknown')`},
			{SQL: `INSERT INTO t VALUES (3, 2)`},
		},
	})
}

func TestAFileThatIsReplacedIsOpenedAgain(t *testing.T) {
	t.Parallel()
	source, next := servers.SQLite(t), servers.SQLite(t)
	source.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)`)
	next.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); INSERT INTO t VALUES (2, 2)`)
	p := replica.New(t, source, servers.SQLite(t))
	p.Tap["on_source_changed"] = "recopy"
	following := p.Start(t, "--follow")
	following.Await(t, func() error { return p.Compare() })
	if err := os.Rename(strings.TrimPrefix(next.URL, "sqlite:"), strings.TrimPrefix(source.URL, "sqlite:")); err != nil {
		t.Fatal(err)
	}
	p.Source = next // Its connection is still open.
	following.Await(t, func() error { return p.Compare() })
	following.Terminate(t).MustExit(t, 0)
}
