package tests

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// sessionContents lists all that a client can leave on a session for the next one.
const sessionContents = `SELECT coalesce(string_agg(what, ', ' ORDER BY what), '') FROM (
	SELECT name || '=' || setting FROM pg_settings WHERE setting <> reset_val AND name NOT LIKE 'transaction\_%' AND name NOT LIKE 'tcp\_%'
	UNION ALL SELECT 'the statement ' || name FROM pg_prepared_statements
	UNION ALL SELECT 'the cursor ' || name FROM pg_cursors
	UNION ALL SELECT 'the table ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
	UNION ALL SELECT 'an advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
) AS found (what)`

// application is another client of a pooler.
type application struct {
	*sql.DB
	poolSize int
	// fresh is what a session held before Segue came.
	fresh string
}

// behindPooler returns a database behind PgBouncer, and an application that shares the pool.
func behindPooler(t *testing.T, poolSize int) (*servers.Database, *application) {
	db := servers.PgBouncer(t, servers.Postgres(t), poolSize)
	app := &application{DB: servers.PooledClient(t, db), poolSize: poolSize}
	if err := app.QueryRow(sessionContents).Scan(&app.fresh); err != nil {
		t.Fatal(err)
	}
	return db, app
}

// expectNothingLeft borrows all of the pool's sessions at once, and looks at each.
func (app *application) expectNothingLeft(t *testing.T) {
	t.Helper()
	for range app.poolSize {
		tx, err := app.Begin()
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = tx.Rollback() }()
		var contents string
		if err := tx.QueryRow(sessionContents).Scan(&contents); err != nil || contents != app.fresh {
			t.Fatalf("the application's session has %q, and had %q (%v)", contents, app.fresh, err)
		}
	}
}

// awaitRow waits until a query selects something.
func awaitRow(t *testing.T, run *replica.Process, db *servers.Database, query string) {
	t.Helper()
	run.Await(t, func() error {
		if len(db.Rows(t, query)) == 0 {
			return errors.New("no row from " + query)
		}
		return nil
	})
}

func TestBothSidesWorkThroughAPooler(t *testing.T) {
	for _, poolSize := range []int{1, 3} {
		t.Run(fmt.Sprint("a pool of ", poolSize), func(t *testing.T) {
			if poolSize > 1 {
				servers.OnlyInMatrix(t)
			}
			t.Parallel()
			source, shop := behindPooler(t, poolSize)
			destination, reports := behindPooler(t, poolSize)
			p := replica.New(t, source, destination)
			p.Tap["streams"] = map[string]any{"u": map[string]any{"replication_method": "INCREMENTAL", "replication_key": "id"}}
			source.Exec(t, `ALTER ROLE CURRENT_USER SET extra_float_digits = -3;
				CREATE TABLE t (id int PRIMARY KEY, day date, span interval, ratio float8, raw bytea); CREATE TABLE u (id int PRIMARY KEY);
				INSERT INTO t SELECT n, '2026-02-01', '1 day', 1.0 / 3, '\x00ff' FROM generate_series(1, 300) n; INSERT INTO u VALUES (1)`)
			replica.Start(t, p.Segue(t, "check")).Wait(t).MustExit(t, 0)
			p.Run(t)
			source.Exec(t, `ALTER TABLE t ADD COLUMN added int; DELETE FROM t WHERE id = 1; INSERT INTO u VALUES (2)`)
			p.Run(t)
			verify(t, p, 0, "ok")
			shop.expectNothingLeft(t)
			reports.expectNothingLeft(t)
			p.Equal(t)
		})
	}
}

func TestEveryCommandWorksThroughAPooler(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	source, shop := behindPooler(t, 2)
	destination, reports := behindPooler(t, 2)
	p := splittable(t, source, destination)
	p.Tap["replication_method"] = "FULL_TABLE"
	expectPlan(t, p, 3, 0, 1, 2)
	runParts(t, p, 0, 1, 2)
	p.Run(t)
	destination.Exec(t, `DELETE FROM big WHERE id = 7`)
	verify(t, p, 0, "repaired", "--repair")
	for _, verb := range []string{"status", "changes", "migrations list", "state show", "state reset", "teardown"} {
		replica.Start(t, p.Segue(t, verb)).Wait(t).MustExit(t, 0)
	}
	keep := p.TargetCommand(t, "state", "keep")
	keep.Stdin = strings.NewReader("{\"n\":1}\nnull\n")
	replica.Start(t, keep).Wait(t).MustExit(t, 0)
	p.Run(t)
	shop.expectNothingLeft(t)
	reports.expectNothingLeft(t)
	p.Equal(t)
}

