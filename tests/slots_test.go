package tests

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"segue/protocol/supervision"
	"segue/tests/replica"
	"segue/tests/servers"
)

const slotTables = `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
	CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)`

func loggedPipeline(t *testing.T, source, destination *servers.Database) *replica.Pipeline {
	t.Helper()
	p := replica.New(t, source, destination)
	p.Tap["replication_method"] = "LOG_BASED"
	source.Exec(t, slotTables)
	return p
}

// namesake is another pipeline of the same name and source, as dev/shop.yaml is of prod/shop.yaml.
func namesake(t *testing.T, p *replica.Pipeline, destination *servers.Database) *replica.Pipeline {
	other := replica.New(t, p.Source, destination)
	other.Name, other.Tap = p.Name, p.Tap
	return other
}

// wantSlots checks the number of slots, and of publications, in a database.
func wantSlots(t *testing.T, db *servers.Database, n int) {
	t.Helper()
	got := db.Rows(t, `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication`)
	if len(got) != 2*n {
		t.Fatalf("the slots and publications are %v, want %d of each", got, n)
	}
}

// wantOnlyChanges changes one row, and checks that a run sends that alone.
func wantOnlyChanges(t *testing.T, p *replica.Pipeline, run func() replica.Result) {
	t.Helper()
	p.Source.Exec(t, `UPDATE t SET v = concat(v, '+') WHERE id = 1`)
	if result := run(); result.Summary(t).Rows != 1 {
		t.Fatalf("the run loaded %d rows, want 1\n%s", result.Summary(t).Rows, result.Log)
	}
	p.Equal(t, "t")
}

// segueElsewhere runs the runner as on a machine that has no files of earlier runs.
func segueElsewhere(t *testing.T, code int, args ...string) replica.Result {
	t.Helper()
	cmd := exec.Command(servers.Executable(t, "segue"), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+cmd.Dir)
	return replica.Start(t, cmd).Wait(t).MustExit(t, code)
}

func TestRefusedRunLeavesNoSlot(t *testing.T) {
	stream := func(key string, value any) func(*testing.T, *replica.Pipeline) {
		return func(_ *testing.T, p *replica.Pipeline) {
			p.Tap["streams"] = replica.Settings{"t": replica.Settings{key: value}}
		}
	}
	asAdministrator := func(statement string) func(*testing.T, *replica.Pipeline) {
		return func(t *testing.T, p *replica.Pipeline) { p.Source.AdminExec(t, statement) }
	}
	for name, spoil := range map[string]func(*testing.T, *replica.Pipeline){
		"misspelt table":        func(_ *testing.T, p *replica.Pipeline) { p.Tap["tables"] = []string{"typo"} },
		"bad where":             stream("where", "no_such_column = 1"),
		"bad guard":             stream("exclude_columns", []string{"no_such_column"}),
		"unreadable table":      asAdministrator(`ALTER TABLE t OWNER TO postgres`),
		"table of another":      asAdministrator(`ALTER TABLE t OWNER TO postgres; GRANT SELECT ON t TO PUBLIC`),
		"no such destination":   func(_ *testing.T, p *replica.Pipeline) { p.Target["url"] = "sqlite:/no/such/directory/copy.db" },
		"destination's refusal": func(t *testing.T, p *replica.Pipeline) { p.Destination.Exec(t, `CREATE VIEW t AS SELECT 1 AS id`) },
		"destination's failure": func(t *testing.T, p *replica.Pipeline) {
			p.Destination.Exec(t, `CREATE TABLE t (id integer PRIMARY KEY, v text CHECK (v = 'never'))`)
		},
	} {
		for _, bare := range []bool{false, true} {
			// A tap in a bare pipe cannot learn what became of rows that it has sent.
			if bare && name == "destination's failure" {
				continue
			}
			t.Run(fmt.Sprintf("%s, bare %v", name, bare), func(t *testing.T) {
				if bare && name != "misspelt table" && !strings.Contains(name, "destination") {
					servers.OnlyInMatrix(t)
				}
				t.Parallel()
				p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
				p.Bare = bare
				spoil(t, p)
				if result := p.Start(t).Wait(t); result.Code == 0 {
					t.Fatalf("the run succeeded\n%s", result.Log)
				}
				wantSlots(t, p.Source, 0)

				p.Source.AdminExec(t, "ALTER TABLE t OWNER TO "+p.Source.Name)
				for _, kind := range slices.Concat(p.Destination.Rows(t, `SELECT type FROM sqlite_schema WHERE name = 't'`)...) {
					p.Destination.Exec(t, "DROP "+kind+" t")
				}
				p.Tap, p.Target = replica.Settings{"replication_method": "LOG_BASED", "on_log_lost": "fail"}, replica.Settings{}
				p.Run(t)
				p.Equal(t)
			})
		}
	}
}

