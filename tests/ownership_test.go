package tests

import (
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const (
	threeRows    = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')"
	keylessNotes = "CREATE TABLE notes (note text); INSERT INTO notes VALUES ('mine')"
)

// inEachDestination runs test on one kind of destination, which its name picks, and on all in the full matrix.
func inEachDestination(t *testing.T, test func(t *testing.T, open func(testing.TB) *servers.Database)) {
	t.Parallel()
	destinations := replica.Destinations()
	for _, kind := range servers.InTurn(t, slices.Sorted(maps.Keys(destinations))...) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, destinations[kind])
		})
	}
}

// segueOn runs the runner with a cache directory of its own.
func segueOn(t *testing.T, args ...string) replica.Result {
	t.Helper()
	cmd := exec.Command(servers.Executable(t, "segue"), args...)
	cmd.Env = append(cmd.Environ(), "XDG_CACHE_HOME="+t.TempDir())
	return replica.Start(t, cmd).Wait(t)
}

// catalogOf lists a database's tables, control tables included, each with its number of columns.
func catalogOf(t *testing.T, db *servers.Database) string {
	query := `SELECT table_name, count(*) FROM information_schema.columns WHERE table_schema = database() GROUP BY 1 ORDER BY 1`
	switch db.Kind {
	case "postgres":
		query = strings.Replace(query, "= database()", "NOT IN ('pg_catalog', 'information_schema')", 1)
	case "sqlite":
		query = "SELECT t.name, count(*) FROM sqlite_schema t, pragma_table_info(t.name) GROUP BY 1 ORDER BY 1"
	}
	return strings.Join(slices.Concat(db.Rows(t, query)...), " ")
}

func TestAFirstRunIsRefusedWholeForAUsersTable(t *testing.T) {
	inEachDestination(t, func(t *testing.T, open func(testing.TB) *servers.Database) {
		p := replica.New(t, servers.Postgres(t), open(t))
		p.Tap["replication_method"] = "LOG_BASED"
		p.Source.Exec(t, "CREATE TABLE a_new_one (id int PRIMARY KEY);"+threeRows+";"+keylessNotes)
		p.Destination.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'mine'), (9, 'mine');"+keylessNotes)
		before := catalogOf(t, p.Destination)

		checked := replica.Start(t, p.Segue(t, "check")).Wait(t).MustExit(t, 2).Stdout
		if strings.Count(checked, "adopt_tables") != 2 {
			t.Errorf("check does not name both tables:\n%s", checked)
		}
		p.Start(t).Wait(t).MustExit(t, 4, "notes exists in the destination", "t exists in the destination", "adopt_tables", "--adopt")
		if after := catalogOf(t, p.Destination); after != before {
			t.Errorf("the refused run changed the destination from %q to %q", before, after)
		}
		expectRows(t, p.Destination, "SELECT v FROM t UNION ALL SELECT note FROM notes", "mine", "mine", "mine")
		expectRows(t, p.Source, `SELECT count(*) FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT count(*) FROM pg_publication`, "0", "0")

		replica.Start(t, p.Segue(t, "check", "--adopt")).Wait(t).MustExit(t, 0)
		p.Run(t, "--adopt")
		p.Run(t)
		p.Equal(t)
	})
}

func TestSwappedURLsAreRefused(t *testing.T) {
	inEachDestination(t, func(t *testing.T, open func(testing.TB) *servers.Database) {
		shop, copied := open(t), open(t)
		shop.Exec(t, "CREATE TABLE empty_so_far (id int PRIMARY KEY);"+threeRows)
		segueOn(t, "sync", shop.URL, copied.URL).MustExit(t, 0)
		shop.Exec(t, "UPDATE t SET v = 'newer'")
		before := catalogOf(t, shop)
		segueOn(t, "sync", copied.URL, shop.URL).MustExit(t, 4, "swapped")
		segueOn(t, "sync", copied.URL, shop.URL, "--table", "empty_so_far").MustExit(t, 4, "swapped")
		if after := catalogOf(t, shop); after != before {
			t.Errorf("the refused runs changed the shop from %q to %q", before, after)
		}
		expectRows(t, shop, "SELECT DISTINCT v FROM t", "newer")
	})
}

func TestSwappedURLsOfTwoKindsAreRefusedThoughNoNameClashes(t *testing.T) {
	t.Parallel()
	shop, copied := servers.Postgres(t), servers.SQLite(t)
	shop.Exec(t, threeRows)
	segueOn(t, "sync", shop.URL, copied.URL).MustExit(t, 0)
	before := catalogOf(t, shop)
	segueOn(t, "sync", copied.URL, shop.URL).MustExit(t, 4, "swapped")
	if after := catalogOf(t, shop); after != before {
		t.Errorf("the refused run changed the shop from %q to %q", before, after)
	}

	// A copy may still go on to a third database, also into a table that was made for it.
	onward := servers.SQLite(t)
	onward.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v text)")
	segueOn(t, "sync", copied.URL, onward.URL).MustExit(t, 0)
	expectRows(t, onward, "SELECT count(*) FROM t", "3")
}

