package main

import (
	"strings"
	"syscall"
	"testing"

	suite "segue/targets/internal/targettest"
)

var renamed = []string{suite.Ours(1, "1 id int64; 2 a text"), suite.Row(`"id":1,"a":"x"`), suite.Ours(2, "1 id int64; 2 b text"), suite.State(1)}

func TestRequestsPassAnOpenTransactionAndOutliveAKill(t *testing.T) {
	t.Parallel()
	d := destination
	d.Settings = suite.Staged(d.Settings)
	target := suite.NewTarget(t, d)
	run := func(args ...string) {
		t.Helper()
		if exit, _, stderr := target.Start(t, nil, args...).Finish(t); exit != 0 {
			t.Fatalf("%q: exit %d: %s", args, exit, stderr)
		}
	}
	p := target.Start(t, nil)
	p.Send(renamed...)
	p.Await(t, suite.Saved(1))
	// Once the third of these has been read, the first has been written, and no STATE ends its transaction.
	for range 4 {
		p.Send(suite.Row(`"id":2,"b":"` + strings.Repeat("y", 9<<20) + `"`))
	}
	run("migrations", "postpone", "--days", "5")
	p.Signal(t, syscall.SIGKILL)
	p.Wait(t)
	target.Check(t, suite.Want{"deadlines": "95", "SELECT count(*) FROM _segue_migration_requests": "0"})
	run()
	target.Check(t, suite.Want{"deadlines": "95", "SELECT count(*) FROM _segue_migration_requests": "1"})
}

func TestPreviewSparesWhatIsTheUsers(t *testing.T) {
	t.Parallel()
	preview := []string{"migrations", "preview"}
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "a view of the same name", Settings: suite.Staged(nil), Steps: []suite.Step{
			{SQL: "CREATE VIEW _preview_t AS SELECT 'mine'", Input: renamed},
			{Args: preview, Stdout: "_preview_t_"},
			{Args: append(preview, "--drop"), Want: suite.Want{"SELECT * FROM _preview_t": "mine", "SELECT count(*) FROM sqlite_schema WHERE type = 'view'": "1"}},
		}},
		{Name: "a view that reads the preview", Settings: suite.Staged(nil), Steps: []suite.Step{
			{Input: renamed},
			{Args: preview},
			{
				SQL: "CREATE VIEW model AS SELECT b FROM _preview_t", Settings: suite.Settings{"schema_changes": "follow", "on_drop": "drop"},
				Input: suite.Closed(suite.Ours(3, "1 id int64; 3 c text")), Want: suite.Want{"SELECT count(*) FROM model": "0", "columns t": "id a c"},
			},
		}},
	})
}
