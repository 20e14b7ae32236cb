// Package replica runs Segue's executables between two test databases, and
// compares the destination with the source through SQL.
package replica

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"segue/protocol/supervision"
	"segue/tests/servers"
)

// Settings are a tap's or a target's, without url and name.
type Settings = map[string]any

// Pipeline joins two databases. Its fields may change between runs.
type Pipeline struct {
	Source, Destination *servers.Database
	// Name is unique, because replication slots belong to the whole server.
	Name        string
	Tap, Target Settings
	// Catalog, if not nil, is the content of the tap's catalog file.
	Catalog []byte
	// Bare runs `tap --state FILE | target >> FILE` in place of `segue run`.
	Bare bool
	// Programs, if set, is a directory of executables to run in place of this version's.
	Programs string
	// StatePath is the state file of the runner and of the bare pipe.
	StatePath string
	// Ignore lists, by table, the columns that a comparison leaves out on both sides.
	Ignore map[string][]string
	// Promoted lists, by collection, the columns of numbers or strings that a comparison holds against their fields.
	Promoted map[string][]string

	dir string
	// clock is the file that SetClock writes, once it has been called.
	clock string
}

// New returns a pipeline with default settings.
func New(t testing.TB, source, destination *servers.Database) *Pipeline {
	dir := t.TempDir()
	return &Pipeline{
		Source: source, Destination: destination, Name: "test_" + strings.ToLower(rand.Text()[:10]),
		Tap: Settings{}, Target: Settings{}, Ignore: map[string][]string{}, Promoted: map[string][]string{},
		StatePath: filepath.Join(dir, "state.json"), dir: dir,
	}
}

// Run runs the pipeline to its end, and fails the test unless it succeeds.
func (p *Pipeline) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return p.Start(t, args...).Wait(t).MustExit(t, 0)
}

// Start runs the pipeline in the background. The arguments, such as "--follow",
// go to `segue run`, or to the tap of a bare pipe.
func (p *Pipeline) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	if !p.Bare {
		return Start(t, p.Segue(t, "run", args...))
	}
	state, err := os.OpenFile(p.StatePath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = state.Close() }()
	target := p.TargetCommand(t)
	target.Stdout = state
	return Start(t, p.TapCommand(t, append([]string{"--state", p.StatePath}, args...)...), target)
}

// Segue returns the runner's command for a verb, such as "teardown" or "state show".
func (p *Pipeline) Segue(t testing.TB, verb string, args ...string) *exec.Cmd {
	t.Helper()
	tap := map[string]any{"command": []string{p.tapPath(t)}, "config": p.tapSettings()}
	if p.Catalog != nil {
		tap["catalog"] = p.write(t, "catalog.json", p.Catalog)
	}
	// JSON is YAML.
	file := p.writeJSON(t, "pipeline.yaml", map[string]any{
		"name": p.Name, "state": p.StatePath, "tap": tap,
		"target": map[string]any{"command": []string{p.targetPath(t)}, "config": with(p.Target, "url", p.Destination.URL)},
	})
	return p.command(p.executable(t, "segue"), append(strings.Fields(verb), file), args)
}

// TapCommand returns the tap's command, with its settings and catalog but no state.
func (p *Pipeline) TapCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	own := []string{"--config", p.writeJSON(t, "tap.json", with(p.tapSettings(), "name", p.Name))}
	if p.Catalog != nil {
		own = append(own, "--catalog", p.write(t, "catalog.json", p.Catalog))
	}
	return p.command(p.tapPath(t), own, args)
}

// TargetCommand returns the target's command, with its settings.
func (p *Pipeline) TargetCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	config := p.writeJSON(t, "target.json", with(with(p.Target, "url", p.Destination.URL), "name", p.Name))
	return p.command(p.targetPath(t), []string{"--config", config}, args)
}

// Change is one row of the destination's schema history.
type Change struct {
	Table, Change, Column, From, To, Risk, Action string
}

// Changes returns the destination's schema history, oldest first.
func (p *Pipeline) Changes(t testing.TB) []Change {
	t.Helper()
	result := Start(t, p.TargetCommand(t, "changes")).Wait(t).MustExit(t, 0)
	var changes []Change
	if err := json.Unmarshal([]byte(result.Stdout), &changes); err != nil {
		t.Fatalf("reading the schema history: %v\n%s", err, result.Stdout)
	}
	return changes
}

// History is Changes read through SQL, which spares a test that polls a process each time.
func (p *Pipeline) History() ([]Change, error) {
	k := kinds[p.Destination.Kind]
	history := table{db: p.Destination, schema: k.controlSchema, name: "_segue_schema_history"}
	if configured, ok := p.Target["schema"].(string); ok && k.takesSchema {
		history.schema = configured
	}
	rows, err := query(p.Destination, "SELECT table_name, "+k.quote("change")+", column_name, from_value, to_value, risk, action FROM "+
		history.quoted()+" WHERE pipeline = '"+p.Name+"' ORDER BY number")
	if err != nil {
		// A first run that is refused makes no control tables.
		tables, listing := query(p.Destination, k.tables)
		if listing == nil && !slices.ContainsFunc(tables, func(name []string) bool { return name[1] == history.name }) {
			return nil, nil
		}
	}
	changes := make([]Change, len(rows))
	for i, row := range rows {
		changes[i] = Change{row[0], row[1], row[2], row[3], row[4], row[5], row[6]}
	}
	return changes, err
}

func (p *Pipeline) tapSettings() Settings {
	if p.Source.Settings == nil {
		return with(p.Tap, "url", p.Source.URL)
	}
	all := maps.Clone(p.Source.Settings)
	maps.Copy(all, p.Tap)
	return all
}

func (p *Pipeline) tapPath(t testing.TB) string {
	t.Helper()
	return p.executable(t, "tap-"+kinds[p.Source.Kind].system)
}

func (p *Pipeline) targetPath(t testing.TB) string {
	t.Helper()
	return p.executable(t, "target-"+kinds[p.Destination.Kind].system)
}

func (p *Pipeline) executable(t testing.TB, name string) string {
	t.Helper()
	if p.Programs != "" {
		return filepath.Join(p.Programs, name)
	}
	return servers.Executable(t, name)
}

func (p *Pipeline) command(path string, own, args []string) *exec.Cmd {
	cmd := exec.Command(path, append(own, args...)...)
	if cmd.Dir = p.dir; p.clock != "" {
		cmd.Env = append(os.Environ(), supervision.ClockVariable+"="+p.clock)
	}
	return cmd
}

// with returns the settings with a default for one of them.
func with(settings Settings, key string, value any) Settings {
	all := Settings{key: value}
	maps.Copy(all, settings)
	return all
}

func (p *Pipeline) writeJSON(t testing.TB, name string, value any) string {
	t.Helper()
	content, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return p.write(t, name, content)
}

// write makes a new file each time, since a process that has just started may be reading the last.
func (p *Pipeline) write(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(p.dir, rand.Text()[:8]+"-"+name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
