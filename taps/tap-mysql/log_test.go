package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"segue/taps/internal/taptest"
	"segue/tests/replica"
	"segue/tests/servers"
)

const threeRows = `CREATE TABLE t (id int PRIMARY KEY, a varchar(20), j json, n int DEFAULT 7);
	INSERT INTO t VALUES (1, 'one', '{"x": 1, "y": "long enough to be worth a partial update"}', 1), (2, 'two', NULL, 2), (3, 'three', '[]', 3)`

// copied returns a pipeline that has made its first copy of what setup creates.
func copied(t *testing.T, source *servers.Database, setup string) *replica.Pipeline {
	t.Helper()
	source.Exec(t, setup)
	p := replica.New(t, source, servers.SQLite(t))
	p.Tap["replication_method"], p.Target["hard_delete"] = "LOG_BASED", true
	p.Run(t)
	return p
}

// equalByLog runs the pipeline, and requires that the log alone made the copy equal.
func equalByLog(t *testing.T, p *replica.Pipeline) {
	t.Helper()
	if log := p.Run(t).Log; strings.Contains(log, "copying") {
		t.Errorf("a table was copied:\n%s", log)
	}
	p.Equal(t)
}

func equalByCopy(t *testing.T, p *replica.Pipeline, reason string) {
	t.Helper()
	p.Run(t).MustExit(t, 0, "copying again", reason)
	p.Equal(t)
}

func onSharedServers(t *testing.T, test func(*testing.T, *servers.Database)) {
	t.Parallel()
	for _, suite := range servers.InTurn(t, suites...) {
		t.Run(suite.Kind, func(t *testing.T) {
			t.Parallel()
			test(t, suite.Open(t))
		})
	}
}

func TestShortRowImagesAreCompletedByKey(t *testing.T) {
	onSharedServers(t, func(t *testing.T, source *servers.Database) {
		p := copied(t, source, threeRows)
		source.AdminExec(t, `SET binlog_row_image = MINIMAL; UPDATE t SET a = 'uno' WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2;
			DELETE FROM t WHERE id = 3; INSERT INTO t (id) VALUES (4), (5); UPDATE t SET a = 'gone' WHERE id = 5; DELETE FROM t WHERE id = 5`)
		equalByLog(t, p)
		if source.Kind == "mysql" {
			source.AdminExec(t, `SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = JSON_SET(j, '$.x', 2, '$.y', 'z') WHERE id = 1`)
			equalByLog(t, p)
			source.AdminExec(t, `SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET n = 0; UPDATE t SET j = JSON_REMOVE(j, '$.none'), n = 1`)
			equalByLog(t, p)
		}
	})
}

func TestCompressedTransactionsAreRead(t *testing.T) {
	t.Parallel()
	changes := `BEGIN; INSERT INTO t (id, a) SELECT i + 10, 'same'` + taptest.Series(500) + `; UPDATE t SET n = 0; DELETE FROM t WHERE id > 300; COMMIT;
		ALTER TABLE t ADD extra int DEFAULT 1 COMMENT '` + strings.Repeat("compressible ", 50) + `' FIRST; UPDATE t SET extra = 2 WHERE id < 100`
	for setting, source := range map[string]*servers.Database{
		"SET binlog_transaction_compression = ON;": servers.MySQL(t),
		"": servers.NewMariaDB(t, "--log-bin-compress=ON", "--log-bin-compress-min-len=10").Database(t),
	} {
		p := copied(t, source, threeRows)
		source.AdminExec(t, setting+changes)
		equalByLog(t, p)
	}
}

// The servers are its own: a pipeline that starts while a transaction is prepared copies its tables at the commit.
func TestXARowsWaitForTheirOutcome(t *testing.T) {
	onPrivateServers(t, func(t *testing.T, start func(testing.TB) *servers.MySQLServer) {
		source := start(t).Database(t)
		p := copied(t, source, threeRows)
		p.Target["hard_delete"] = false
		xid := func(name string) string { return "'" + source.Name + name + "'" }
		begin := func(name string, id int) string {
			return fmt.Sprintf(`XA START %[1]s; INSERT INTO t (id) VALUES (%[2]d); XA END %[1]s;`, xid(name), id)
		}
		source.AdminExec(t, begin("a", 10)+`XA PREPARE `+xid("a")+`; XA ROLLBACK `+xid("a")+`;`+
			begin("b", 11)+`XA PREPARE `+xid("b")+`; XA COMMIT `+xid("b")+`;`+begin("c", 12)+`XA COMMIT `+xid("c")+` ONE PHASE`)
		equalByLog(t, p)

		source.AdminExec(t, begin("d", 13)+`XA PREPARE `+xid("d"))
		source.AdminExec(t, begin("e", 14)+`XA PREPARE `+xid("e"))
		equalByLog(t, p)
		source.AdminExec(t, `XA ROLLBACK `+xid("d"))
		equalByLog(t, p)
		source.AdminExec(t, `XA COMMIT `+xid("e"))
		equalByCopy(t, p, "XA")
		if rows := p.Destination.Rows(t, `SELECT id FROM t WHERE id IN (10, 13)`); rows != nil {
			t.Errorf("rolled-back rows were delivered: %v", rows)
		}

		// The copy of a new table cannot see these rows, and neither can that of a table changed by a statement.
		source.AdminExec(t, `CREATE TABLE u (id int PRIMARY KEY);`+strings.Replace(begin("f", 15), "INTO t", "INTO u", 1)+`XA PREPARE `+xid("f"))
		source.AdminExec(t, `SET binlog_format = STATEMENT;`+begin("g", 16)+`XA PREPARE `+xid("g"))
		p.Run(t)
		for _, name := range []string{"f", "g"} {
			source.AdminExec(t, `XA COMMIT `+xid(name))
			equalByCopy(t, p, "XA")
		}
	}, "mysql by file", "mariadb")
}