func TestSlotHasOneOwner(t *testing.T) {
	for name, recorded := range map[string]bool{"on record": true, "made before owners were recorded": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prod := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
			prod.Run(t)
			if !recorded {
				prod.Source.Exec(t, "COMMENT ON PUBLICATION segue_"+prod.Name+" IS NULL")
			}
			dev := namesake(t, prod, servers.SQLite(t))
			inspect(t, dev, "check", 2, "belongs to another pipeline")
			for _, verb := range []string{"run", "run --full-refresh", "teardown"} {
				replica.Start(t, dev.Segue(t, verb)).Wait(t).MustExit(t, 2, "belongs to another pipeline", "--drop segue_"+prod.Name)
			}
			wantOnlyChanges(t, prod, func() replica.Result { return prod.Run(t) })
			dev.Name += "_dev"
			dev.Run(t).MustExit(t, 0, "also has slot segue_"+prod.Name)
			dev.Equal(t)
		})
	}
}

func TestPipelineKeepsItsSlot(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
	p.Run(t)
	const publication = `SELECT oid::text FROM pg_publication`
	first := p.Source.Rows(t, publication)[0][0]
	backup := servers.SQLite(t)
	p.Destination.Exec(t, `VACUUM INTO ?`, strings.TrimPrefix(backup.URL, "sqlite:"))
	run := func(args ...string) {
		t.Helper()
		p.Source.Exec(t, `UPDATE t SET v = v || '+'`)
		if log := p.Run(t, args...).Log; strings.Contains(log, "created a replication slot") {
			t.Fatalf("the slot was made again:\n%s", log)
		}
		p.Equal(t)
	}
	run("--full-refresh")
	p.Destination = backup
	run()
	inspect(t, p, "state reset", 0)
	run()
	expectRows(t, p.Source, publication, first)

	// Its address alone lets a pipeline whose destination is gone drop its slot.
	if err := os.RemoveAll(filepath.Dir(strings.TrimPrefix(backup.URL, "sqlite:"))); err != nil {
		t.Fatal(err)
	}
	inspect(t, p, "teardown", 0)
	wantSlots(t, p.Source, 0)
}

func TestMeltanoEnvironmentOwnsItsSlot(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
	withoutState := func(environment string) replica.Result {
		tap := p.TapCommand(t)
		tap.Env = append(os.Environ(), "MELTANO_ENVIRONMENT="+environment)
		return replica.Start(t, tap, p.TargetCommand(t)).Wait(t)
	}
	withoutState("prod").MustExit(t, 0)
	withoutState("dev").MustExit(t, 2, "Meltano's environment prod")
	p.Source.Exec(t, `DELETE FROM t WHERE id = 2`)
	withoutState("prod").MustExit(t, 0)
	wantSlots(t, p.Source, 1)
	p.Equal(t)
}

