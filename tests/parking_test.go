package tests

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func expectNoCopy(t *testing.T, result replica.Result) {
	t.Helper()
	if strings.Contains(result.Log, "copying again") {
		t.Fatalf("a table was copied again\n%s", result.Log)
	}
}

func TestAParkedTableDoesNotStopTheRest(t *testing.T) {
	intoEach(t, func(t *testing.T, p *replica.Pipeline) {
		p.Target["schema_changes"] = "fail"
		p.Source.Exec(t, `INSERT INTO other VALUES (2); ALTER TABLE t RENAME COLUMN a TO b; DELETE FROM t WHERE id = 1; INSERT INTO other VALUES (3)`)
		p.Start(t).Wait(t).MustExit(t, 4, "public-t is parked", "rename_column", "schema_changes: follow")
		p.Equal(t, "other")
		if tables := replica.Start(t, p.TargetCommand(t, "tables")).Wait(t).MustExit(t, 0).Stdout; !strings.Contains(tables, `"stream":"public-t","status":"parked"`) {
			t.Fatalf("t is not shown as parked: %s", tables)
		}

		p.Source.Exec(t, `UPDATE t SET b = 'new'; INSERT INTO other VALUES (4)`)
		expectNoCopy(t, p.Start(t).Wait(t).MustExit(t, 4, "public-t is parked"))
		p.Equal(t, "other")
		expectRows(t, p.Destination, "SELECT a FROM "+p.Table(t, "t")+" ORDER BY id", "one", "two", "three")

		p.Target["schema_changes"] = "follow"
		p.Run(t)
		p.Equal(t)
		expectNoCopy(t, p.Run(t))
	})
}

func TestAChangeThatIsTakenBackUnparks(t *testing.T) {
	intoEach(t, func(t *testing.T, p *replica.Pipeline) {
		p.Target["schema_changes"] = "fail"
		const rename, renameBack = `ALTER TABLE t RENAME COLUMN a TO b; UPDATE t SET n = n + 1`, `ALTER TABLE t RENAME COLUMN b TO a`
		p.Source.Exec(t, rename)
		p.Start(t).Wait(t).MustExit(t, 4)
		p.Source.Exec(t, renameBack)
		p.Run(t)
		p.Equal(t)

		p.Source.Exec(t, rename+`; INSERT INTO other VALUES (2)`)
		follower := p.Start(t, "--follow")
		follower.Await(t, func() error {
			if !strings.Contains(follower.Log(t), "public-t is parked") {
				return errors.New("t is not parked")
			}
			return p.Compare("other")
		})
		p.Source.Exec(t, renameBack)
		follower.Await(t, func() error { return p.Compare() })
		follower.Terminate(t).MustExit(t, 0)
	})
}

func TestEverySignalShowsAParkedTable(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	p.Tap["replication_method"], p.Target["schema_changes"] = "LOG_BASED", "fail"
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t VALUES (1, 'one')`)
	p.Run(t)
	p.Source.Exec(t, `ALTER TABLE t RENAME COLUMN a TO b; UPDATE t SET b = 'new'`)
	const cause, remedy = "rename_column", "schema_changes: follow"

	follower := p.Start(t, "--follow", "--metrics", ":0")
	await := func(path string, code int, phrases ...string) {
		t.Helper()
		follower.Await(t, func() error {
			return answers(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(follower.Log(t))+path, code, phrases)
		})
	}
	await("/healthz", http.StatusServiceUnavailable, "public-t is parked", cause, remedy)
	await("/metrics", http.StatusOK, `stream="public-t",phase="parked"} 1`, "segue_table_parked{", cause, remedy)
	inspect(t, p, "status", 0, "PROBLEM (destination): public-t is parked", cause, remedy)
	inspect(t, p, "report -o -", 0, "1 parked table", cause, remedy)
	summary := follower.Terminate(t).Stdout
	for _, phrase := range []string{`"parked":[{"stream":"public-t"`, cause, remedy} {
		if !strings.Contains(summary, phrase) {
			t.Errorf("the summary does not say %q: %s", phrase, summary)
		}
	}

	p.Target["schema_changes"] = "follow"
	if after := p.Run(t).Stdout + inspect(t, p, "status", 0); strings.Contains(after, "parked") {
		t.Errorf("the table still shows as parked: %s", after)
	}
	p.Equal(t)
}

func TestTheReportQuotesNoServersRefusal(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.SQLite(t), servers.SQLite(t))
	p.Target["on_drop"] = "drop"
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text, n int); INSERT INTO t VALUES (1, 'one', 1)`)
	p.Run(t)
	p.Destination.Exec(t, `CREATE VIEW in_the_way AS SELECT n FROM t`)
	p.Source.Exec(t, `ALTER TABLE t DROP COLUMN n`)
	p.Start(t).Wait(t).MustExit(t, 4)
	inspect(t, p, "status", 0, "in_the_way")
	if page := inspect(t, p, "report -o -", 0, "the destination refuses to"); strings.Contains(page, "in_the_way") {
		t.Error("the report has the server's own words, which may quote a row")
	}
	p.Destination.Exec(t, `DROP VIEW in_the_way`)
	p.Run(t)
	p.Equal(t)
}

// A view is in the way only once the DDL runs.
func TestRefusedDDLParks(t *testing.T) {
	t.Parallel()
	const retype = `ALTER TABLE t ALTER COLUMN n TYPE text; UPDATE t SET n = '7' WHERE id = 1`
	for name, c := range map[string]struct {
		open   func(testing.TB) *servers.Database
		target replica.Settings
		change string
	}{
		"a drop in sqlite":   {servers.SQLite, replica.Settings{"on_drop": "drop"}, `ALTER TABLE t ADD COLUMN c int, DROP COLUMN n`},
		"a drop in mysql":    {servers.MySQL, replica.Settings{"on_drop": "drop"}, `ALTER TABLE t ADD COLUMN c int, DROP COLUMN n`},
		"a swap in postgres": {servers.Postgres, replica.Settings{}, retype},
		"phase 2":            {servers.Postgres, replica.Settings{"schema_changes": "staged"}, retype},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, servers.Postgres(t), c.open(t))
			p.Tap["replication_method"], p.Target = "LOG_BASED", c.target
			p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10); CREATE TABLE other (id int PRIMARY KEY)`)
			p.Run(t)
			p.Destination.Exec(t, "CREATE VIEW total AS SELECT sum(n) AS n FROM "+p.Table(t, "t"))
			p.Source.Exec(t, `INSERT INTO other VALUES (1); `+c.change+`; INSERT INTO t VALUES (2); INSERT INTO other VALUES (2)`)
			if c.target["schema_changes"] == "staged" {
				p.Run(t)
				p.Complete(t)
			}
			p.Start(t).Wait(t).MustExit(t, 4, "public-t is parked", "total")
			p.Equal(t, "other")

			p.Source.Exec(t, `INSERT INTO t VALUES (3); INSERT INTO other VALUES (3)`)
			expectNoCopy(t, p.Start(t).Wait(t).MustExit(t, 4, "public-t is parked", "total"))
			p.Equal(t, "other")

			p.Destination.Exec(t, "DROP VIEW total")
			p.Run(t)
			p.Equal(t)
		})
	}
}