func TestStatementsInPlaceOfRowsCopyOnlyTheirTable(t *testing.T) {
	onSharedServers(t, func(t *testing.T, source *servers.Database) {
		p := copied(t, source, threeRows+`; CREATE TABLE other (id int PRIMARY KEY)`)
		source.AdminExec(t, `SET binlog_format = STATEMENT; /* a comment */ UPDATE t SET a = 'by statement'`)
		if log := p.Run(t).MustExit(t, 0, "logged as a statement").Log; strings.Contains(log, "-other") {
			t.Errorf("the other table was copied too:\n%s", log)
		}
		p.Equal(t)
		source.AdminExec(t, `ANALYZE TABLE t; FLUSH TABLE t; CREATE INDEX by_a ON t (a); CREATE TEMPORARY TABLE scratch LIKE t;
			CREATE TRIGGER noop BEFORE INSERT ON t FOR EACH ROW SET @seen = 1; /*!40000 ALTER TABLE t DISABLE KEYS */`)
		equalByLog(t, p)
	})
}

func TestDDLThatCrashesTheParserCostsACopy(t *testing.T) {
	onSharedServers(t, func(t *testing.T, source *servers.Database) {
		p := copied(t, source, threeRows)
		source.Exec(t, `ALTER TABLE t ADD amount double, ADD CHECK (amount < 1`+strings.Repeat("0", 90)+`)`)
		equalByCopy(t, p, "its DDL could not be read")
	})
}

func TestLoggedRollbackToASavepointIsUndone(t *testing.T) {
	onSharedServers(t, func(t *testing.T, source *servers.Database) {
		p := copied(t, source, threeRows+`; CREATE TABLE other (id int PRIMARY KEY) ENGINE = MyISAM`)
		source.Exec(t, `BEGIN; DELETE FROM t WHERE id = 1; SAVEPOINT s; INSERT INTO t (id) VALUES (9); INSERT INTO other VALUES (1);
			ROLLBACK TO s; COMMIT`)
		p.Run(t)
		p.Equal(t)
	})
}

func TestDDLKeptOutOfTheLogIsNoticed(t *testing.T) {
	onSharedServers(t, func(t *testing.T, source *servers.Database) {
		p := copied(t, source, `CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 10, 100)`)
		source.AdminExec(t, `SET sql_log_bin = 0; ALTER TABLE t MODIFY b int AFTER id`)
		source.Exec(t, `INSERT INTO t (id, a, b) VALUES (2, 20, 200)`)
		equalByCopy(t, p, "column")
	})
}

func TestCutInsideALargeTransactionRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, start := range servers.InTurn(t, servers.NewMySQL, servers.NewMariaDB) {
		source := start(t).Database(t)
		p := copied(t, source, `CREATE TABLE events (n int, pad text)`)
		source.Exec(t, `INSERT INTO events SELECT i * 1000 + j, REPEAT('x', 1000)`+taptest.Series(200)+`, (SELECT i AS j`+taptest.Series(150)+`) more`)
		out, in, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		command := p.TapCommand(t, "--follow", "--exactly-once", "--state", p.StatePath)
		command.Stdout = in
		tap := replica.Start(t, command)
		// Nobody reads the pipe yet, so the tap gets stuck inside the transaction, and the server behind it.
		tap.Await(t, func() error {
			stuck := source.Rows(t, `SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'
				AND time > 0 AND state NOT LIKE '%has sent all%'`)
			if stuck == nil {
				return errors.New("the server is not waiting to send")
			}
			source.AdminExec(t, "KILL "+stuck[0][0])
			return nil
		})
		target := p.TargetCommand(t)
		target.Stdin = out
		loading := replica.Start(t, target)
		tap.Await(t, func() error {
			if p.Destination.Rows(t, "SELECT 1 FROM "+p.Table(t, "events")+" LIMIT 1") == nil {
				return errors.New("the transaction has not arrived")
			}
			return nil
		})
		if log := tap.Terminate(t).MustExit(t, 0, "reconnecting").Log; strings.Contains(log, "copying") {
			t.Errorf("the table was copied:\n%s", log)
		}
		if err := in.Close(); err != nil {
			t.Fatal(err)
		}
		loading.Wait(t).MustExit(t, 0)
		p.Equal(t)
	}
}
