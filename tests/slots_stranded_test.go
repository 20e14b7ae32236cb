package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestBarePipeRefusedAtALaterTableLeavesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		columns     string
		destination func(testing.TB) *servers.Database
	}{
		"keyed":         {"id int PRIMARY KEY", servers.SQLite},
		"keyless":       {"id int", servers.SQLite},
		"into postgres": {"id int PRIMARY KEY", servers.Postgres},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := loggedPipeline(t, servers.Postgres(t), c.destination(t))
			p.Bare = true
			p.Source.Exec(t, `CREATE TABLE k (`+c.columns+`); INSERT INTO k VALUES (1)`)
			p.Destination.Exec(t, `CREATE TABLE t (id integer PRIMARY KEY, v text); INSERT INTO t VALUES (7, 'mine')`)
			result := p.Start(t).Wait(t)
			if result.Code == 0 {
				t.Fatalf("the run succeeded\n%s", result.Log)
			}
			if _, err := p.Destination.DB.Exec(`SELECT 1 FROM k`); err == nil {
				t.Error("the refused run made table k")
			}
			wantSlots(t, p.Source, 0)

			p.Destination.Exec(t, `DROP TABLE t`)
			p.Run(t)
			p.Equal(t)
		})
	}
}

func sqlitePath(db *servers.Database) string { return strings.TrimPrefix(db.URL, "sqlite:") }

func removeSQLite(t *testing.T, path string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.RemoveAll(path + suffix); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCopiedDestinationDoesNotShareTheSlot(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
	original, copied := p.Destination, servers.SQLite(t)
	sync := func(code int) replica.Result { return segueElsewhere(t, code, "sync", p.Source.URL, p.Destination.URL) }
	segueElsewhere(t, 0, "sync", p.Source.URL, original.URL, "--method", "log")
	original.Exec(t, `VACUUM INTO ?`, sqlitePath(copied))

	p.Destination = copied
	p.Source.Exec(t, `UPDATE t SET v = 'new'`)
	takeover := sync(0)
	wantOnlyChanges(t, p, func() replica.Result { return sync(0) })
	p.Destination = original
	sync(2).MustExit(t, 2, "belongs to another pipeline", sqlitePath(copied), "--name")
	takeover.MustExit(t, 0, "took over slot", sqlitePath(original))
	p.Destination = copied
	wantOnlyChanges(t, p, func() replica.Result { return sync(0) })

	// The owner may still move, even to where a former one was.
	for _, dir := range []string{t.TempDir(), filepath.Dir(sqlitePath(copied))} {
		removeSQLite(t, filepath.Join(dir, "test.db"))
		p.Destination.Exec(t, `VACUUM INTO ?`, filepath.Join(dir, "test.db"))
		p.Destination = servers.SQLiteIn(t, dir)
		wantOnlyChanges(t, p, func() replica.Result { return sync(0) })
	}

	p.Destination = original
	segueElsewhere(t, 0, "sync", p.Source.URL, original.URL, "--name", p.Name, "--method", "log")
	p.Equal(t)
	wantSlots(t, p.Source, 2)
}

func TestRemovedDestinationDoesNotStrandItsSlot(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
	syncAnew := func(flags ...string) replica.Result {
		removeSQLite(t, sqlitePath(p.Destination))
		return segueElsewhere(t, 0, append([]string{"sync", p.Source.URL, p.Destination.URL}, flags...)...)
	}
	syncAnew("--method", "log")
	drop := "--drop " + p.Source.Rows(t, `SELECT pubname::text FROM pg_publication`)[0][0]
	syncAnew("--method", "full").MustExit(t, 0, drop)
	syncAnew("--table", "t").MustExit(t, 0, drop)
	syncAnew()
	p.Destination = servers.SQLiteIn(t, filepath.Dir(sqlitePath(p.Destination)))
	wantOnlyChanges(t, p, func() replica.Result { return segueElsewhere(t, 0, "sync", p.Source.URL, p.Destination.URL) })
	wantSlots(t, p.Source, 1)
}
