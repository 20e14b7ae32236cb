package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"segue/protocol/supervision"
	"segue/tests/replica"
	"segue/tests/servers"
)

// verify runs segue verify, and fails the test unless its exit code and status are as wanted. It returns the tables by bare name.
func verify(t *testing.T, p *replica.Pipeline, code int, status string, args ...string) map[string]supervision.Compared {
	t.Helper()
	return verdictOf(t, replica.Start(t, p.Segue(t, "verify", args...)).Wait(t), code, status)
}

func verdictOf(t *testing.T, result replica.Result, code int, status string) map[string]supervision.Compared {
	t.Helper()
	var verdict struct {
		Status string
		Tables []supervision.Compared
	}
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &verdict); err != nil || result.Code != code || verdict.Status != status {
		t.Fatalf("exit code %d, want %d and the status %s (%v)\n%s%s", result.Code, code, status, err, result.Log, result.Stdout)
	}
	tables := map[string]supervision.Compared{}
	for _, table := range verdict.Tables {
		_, table.Stream, _ = strings.Cut(table.Stream, "-")
		tables[table.Stream] = table
	}
	return tables
}

func wantCompared(t *testing.T, tables map[string]supervision.Compared, want supervision.Compared) {
	t.Helper()
	if got := tables[want.Stream]; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func stateOf(t *testing.T, p *replica.Pipeline) string {
	t.Helper()
	return replica.Start(t, p.Segue(t, "state show")).Wait(t).MustExit(t, 0).Stdout
}

func TestVerifyFindsAndRepairsDamage(t *testing.T) {
	destinations := replica.Destinations()
	destinations["mariadb"] = servers.MariaDB
	for into, open := range destinations {
		t.Run(into, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, servers.Postgres(t), open(t))
			p.Tap["replication_method"] = "LOG_BASED"
			p.Source.Exec(t, `CREATE TABLE items (id int PRIMARY KEY, name text, price numeric(9,2), weight real, tags jsonb, photo bytea, at timestamptz);
				INSERT INTO items SELECT i, 'item ' || i, i / 4.0, i / 3.0, '{"b": [1, null], "a": 2}', '\x00ff', now() FROM generate_series(1, 500) i;
				CREATE TABLE codes (code text PRIMARY KEY, n int); INSERT INTO codes VALUES ('k', 1), ('K', 2), ('k ', NULL);
				CREATE TABLE visits (page text); ALTER TABLE visits REPLICA IDENTITY FULL; INSERT INTO visits VALUES ('a'), ('a'), ('b'), ('c');
				CREATE TABLE unused (id int PRIMARY KEY)`)
			p.Run(t)
			p.Source.Exec(t, `DELETE FROM items WHERE id = 500; UPDATE items SET name = NULL WHERE id = 499`)
			p.Run(t)
			wantCompared(t, verify(t, p, 0, "ok"), supervision.Compared{Stream: "items", Rows: 499})

			p.Source.Exec(t, `UPDATE items SET price = 0 WHERE id = 10; DELETE FROM items WHERE id = 11; INSERT INTO items (id) VALUES (600);
				DELETE FROM visits WHERE page = 'c'`)
			p.Destination.Exec(t, `DELETE FROM items WHERE id = 1; UPDATE items SET name = 'Item 2', weight = NULL WHERE id = 2;
				UPDATE items SET name = '' WHERE id = 499; INSERT INTO items (id) VALUES (700); UPDATE codes SET n = 0 WHERE n IS NULL;
				UPDATE visits SET page = 'a' WHERE page = 'b'`)
			before := stateOf(t, p)
			tables := verify(t, p, 7, "differences")
			wantCompared(t, tables, supervision.Compared{Stream: "items", Rows: 499, Missing: 1, Extra: 1, Differing: 2, Changed: 3, Examples: []supervision.Difference{
				{Kind: "missing", Key: "id=1"}, {Kind: "extra", Key: "id=700"},
				{Kind: "differing", Key: "id=2", Columns: []string{"name", "weight"}}, {Kind: "differing", Key: "id=499", Columns: []string{"name"}},
			}})
			wantCompared(t, tables, supervision.Compared{Stream: "codes", Rows: 3, Differing: 1, Examples: []supervision.Difference{
				{Kind: "differing", Key: "code=k ", Columns: []string{"n"}},
			}})
			wantCompared(t, tables, supervision.Compared{Stream: "visits", Rows: 3, Missing: 1, Extra: 1, Changed: 1, Examples: []supervision.Difference{
				{Kind: "missing", Key: "page=b"}, {Kind: "extra", Key: "page=a"},
			}})
			if tables := verify(t, p, 0, "ok", "--table", "public.unused"); len(tables) != 1 {
				t.Errorf("--table compared %v", tables)
			}
			if after := stateOf(t, p); after != before {
				t.Errorf("the state was\n%s\nand is now\n%s", before, after)
			}

			p.Destination.Exec(t, `DROP TABLE unused`)
			if lost := verify(t, p, 0, "repaired", "--repair")["unused"]; lost.Lost == "" || !lost.Repaired {
				t.Errorf("the dropped table: %+v", lost)
			}
			p.Equal(t)
		})
	}
}

