package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/servers"
)

func TestOnlyItsOwnFileLiftsAPipelinesLimits(t *testing.T) {
	const plainValues, tableB = "SELECT v FROM a WHERE v = 'y'", "SELECT name FROM sqlite_schema WHERE name = 'b'"
	for name, c := range map[string]struct{ setting, leak string }{
		"exclude_columns": {"streams: {a: {exclude_columns: [v]}}", plainValues},
		"hash_columns":    {"streams: {a: {hash_columns: [v]}}\n    hash_key: 0123456789abcdef0123456789abcdef", plainValues},
		"where":           {"streams: {a: {where: id = 1}}", plainValues},
		"exclude_tables":  {"exclude_tables: [b]", tableB},
		"tables":          {"tables: [a]", tableB},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "exclude_columns" && name != "exclude_tables" {
				servers.OnlyInMatrix(t)
			}
			r, source, destination := newShop(t)
			source.Exec(t, "DROP TABLE b")
			r.segue(0, "sync", source.URL, destination.URL, "--save", "c.yaml")
			source.Exec(t, "CREATE TABLE b (id INTEGER PRIMARY KEY); INSERT INTO b VALUES (1)")
			plain := r.read("c.yaml")
			limited := strings.Replace(plain, "  config:\n", fmt.Sprintf("  config:\n    %s\n", c.setting), 1)
			r.write("c.yaml", limited)
			r.write("dev/c.yaml", plain)
			r.segue(0, "run", "c.yaml")

			file := filepath.Join(r.dir, "c.yaml")
			r.segue(2, "sync", source.URL, destination.URL).wantStderr(file)
			r.segue(2, "sync", source.URL, destination.URL, "--table", "*").wantStderr(file)
			r.segue(2, "backfill", source.URL, destination.URL, "--table", "a").wantStderr(file)
			r.segue(2, "run", "dev/c.yaml").wantStderr(file).wantStderr(name)
			r.segue(2, "check", "dev/c.yaml")
			if leaked := destination.Rows(t, c.leak); leaked != nil {
				t.Fatalf("the destination has %q", leaked)
			}

			// A file that has moved is still the pipeline's own.
			if err := os.Remove(file); err != nil {
				t.Fatal(err)
			}
			r.segue(0, "run", "dev/c.yaml").wantStderr("no longer has " + name)
			r.segue(0, "sync", source.URL, destination.URL)
			wantEqual(t, source, destination, "SELECT id, v FROM a ORDER BY id")
			wantEqual(t, source, destination, "SELECT id FROM b")
		})
	}
}
