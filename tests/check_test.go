package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"segue/protocol/supervision"
	"segue/tests/replica"
	"segue/tests/servers"
)

// inspect runs one of the runner's commands, and fails the test unless its stdout has every phrase.
func inspect(t *testing.T, p *replica.Pipeline, verb string, code int, phrases ...string) string {
	t.Helper()
	result := replica.Start(t, p.Segue(t, verb)).Wait(t)
	if result.Code != code {
		t.Fatalf("%s exited %d, want %d\n%s\n%s", verb, result.Code, code, result.Stdout, result.Log)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stdout, phrase) {
			t.Fatalf("%s does not say %q:\n%s", verb, phrase, result.Stdout)
		}
	}
	return result.Stdout
}

var firstStatement = regexp.MustCompile(`^(?:Run|Have an administrator run this[^:]*:) (.*;)`)

// obeyCheck runs the statement of each blocking finding as an administrator would, and expects that to be enough.
func obeyCheck(t *testing.T, p *replica.Pipeline) {
	t.Helper()
	var checked supervision.Checked
	if err := json.Unmarshal([]byte(inspect(t, p, "check --json", 2)), &checked); err != nil {
		t.Fatal(err)
	}
	for _, f := range checked.Findings.Blocking() {
		statement := firstStatement.FindStringSubmatch(f.Remedy)
		if statement == nil {
			t.Fatalf("no statement mends %+v", f)
		}
		map[string]*servers.Database{"source": p.Source, "destination": p.Destination}[f.Side].AdminExec(t, statement[1])
	}
	inspect(t, p, "check", 0, "Nothing blocks a run.")
	p.Run(t)
	p.Equal(t)
}

func TestCheckMendsPostgresInOneGo(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.Postgres(t))
	p.Tap["replication_method"] = "LOG_BASED"
	p.Source.Exec(t, `CREATE TABLE mine (id int PRIMARY KEY); CREATE TABLE keyless (a int); INSERT INTO keyless VALUES (1)`)
	p.Source.AdminExec(t, fmt.Sprintf(`CREATE SCHEMA hr; CREATE TABLE hr."Pay" (id int, month int, PRIMARY KEY (id, month));
		INSERT INTO hr."Pay" VALUES (1, 1); ALTER TABLE hr."Pay" ENABLE ROW LEVEL SECURITY;
		ALTER ROLE %s NOREPLICATION; ALTER DATABASE %[1]s OWNER TO postgres`, p.Source.Name))
	p.Destination.AdminExec(t, "ALTER DATABASE "+p.Destination.Name+" OWNER TO postgres; ALTER SCHEMA public OWNER TO postgres; REVOKE CREATE ON SCHEMA public FROM PUBLIC")

	inspect(t, p, "check", 2, "id, month", "FULL_TABLE, not LOG_BASED", `ALTER TABLE "public"."keyless" REPLICA IDENTITY FULL`,
		"rds_replication", "GRANT USAGE ON SCHEMA", "GRANT SELECT", "BYPASSRLS", "only a table's owner", "may not create publication",
		"may not create schema _segue, hr", "may not create tables in schema public", "max_slot_wal_keep_size")
	const made = `SELECT pubname FROM pg_publication UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = '_segue'
		UNION ALL SELECT slot_name FROM pg_replication_slots WHERE database = current_database()`
	if rows := append(p.Source.Rows(t, made), p.Destination.Rows(t, made)...); len(rows) > 0 {
		t.Fatalf("check made %v", rows)
	}
	p.Start(t).Wait(t).MustExit(t, 2, "rds_replication", "BYPASSRLS", "only a table's owner")
	obeyCheck(t, p)

	p.Destination.AdminExec(t, "ALTER TABLE mine OWNER TO postgres")
	obeyCheck(t, p)
}

func TestCheckMendsMySQLInOneGo(t *testing.T) {
	for kind, open := range map[string]func(testing.TB) *servers.Database{"mysql": servers.MySQL, "mariadb": servers.MariaDB} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, open(t), open(t))
			p.Tap["replication_method"] = "LOG_BASED"
			p.Source.Exec(t, `CREATE TABLE keyed (id int PRIMARY KEY); CREATE TABLE keyless (a int); INSERT INTO keyless VALUES (1)`)
			p.Source.AdminExec(t, fmt.Sprintf("REVOKE REPLICATION SLAVE ON *.* FROM %s; REVOKE SELECT, LOCK TABLES ON `%[1]s%%`.* FROM %[1]s", p.Source.Name))
			p.Destination.AdminExec(t, fmt.Sprintf("REVOKE ALTER, CREATE TEMPORARY TABLES ON `%s%%`.* FROM %[1]s", p.Destination.Name))
			inspect(t, p, "check", 2, "GRANT REPLICATION SLAVE", "GRANT SELECT ON", "LOCK TABLES ON", "lacks ALTER, CREATE TEMPORARY TABLES on")
			obeyCheck(t, p)
		})
	}
}