func TestVerifyLeavesPendingChangesToTheNextRun(t *testing.T) {
	for from, open := range map[string]func(testing.TB) *servers.Database{"postgres": servers.Postgres, "mysql": servers.MySQL} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, open(t), servers.SQLite(t))
			p.Tap["replication_method"], p.Tap["hash_key"] = "LOG_BASED", "pepper"
			p.Tap["streams"] = replica.Settings{"people": replica.Settings{"exclude_columns": []string{"pin"}, "hash_columns": []string{"mail"}, "where": "id < 10"}}
			p.Source.Exec(t, `CREATE TABLE people (id int PRIMARY KEY, mail text, pin int); INSERT INTO people VALUES (1, 'a', 1), (2, 'b', 2), (10, 'c', 3);
				CREATE TABLE carts (id int PRIMARY KEY); INSERT INTO carts VALUES (1)`)
			verify(t, p, 2, "failed")
			p.Run(t)
			p.Source.Exec(t, `ALTER TABLE people RENAME COLUMN pin TO secret`)
			p.Run(t)
			p.Destination.Exec(t, `ALTER TABLE people ADD COLUMN mine text DEFAULT 'x'`)
			p.Source.Exec(t, `ALTER TABLE people ADD COLUMN age int; UPDATE people SET mail = 'z' WHERE id = 1; TRUNCATE carts; CREATE TABLE later (id int PRIMARY KEY)`)
			tables := verify(t, p, 8, "incomplete")
			wantCompared(t, tables, supervision.Compared{Stream: "people", Rows: 2, Changed: 1})
			if tables["carts"].Skipped == "" || tables["later"].Skipped == "" {
				t.Errorf("a truncated table and a new one were compared: %+v", tables)
			}
			verify(t, p, 8, "incomplete", "--table", "carts")
			verify(t, p, 2, "failed", "--table", "nothing")
			p.Run(t)
			wantCompared(t, verify(t, p, 0, "ok"), supervision.Compared{Stream: "people", Rows: 2})
		})
	}
}

func TestVerifyCatchesHardDeletesUnderKeys(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.SQLite(t), servers.SQLite(t))
	p.Tap["streams"] = replica.Settings{"notes": replica.Settings{"replication_key": "revision"}}
	p.Source.Exec(t, `CREATE TABLE notes (id integer PRIMARY KEY, revision integer); INSERT INTO notes VALUES (1, 1), (2, 2), (3, 3)`)
	p.Run(t)
	p.Source.Exec(t, `DELETE FROM notes WHERE id = 1; UPDATE notes SET revision = 4 WHERE id = 2`)
	wantCompared(t, verify(t, p, 7, "differences"), supervision.Compared{
		Stream: "notes", Rows: 2, Extra: 1, Changed: 1, Examples: []supervision.Difference{{Kind: "extra", Key: "id=1"}},
	})
	verify(t, p, 0, "repaired", "--repair")
	p.Equal(t)
}

