package manual

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
	"segue/tests/servers/stores"
)

// examples run the commands of each section, and check what it says of them.
var examples = map[string]func(*testing.T, *shell){
	"README.md#segue":                                 readme,
	"docs/runner.md#the-runner":                       syncAndFollow,
	"docs/runner.md#a-first-copy-in-parts":            copyInParts,
	"docs/runner.md#backfills":                        backfill,
	"docs/operations.md#metrics-and-health":           metrics,
	"docs/operations.md#6-tear-down":                  tearDown,
	"docs/postgres.md#listing-and-dropping-slots":     listAndDropSlots,
	"docs/sources.md#sources":                         tapAlone,
	"docs/schema-changes.md#seeing-changes":           seeChanges,
	"docs/migrations.md#with-the-runner":              migrateWithRunner,
	"docs/migrations.md#in-a-bare-pipe":               migrateInPipe,
	"docs/migrations.md#the-report":                   report,
	"docs/verify.md#verifying-a-destination":          verify,
	"docs/switching.md#switching-from-other-variants": switchOver,
	"docs/mongodb.md#mongodb":                         syncMongoDB,
	"docs/mssql.md#set-up":                            reachesServer("tap-mssql", "db.example.com:1433"),
	"docs/oracle.md#oracle":                           reachesServer("tap-oracle", "db.example.com:1521"),
}

const (
	runShop    = "segue run shop.yaml"
	countSlots = `SELECT count(*) FROM pg_replication_slots WHERE database = current_database()`
)

func readme(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.Target = replica.Settings{"hard_delete": true}
	sync := s.take(t, "segue sync")
	s.run(t, sync, `"rows":62`)
	s.Source.Exec(t, `DELETE FROM orders WHERE id = 1; ALTER TABLE orders RENAME total TO amount`)
	s.run(t, sync+" --save saved.yaml", `"rows":1,`)
	s.Equal(t)
	s.run(t, strings.Replace(sync, "sync", "teardown", 1))
	wantValue(t, s.Source, countSlots, "0")

	s.Target = replica.Settings{"schema": "shop"}
	s.next(t, "touch")
	pipe := s.take(t, "| target-postgres")
	s.run(t, pipe)
	s.Source.Exec(t, `DELETE FROM orders WHERE id = 2`)
	s.run(t, pipe)
	s.Equal(t)
	wantIn(t, s.read(t, "state.json"), "public-orders")
}

func syncAndFollow(t *testing.T, s *shell) {
	s.shop(t, nil)
	copied := replica.New(t, s.Source, servers.SQLite(t))
	servers.Executable(t, "target-sqlite")
	s.swaps = append(s.swaps, "sqlite:shop.db", copied.Destination.URL)
	s.next(t, "segue sync")
	copied.Equal(t)
	s.follow(t).Terminate(t).MustExit(t, 0)
}

func copyInParts(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.Source.Exec(t, `INSERT INTO orders SELECT i FROM generate_series(61, 3000) i; ANALYZE orders`)
	s.next(t, "segue plan", `"parts":[0,1,2]`)
	part := s.next(t, "--part 0").Summary(t).Rows
	if rest := s.next(t, runShop).Summary(t).Rows; part == 0 || part+rest != 3002 {
		t.Errorf("the part copied %d rows and the plain run %d, of 3002", part, rest)
	}
	s.Equal(t)
}

func backfill(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.run(t, runShop)
	s.Destination.Exec(t, `UPDATE shop.orders SET total = 0`)
	s.next(t, "segue backfill")
	wantValue(t, s.Destination, `SELECT count(*) FROM shop.orders WHERE (total = 0) = (placed_at < '2026-01-01')`, "60")
}

