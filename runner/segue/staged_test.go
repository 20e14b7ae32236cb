package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestAStagedMigrationFromWindowToPhase2(t *testing.T) {
	r, source, destination := newShop(t)
	r.write("p.yaml", "name: shop\ntap: {command: tap-sqlite, config: {url: '"+source.URL+"'}}\n"+
		"target: {command: target-sqlite, config: {url: '"+destination.URL+"', schema_changes: staged}}")
	notices := r.addHook()
	runOn := func(day string, open int, want ...string) {
		t.Helper()
		r.write("clock", day+"T00:00:00Z")
		// Each run is on a worker that remembers nothing.
		if err := os.RemoveAll(filepath.Join(r.dir, ".segue")); err != nil {
			t.Fatal(err)
		}
		if got := r.segue(0, "run", "p.yaml").summary().Migrations; len(got) != open {
			t.Errorf("on %s the summary has %+v", day, got)
		}
		notices.want(t, want...)
	}
	wantOutput := func(args string, wants ...string) {
		t.Helper()
		out := r.segue(0, strings.Fields(args)...).stdout.String()
		for _, want := range wants {
			if !strings.Contains(out, want) {
				t.Errorf("%s lacks %q:\n%.3000s", args, want, out)
			}
		}
	}
	const key = "SELECT name FROM pragma_table_info('a') WHERE pk > 0"
	runOn("2026-01-01", 0)
	source.Exec(t, `CREATE TABLE n (id INTEGER, v TEXT NOT NULL PRIMARY KEY); INSERT INTO n SELECT * FROM a;
		DROP TABLE a; ALTER TABLE n RENAME TO a`)
	runOn("2026-01-01", 1, "migration_opened")
	runOn("2026-03-26", 1, "migration_closing")
	wantOutput("migrations postpone p.yaml --table a --days 10", "2026-04-11")
	runOn("2026-04-02", 1)
	wantOutput("migrations list p.yaml", "a_incoming", "The key changes")
	wantOutput("migrations preview p.yaml", "_preview_a")
	wantOutput("report p.yaml -o -", "9 days left", "leaves the key", "Red: breaking")
	if got := destination.Rows(t, key); !reflect.DeepEqual(got, [][]string{{"id"}}) {
		t.Errorf("in the window, the key is %v", got)
	}

	wantOutput("migrations complete p.yaml --json", `"status": "due"`)
	runOn("2026-04-03", 0, "migration_done")
	runOn("2026-04-04", 0)
	wantOutput("migrations list p.yaml --all", "closed 2026-04-03")
	wantEqual(t, source, destination, key)
	wantEqual(t, source, destination, "SELECT id, v FROM a ORDER BY id")
}