func TestVerifyBesideALiveRun(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.Postgres(t))
	p.Tap["replication_method"] = "LOG_BASED"
	p.Source.Exec(t, `CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters SELECT i, 0 FROM generate_series(1, 300) i`)
	p.Run(t)
	live := p.Start(t, "--follow")
	p.Source.Exec(t, `INSERT INTO counters VALUES (301, 0)`)
	live.Await(t, func() error { return p.Destination.DB.QueryRow(`SELECT n FROM counters WHERE id = 301`).Scan(new(int)) })
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		for err := error(nil); ; {
			select {
			case <-stop:
				stopped <- err
				return
			default:
				if _, failed := p.Source.DB.Exec(`UPDATE counters SET n = n + 1 WHERE id > 250; SELECT pg_sleep(0.01)`); failed != nil {
					err = failed
				}
			}
		}
	}()
	defer func() {
		if close(stop); <-stopped != nil {
			t.Error("a write to the source failed")
		}
	}()
	verify(t, p, 0, "ok")
	p.Destination.Exec(t, `UPDATE counters SET n = -1 WHERE id = 7`)
	if got := verify(t, p, 0, "repaired", "--repair")["counters"]; got.Count() != 1 || got.Examples[0].Key != "id=7" || !got.Repaired {
		t.Errorf("got %+v, want only id=7", got)
	}
	if rows := p.Destination.Rows(t, `SELECT n FROM counters WHERE id = 7`); rows[0][0] != "0" {
		t.Errorf("after the repair the row has %v", rows)
	}
	live.Terminate(t).MustExit(t, 0)
}

func TestVerifyWithAnotherMakersTap(t *testing.T) {
	t.Parallel()
	dir, destination := t.TempDir(), servers.SQLite(t)
	// With a state it sends only what is in new.jsonl. So it does under INCREMENTAL, once that exists.
	for name, content := range map[string]string{
		"tap": `#!/bin/sh
echo '{"type":"SCHEMA","stream":"users","key_properties":["id"],"schema":{"properties":{"id":{"type":"integer"}}}}'
case "$*" in *--about*) exit 1;; *--state*) ;; *) if [ ! -e new.jsonl ] || grep -q FULL_TABLE "$4"; then cat old.jsonl; fi;; esac
[ ! -e new.jsonl ] || cat new.jsonl
printf '{"type":"STATE","value":{"bookmarks":{"users":{"id":2}}}}'`,
		"old.jsonl": `{"type":"RECORD","stream":"users","record":{"id":1,"name":"Ada"}}
{"type":"RECORD","stream":"users","record":{"id":2}}
`,
		"catalog.json": `{"streams":[{"metadata":[{"breadcrumb":[],"metadata":{"replication-method":"INCREMENTAL"}}]}]}`,
		"users.yaml": fmt.Sprintf("tap: {command: ./tap, catalog: catalog.json}\ntarget: {command: %q, config: {url: %q}}",
			servers.Executable(t, "target-sqlite"), destination.URL),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	segue := func(verb string, args ...string) replica.Result {
		command := exec.Command(servers.Executable(t, "segue"), append([]string{verb, filepath.Join(dir, "users.yaml")}, args...)...)
		return replica.Start(t, command).Wait(t)
	}
	segue("run").MustExit(t, 0)
	if err := os.WriteFile(filepath.Join(dir, "new.jsonl"), []byte(`{"type":"RECORD","stream":"users","record":{"id":3}}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	destination.Exec(t, `UPDATE users SET name = 'Eve' WHERE id = 1`)
	wantCompared(t, verdictOf(t, segue("verify"), 7, "differences"), supervision.Compared{
		Rows: 3, Differing: 1, Changed: 1, Examples: []supervision.Difference{{Kind: "differing", Key: "id=1", Columns: []string{"name"}}},
	})
}