func TestASecondSourceIsRefusedTheFirstsTable(t *testing.T) {
	inEachDestination(t, func(t *testing.T, open func(testing.TB) *servers.Database) {
		for _, bare := range []bool{false, true} {
			warehouse := open(t)
			eu, us := replica.New(t, open(t), warehouse), replica.New(t, open(t), warehouse)
			if eu.Bare, us.Bare = bare, bare; bare {
				eu.Name, us.Name = "default", "default"
			}
			eu.Source.Exec(t, threeRows)
			us.Source.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'us')")
			eu.Run(t)
			for range 2 {
				us.Start(t).Wait(t).MustExit(t, 4, "is a copy of", "adopt_tables")
				eu.Equal(t)
			}
			if !bare {
				replica.Start(t, us.Segue(t, "check")).Wait(t).MustExit(t, 2)
			}
			eu.Source.Exec(t, "DELETE FROM t WHERE id = 2")
			eu.Run(t)
			eu.Equal(t)
		}
	})
}

func TestARenamedPipelineTakesOverAndFencesOutTheOldOne(t *testing.T) {
	inEachDestination(t, func(t *testing.T, open func(testing.TB) *servers.Database) {
		old := replica.New(t, servers.MariaDB(t), open(t))
		old.Source.Exec(t, threeRows+"; CREATE TABLE u (id int PRIMARY KEY)")
		old.Tap["replication_method"] = "LOG_BASED"
		following := old.Start(t, "--follow")
		following.Await(t, func() error { return old.Compare() })

		renamed := replica.New(t, old.Source, old.Destination)
		renamed.Tap["tables"], renamed.Tap["streams"] = []string{"t"}, replica.Settings{"t": replica.Settings{"where": "id > 1"}}
		renamed.Start(t).Wait(t).MustExit(t, 4, "same where")
		delete(renamed.Tap, "streams")
		renamed.Run(t)
		old.Source.Exec(t, "INSERT INTO u VALUES (1)")
		following.Wait(t).MustExit(t, 6)

		// No change of t is in the log, and still the old pipeline must not look whole.
		replica.Start(t, old.Segue(t, "check")).Wait(t).MustExit(t, 2)
		old.Start(t).Wait(t).MustExit(t, 4, renamed.Name+`" has taken`)
		old.Equal(t)
		old.Source.Exec(t, "DELETE FROM t WHERE id = 1")
		old.Run(t, "--adopt")
		old.Equal(t)
		renamed.Start(t).Wait(t).MustExit(t, 4, old.Name+`" has taken`)
	})
}

func TestTablesOfOneNameFromTwoSchemas(t *testing.T) {
	inEachDestination(t, func(t *testing.T, open func(testing.TB) *servers.Database) {
		p := replica.New(t, servers.Postgres(t), open(t))
		if p.Destination.Kind == "postgres" {
			p.Target["schema"] = "public"
		}
		p.Source.Exec(t, threeRows+"; CREATE SCHEMA archive; CREATE TABLE archive.t (id int PRIMARY KEY); INSERT INTO archive.t VALUES (9)")
		p.Run(t).MustExit(t, 0, "archive.t is loaded into")
		p.Equal(t, "public.t")
		expectRows(t, p.Destination, "SELECT id FROM archive_t", "9")

		var status struct {
			Tables []struct{ Stream, Table string }
		}
		if err := json.Unmarshal([]byte(replica.Start(t, p.Segue(t, "status", "--json")).Wait(t).MustExit(t, 0).Stdout), &status); err != nil {
			t.Fatal(err)
		}
		if i := slices.IndexFunc(status.Tables, func(t struct{ Stream, Table string }) bool { return t.Stream == "archive-t" }); i < 0 || !strings.HasSuffix(status.Tables[i].Table, "archive_t") {
			t.Errorf("status maps the streams to %v", status.Tables)
		}
	})
}

func TestAPipelineDoesNotReadItsOwnOutput(t *testing.T) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		db := servers.Postgres(t)
		p := replica.New(t, db, db)
		p.Tap["replication_method"], p.Target["schema"] = "LOG_BASED", "copy"
		db.Exec(t, threeRows)
		for _, change := range []string{"", "ALTER TABLE t ALTER v TYPE int USING length(v)", "DELETE FROM t WHERE id = 1"} {
			db.Exec(t, change)
			p.Run(t)
			p.Equal(t, "public.t")
		}
		expectRows(t, db, "SELECT stream FROM copy._segue_tables", "public-t")

		// To another pipeline the copy is a table like any other.
		onward := replica.New(t, db, servers.SQLite(t))
		onward.Run(t)
		expectRows(t, onward.Destination, "SELECT count(*) FROM copy_t", "3")
	})
	t.Run("mariadb", func(t *testing.T) {
		t.Parallel()
		p := replica.New(t, servers.MariaDB(t), servers.MariaDB(t))
		p.Source.Exec(t, threeRows)
		p.Tap["url"], p.Tap["tables"] = p.Source.AdminURL, []string{p.Source.Name + ".*", p.Destination.Name + ".*"}
		p.Tap["replication_method"] = "LOG_BASED"
		p.Run(t)
		p.Run(t)
		p.Equal(t)
		expectRows(t, p.Destination, "SELECT stream FROM _segue_tables", p.Source.Name+"-t")
	})
}
