//go:build interop

package interop

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"segue/tests/manual"
	"segue/tests/replica"
	"segue/tests/servers"
)

const emptyMeltanoProject = `
default_environment: dev
send_anonymous_usage_stats: false
environments: [{name: dev}]
`

// meltanoProject is a folder in which the examples of docs/meltano.md run.
type meltanoProject struct {
	// Pipeline only names the databases and compares them.
	*replica.Pipeline
	dir string
	env []string
}

// installMeltanoProject makes a project with both PostgreSQL plugins, from the wheel in dist.
func installMeltanoProject(t *testing.T) *meltanoProject {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	wheels, _ := filepath.Glob(filepath.Join(root, "dist", "segue-*.whl"))
	if len(wheels) != 1 {
		t.Fatalf("dist has %d wheels, and should have one: run make wheel", len(wheels))
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Meltano asked the Hub for %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(hub.Close)
	m := &meltanoProject{dir: t.TempDir(), env: append(os.Environ(),
		"PATH="+filepath.Dir(servers.Peer(t, "meltano", "meltano"))+":"+os.Getenv("PATH"),
		"SEGUE="+root, "SEGUE_PIP_URL="+wheels[0], "MELTANO_HUB_API_ROOT="+hub.URL, "MELTANO_CLI_LOG_FORMAT=json", "NO_COLOR=1",
	)}
	m.write(t, "meltano.yml", []byte(emptyMeltanoProject))
	m.example(t, "Install")
	return m
}

// forSource returns a configured copy of an installed project, with databases of its own.
func (m *meltanoProject) forSource(t *testing.T, setup string) *meltanoProject {
	p := replica.New(t, servers.Postgres(t), servers.Postgres(t))
	p.Source.Exec(t, setup)
	p.Target["hard_delete"], p.Ignore["customers"] = true, []string{"card"}
	p.Target["schema"] = "tap_postgres" // the extractor's load_schema
	own := &meltanoProject{Pipeline: p, dir: t.TempDir(), env: slices.Concat(m.env, []string{
		"SHOP_URL=" + p.Source.URL, "WAREHOUSE_URL=" + p.Destination.URL, "PIPELINE=" + p.Name,
	})}
	p.Name = "tap-postgres" // The loader names the pipeline after the extractor.
	own.write(t, "meltano.yml", m.read(t, "meltano.yml"))
	own.configure(t, meltanoExample(t, "Configure", "yaml"))
	for _, venv := range []string{".meltano/extractors/tap-postgres/venv", ".meltano/loaders/target-postgres/venv"} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(own.dir, venv)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(filepath.Join(m.dir, venv), filepath.Join(own.dir, venv)); err != nil {
			t.Fatal(err)
		}
	}
	return own
}

// meltanoExample returns the blocks in a language under one of the page's headings.
func meltanoExample(t *testing.T, heading, language string) string {
	t.Helper()
	return manual.Find(t, "docs/meltano.md#"+manual.Anchor(heading)).Example(t, language)
}

func (m *meltanoProject) example(t *testing.T, heading string) string {
	t.Helper()
	return m.shell(t, meltanoExample(t, heading, "sh"))
}

// shell returns all that the script printed, and fails the test if the script fails.
func (m *meltanoProject) shell(t *testing.T, script string) string {
	t.Helper()
	output, err := m.try(t, script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output[max(0, len(output)-5000):])
	}
	return output
}

func (m *meltanoProject) try(t *testing.T, script string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = m.dir, m.env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	started := time.Now()
	output, err := cmd.CombinedOutput()
	t.Logf("%.0fs: %s", time.Since(started).Seconds(), strings.TrimSpace(script))
	return string(output), err
}

// configure edits meltano.yml as a user would: the keys of each plugin in the fragment replace those of its entry.
func (m *meltanoProject) configure(t *testing.T, fragment string) {
	t.Helper()
	var project, edit struct {
		Plugins map[string][]map[string]any
		Rest    map[string]any `yaml:",inline"`
	}
	if err := yaml.Unmarshal(m.read(t, "meltano.yml"), &project); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(fragment), &edit); err != nil {
		t.Fatal(err)
	}
	for kind, plugins := range edit.Plugins {
		for _, plugin := range plugins {
			if i := slices.IndexFunc(project.Plugins[kind], func(p map[string]any) bool { return p["name"] == plugin["name"] }); i >= 0 {
				maps.Copy(project.Plugins[kind][i], plugin)
			} else {
				project.Plugins[kind] = append(project.Plugins[kind], plugin)
			}
		}
	}
	var text bytes.Buffer
	if err := yaml.NewEncoder(&text).Encode(project); err != nil {
		t.Fatal(err)
	}
	m.write(t, "meltano.yml", text.Bytes())
}

func (m *meltanoProject) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(m.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func (m *meltanoProject) write(t *testing.T, name string, content []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(m.dir, name), content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// slot returns the confirmed position of the source's slot, or "" if it has none.
func (m *meltanoProject) slot(t *testing.T) string {
	t.Helper()
	return m.Source.Rows(t, `SELECT coalesce(max(confirmed_flush_lsn::text), '') FROM pg_replication_slots WHERE database = current_database()`)[0][0]
}

func (m *meltanoProject) wantColumns(t *testing.T, table string, want ...string) {
	t.Helper()
	if got, err := m.Columns(table); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s has the columns %q (%v), want %q", table, got, err, want)
	}
}

// wantChange fails the test unless the destination's history has the change, as opposed to a drop and an add.
func (m *meltanoProject) wantChange(t *testing.T, change string) {
	t.Helper()
	history, err := m.History()
	if err != nil || !slices.ContainsFunc(history, func(c replica.Change) bool { return c.Change == change }) {
		t.Fatalf("the history lacks %s: %v %v", change, history, err)
	}
}