func metrics(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.swaps = append(s.swaps, "0.0.0.0:9464", "127.0.0.1:0", ":9464", ":0")
	for range 2 {
		process := s.follow(t)
		address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(process.Log(t))
		response, err := (&http.Client{Timeout: time.Minute, Transport: &http.Transport{}}).Get(address + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		wantIn(t, string(body), "segue_healthy", "segue_rows_total", "segue_lag_bytes")
		process.Terminate(t).MustExit(t, 0)
	}
}

func tearDown(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.run(t, runShop)
	s.next(t, "teardown")
	wantValue(t, s.Source, countSlots, "0")
	wantValue(t, s.Source, `SELECT count(*) FROM pg_publication`, "0")
	s.run(t, "segue state show shop.yaml", "public-orders")
	s.next(t, "state reset")
	s.run(t, `test "$(segue state show shop.yaml)" = {}`)
	s.Equal(t)
}

func tapAlone(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.write(t, "state.json", "")
	s.next(t, "--discover")
	wantIn(t, s.read(t, "catalog.json"), "public-customers", "public-orders")
	s.run(t, s.take(t, "--catalog")+" | target-postgres --config target.json")
	s.Equal(t)
}

func seeChanges(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.run(t, runShop)
	s.Source.Exec(t, `ALTER TABLE orders RENAME total TO amount`)
	s.next(t, "--dry-run", "RENAME", "amount")
	wantValue(t, s.Destination, `SELECT count(total) FROM shop.orders`, "60")
	s.run(t, runShop)
	s.next(t, "segue changes", "amount")
}

// openWindows starts a migration of each table.
func openWindows(t *testing.T, s *shell) {
	s.shop(t, replica.Settings{"schema_changes": "staged"})
	s.run(t, runShop)
	s.Source.Exec(t, `ALTER TABLE orders RENAME total TO amount; ALTER TABLE customers RENAME name TO full_name`)
	s.run(t, runShop)
}

func previewAndPostpone(t *testing.T, s *shell) {
	openWindows(t, s)
	deadline := func() time.Time {
		for _, migration := range s.Migrations(t) {
			if strings.HasSuffix(migration.Table, "orders") {
				return migration.Deadline
			}
		}
		t.Fatal("orders has no migration")
		return time.Time{}
	}
	before := deadline()
	s.next(t, "migrations list", "orders", "customers")
	s.next(t, "migrations preview")
	wantValue(t, s.Destination, `SELECT count(amount) FROM shop_preview.orders`, "60")
	s.next(t, "migrations postpone")
	if moved := deadline().Sub(before); moved != 14*24*time.Hour {
		t.Errorf("the deadline moved by %v", moved)
	}
}

func migrateWithRunner(t *testing.T, s *shell) {
	previewAndPostpone(t, s)
	s.next(t, "migrations complete")
	wantOpenAfterRun(t, s, "[shop.orders]")
}

func migrateInPipe(t *testing.T, s *shell) {
	previewAndPostpone(t, s)
	s.next(t, "migrations complete")
	wantOpenAfterRun(t, s, "[]")
}

func wantOpenAfterRun(t *testing.T, s *shell, want string) {
	s.run(t, runShop)
	var open []string
	for _, migration := range s.Migrations(t) {
		if migration.Status == "open" {
			open = append(open, migration.Table)
		}
	}
	if fmt.Sprint(open) != want {
		t.Errorf("the open migrations are %v, want %s: %+v", open, want, s.Migrations(t))
	}
}

func report(t *testing.T, s *shell) {
	openWindows(t, s)
	s.next(t, "segue report")
	wantIn(t, s.read(t, "shop.html"), "<svg", "amount", "full_name")
}

func verify(t *testing.T, s *shell) {
	s.shop(t, nil)
	s.run(t, runShop)
	s.Destination.Exec(t, `DELETE FROM shop.orders WHERE id = 17; UPDATE shop.orders SET total = 0 WHERE id = 41`)
	result := s.start(t, s.take(t, "segue verify")).Wait(t).MustExit(t, 7)
	wantIn(t, result.Stdout+result.Log, "public-orders: 1 missing, 0 extra, 1 differing, of ", "missing    id=17", "differing  id=41 (total)")
	s.next(t, "--repair", `"repaired"`)
	s.Equal(t)
}

// switchOver starts with an empty destination, so that only the rows from the old bookmark on can be there.
func switchOver(t *testing.T, s *shell) {
	s.join(t, servers.MariaDB(t), servers.Postgres(t))
	s.Source.Exec(t, `CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2), (3)`)
	stream := s.Source.Name + "-orders"
	config := replica.Settings{"url": s.Source.URL, "filter_dbs": s.Source.Name}
	s.writeJSON(t, "config.json", config)
	s.write(t, "catalog.json", `{"streams": [{"tap_stream_id": "`+stream+`", "stream": "orders", "table_name": "orders",
		"schema": {"type": "object", "properties": {"id": {"type": ["null", "integer"], "minimum": -2147483648, "maximum": 2147483647}}},
		"metadata": [{"breadcrumb": [], "metadata": {"selected": true, "database-name": "`+s.Source.Name+`",
			"replication-method": "INCREMENTAL", "replication-key": "id", "table-key-properties": ["id"]}}]}]}`)
	s.write(t, "state.json", `{"bookmarks": {"`+stream+`": {"replication_key": "id", "replication_key_value": 2, "version": 1}}}`)
	s.writeJSON(t, "target.json", replica.Settings{"url": s.Destination.URL, "default_target_schema": "piped"})
	s.next(t, "tap-mysql")
	wantValue(t, s.Destination, `SELECT string_agg(id::text, ',' ORDER BY id) FROM piped.orders`, "2,3")

	s.writeJSON(t, "pipeline.yaml", replica.Settings{
		"tap":    replica.Settings{"command": "tap-mysql", "config": config, "catalog": filepath.Join(s.dir, "catalog.json")},
		"target": replica.Settings{"command": "target-postgres", "config": replica.Settings{"url": s.Destination.URL, "schema": "piped", "adopt_tables": replica.Settings{stream: true}}},
	})
	s.Source.Exec(t, `INSERT INTO orders VALUES (4)`)
	s.next(t, "state set")
	s.next(t, "segue run")
	wantValue(t, s.Destination, `SELECT string_agg(id::text, ',' ORDER BY id) FROM piped.orders`, "2,3,4")
}

func syncMongoDB(t *testing.T, s *shell) {
	source := stores.MongoDB(t)
	s.join(t, source.Database, servers.Postgres(t))
	s.swaps = append(s.swaps, "mongodb://reader@db1:27017,db2:27017/shop?authSource=admin", source.URL, "postgres://loader@warehouse/analytics", s.Destination.URL)
	if err := source.Put("products", `{"_id": 1, "price": 2.5}`); err != nil {
		t.Fatal(err)
	}
	s.next(t, "segue sync", `"rows":1,`)
	s.Equal(t)
}

// reachesServer is for a database that tests cannot start. Its tap must get as far as a port that hangs up.
func reachesServer(tap, address string) func(*testing.T, *shell) {
	return func(t *testing.T, s *shell) {
		servers.Executable(t, tap)
		servers.Executable(t, "target-sqlite")
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		var reached atomic.Bool
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				reached.Store(true)
				_ = conn.Close()
			}
		}()
		s.swaps = []string{address, listener.Addr().String()}
		if result := s.start(t, s.take(t, "segue sync")).Wait(t); result.Code == 0 || !reached.Load() {
			t.Errorf("exit %d; connected: %v\n%s", result.Code, reached.Load(), result.Log)
		}
	}
}