func TestRowSecurityIsNeverMissedThroughAPooler(t *testing.T) {
	t.Parallel()
	source, shop := behindPooler(t, 1)
	p := replica.New(t, source, servers.SQLite(t))
	source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3); CREATE POLICY one ON t USING (id = 1)`)
	// The application resets the pool's one session between all of the tap's transactions.
	go func() {
		for err := error(nil); err == nil; {
			_, err = shop.ExecContext(t.Context(), `RESET ALL`)
		}
	}()
	p.Run(t)
	source.Exec(t, `ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`)
	p.Start(t).Wait(t).MustExit(t, 2, "BYPASSRLS")
	source.Exec(t, `ALTER TABLE t DISABLE ROW LEVEL SECURITY`)
	p.Equal(t)
}

func TestTheLogIsRefusedThroughAPooler(t *testing.T) {
	t.Parallel()
	source, shop := behindPooler(t, 1)
	p := replica.New(t, source, servers.SQLite(t))
	p.Tap["replication_method"] = "LOG_BASED"
	source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)`)
	const refusal = "needs a direct connection"
	if checked := replica.Start(t, p.Segue(t, "check")).Wait(t).MustExit(t, 2); !strings.Contains(checked.Stdout+checked.Log, refusal) {
		t.Errorf("check says:\n%s%s", checked.Stdout, checked.Log)
	}
	p.Start(t).Wait(t).MustExit(t, 2, refusal)
	if left := source.Rows(t, `SELECT slot_name FROM pg_replication_slots WHERE database = current_database() UNION SELECT pubname FROM pg_publication`); left != nil {
		t.Errorf("the refused run left %v", left)
	}
	shop.expectNothingLeft(t)
}

// startFed starts a command of the target, and returns its input, which stays open until the test ends.
func startFed(t *testing.T, p *replica.Pipeline, args ...string) (*replica.Process, *os.File) {
	stdin, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	t.Cleanup(func() { _ = input.Close() })
	command := p.TargetCommand(t, args...)
	command.Stdin = stdin
	return replica.Start(t, command), input
}

const advisoryHolder = `SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND datname = current_database()`

func TestRunsAreKeptApartThroughAPooler(t *testing.T) {
	t.Parallel()
	direct := servers.Postgres(t)
	direct.Exec(t, `ALTER ROLE CURRENT_USER SET idle_in_transaction_session_timeout = '1s'`)
	destination := servers.PgBouncer(t, direct, 2)
	p := replica.New(t, servers.SQLite(t), destination)
	p.Source.Exec(t, `CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)`)
	keeper, states := startFed(t, p, "state", "keep")
	awaitRow(t, keeper, destination, advisoryHolder)

	// The second run tries for the lock all the while that the first commits, and so renews it.
	second, stop := replica.Start(t, p.TargetCommand(t, "begin")), make(chan struct{})
	go func() {
		for err := error(nil); err == nil; {
			select {
			case <-stop:
				return
			default:
				_, err = states.WriteString("{}" + strings.Repeat(" ", 8000) + "\n")
			}
		}
	}()
	second.Wait(t).MustExit(t, 6, "another run holds")
	close(stop)
	// An idle run outlasts the role's timeout, and holds nothing back from VACUUM.
	awaitRow(t, keeper, destination, advisoryHolder+` AND state = 'idle in transaction' AND state_change < now() - interval '1.1 s'
		AND backend_xid IS NULL AND backend_xmin IS NULL AND pid NOT IN (SELECT pid FROM pg_locks WHERE locktype = 'relation')`)
	// Autovacuum goes by these counts.
	awaitRow(t, keeper, destination, `SELECT 1 FROM pg_stat_user_tables WHERE relname = '_segue_pipelines' AND n_tup_upd > 0`)
	keeper.Kill(t).MustExit(t, 128+9)
	p.Run(t)
	p.Equal(t)
}

