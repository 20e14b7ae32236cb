package upgrade

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
	"segue/tests/servers/stores"
)

type opener = func(testing.TB) *servers.Database

var sqlSources = map[string]opener{"postgres": servers.Postgres, "mysql": servers.MySQL, "mariadb": servers.MariaDB, "sqlite": servers.SQLite}

const shop = `CREATE TABLE t (id int PRIMARY KEY, v varchar(20)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
	CREATE TABLE idle (id int PRIMARY KEY, v varchar(20)); INSERT INTO idle VALUES (1, 'a'), (2, 'b');
	CREATE TABLE people (id int PRIMARY KEY, name varchar(20), email varchar(20), card varchar(20)); INSERT INTO people VALUES (1, 'a', 'a@x', '4111'), (2, 'b', 'b@x', '4222')`

// eachPair runs test on a pipeline from each source into each destination, under the runner and as a bare pipe.
func eachPair(t *testing.T, sources map[string]opener, test func(t *testing.T, p *replica.Pipeline, released string)) {
	eachRelease(t, func(t *testing.T, released string) {
		for from, openSource := range sources {
			for into, openDestination := range replica.Destinations() {
				for way, bare := range map[string]bool{"run": false, "pipe": true} {
					t.Run(from+" into "+into+" by "+way, func(t *testing.T) {
						t.Parallel()
						p := replica.New(t, openSource(t), openDestination(t))
						p.Bare, p.Tap["replication_method"] = bare, "LOG_BASED"
						test(t, p, released)
					})
				}
			}
		}
	})
}

func runWith(t *testing.T, p *replica.Pipeline, programs string) {
	t.Helper()
	p.Programs = programs
	p.Run(t)
	p.Programs = ""
}

// versions changes with any copy of the table, which raises the version of all its rows.
func versions(t *testing.T, p *replica.Pipeline, tables ...string) (all string) {
	t.Helper()
	for _, table := range tables {
		all += fmt.Sprint(p.Destination.Rows(t, "SELECT DISTINCT _sdc_table_version FROM "+p.Table(t, table)))
	}
	return all
}

func TestAPipelineContinuesAndOwnsItsTables(t *testing.T) {
	eachPair(t, sqlSources, func(t *testing.T, p *replica.Pipeline, released string) {
		p.Source.Exec(t, shop)
		guards := replica.Settings{"exclude_columns": []string{"card"}, "hash_columns": []string{"email"}, "where": "id < 100"}
		p.Tap["hash_key"], p.Tap["streams"], p.Ignore["people"] = "a key of some length", replica.Settings{"people": guards}, []string{"card", "email"}
		if p.Source.Kind == "sqlite" {
			p.Tap["replication_method"] = "INCREMENTAL"
			p.Tap["streams"] = replica.Settings{"people": guards, "t": replica.Settings{"replication_key": "id"}, "idle": replica.Settings{"replication_key": "id"}}
			guards["replication_key"] = "id"
		}
		runWith(t, p, released)
		before := versions(t, p, "t", "idle", "people")

		// Another source is refused the idle table, of which no SCHEMA has come since the upgrade.
		stranger := replica.New(t, servers.SQLite(t), p.Destination)
		stranger.Source.Exec(t, "CREATE TABLE idle (id int PRIMARY KEY, v text)")
		if stranger.Bare = p.Bare; p.Bare {
			stranger.Name = p.Name
		}
		if p.Destination.Kind == "postgres" {
			schema, _, _ := strings.Cut(p.Table(t, "idle"), ".")
			stranger.Target["schema_mapping"] = replica.Settings{"main": replica.Settings{"target_schema": strings.Trim(schema, `"`)}}
		}
		for id := 4; id < 6; id++ {
			stranger.Start(t).Wait(t).MustExit(t, 4, "is a copy of")
			p.Source.Exec(t, fmt.Sprintf("INSERT INTO t VALUES (%d, 'new'); INSERT INTO people VALUES (%[1]d, 'n', 'n@x', '4333')", id))
			p.Run(t)
			p.Equal(t)
		}
		if after := versions(t, p, "t", "idle", "people"); after != before {
			t.Errorf("a table was copied again: its versions were %s, and are %s", before, after)
		}
	})
}

func TestAPipelineOfDocumentsContinues(t *testing.T) {
	sources := map[string]opener{
		"mongodb":  func(t testing.TB) *servers.Database { return stores.MongoDB(t).Database },
		"dynamodb": func(t testing.TB) *servers.Database { return stores.DynamoDB(t).Database },
	}
	eachPair(t, sources, func(t *testing.T, p *replica.Pipeline, released string) {
		store := p.Source.Store
		put := func(key int) {
			if err := store.Put("things", fmt.Sprintf(`{%q: %d, "v": "a"}`, store.KeyField(), key)); err != nil {
				t.Fatal(err)
			}
		}
		if err := store.Create("things"); err != nil {
			t.Fatal(err)
		}
		put(1)
		runWith(t, p, released)
		before := versions(t, p, "things")
		put(2)
		p.Run(t)
		p.Equal(t)
		if after := versions(t, p, "things"); after != before {
			t.Errorf("the collection was copied again: its versions were %s, and are %s", before, after)
		}
	})
}

// With no state, each run of a bare pipe is a new lineage, and only the server shows that the source is the same.
func TestAPipeWithNoStateContinues(t *testing.T) {
	eachRelease(t, func(t *testing.T, released string) {
		for from, open := range sqlSources {
			t.Run(from, func(t *testing.T) {
				t.Parallel()
				p := replica.New(t, open(t), servers.SQLite(t))
				p.Source.Exec(t, shop)
				for id, programs := range []string{released, "", ""} {
					p.Source.Exec(t, fmt.Sprintf("DELETE FROM t WHERE id = %d", id))
					p.Programs = programs
					replica.Start(t, p.TapCommand(t), p.TargetCommand(t)).Wait(t).MustExit(t, 0)
					p.Equal(t)
				}
			})
		}
	})
}

func TestASyncContinuesUnderItsDerivedName(t *testing.T) {
	eachRelease(t, func(t *testing.T, released string) {
		for into, open := range replica.Destinations() {
			t.Run(into, func(t *testing.T) {
				t.Parallel()
				p := replica.New(t, servers.Postgres(t), open(t))
				p.Target["hard_delete"] = true
				sync := func(segue string) replica.Summary {
					cmd := exec.Command(segue, "sync", p.Source.URL, p.Destination.URL, "--method", "log", "--hard-delete")
					cmd.Env = append(cmd.Environ(), "XDG_CACHE_HOME="+t.TempDir())
					return replica.Start(t, cmd).Wait(t).MustExit(t, 0).Summary(t)
				}
				p.Source.Exec(t, shop)
				sync(filepath.Join(released, "segue"))
				p.Source.Exec(t, "DELETE FROM t WHERE id = 1")
				if rows := sync(servers.Executable(t, "segue")).Rows; rows != 1 {
					t.Errorf("loaded %d rows, want the one delete", rows)
				}
				p.Equal(t)
				if slots := p.Source.Rows(t, "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"); len(slots) != 1 {
					t.Errorf("the slots are %q, want the one that the release made", slots)
				}
			})
		}
	})
}
