// Package targettest is the one suite that every target must pass. It runs the
// executable against a real database, and judges the result in SQL.
package targettest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"segue/tests/servers"
)

// Destination is a target under test.
type Destination struct {
	Executable string
	Open       func(testing.TB) *servers.Database
	// Settings must put tables and control tables where unqualified names find them.
	Settings Settings
	// Tables lists the names of all tables, and Columns those of the columns of the table $1, in order.
	Tables, Columns string
	// History, if set, replaces the query of that name.
	History string
	// Respell has pairs of what the scenarios say, in SQL or as a result, and what this destination says instead.
	Respell []string
	// Servers that share a target take turns at the scenarios, but in the full matrix: each has its own Turn, from 0 to Turns-1.
	Turn, Turns int
}

// Settings are a target's settings.
type Settings map[string]any

// Scenario is a series of runs against one new database.
type Scenario struct {
	Name     string
	Settings Settings
	Steps    []Step
}

// Step runs SQL, then the target, and then checks.
type Step struct {
	SQL string
	// Day, if not 0, is where the clock stands from here on. It starts at day 0.
	Day int
	// The target runs if there is Input or Args.
	Input    []string
	Args     []string
	Settings Settings
	Exit     int
	// Stdout and Stderr must be contained in the output, and LastLine must end stdout.
	Stdout, Stderr, LastLine string
	Want                     Want
	// Preview, if set, makes the preview and checks it. {t} stands for the view of the table t.
	Preview Want
}

// Want maps a query to its result, as "1|a; 2|NULL". The queries "tables" and
// "columns T" leave out what is Segue's own, and "history" lists the changes after the first.
// The queries that reports lists are answered by the target's subcommands.
type Want map[string]string

// Run runs the whole suite.
func Run(t *testing.T, d Destination) {
	RunScenarios(t, d, slices.Concat(rowScenarios, inputScenarios, valueScenarios, columnScenarios, tableScenarios, adoptionScenarios, ownershipScenarios, rebuildScenarios, replayScenarios))
	RunScenarios(t, d, []Scenario{oddityScenario(), ambiguityScenario})
	t.Run("erasure", func(t *testing.T) { RunScenarios(t, d, erasureScenarios()) })
	t.Run("staged", func(t *testing.T) { runStaged(t, d) })
	for name, test := range map[string]func(*testing.T, *Target){
		"a STATE is printed once its rows are visible":     testCommitsAtState,
		"BATCH files are read in their place, and checked": testBatchFiles,
		"names and native types are never SQL":             testAwkwardNames,
		"too many columns are refused before any is added": testTooManyColumns,
		"a second run is locked out":                       testLock,
		"a signal waits for the last STATE":                testSignalThenState,
		"a signal with no STATE rolls back":                testSignalAlone,
		"a kill keeps nothing of a large open transaction": testKillInTransaction,
		"random changes end as the model does":             testAgainstModel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, NewTarget(t, d))
		})
	}
}

// RunScenarios runs scenarios, such as those that only one destination has.
func RunScenarios(t *testing.T, d Destination, scenarios []Scenario) {
	for _, scenario := range scenarios {
		if servers.Slot(scenario.Name)%max(d.Turns, 1) != d.Turn && !servers.FullMatrix() {
			continue
		}
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			target := NewTarget(t, d)
			for i, step := range scenario.Steps {
				if target.play(t, scenario.Settings, step); t.Failed() {
					t.Fatalf("in step %d", i+1)
				}
			}
		})
	}
}

func (target *Target) play(t *testing.T, base Settings, step Step) {
	if step.SQL != "" {
		target.Exec(t, target.respell(step.SQL))
	}
	if step.Day != 0 {
		target.SetDay(t, step.Day)
	}
	target.settings = Settings{}
	maps.Copy(target.settings, base)
	maps.Copy(target.settings, step.Settings)
	if step.Input != nil || step.Args != nil {
		p := target.Start(t, target.settings, step.Args...)
		p.Send(step.Input...)
		exit, stdout, stderr := p.Finish(t)
		if exit != step.Exit || !strings.Contains(stderr, step.Stderr) || !strings.Contains(stdout, target.respell(step.Stdout)) {
			t.Errorf("exit %d, want %d\nstdout, want %q in it:\n%s\nstderr, want %q in it:\n%s", exit, step.Exit, step.Stdout, stdout, step.Stderr, stderr)
		}
		if step.LastLine != "" && !strings.HasSuffix("\n"+stdout, "\n"+step.LastLine+"\n") {
			t.Errorf("stdout is %q, want %q last", stdout, step.LastLine)
		}
	}
	if step.Preview != nil {
		target.checkPreview(t, step.Preview)
	}
	target.Check(t, step.Want)
}

func (target *Target) respell(text string) string {
	return strings.NewReplacer(target.destination.Respell...).Replace(text)
}

// Check compares the destination with want.
func (target *Target) Check(t testing.TB, want Want) {
	t.Helper()
	asked := &reports{target: target}
	for query, rows := range want {
		got, reported := asked.answer(t, query)
		if !reported {
			got = target.answer(t, query)
		}
		if got != target.respell(rows) {
			t.Errorf("%s\n got: %s\nwant: %s", query, got, rows)
		}
	}
}

func (target *Target) answer(t testing.TB, query string) string {
	t.Helper()
	names := func(prefix string, rows [][]string) []string {
		return slices.DeleteFunc(slices.Concat(rows...), func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	if table, ok := strings.CutPrefix(query, "columns "); ok {
		return strings.Join(names("_sdc_", target.Rows(t, target.destination.Columns, table)), " ")
	}
	switch query {
	case "tables":
		return strings.Join(slices.Sorted(slices.Values(names("_segue_", target.Rows(t, target.destination.Tables)))), " ")
	case "history":
		query = cmp.Or(target.destination.History, `SELECT "change" || coalesce(' ' || nullif(column_name, ''), '') FROM _segue_schema_history WHERE number > 1 ORDER BY number`)
	}
	var lines []string
	for _, row := range target.Rows(t, target.respell(query)) {
		lines = append(lines, strings.Join(row, "|"))
	}
	return cmp.Or(strings.Join(lines, "; "), "none")
}
