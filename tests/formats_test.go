package tests

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
)

// Each folder of testdata/formats is what one version stored. Every later one must open it, so none is ever edited.
var recordFormats = flag.String("record-formats", "", "write this version's stored formats to a new testdata/formats/`NAME`")

// shopHistory made the source of every stored destination. A run followed each step.
var shopHistory = []string{
	`CREATE TABLE orders (id integer PRIMARY KEY, total integer, note text); INSERT INTO orders VALUES (1, 10, 'it''s é'), (2, 20, NULL), (3, 30, 'c');
	 CREATE TABLE tags (name text); INSERT INTO tags VALUES ('a'), ('a')`,
	`ALTER TABLE orders RENAME COLUMN total TO amount; INSERT INTO orders VALUES (4, 40, 'd')`,
}

// storedShop has an open migration once shopHistory has run. The replacer makes a fixture fit its databases.
func storedShop(t *testing.T, destination *servers.Database) (p *replica.Pipeline, fit, generalise *strings.Replacer) {
	p = replica.New(t, servers.SQLite(t), destination)
	p.Name, p.Target["schema_changes"] = "shop", "staged"
	p.Tap["streams"] = replica.Settings{"orders": replica.Settings{"replication_method": "INCREMENTAL", "replication_key": "id"}}
	p.SetClock(t, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	path, err := filepath.EvalSymlinks(strings.TrimPrefix(p.Source.URL, "sqlite:"))
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"{source}", path}
	if destination.Kind != "sqlite" {
		names = append(names, "{destination}", destination.Name)
	}
	fit = strings.NewReplacer(names...)
	slices.Reverse(names)
	return p, fit, strings.NewReplacer(names...)
}

var declaredRename = []any{replica.Settings{"stream": "main-orders", "rename_column": replica.Settings{"from": "total", "to": "amount"}}}

// eachFixture runs test on every version's files that match pattern, with what the * stands for.
func eachFixture(t *testing.T, pattern string, test func(t *testing.T, kind, content string)) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join("testdata", "formats", "*", pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no fixture is called %s (%v)", pattern, err)
	}
	prefix, suffix, _ := strings.Cut(pattern, "*")
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/formats/"), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			test(t, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), prefix), suffix), string(content))
		})
	}
}

func TestStoredDestinationsOpen(t *testing.T) {
	eachFixture(t, "destination-*.sql", func(t *testing.T, kind, stored string) {
		p, fit, _ := storedShop(t, replica.Destinations()[kind](t))
		p.Target["migrations"] = declaredRename
		for _, step := range shopHistory {
			p.Source.Exec(t, step)
		}
		p.Destination.Exec(t, fit.Replace(stored))
		orders := p.Table(t, "orders")
		if !slices.ContainsFunc(p.Changes(t), func(c replica.Change) bool { return c.Change == "rename_column" }) {
			t.Errorf("the history lost its rename: %+v", p.Changes(t))
		}

		// Row 1 is put right by the backfill that waits. Row 2 would be only by a copy.
		p.Destination.Exec(t, "UPDATE "+orders+" SET note = 'stale' WHERE id < 3")
		p.Source.Exec(t, "INSERT INTO orders VALUES (5, 50, 'e')")
		p.Run(t)
		expectRows(t, p.Destination, "SELECT id, total, amount, note FROM "+orders+" ORDER BY id",
			"1|10|10|it's é", "2|20|20|stale", "3|30|30|c", "4|40|40|d", "5|50|50|e")

		p.Destination.Exec(t, "UPDATE "+orders+" SET note = NULL WHERE id = 2")
		p.Complete(t)
		p.Run(t)
		if all := p.Migrations(t); len(all) != 1 || all[0].Status != "done" {
			t.Errorf("the open migration did not complete: %+v", all)
		}
		p.Ignore["orders"] = []string{"total"}
		p.Equal(t)
	})
}

var logSources = map[string]func(testing.TB) *servers.Database{"postgres": servers.Postgres, "mysql": servers.MySQL}

const loggedTable = "CREATE TABLE orders (id int PRIMARY KEY, total decimal(12,2), note varchar(20)); INSERT INTO orders VALUES (1, 1.5, 'a')"

// A log position holds only on the server that gave it, so the most that another can show is that it was understood.
func TestStoredStatesOpen(t *testing.T) {
	eachFixture(t, "state-*.json", func(t *testing.T, kind, state string) {
		p := replica.New(t, logSources[kind](t), servers.SQLite(t))
		p.Bare, p.Tap["replication_method"] = true, "LOG_BASED"
		p.Source.Exec(t, loggedTable)
		if err := os.WriteFile(p.StatePath, []byte(state), 0o600); err != nil {
			t.Fatal(err)
		}
		if status := replica.Start(t, p.TapCommand(t, "status", "--state", p.StatePath)).Wait(t).MustExit(t, 0); !strings.Contains(status.Stdout, "-orders") {
			t.Errorf("status lacks the state's table:\n%s", status.Stdout)
		}
		p.Start(t).Wait(t).MustExit(t, 5, "the source is another database")
		p.Tap["on_source_changed"] = "recopy"
		p.Run(t)
		p.Equal(t)
	})
}

func TestRecordFormats(t *testing.T) {
	if *recordFormats == "" {
		t.Skip("needs -record-formats NAME")
	}
	dir := filepath.Join("testdata", "formats", *recordFormats)
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	keep := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for kind, open := range replica.Destinations() {
		p, _, generalise := storedShop(t, open(t))
		for _, step := range shopHistory {
			p.Source.Exec(t, step)
			p.Run(t)
			p.Target["migrations"] = declaredRename
		}
		backfill := p.TargetCommand(t, "backfill")
		backfill.Stdin = strings.NewReader(`{"stream":"main-orders","reason":"a backfill was asked for","where":"id = 1"}`)
		replica.Start(t, backfill).Wait(t).MustExit(t, 0)
		keep("destination-"+kind+".sql", generalise.Replace(dump(t, p.Destination)))
	}
	for kind, open := range logSources {
		p := replica.New(t, open(t), servers.SQLite(t))
		p.Tap["replication_method"] = "LOG_BASED"
		for _, step := range []string{loggedTable, "ALTER TABLE orders RENAME COLUMN note TO remark; ALTER TABLE orders ADD paid int DEFAULT 0"} {
			p.Source.Exec(t, step)
			p.Run(t)
		}
		state, err := os.ReadFile(p.StatePath)
		if err != nil {
			t.Fatal(err)
		}
		keep("state-"+kind+".json", string(state))
	}
}
