package main

import (
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"segue/tests/replica"
	"segue/tests/servers"
)

var withGTIDs = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}

func onPrivateServers(t *testing.T, test func(t *testing.T, start func(testing.TB) *servers.MySQLServer), kinds ...string) {
	t.Parallel()
	starts := map[string]func(testing.TB) *servers.MySQLServer{
		"mysql by file": func(t testing.TB) *servers.MySQLServer { return servers.NewMySQL(t) },
		"mysql by GTID": func(t testing.TB) *servers.MySQLServer { return servers.NewMySQL(t, withGTIDs...) },
		"mariadb":       func(t testing.TB) *servers.MySQLServer { return servers.NewMariaDB(t) },
	}
	for _, kind := range servers.InTurn(t, kinds...) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, starts[kind])
		})
	}
}

func TestLostBinlogIsNoticed(t *testing.T) {
	onPrivateServers(t, func(t *testing.T, start func(testing.TB) *servers.MySQLServer) {
		server := start(t)
		p := copied(t, server.Database(t), threeRows)
		isLost := func() {
			t.Helper()
			p.Tap["on_log_lost"] = "fail"
			p.Start(t).Wait(t).MustExit(t, 5, "on_log_lost")
			p.Tap["on_log_lost"] = "recopy"
			equalByCopy(t, p, "log position was lost")
			p.Source.Exec(t, `UPDATE t SET n = n + 1`)
			equalByLog(t, p)
		}

		// Neither a new file nor a crash, which leaves the last one unclosed, is a loss.
		p.Source.AdminExec(t, `UPDATE t SET a = 'before'; FLUSH BINARY LOGS; UPDATE t SET a = 'after' WHERE id = 1`)
		server.Restart(t)
		p.Source.Exec(t, `UPDATE t SET a = 'restarted' WHERE id = 2`)
		equalByLog(t, p)

		p.Source.AdminExec(t, `DELETE FROM t WHERE id = 1; FLUSH BINARY LOGS`)
		// A file is not purged while a reader that has gone is still thought to need it.
		for files := p.Source.Rows(t, `SHOW BINARY LOGS`); len(files) > 1; files = p.Source.Rows(t, `SHOW BINARY LOGS`) {
			server.AdminExec(t, `PURGE BINARY LOGS TO '`+files[len(files)-1][0]+`'`)
			time.Sleep(50 * time.Millisecond)
		}
		isLost()

		reset := `RESET BINARY LOGS AND GTIDS`
		if version := p.Source.Rows(t, `SELECT VERSION()`)[0][0]; p.Source.Kind == "mariadb" || strings.HasPrefix(version, "8.0") {
			reset = `RESET MASTER`
		}
		p.Source.AdminExec(t, `DELETE FROM t WHERE id = 2; `+reset)
		isLost()

		// This time the new log grows past the old position, in a file of the same name that is a second younger.
		time.Sleep(time.Second)
		p.Source.AdminExec(t, `INSERT INTO t (id) VALUES (50); `+reset+`;`+strings.Repeat(`UPDATE t SET n = n + 1 WHERE id = 3;`, 20)+`DO 1`)
		isLost()
	}, "mysql by file", "mysql by GTID", "mariadb")
}

func TestGTIDsSurviveAFailover(t *testing.T) {
	onPrivateServers(t, func(t *testing.T, start func(testing.TB) *servers.MySQLServer) {
		primary, standby := start(t), start(t)
		standby.Follow(t, primary)
		original := primary.Database(t)
		p := copied(t, original, threeRows)
		original.Exec(t, `UPDATE t SET a = 'on the primary' WHERE id = 1; ALTER TABLE t RENAME COLUMN a TO b`)
		standby.CatchUp(t, primary)
		p.Source = standby.Replicated(t, original)
		equalByLog(t, p)

		original.Exec(t, `DELETE FROM t WHERE id = 2`)
		standby.CatchUp(t, primary)
		standby.Promote(t)
		p.Source.Exec(t, `INSERT INTO t (id, b) VALUES (4, 'on the new primary')`)
		equalByLog(t, p)

		// The old primary never had that last row, which was already delivered.
		p.Source = original
		equalByCopy(t, p, "lacks transactions")
	}, "mysql by GTID", "mariadb")
}

func TestCommitThatIsLoggedButNotVisibleIsWaitedFor(t *testing.T) {
	onPrivateServers(t, func(t *testing.T, start func(testing.TB) *servers.MySQLServer) {
		server := start(t)
		source := server.Database(t)
		source.Exec(t, threeRows)
		// With no replica to answer, a semi-synchronous commit hangs between the binlog and the engine.
		setting, setup := "rpl_semi_sync_master", `SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC;`
		if source.Kind == "mysql" {
			setting, setup = "rpl_semi_sync_source", `INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';`
		}
		server.AdminExec(t, setup+`SET GLOBAL `+setting+`_timeout = 2500, GLOBAL `+setting+`_enabled = ON`)
		committed := make(chan error)
		go func() {
			_, err := source.DB.Exec(`INSERT INTO t (id) VALUES (9)`)
			committed <- err
		}()
		for source.Rows(t, `SELECT 1 FROM information_schema.processlist WHERE state LIKE '%semi-sync ACK%'`) == nil {
			select {
			case err := <-committed:
				t.Fatalf("the commit did not hang: %v", err)
			case <-time.After(5 * time.Millisecond):
			}
		}
		p := replica.New(t, source, servers.SQLite(t))
		p.Tap["replication_method"] = "LOG_BASED"
		p.Run(t)
		if err := <-committed; err != nil {
			t.Fatal(err)
		}
		equalByLog(t, p)
	}, "mysql by file", "mysql by GTID", "mariadb")
}

func TestUnknownEventIsAnError(t *testing.T) {
	unknown := &replication.BinlogEvent{Header: &replication.EventHeader{EventType: 99}, Event: &replication.GenericEvent{}}
	if err := new(binlog).handle(t.Context(), unknown); err == nil || !strings.Contains(err.Error(), "99") {
		t.Errorf("got %v, want an error that names the type", err)
	}
}

func TestStatementMentions(t *testing.T) {
	for text, want := range map[string]bool{
		"UPDATE orders SET a = 1": true, "update `Orders` set a = 1": true, "DELETE FROM shop.orders": true,
		"UPDATE orders_old SET a = 1": false, "INSERT INTO backorders VALUES (1)": false,
	} {
		if got := (statement{text: text, schema: "shop"}).mentions("shop", "orders"); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
	if (statement{text: "UPDATE orders SET a = 1", schema: "other"}).mentions("shop", "orders") {
		t.Error("a table of another database was taken for ours")
	}
}
