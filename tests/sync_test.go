package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// withURLs returns a function that runs a verb on the pipeline's two URLs, each time as on a new machine.
func withURLs(t *testing.T, p *replica.Pipeline) func(code int, verb string, flags ...string) replica.Result {
	return func(code int, verb string, flags ...string) replica.Result {
		t.Helper()
		return segueElsewhere(t, code, append(append(strings.Fields(verb), p.Source.URL, p.Destination.URL), flags...)...)
	}
}

// forgetSyncs leaves the source and a SQLite destination as a Segue that recorded neither owners nor flags did.
func forgetSyncs(t *testing.T, p *replica.Pipeline) {
	p.Destination.Exec(t, `DROP TABLE _segue_syncs`)
	p.Source.Exec(t, "COMMENT ON PUBLICATION "+p.Source.Rows(t, `SELECT pubname FROM pg_publication`)[0][0]+" IS NULL")
}

func TestNearTwinContinuesTheSync(t *testing.T) {
	for name, forgotten := range map[string]bool{"on record": false, "begun before flags were recorded": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
			segue := withURLs(t, p)
			name := segue(0, "sync", "--method", "log", "--table", "t").Stdout
			name = name[strings.Index(name, "sync_"):][:len("sync_")+12]
			if forgotten {
				forgetSyncs(t, p)
			}
			segue(2, "teardown").MustExit(t, 2, "segue_"+name)
			segue(2, "sync", "--method", "log", "--table", "u").MustExit(t, 2, "--name "+name)
			if text := segue(2, "check", "--method", "log", "--table", "u").Stdout; !strings.Contains(text, "--name "+name) {
				t.Errorf("check printed:\n%s", text)
			}
			for _, twin := range [][]string{
				{p.Source.URL + "&connect_timeout=5", "--table", "t", "--method", "log"},
				{strings.Replace(p.Source.URL, "127.0.0.1", "localhost", 1), "--table", "public.t"},
				{strings.Replace(p.Source.AdminURL, "postgres://", "postgresql://", 1), "--table", "t"},
			} {
				wantOnlyChanges(t, p, func() replica.Result {
					return segueElsewhere(t, 0, append([]string{"sync", twin[0], p.Destination.URL}, twin[1:]...)...)
				})
			}
			if rows := segue(0, "sync").Summary(t).Rows; rows != 1 {
				t.Errorf("a sync that adds a table of one row loaded %d", rows)
			}
			p.Equal(t)
			wantSlots(t, p.Source, 1)
			segue(0, "teardown")
			wantSlots(t, p.Source, 0)
		})
	}
}

func TestNearTwinOfASyncWithNoSlot(t *testing.T) {
	servers.OnlyInMatrix(t)
	t.Parallel()
	p := loggedPipeline(t, servers.MariaDB(t), servers.SQLite(t))
	segueElsewhere(t, 0, "sync", p.Source.URL, p.Destination.URL, "--method", "log")
	wantOnlyChanges(t, p, func() replica.Result {
		return segueElsewhere(t, 0, "sync", strings.Replace(p.Source.URL, "127.0.0.1", "localhost", 1), p.Destination.URL)
	})
	// Another database of the same server is no twin, though it has the same tables.
	other := loggedPipeline(t, servers.MariaDB(t), p.Destination)
	segueElsewhere(t, 4, "sync", other.Source.URL, p.Destination.URL)
	p.Equal(t)
}

func TestNearTwinOfASyncWhoseDestinationWasEmptied(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.Postgres(t))
	segue := withURLs(t, p)
	segue(0, "sync", "--method", "log")
	p.Destination.Exec(t, `DROP SCHEMA _segue CASCADE; DROP TABLE t, u`)
	segueElsewhere(t, 2, "sync", p.Source.URL, p.Destination.URL+"&connect_timeout=5", "--method", "log").MustExit(t, 2, "--name sync_")
	segue(0, "sync", "--method", "log")
	wantSlots(t, p.Source, 1)
	p.Equal(t)
}

func TestSyncRemembersItsMethodAndItsDeletes(t *testing.T) {
	for kind, open := range map[string]func(testing.TB) *servers.Database{"sqlite": servers.SQLite, "postgres": servers.Postgres, "mysql": servers.MySQL} {
		t.Run(kind, func(t *testing.T) {
			if kind != "sqlite" {
				servers.OnlyInMatrix(t)
			}
			t.Parallel()
			p := loggedPipeline(t, servers.Postgres(t), open(t))
			p.Source.Exec(t, `INSERT INTO t SELECT n, 'x' FROM generate_series(4, 9) n`)
			segue := withURLs(t, p)
			deleteThen := func(id, kept, verb string, flags ...string) {
				t.Helper()
				p.Source.Exec(t, `DELETE FROM t WHERE id = `+id)
				segue(0, verb, flags...)
				expectRows(t, p.Destination, "SELECT count(*) FROM "+p.Table(t, "t")+" WHERE id = "+id, kept)
				p.Equal(t)
			}
			segue(0, "plan", "--parts", "1", "--method", "log", "--hard-delete")
			segue(0, "run", "--part", "0")
			deleteThen("2", "0", "sync")
			wantOnlyChanges(t, p, func() replica.Result { return segue(0, "sync") })
			deleteThen("3", "0", "backfill", "--table", "t")
			p.Destination.Exec(t, "DELETE FROM "+p.Table(t, "u"))
			deleteThen("4", "0", "verify", "--repair")

			segue(0, "state reset")
			if text := segue(0, "check").Stdout; !strings.Contains(text, "LOG_BASED") {
				t.Errorf("check printed:\n%s", text)
			}
			file := filepath.Join(t.TempDir(), "saved.yaml")
			deleteThen("5", "0", "sync", "--save", file)
			if text, err := os.ReadFile(file); !strings.Contains(string(text), "LOG_BASED") || !strings.Contains(string(text), "hard_delete: true") {
				t.Errorf("the saved file is %s (%v)", text, err)
			}
			deleteThen("6", "1", "sync", "--hard-delete=false", "--method", "full")
			deleteThen("7", "1", "sync")
			if text := segue(0, "status").Stdout; !strings.Contains(text, "FULL_TABLE") {
				t.Errorf("status printed:\n%s", text)
			}
		})
	}
}

func TestPipelineFileMeansWhatItSays(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.SQLite(t), servers.SQLite(t))
	segue := withURLs(t, p)
	segue(0, "sync", "--name", p.Name, "--hard-delete")
	// A run that cannot start changes nothing that is remembered.
	segue(2, "sync", "--name", p.Name, "--method", "log")
	segue(0, "sync", "--name", p.Name)
	delete(p.Tap, "replication_method")
	p.Source.Exec(t, `DELETE FROM t WHERE id = 1`)
	p.Run(t)
	p.Source.Exec(t, `DELETE FROM t WHERE id = 2`)
	segue(0, "sync", "--name", p.Name)
	expectRows(t, p.Destination, `SELECT count(*) FROM t`, "3")
	p.Equal(t)
}
