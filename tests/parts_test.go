package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const (
	bigRows = 3000
	// splitRows are those of big and small, which parts can copy.
	splitRows = bigRows + 2
)

// splittable returns a pipeline from the log of the tables big, small and keyless.
func splittable(t *testing.T, source, destination *servers.Database) *replica.Pipeline {
	p := replica.New(t, source, destination)
	p.Tap["replication_method"] = "LOG_BASED"
	values := make([]string, bigRows)
	for i := range values {
		values[i] = fmt.Sprintf("(%d, 'row %[1]d', %[1]d)", i+1)
	}
	source.Exec(t, `CREATE TABLE big (id int PRIMARY KEY, a varchar(20), n int); INSERT INTO big VALUES `+strings.Join(values, ", ")+`;
		CREATE TABLE small (id int PRIMARY KEY, a varchar(20)); INSERT INTO small VALUES (1, 'one'), (2, 'two');
		CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1), (1)`)
	return p
}

// expectPlan runs segue plan, which must list those parts.
func expectPlan(t *testing.T, p *replica.Pipeline, count int, want ...int) {
	t.Helper()
	result := replica.Start(t, p.Segue(t, "plan", "--parts", fmt.Sprint(count))).Wait(t).MustExit(t, 0)
	var summary struct {
		Status string
		Parts  []int
	}
	if err := json.Unmarshal([]byte(result.Stdout), &summary); err != nil || summary.Status != "ok" || summary.Parts == nil || !slices.Equal(summary.Parts, want) {
		t.Fatalf("the plan is %s, want the parts %v\n%s", result.Stdout, want, result.Log)
	}
}

func startPart(t *testing.T, p *replica.Pipeline, number int) *replica.Process {
	t.Helper()
	return p.Start(t, "--part", fmt.Sprint(number))
}

// runParts runs parts at once, and returns the rows that each loaded.
func runParts(t *testing.T, p *replica.Pipeline, numbers ...int) (rows []int64) {
	t.Helper()
	var running []*replica.Process
	for _, number := range numbers {
		running = append(running, startPart(t, p, number))
	}
	for _, part := range running {
		rows = append(rows, part.Wait(t).MustExit(t, 0).Summary(t).Rows)
	}
	return rows
}

func TestPartsShareTheFirstCopy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source, destination func(testing.TB) *servers.Database
		method              string
	}{
		"postgres into postgres": {servers.Postgres, servers.Postgres, "LOG_BASED"},
		"mysql into sqlite":      {servers.MySQL, servers.SQLite, "LOG_BASED"},
		"sqlite into mysql":      {servers.SQLite, servers.MySQL, "FULL_TABLE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := splittable(t, c.source(t), c.destination(t))
			p.Tap["replication_method"] = c.method
			startPart(t, p, 0).Wait(t).MustExit(t, 2, "segue plan")
			expectPlan(t, p, 3, 0, 1, 2)
			startPart(t, p, 3).Wait(t).MustExit(t, 2, "no part 3")
			rows := runParts(t, p, 0, 1, 2)
			if rows[0]+rows[1]+rows[2] != splitRows || slices.Min(rows) < splitRows/4 {
				t.Fatalf("the parts loaded %v rows, want about a third of %d each", rows, splitRows)
			}
			p.Equal(t, "big", "small")
			if again := runParts(t, p, 1); again[0] != 0 {
				t.Fatalf("a finished part loaded %d rows", again[0])
			}
			expectPlan(t, p, 3)
			want := int64(2) // the rows that have no key
			if c.method == "FULL_TABLE" {
				// No log brings this change to what a part has read, so the plain run reads those tables again.
				p.Source.Exec(t, `UPDATE big SET a = 'changed' WHERE id = 1`)
				want += splitRows
			}
			if rest := p.Run(t).Summary(t).Rows; rest != want {
				t.Fatalf("the plain run loaded %d rows, want %d", rest, want)
			}
			p.Equal(t)
			expectPlan(t, p, 3)
		})
	}
}

func TestAPartKeepsToThePlansSettings(t *testing.T) {
	t.Parallel()
	p := splittable(t, servers.SQLite(t), servers.SQLite(t))
	p.Tap["replication_method"] = "FULL_TABLE"
	p.Tap["streams"] = map[string]any{"big": map[string]any{"where": "id < 1000"}}
	expectPlan(t, p, 1, 0)
	delete(p.Tap, "streams")
	if rows := startPart(t, p, 0).Wait(t).MustExit(t, 0, "settings have changed").Summary(t).Rows; rows != 2 {
		t.Fatalf("the part loaded %d rows, want the 2 of the other table", rows)
	}
	p.Run(t)
	p.Equal(t)
}

func TestPartsRefuseWhatTheyCannotDo(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.SQLite(t), servers.SQLite(t))
	replica.Start(t, p.Segue(t, "plan")).Wait(t).MustExit(t, 2, "--parts")
	replica.Start(t, p.Segue(t, "plan", "--parts", "0")).Wait(t).MustExit(t, 2, "--parts")
	startPart(t, p, -1).Wait(t).MustExit(t, 2, "start from 0")
	p.Start(t, "--part", "0", "--follow").Wait(t).MustExit(t, 2, "--follow")

	file := filepath.Join(t.TempDir(), "other.yaml")
	if err := os.WriteFile(file, []byte("tap: {command: tap-sqlite, config: {url: 'sqlite:a.db'}}\ntarget: {command: 'true'}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"plan", file, "--parts", "2"}, {"run", file, "--part", "0"}} {
		replica.Start(t, exec.Command(servers.Executable(t, "segue"), args...)).Wait(t).MustExit(t, 2, "Segue's own", "true is not")
	}
}
