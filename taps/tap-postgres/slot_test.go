package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"segue/tests/replica"
	"segue/tests/servers"
)

const oneTable = `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')`

func slotPosition(t *testing.T, p *replica.Pipeline) string {
	t.Helper()
	return p.Source.Rows(t, `SELECT confirmed_flush_lsn::text FROM pg_replication_slots WHERE slot_name = $1`, objectName(p.Name))[0][0]
}

func slotReached(t *testing.T, p *replica.Pipeline, lsn string) error {
	t.Helper()
	if at := slotPosition(t, p); p.Source.Rows(t, `SELECT 1 WHERE $1::text::pg_lsn >= $2::text::pg_lsn`, at, lsn) == nil {
		return fmt.Errorf("the slot is at %s, before %s", at, lsn)
	}
	return nil
}

func asAdmin(t *testing.T, db *servers.Database, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), db.AdminURL)
	if err == nil {
		_, err = conn.Exec(t.Context(), statement)
		err = errors.Join(err, conn.Close(context.Background()))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestSlotIsConfirmedOnlyUpToSavedState(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), oneTable)
	p.Bare = true
	p.Run(t)
	p.Source.Exec(t, `INSERT INTO t VALUES (2, 'read, but never loaded')`)
	written := p.Source.Rows(t, `SELECT pg_current_wal_lsn()::text`)[0][0]
	for _, args := range [][]string{{"--state", p.StatePath}, nil} {
		tap := p.TapCommand(t, args...)
		tap.Stdout = io.Discard
		replica.Start(t, tap).Wait(t).MustExit(t, 0)
		if slotReached(t, p, written) == nil {
			t.Fatalf("a tap with arguments %q confirmed rows that no target committed", args)
		}
	}
	runWithoutCopy(t, p)
	p.Run(t)
	if err := slotReached(t, p, written); err != nil {
		t.Error(err)
	}
}

func TestSlotAdvancesOnAQuietDatabase(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), oneTable)
	p.Run(t)
	elsewhere := func() string {
		p.Destination.Exec(t, `CREATE TABLE IF NOT EXISTS noise (n int); INSERT INTO noise SELECT generate_series(1, 1000)`)
		return p.Source.Rows(t, `SELECT pg_current_wal_lsn()::text`)[0][0]
	}
	written := elsewhere()
	p.Run(t)
	if err := slotReached(t, p, written); err != nil {
		t.Errorf("after a bounded run: %v", err)
	}
	following := p.Start(t, "--follow")
	p.Source.Exec(t, `INSERT INTO t VALUES (2, 'b')`)
	following.Await(t, func() error { return p.Compare() })
	written = elsewhere()
	following.Await(t, func() error { return slotReached(t, p, written) })
	following.Terminate(t).MustExit(t, 0)
}

func TestLostLogIsNoticed(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"slot dropped":            `SELECT pg_drop_replication_slot('%[1]s')`,
		"slot read by another":    `SELECT pg_replication_slot_advance('%[1]s', pg_current_wal_flush_lsn())`,
		"publication dropped":     `DROP PUBLICATION %[1]s`,
		"publication made afresh": `DROP PUBLICATION %[1]s; CREATE PUBLICATION %[1]s FOR TABLE t`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := logPipeline(t, servers.Postgres(t), oneTable)
			p.Run(t)
			p.Source.Exec(t, `DELETE FROM t; INSERT INTO t VALUES (2, 'b')`)
			p.Source.Exec(t, fmt.Sprintf(damage, objectName(p.Name)))
			p.Tap["on_log_lost"] = "fail"
			for range 2 {
				p.Start(t).Wait(t).MustExit(t, 5, objectName(p.Name), "on_log_lost")
			}
			p.Tap["on_log_lost"] = "recopy"
			p.Run(t).MustExit(t, 0, "copying again")
			p.Equal(t)
			p.Source.Exec(t, `INSERT INTO t VALUES (3, 'c')`)
			runWithoutCopy(t, p)
		})
	}
}

