package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

var suites = []taptest.Source{
	suiteFor("mysql", servers.MySQL, 0, "utf8mb4_0900_bin"),
	suiteFor("mariadb", servers.MariaDB, 1, "utf8mb4_nopad_bin"),
}

// suiteFor takes the server's collation under which case and trailing spaces count.
func suiteFor(kind string, open func(testing.TB) *servers.Database, turn int, exactCollation string) taptest.Source {
	return taptest.Source{
		Kind: kind, Open: open, Log: true, IDs: true, LogsDDL: true, ShowsWriters: kind == "mysql", Turn: turn, Turns: 2,
		Translate:       func(sql string) string { return fromPostgres(sql, exactCollation) },
		MissingDatabase: func(url string) string { return url + "_missing" },
		Blocked:         `SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for%lock'`,
		Spelling: taptest.Spelling{
			Retype: `ALTER TABLE %s MODIFY %s %s`,
			Unkey:  `ALTER TABLE %s DROP PRIMARY KEY`,
			Rekey:  `ALTER TABLE %s DROP PRIMARY KEY, ADD PRIMARY KEY (%s)`,
			Large:  `REPEAT(SHA2(RAND(), 256), 150)`,
			Others: []string{
				`OPTIMIZE TABLE %s`, `ALTER TABLE %s MODIFY code int NOT NULL FIRST`, `ALTER TABLE %s CHANGE id id int NOT NULL FIRST`,
				`ALTER TABLE %s CONVERT TO CHARACTER SET latin1`, `ALTER TABLE %[1]s ADD spot point FIRST; ALTER TABLE %[1]s DROP spot`,
			},
			Additions: []string{`int FIRST`, `int DEFAULT 3 AFTER id`, `int DEFAULT (1 + 2) AFTER code`},
			Cascades:  true,
		},
	}
}

var (
	alteredType  = regexp.MustCompile(`ALTER (?:COLUMN )?(\w+) TYPE`)
	tableRenames = regexp.MustCompile(`(ALTER TABLE \w+ RENAME TO \w+; ){2,}`)
	asOneRename  = strings.NewReplacer("; ALTER TABLE ", ", ", "ALTER TABLE ", "RENAME TABLE ", " RENAME TO ", " TO ")
)

// fromPostgres respells the suite's SQL. It runs in as few transactions as its DDL allows.
func fromPostgres(sql, exactCollation string) string {
	sql = strings.NewReplacer(
		"ALTER TABLE t REPLICA IDENTITY FULL;", "", "DROP CONSTRAINT t_pkey", "DROP PRIMARY KEY", "DROP CONSTRAINT", "DROP FOREIGN KEY",
		"timestamp", "datetime", " / ", " DIV ", "text PRIMARY KEY", "varchar(20) PRIMARY KEY", "varchar(40)", "varchar(40) COLLATE "+exactCollation,
	).Replace(strings.TrimRight(sql, "; \t\n"))
	sql = tableRenames.ReplaceAllStringFunc(alteredType.ReplaceAllString(sql, "MODIFY $1"), asOneRename.Replace)
	if strings.ContainsAny(sql, `"|\`) {
		sql = "SET sql_mode = 'STRICT_ALL_TABLES,ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'; " + sql + "; SET sql_mode = DEFAULT"
	}
	return "SET autocommit = 0; " + sql + "; SET autocommit = 1"
}

func onEachServer(t *testing.T, test func(taptest.Source, *testing.T)) {
	t.Parallel()
	for _, suite := range suites {
		t.Run(suite.Kind, func(t *testing.T) {
			t.Parallel()
			test(suite, t)
		})
	}
}

func TestSuite(t *testing.T) { onEachServer(t, taptest.Source.Run) }

func TestConverges(t *testing.T) { onEachServer(t, taptest.Source.Converges) }

func TestFaults(t *testing.T) { onEachServer(t, taptest.Source.Faults) }

func TestKeepsBack(t *testing.T) { onEachServer(t, taptest.Source.KeepsBack) }