func TestCheckOfServerSettings(t *testing.T) {
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := servers.NewPostgres(t, "wal_level = replica", "max_replication_slots = 0", "max_wal_senders = 0")
		p := replica.New(t, server.Database(t), servers.SQLite(t))
		inspect(t, p, "check", 2, "no table is selected")
		p.Tap["replication_method"] = "LOG_BASED"
		inspect(t, p, "check", 2, "wal_level = logical", "rds.logical_replication", "cloudsql.logical_decoding", "Azure",
			"SET max_replication_slots = 10", "SET max_wal_senders = 10")
	})
	t.Run("mariadb", func(t *testing.T) {
		t.Parallel()
		server := servers.NewMariaDB(t, "--binlog-format=MIXED", "--binlog-expire-logs-seconds=86400")
		p := replica.New(t, server.Database(t), servers.SQLite(t))
		p.Tap["replication_method"] = "LOG_BASED"
		p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY)`)
		inspect(t, p, "check", 2, "SET GLOBAL binlog_format = ROW", "kept for 24 hours")
		server.AdminExec(t, "SET GLOBAL binlog_format = ROW, binlog_expire_logs_seconds = 604800")
		if text := inspect(t, p, "check", 0); strings.Contains(text, "kept for") {
			t.Fatalf("a week is taken for too short:\n%s", text)
		}
		// RDS keeps its own setting in this table.
		server.AdminExec(t, `CREATE TABLE mysql.rds_configuration (name text, value text);
			INSERT INTO mysql.rds_configuration VALUES ('binlog retention hours', NULL); GRANT SELECT ON mysql.rds_configuration TO `+p.Source.Name)
		inspect(t, p, "check", 0, "kept for 0 hours", "mysql.rds_set_configuration")
	})
}

func TestCheckGoesOnPastEachMistake(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.SQLite(t), servers.SQLite(t))
	p.Source.Exec(t, `CREATE TABLE a (id integer PRIMARY KEY); CREATE TABLE b (id integer PRIMARY KEY); CREATE TABLE c (id integer PRIMARY KEY, n int)`)
	p.Tap["streams"] = replica.Settings{
		"a": replica.Settings{"key": []string{"absent"}}, "b": replica.Settings{"where": "missing > 1"}, "c": replica.Settings{"replication_key": "n"},
	}
	directory := filepath.Join(t.TempDir(), "new")
	p.Destination.URL = "sqlite:" + filepath.Join(directory, "copy.db")
	inspect(t, p, "check", 2, `names "absent"`, "main.b cannot be read with its where", "INCREMENTAL by n", "mkdir -p")
	if _, err := os.Stat(directory); err == nil {
		t.Fatal("check made the directory")
	}

	p = replica.New(t, servers.Postgres(t), servers.Postgres(t))
	for _, db := range []*servers.Database{p.Source, p.Destination} {
		db.URL = strings.Replace(db.URL, "@", "wrong-secret@", 1)
	}
	text := inspect(t, p, "check", 2, "PROBLEM (source)", "PROBLEM (destination)", "password")
	if strings.Contains(text, "wrong-secret") || strings.Count(text, "PROBLEM") != 2 {
		t.Fatalf("want each side once, and no password:\n%s", text)
	}
}

func TestCheckOfAStandbyGivesOneStatementForThePrimary(t *testing.T) {
	t.Parallel()
	server := servers.NewPostgres(t)
	primary := server.Database(t)
	primary.Exec(t, `CREATE TABLE t (id int PRIMARY KEY)`)
	_, standby := server.Standby(t, primary)
	p := replica.New(t, standby, standby)
	p.Tap["replication_method"] = "LOG_BASED"
	text := inspect(t, p, "check", 2, `FOR TABLE ONLY "public"."t"`, "PROBLEM (destination): the server is a standby")
	if strings.Count(text, "on the primary, in database") != 1 {
		t.Fatalf("want one statement for the primary:\n%s", text)
	}
}