func TestGapInThePublicationCopiesTheTable(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string][2]string{
		"table removed and added again": {`ALTER PUBLICATION %s DROP TABLE t`, `ALTER PUBLICATION %s ADD TABLE t`},
		"deletes switched off and on":   {`ALTER PUBLICATION %s SET (publish = 'insert')`, `ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate')`},
		"deletes switched off":          {`ALTER PUBLICATION %s SET (publish = 'insert')`, `COMMENT ON PUBLICATION %s IS ''`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := logPipeline(t, servers.Postgres(t), oneTable)
			p.Run(t)
			p.Source.Exec(t, fmt.Sprintf(gap[0], objectName(p.Name)))
			p.Source.Exec(t, `DELETE FROM t`)
			p.Source.Exec(t, fmt.Sprintf(gap[1], objectName(p.Name)))
			p.Run(t).MustExit(t, 0, "did not cover")
			p.Equal(t)
		})
	}
}

func TestTransactionOlderThanThePublishingIsWaitedOut(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), oneTable+`; CREATE TABLE late (id int PRIMARY KEY)`)
	p.Tap["tables"] = []string{"t"}
	p.Run(t)
	open, err := p.Source.DB.Begin()
	if err == nil {
		_, err = open.Exec(`INSERT INTO late VALUES (1)`)
	}
	if err != nil {
		t.Fatal(err)
	}
	p.Tap["tables"] = []string{"t", "late"}
	run := p.Start(t)
	run.Await(t, func() error {
		if !strings.Contains(run.Log(t), "waiting for open transactions") {
			return errors.New("the run is not waiting")
		}
		return nil
	})
	if err := open.Commit(); err != nil {
		t.Fatal(err)
	}
	run.Wait(t).MustExit(t, 0)
	p.Equal(t)
}

func TestPublishingNeverBreaksTheApplication(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), `
		CREATE TABLE bare (id int); CREATE TABLE loses_key (id int PRIMARY KEY);
		CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY);
		CREATE TABLE nothing (id int PRIMARY KEY); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
		CREATE TABLE computed (id int PRIMARY KEY, next int GENERATED ALWAYS AS (id + 1) STORED); ALTER TABLE computed REPLICA IDENTITY FULL;
		CREATE TABLE parted (id int) PARTITION BY LIST (id); ALTER TABLE parted REPLICA IDENTITY FULL; CREATE TABLE part PARTITION OF parted DEFAULT`)
	tables := []string{"bare", "loses_key", "deferred", "unlogged", "nothing", "computed", "parted"}
	p.Run(t).MustExit(t, 0, `ALTER TABLE "public"."bare" REPLICA IDENTITY FULL`, "DEFERRABLE", "SET LOGGED")
	p.Source.Exec(t, `ALTER TABLE loses_key DROP CONSTRAINT loses_key_pkey`)
	p.Run(t)
	for _, table := range tables {
		p.Source.Exec(t, fmt.Sprintf(`INSERT INTO %[1]s VALUES (1), (2); UPDATE %[1]s SET id = id + 10; DELETE FROM %[1]s WHERE id = 11`, table))
	}
	p.Run(t)
	p.Equal(t, tables...)
}

