package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// fromStandby is a pipeline whose source is a standby's copy of primary.
type fromStandby struct {
	*replica.Pipeline
	primary *servers.Database
	server  *servers.PostgresServer
}

func newFromStandby(t *testing.T) fromStandby {
	t.Helper()
	server := servers.NewPostgres(t, "autovacuum = off")
	f := fromStandby{primary: server.Database(t)}
	f.primary.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t VALUES (1, 'copied'), (2, 'copied')`)
	var copied *servers.Database
	f.server, copied = server.Standby(t, f.primary)
	f.Pipeline = replica.New(t, copied, servers.SQLite(t))
	return f
}

func (f fromStandby) write(t *testing.T, statements string) {
	t.Helper()
	f.primary.Exec(t, statements)
	servers.AwaitReplay(t, f.Source, f.primary)
}

// begin leaves a transaction open on the primary.
func (f fromStandby) begin(t *testing.T, statements string) (commit func()) {
	t.Helper()
	tx, err := f.primary.DB.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = tx.Exec(statements)
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := tx.Commit(); err != nil {
			t.Fatal(err)
		}
		servers.AwaitReplay(t, f.Source, f.primary)
	}
}

var statementForPrimary = regexp.MustCompile(`on the primary, in database \w+: (.*;)`)

// advice returns the statement that a run asks to have run on the primary.
func advice(t *testing.T, run *replica.Process) string {
	t.Helper()
	return statementForPrimary.FindStringSubmatch(run.Wait(t).MustExit(t, 2, "on the primary, in database").Log)[1]
}

func logs(t *testing.T, run *replica.Process, phrase string) func() error {
	return func() error {
		if !strings.Contains(run.Log(t), phrase) {
			return fmt.Errorf("the log lacks %q", phrase)
		}
		return nil
	}
}

func TestAStandbyServesTheLog(t *testing.T) {
	t.Parallel()
	f := newFromStandby(t)
	f.Tap["replication_method"] = "LOG_BASED"
	if f.primary.Rows(t, `SELECT current_setting('server_version_num')::int < $1`, oldestDecodingStandby)[0][0] == "t" {
		f.Start(t).Wait(t).MustExit(t, 2, "16 or later", "Connect to the primary")
		return
	}
	f.write(t, advice(t, f.Start(t)))
	run := f.Start(t)
	run.Await(t, func() error {
		f.primary.AdminExec(t, `SELECT pg_log_standby_snapshot()`)
		return logs(t, run, "created a replication slot")()
	})
	run.Wait(t).MustExit(t, 0)
	f.Equal(t)

	f.write(t, `ALTER TABLE t RENAME a TO b; INSERT INTO t VALUES (3, 'logged'); DELETE FROM t WHERE id = 1`)
	if result := f.Run(t); result.Summary(t).Rows != 2 {
		t.Fatalf("want two changes from the log\n%s", result.Log)
	}
	f.Equal(t)

	// The writer starts after the publishing and ends after it, so no snapshot's bounds include it.
	f.write(t, `CREATE TABLE late (id int PRIMARY KEY)`)
	commitPublishing := f.begin(t, advice(t, f.Start(t)))
	commitWriter := f.begin(t, `INSERT INTO late VALUES (1)`)
	commitPublishing()
	run = f.Start(t, "--follow")
	run.Await(t, logs(t, run, "waiting for open transactions on the primary"))
	commitWriter()
	run.Await(t, func() error { return f.Compare() })

	f.server.Promote(t)
	f.Source.Exec(t, `CREATE TABLE promoted (id int PRIMARY KEY); INSERT INTO promoted VALUES (1); UPDATE t SET b = 'promoted'`)
	run.Await(t, func() error { return f.Compare() })
	if log := run.Terminate(t).MustExit(t, 0).Log; strings.Contains(log, "position is lost") {
		t.Errorf("the promotion lost the position\n%s", log)
	}
}

func TestAKeyOnAStandbyWaitsForThePrimarysWriters(t *testing.T) {
	t.Parallel()
	f := newFromStandby(t)
	f.Tap["streams"] = replica.Settings{"t": replica.Settings{"replication_method": "INCREMENTAL", "replication_key": "id"}}
	f.Run(t)
	commitWriter := f.begin(t, `INSERT INTO t VALUES (3, 'commits late')`)
	f.write(t, `INSERT INTO t VALUES (4, 'commits first')`)
	f.Run(t)
	commitWriter()
	f.Run(t)
	f.Equal(t)
}
