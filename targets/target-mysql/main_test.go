package main

import (
	"os"
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

func destination(open func(testing.TB) *servers.Database) suite.Destination {
	return suite.Destination{
		Executable: "target-mysql",
		Open:       open,
		Tables:     "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = 'BASE TABLE'",
		Columns:    "SELECT column_name FROM information_schema.columns WHERE table_schema = database() AND table_name = ? ORDER BY ordinal_position",
		History:    "SELECT concat_ws(' ', `change`, nullif(column_name, '')) FROM _segue_schema_history WHERE number > 1 ORDER BY number",
		Respell: []string{
			"varchar,", "varchar(20),", "varchar)", "varchar(40))",
			"INDEX by_a ON t (a)", "INDEX by_a ON t (a(20))", "DROP INDEX by_a", "DROP INDEX by_a ON t",
			`COLUMN "b"`, "COLUMN `b`", `"a" TO "b"`, "`a` TO `b`",
			// Neither DECIMAL nor MySQL's JSON keeps trailing zeros, and NaN needs text.
			"00010; 92233720368547758080|NaN", "0001; 92233720368547758080|NaN", "1.50; 007", "1.5; 007",
			"SELECT a, b, c FROM t ORDER BY id", "SELECT a, b, replace(c, '1.10', '1.1') FROM t ORDER BY id", "NULL|NULL|1.10", "NULL|NULL|1.1",
		},
	}
}

// onBoth runs a test on MySQL, where local_infile is off, and on MariaDB, where it is on.
func onBoth(t *testing.T, test func(*testing.T, suite.Destination)) { on(t, test, "mysql", "mariadb") }

// inTurn is onBoth for a costly test, which meets both servers only in the full matrix.
func inTurn(t *testing.T, test func(*testing.T, suite.Destination)) {
	on(t, test, servers.InTurn(t, "mysql", "mariadb")...)
}

func on(t *testing.T, test func(*testing.T, suite.Destination), names ...string) {
	for _, name := range names {
		open := map[string]func(testing.TB) *servers.Database{"mysql": servers.MySQL, "mariadb": servers.MariaDB}[name]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, destination(open))
		})
	}
}

func TestSuite(t *testing.T) {
	onBoth(t, func(t *testing.T, d suite.Destination) {
		if d.Turns = 2; strings.HasSuffix(t.Name(), "mariadb") {
			d.Turn = 1
		}
		suite.Run(t, d)
	})
}