func TestRowLevelSecurityIsAnErrorAndNotAnEmptyTable(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), oneTable)
	p.Tap["replication_method"] = "FULL_TABLE"
	p.Run(t)
	p.Source.Exec(t, `ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
	p.Start(t).Wait(t).MustExit(t, 2, "public.t", "BYPASSRLS")
	p.Source.Exec(t, `ALTER TABLE t DISABLE ROW LEVEL SECURITY`)
	p.Equal(t)
}

func TestTablesOfAnotherOwnerNeedThePrintedStatement(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), `SELECT 1`)
	asAdmin(t, p.Source, oneTable+`; GRANT ALL ON t TO PUBLIC`)
	log := p.Start(t).Wait(t).MustExit(t, 2, "ALTER PUBLICATION").Log
	statement, _, _ := strings.Cut(log[strings.Index(log, "CREATE PUBLICATION"):], "\n")
	asAdmin(t, p.Source, statement)
	p.Run(t)
	p.Source.Exec(t, `INSERT INTO t VALUES (2, 'b')`)
	runWithoutCopy(t, p)
}

func TestMissingPrerequisitesAreReportedTogether(t *testing.T) {
	t.Parallel()
	server := servers.NewPostgres(t, "wal_level = replica", "synchronous_standby_names = '*'", "synchronous_commit = local")
	p := logPipeline(t, server.Database(t), oneTable)
	p.Start(t).Wait(t).MustExit(t, 2, "wal_level = logical", "synchronous_standby_names")
}

func TestFollowReconnectsAfterARestart(t *testing.T) {
	t.Parallel()
	server := servers.NewPostgres(t)
	p := logPipeline(t, server.Database(t), oneTable+`; CREATE TABLE events (n int); ALTER TABLE events REPLICA IDENTITY FULL`)
	following := p.Start(t, "--follow")
	following.Await(t, func() error { return p.Compare() })
	p.Source.Exec(t, `INSERT INTO events SELECT generate_series(1, 30000)`)
	server.Restart(t)
	p.Source.Exec(t, `INSERT INTO t VALUES (2, 'b'); INSERT INTO events VALUES (1)`)
	following.Await(t, func() error { return p.Compare() })
	if result := following.Terminate(t).MustExit(t, 0, "reconnecting"); strings.Contains(result.Log, "copying again") {
		t.Errorf("a table was copied again:\n%s", result.Log)
	}
}

func TestBlockedOutputOutlastsTheSenderTimeoutAndACutRepeatsNothing(t *testing.T) {
	t.Parallel()
	server := servers.NewPostgres(t, "wal_sender_timeout = 3s")
	p := logPipeline(t, server.Database(t), `CREATE TABLE events (n int, pad text); ALTER TABLE events REPLICA IDENTITY FULL`)
	p.Run(t)
	p.Source.Exec(t, `INSERT INTO events SELECT n, repeat('x', 1000) FROM generate_series(1, 30000) n`)

	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	command := p.TapCommand(t, "--follow", "--exactly-once", "--state", p.StatePath)
	command.Stdout = in
	tap := replica.Start(t, command)
	// Nobody reads the pipe yet, so the tap is stuck inside the transaction.
	tap.Await(t, func() error {
		if p.Source.Rows(t, `SELECT pg_terminate_backend(pid) FROM pg_stat_replication WHERE backend_start < now() - interval '4 s'`) == nil {
			return errors.New("no sender has outlived its timeout")
		}
		return nil
	})
	target := p.TargetCommand(t)
	target.Stdin = out
	loading := replica.Start(t, target)
	tap.Await(t, func() error { return p.Compare() })
	tap.Terminate(t).MustExit(t, 0, "reconnecting")
	if err := in.Close(); err != nil {
		t.Fatal(err)
	}
	loading.Wait(t).MustExit(t, 0)
	p.Equal(t)
}

func TestTeardownLeavesOnlyTheData(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), oneTable)
	p.Name = "Any name / will do: " + p.Name + strings.Repeat("é", 40)
	p.Run(t)
	const left = `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication`
	if made := p.Source.Rows(t, left); len(made) != 2 {
		t.Fatalf("the run made %v, want a slot and a publication", made)
	}
	for range 2 {
		replica.Start(t, p.Segue(t, "teardown")).Wait(t).MustExit(t, 0)
	}
	if rows := p.Source.Rows(t, left); rows != nil {
		t.Errorf("teardown left %v", rows)
	}
	p.Equal(t)
}

func TestStartFromAnLSNThatTheSlotHolds(t *testing.T) {
	t.Parallel()
	p := logPipeline(t, servers.Postgres(t), oneTable)
	p.Run(t)
	p.Source.Exec(t, `INSERT INTO t VALUES (2, 'before')`)
	p.Tap["start_from"], p.Destination = p.Source.Rows(t, `SELECT pg_current_wal_insert_lsn()::text`)[0][0], servers.Postgres(t)
	p.Source.Exec(t, `INSERT INTO t VALUES (3, 'after')`)
	p.Run(t)
	if rows := p.Destination.Rows(t, `SELECT v FROM t`); len(rows) != 1 || rows[0][0] != "after" {
		t.Errorf("the destination has %v", rows)
	}
	p.Destination = servers.Postgres(t)
	p.Start(t).Wait(t).MustExit(t, 5, "start_from")
	p.Tap["start_from"] = "2026-01-01"
	p.Start(t).Wait(t).MustExit(t, 2, "by time")
}