func TestSlotOfAnotherMakersTarget(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
	// Behind a script that does not answer --about, Segue's target passes for another maker's.
	pipelineFile := func(target string) string {
		path := filepath.Join(t.TempDir(), "shop.yaml")
		text, err := json.Marshal(map[string]any{
			"name": p.Name,
			"tap":  map[string]any{"command": []string{servers.Executable(t, "tap-postgres")}, "config": replica.Settings{"url": p.Source.URL, "replication_method": "LOG_BASED"}},
			"target": map[string]any{
				"command": []string{"sh", "-c", `[ "$1" = --about ] || exec "$0" "$@"`, target}, "config": replica.Settings{"url": p.Destination.URL},
			},
		})
		if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	segueElsewhere(t, 1, "run", pipelineFile("false"))
	wantSlots(t, p.Source, 0)
	target := servers.Executable(t, "target-sqlite")
	prod, dev := pipelineFile(target), pipelineFile(target)
	segueElsewhere(t, 0, "run", prod)
	segueElsewhere(t, 2, "run", dev).MustExit(t, 2, "belongs to another pipeline")
	segueElsewhere(t, 0, "state", "reset", prod)
	segueElsewhere(t, 0, "run", prod)
	wantSlots(t, p.Source, 1)
	p.Equal(t)
}

func TestNamesakesShareAMariaDBSource(t *testing.T) {
	t.Parallel()
	prod := loggedPipeline(t, servers.MariaDB(t), servers.SQLite(t))
	dev := namesake(t, prod, servers.SQLite(t))
	following := prod.Start(t, "--follow")
	following.Await(t, func() error { return prod.Compare() })
	dev.Run(t)
	dev.Equal(t)
	prod.Source.Exec(t, `DELETE FROM t WHERE id = 2`)
	following.Await(t, func() error { return prod.Compare() })
	if log := following.Terminate(t).MustExit(t, 0).Log; strings.Contains(log, "another reader") {
		t.Errorf("one pipeline cut the other off:\n%s", log)
	}
}

func TestSlotsCommand(t *testing.T) {
	t.Parallel()
	p := loggedPipeline(t, servers.Postgres(t), servers.SQLite(t))
	name := "segue_" + p.Name
	find := func(url string) (found supervision.Slot) {
		var slots []supervision.Slot
		if err := json.Unmarshal([]byte(segueElsewhere(t, 0, "slots", url, "--json").Stdout), &slots); err != nil {
			t.Fatal(err)
		}
		if i := slices.IndexFunc(slots, func(s supervision.Slot) bool { return s.Name == name }); i >= 0 {
			found = slots[i]
		}
		return found
	}
	following := p.Start(t, "--follow")
	following.Await(t, func() error { return p.Compare() })
	segueElsewhere(t, 6, "slots", p.Source.URL, "--drop", name)
	following.Terminate(t).MustExit(t, 0)
	following.Await(t, func() error {
		if p.Source.Rows(t, `SELECT 1 FROM pg_replication_slots WHERE slot_name = $1 AND active`, name) != nil {
			return errors.New("the slot is still in use")
		}
		return nil
	})

	p.Source.Exec(t, `UPDATE t SET v = 'unread'`)
	otherDatabase := strings.Replace(p.Source.AdminURL, "/"+p.Source.Name, "/postgres", 1)
	got := find(otherDatabase)
	if got.Pipeline != p.Name || "sqlite:"+got.Destination != p.Destination.URL || got.Status != supervision.SlotIdle || *got.LagBytes <= 0 || *got.RetainedBytes < *got.LagBytes {
		t.Errorf("the slot is listed as %+v", got)
	}
	if text := segueElsewhere(t, 0, "slots", p.Source.URL).Stdout; !strings.Contains(text, name) || !strings.Contains(text, got.Destination) {
		t.Errorf("the list is:\n%s", text)
	}

	for _, foreign := range [][2]string{{"app_" + p.Name, "pgoutput"}, {name + "_app", "test_decoding"}} {
		p.Source.Exec(t, `SELECT pg_create_logical_replication_slot($1, $2)`, foreign[0], foreign[1])
		segueElsewhere(t, 2, "slots", p.Source.URL, "--drop", foreign[0]).MustExit(t, 2, "not one of Segue's")
		p.Source.Exec(t, `SELECT pg_drop_replication_slot($1)`, foreign[0])
	}
	segueElsewhere(t, 0, "slots", otherDatabase, "--drop", name)
	wantSlots(t, p.Source, 0)
	p.Run(t)
	p.Equal(t)

	p.Source.Exec(t, `SELECT pg_drop_replication_slot($1)`, name)
	if got := find(p.Source.URL); got.Status != supervision.SlotMissing {
		t.Errorf("the publication is listed as %+v", got)
	}
}