func TestAKillLeavesNothingInAPool(t *testing.T) {
	t.Parallel()
	source, shop := behindPooler(t, 1)
	destination, reports := behindPooler(t, 1)
	p := replica.New(t, source, destination)
	source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)`)
	p.Run(t)
	// Each is killed while it waits for a user's lock: the tap in a read, the target in a write, and verify with temporary tables.
	for _, c := range []struct {
		locked *servers.Database
		verb   string
	}{{source, "run"}, {destination, "run"}, {destination, "verify"}} {
		user := c.locked.Admin(t)
		if _, err := user.Exec(`BEGIN; LOCK t`); err != nil {
			t.Fatal(err)
		}
		run := replica.Start(t, p.Segue(t, c.verb))
		awaitRow(t, run, c.locked, `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`)
		run.Kill(t)
		if _, err := user.Exec(`ROLLBACK`); err != nil {
			t.Fatal(err)
		}
		shop.expectNothingLeft(t)
		reports.expectNothingLeft(t)
	}
	p.Run(t)
	p.Equal(t)
}

func TestAStallEndsNoSessionOfTheApplication(t *testing.T) {
	t.Parallel()
	source, shop := behindPooler(t, 3)
	p := replica.New(t, source, servers.SQLite(t))
	source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a value')`)
	proxy := servers.NewProxy(t, source)
	proxy.Lead(p.Tap)
	p.Tap["stall_seconds"] = 1
	// Once the tap has logged in, the application takes the session that served it. The tap then stalls in a read on another.
	begin := sync.OnceValues(shop.Begin)
	proxy.BeforeRequests(func(packet []byte) {
		if bytes.Contains(packet, []byte("begin")) {
			_, _ = begin() // the error is kept
		}
	})
	proxy.StallAt("a value")
	p.Start(t).Wait(t).MustExit(t, 1, "has stalled")
	tx, err := begin()
	if err == nil {
		_, err = tx.Exec(`SET LOCAL lock_timeout = '30s'; ALTER TABLE t ADD COLUMN extra int; INSERT INTO t VALUES (2, 'later')`)
		err = errors.Join(err, tx.Commit())
	}
	if err != nil {
		t.Fatalf("the application's session was ended, or the tap's was not: %v", err)
	}
	p.Run(t)
	p.Equal(t)
}

func TestALongWaitInAFullPoolIsNoStall(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	destination, _ := behindPooler(t, 1)
	p := replica.New(t, servers.SQLite(t), destination)
	p.Source.Exec(t, `CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)`)
	p.Target["schema"] = "public"
	p.Run(t)
	p.Target["stall_seconds"] = 1
	user := destination.Admin(t)
	if _, err := user.Exec(`BEGIN; LOCK t IN SHARE MODE`); err != nil {
		t.Fatal(err)
	}
	run := p.Start(t)
	awaitRow(t, run, destination, `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation' AND query_start < now() - interval '3 s'`)
	if _, err := user.Exec(`ROLLBACK`); err != nil {
		t.Fatal(err)
	}
	run.Wait(t).MustExit(t, 0)
	p.Equal(t)
}

func TestFollowingThroughASmallPool(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	destination, reports := behindPooler(t, 1)
	p := replica.New(t, servers.Postgres(t), destination)
	p.Tap["replication_method"] = "LOG_BASED"
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)`)
	run := p.Start(t, "--follow")
	for _, change := range []string{`INSERT INTO t VALUES (2)`, `ALTER TABLE t ADD COLUMN n int DEFAULT 7`, `SELECT pg_sleep(6); DELETE FROM t WHERE id = 1`} {
		p.Source.Exec(t, change)
		run.Await(t, func() error { return p.Compare() })
	}
	run.Terminate(t).MustExit(t, 0)
	reports.expectNothingLeft(t)
	p.Equal(t)
}

func TestBothSidesShareAPoolOfTwo(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	db, app := behindPooler(t, 2)
	p := replica.New(t, db, db)
	p.Tap["tables"], p.Target["schema"] = []string{"public.t"}, "copy"
	db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 9000)`)
	p.Run(t)
	verify(t, p, 0, "ok")
	app.expectNothingLeft(t)
	p.Equal(t, "public.t")
}
