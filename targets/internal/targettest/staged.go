package targettest

import (
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Staged returns settings with schema_changes: staged added.
func Staged(settings Settings) Settings {
	all := Settings{"schema_changes": "staged"}
	maps.Copy(all, settings)
	return all
}

// live selects columns of a table's rows that are not marked as deleted, ordered by the first.
func live(columns, table string) string {
	return "SELECT " + columns + " FROM " + table + " WHERE _sdc_deleted_at IS NULL ORDER BY 1"
}

func migrations(args string) []string { return strings.Fields("migrations " + args) }

const (
	idB = "1 id int64; 2 b text"
	// idNumber and idText are the two sides of a type change.
	idNumber = "1 id int64; 2 a int32"
	idText   = idA
	// pastDeadline is a day by which every window of the default length has closed.
	pastDeadline = 400
)

var (
	// noInput makes a run that reads no message.
	noInput    = []string{}
	complete   = Step{Args: migrations("complete")}
	twoNumbers = Step{Input: Closed(Ours(1, idNumber), Row(`"id":1,"a":10`), Row(`"id":2,"a":20`))}
	// retyped follows twoNumbers with a type change and its whole copy.
	retyped = []string{Ours(2, idText), RowOf("t", 2, `"id":1,"a":"10"`), RowOf("t", 2, `"id":2,"a":"20"`), RowOf("t", 2, `"id":3,"a":"thirty"`), Activate(2), State(0)}
)

func runStaged(t *testing.T, d Destination) {
	t.Parallel()
	scenarios := slices.Concat(stagedNames, stagedRebuilds, stagedDeclared, stagedCommands, stagedSequels, stagedCorners)
	for i := range scenarios {
		scenarios[i].Settings = Staged(scenarios[i].Settings)
	}
	RunScenarios(t, d, scenarios)
	for name, test := range map[string]func(*testing.T, *Target){
		"a live run obeys postpone, complete and the clock": testLiveWindows,
		"kills in either phase":                             testKillsInPhases,
		"random changes keep the old table up":              testOldTableAgainstIncoming,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, NewTarget(t, d))
		})
	}
}

func testLiveWindows(t *testing.T, target *Target) {
	step := func(s Step) { target.play(t, Staged(nil), s) }
	p, states := target.Start(t, Staged(nil)), 0
	commit := func(messages ...string) {
		states++
		p.Send(append(messages, State(states))...)
		p.Await(t, Saved(states))
	}
	// No STATE is sent meanwhile: a source may be idle.
	await := func(want string) {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			if got, _ := (&reports{target: target}).answer(t, "migrations"); got == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the migrations are still %q, want %q", got, want)
			}
		}
	}
	commit(Ours(1, idNumber), Row(`"id":1,"a":10`))
	commit(Ours(2, idText), RowOf("t", 2, `"id":1,"a":"10"`), Activate(2))
	step(Step{Args: migrations("postpone --days 10")})
	step(Step{Args: migrations("notified 1 opened"), Day: 95})
	commit(RowOf("t", 2, `"id":2,"a":"twenty"`))
	step(Step{Want: Want{"migrations": "t open", "deadlines": "100", "notified": "opened", "unfit": "1"}})

	step(complete)
	await("t done")
	commit(RowOf("t", 2, `"id":3,"a":"thirty"`), Ours(3, idB))
	step(Step{Want: Want{live("id, a, b", "t"): "1|10|10; 2|twenty|twenty; 3|thirty|thirty", "tables": "t t_backup", "deadlines": "185", "notified": "none"}})

	target.SetDay(t, 186)
	await("t done; t done")
	commit(RowOf("t", 2, `"id":3,"b":"new"`))
	wantExit(t, p.Finish, 0, "")
	target.Check(t, Want{"SELECT a, b FROM t WHERE id = 3": "thirty|new"})
}

// Interrupted has the steps that a test of recovery repeats until each succeeds. The first makes
// the tables, the second is phase 1 of a rename and of a rebuild, and the third is their phase 2.
func Interrupted() []Step {
	named := Shape{ID: "200", Table: "p", Columns: idA}
	renamed := Shape{ID: "200", Number: 2, Table: "q", Columns: idB}
	return []Step{
		{Input: append([]string{named.Line(), RowOf("p", 1, `"id":1,"a":"x"`)}, twoNumbers.Input...)},
		{
			SQL:   "CREATE VIEW v AS SELECT id, a FROM t",
			Input: append([]string{renamed.Line(), RowOf("q", 1, `"id":2,"b":"y"`)}, retyped...),
			Want: Want{
				"migrations": "p open; t open", "tables": "p q t t_incoming", live("id, a", "p"): "1|x; 2|y", live("id, b", "q"): "1|x; 2|y",
				"SELECT sum(a) FROM v": "30", live("id, a", "t_incoming"): "1|10; 2|20; 3|thirty",
			},
		},
		{
			Day: pastDeadline, Input: Closed(),
			Want: Want{
				"migrations": "p done; t done", "tables": "p q t t_backup", live("id, a", "p"): "1|x; 2|y", live("id, b", "q"): "1|x; 2|y",
				"SELECT * FROM v ORDER BY 1": "1|10; 2|20; 3|thirty", live("id, a", "t_backup"): "1|10; 2|20",
			},
		},
	}
}

// testKillsInPhases kills each run a little later than the last, until one ends by itself.
func testKillsInPhases(t *testing.T, target *Target) {
	steps := Interrupted()
	target.play(t, Staged(nil), steps[0])
	for _, step := range steps[1:] {
		target.play(t, Staged(nil), Step{SQL: step.SQL, Day: step.Day})
		for delay := 5 * time.Millisecond; ; delay += delay / 3 {
			p := target.Start(t, Staged(nil))
			p.Send(step.Input...)
			kill := time.AfterFunc(delay, func() { _ = p.command.Process.Signal(syscall.SIGKILL) })
			exit, _, stderr := p.Finish(t)
			if kill.Stop(); exit == 0 {
				break
			} else if exit != -1 {
				t.Fatalf("exit %d after a kill: %s", exit, stderr)
			}
			target.Check(t, Want{"SELECT a FROM t WHERE id = 1": "10", "SELECT a FROM p WHERE id = 1": "x"})
		}
		target.Check(t, step.Want)
	}
}
