package tests

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
)

// blockedSources has, for each kind of source, a select of n rows with the ids from 1, each with a text of 20 kB.
var blockedSources = map[string]struct {
	open func(testing.TB) *servers.Database
	rows string
}{
	"postgres": {servers.Postgres, `SELECT n, repeat(md5(n::text), 625) FROM generate_series(1, %d) n`},
	"mysql":    {servers.MySQL, mysqlRows},
	"mariadb":  {servers.MariaDB, mysqlRows},
}

const mysqlRows = `SELECT n, repeat(md5(n), 625) FROM (SELECT row_number() OVER () AS n
	FROM information_schema.collations a, (SELECT 1 FROM information_schema.collations LIMIT 20) b) numbers WHERE n <= %d`

// useTable does what an application's migration and its next write would. Both need the tap's lock on t gone.
func useTable(t *testing.T, source *servers.Database, run *replica.Process) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for _, statement := range []string{`ALTER TABLE t ADD COLUMN extra int`, `INSERT INTO t (id, v) VALUES (0, 'new')`} {
		if _, err := source.DB.ExecContext(ctx, statement); err != nil {
			t.Fatalf("%s: %v\n%s", statement, err, run.Log(t))
		}
	}
}

func TestALockInTheDestinationLeavesTheSourceFree(t *testing.T) {
	const keyed, keyless = `CREATE TABLE t (id int PRIMARY KEY, v text)`, `CREATE TABLE t (id int, v text)`
	for kind, source := range blockedSources {
		for name, c := range map[string]struct{ create, copied string }{
			"a key":  {keyed, "t"},
			"no key": {keyless, "t"},
			"a view": {keyed + `; CREATE VIEW w AS SELECT id, v FROM t`, "w"},
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				if kind+"/"+name != "postgres/a key" {
					servers.OnlyInMatrix(t)
				}
				t.Parallel()
				p := replica.New(t, source.open(t), servers.Postgres(t))
				p.Tap["tables"], p.Target["schema"] = []string{c.copied}, "public"
				p.Source.Exec(t, c.create)
				p.Run(t)
				// These are one chunk, and more than the target and the pipe can hold.
				p.Source.Exec(t, `INSERT INTO t `+fmt.Sprintf(source.rows, 1500))
				user := p.Destination.Admin(t)
				if _, err := user.Exec(`BEGIN; LOCK ` + c.copied + ` IN SHARE MODE`); err != nil {
					t.Fatal(err)
				}
				run := p.Start(t)
				awaitRow(t, run, p.Destination, `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`)
				useTable(t, p.Source, run)
				if _, err := user.Exec(`ROLLBACK`); err != nil {
					t.Fatal(err)
				}
				run.Wait(t).MustExit(t, 0)
				p.Run(t)
				p.Equal(t, c.copied)
			})
		}
	}
}

// A filter makes the tap fetch each changed row by its key. The survey is what segue verify runs.
func TestAnUnreadPipeLeavesTheSourceFree(t *testing.T) {
	for kind, source := range blockedSources {
		for name, args := range map[string][]string{"a fetch by key": nil, "a survey": {"--survey", "rows"}} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				if kind+"/"+name != "mysql/a fetch by key" {
					servers.OnlyInMatrix(t)
				}
				t.Parallel()
				p := replica.New(t, source.open(t), servers.SQLite(t))
				p.Bare, p.Tap["replication_method"] = true, "LOG_BASED"
				p.Tap["streams"] = map[string]any{"t": map[string]any{"where": "id >= 0"}}
				p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, v text)`)
				p.Run(t)
				p.Source.Exec(t, `INSERT INTO t `+fmt.Sprintf(source.rows, 100))

				pipe, stdout, err := os.Pipe()
				if err != nil {
					t.Fatal(err)
				}
				defer pipe.Close()
				tap := p.TapCommand(t, append(args, "--state", p.StatePath)...)
				tap.Stdout = stdout
				run := replica.Start(t, tap)
				_ = stdout.Close() // the tap has its own
				lines := bufio.NewReader(pipe)
				for line := ""; !strings.HasPrefix(line, `{"type":"RECORD"`); {
					if line, err = lines.ReadString('\n'); err != nil {
						t.Fatalf("no record came: %v\n%s", err, run.Log(t))
					}
				}
				useTable(t, p.Source, run)
				rest, err := io.ReadAll(lines)
				if records := 1 + strings.Count(string(rest), `{"type":"RECORD"`); err != nil || records < 100 {
					t.Errorf("%d records came: %v", records, err)
				}
				run.Wait(t).MustExit(t, 0)
				p.Run(t)
				p.Equal(t)
			})
		}
	}
}
