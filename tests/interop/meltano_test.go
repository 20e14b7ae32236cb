//go:build interop

package interop

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const (
	meltanoShop = `
		CREATE TABLE customers (id int PRIMARY KEY, name text, email text, card text);
		CREATE TABLE orders (id int PRIMARY KEY, total numeric(12,2), note text);
		INSERT INTO customers VALUES (1, 'Ada', 'ada@example.com', '4111'), (2, 'Bo', 'bo@example.com', '4222');
		INSERT INTO orders SELECT i, i * 1.25, 'n' || i FROM generate_series(1, 3) i;`
	meltanoSlots   = `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()`
	meltanoStateID = "dev:tap-postgres-to-target-postgres"
)

func TestMeltano(t *testing.T) {
	installed := installMeltanoProject(t)
	for name, scenario := range map[string]func(*testing.T, *meltanoProject){
		"log": meltanoFollowsTheLog, "config": meltanoTestsConfig, "select": meltanoSelects, "state": meltanoEditsState,
		"refresh": meltanoRefreshes, "500": meltanoTakes500Tables, "mapper": meltanoMaps, "variant": meltanoTakesOtherNames,
		"path": meltanoRunsFromThePath, "two": meltanoKeepsExtractorsApart, "upgrade": meltanoKeepsEarlierPlaces,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, installed.forSource(t, meltanoShop))
		})
	}
}

func meltanoFollowsTheLog(t *testing.T, m *meltanoProject) {
	log := m.example(t, "Run")
	m.Equal(t)
	m.wantColumns(t, "customers", "id", "name", "email")
	wantMeltanoCounts(t, log, map[string]int{"public-customers": 2, "public-orders": 3})

	m.Source.Exec(t, `DELETE FROM orders WHERE id = 1; ALTER TABLE orders RENAME note TO remark;
		ALTER TABLE orders ADD paid bool; INSERT INTO orders VALUES (4, 0.10, 'new', true);
		CREATE TABLE refunds (id int PRIMARY KEY); INSERT INTO refunds VALUES (1)`)
	log = m.example(t, "Run")
	m.Equal(t, "customers", "orders")
	m.wantChange(t, "rename_column")
	m.wantColumns(t, "refunds") // The cached catalog lacks it.
	wantMeltanoCounts(t, log, map[string]int{"public-orders": 2})

	before := m.slot(t)
	m.Source.Exec(t, `ALTER TABLE orders RENAME TO sales; UPDATE sales SET total = 7 WHERE id = 2`)
	m.example(t, "Run")
	m.Equal(t, "customers", "sales")
	m.wantChange(t, "rename_table")
	if after := m.slot(t); m.Source.Rows(t, `SELECT ($1::pg_lsn < $2::pg_lsn)::text`, before, after)[0][0] != "true" {
		t.Errorf("the slot went from %s to %s", before, after)
	}

	m.Source.Exec(t, `ALTER TABLE sales RENAME TO deals; DELETE FROM deals WHERE id = 3`)
	log = m.shell(t, "meltano run --refresh-catalog tap-postgres target-postgres")
	m.Equal(t)
	m.wantColumns(t, "sales")
	wantMeltanoCounts(t, log, map[string]int{"public-deals": 1, "public-refunds": 1})

	if m.example(t, "Teardown"); m.slot(t) != "" {
		t.Error("teardown left the slot")
	}
}

// wantMeltanoCounts checks the record_count metrics that Meltano parsed from each plugin's structured log.
func wantMeltanoCounts(t *testing.T, log string, want map[string]int) {
	t.Helper()
	counts := map[string]map[string]int{"tap-postgres": {}, "target-postgres": {}}
	for line := range strings.Lines(log) {
		var record struct {
			Plugin string `json:"plugin_logger"`
			Point  struct {
				Metric string
				Value  float64
				Tags   struct{ Stream string }
			} `json:"metric_info"`
		}
		if json.Unmarshal([]byte(line), &record) == nil && record.Point.Metric == "record_count" {
			counts[record.Plugin][record.Point.Tags.Stream] += int(record.Point.Value)
		}
	}
	for plugin, got := range counts {
		if !maps.Equal(got, want) {
			t.Errorf("%s counted %v, want %v", plugin, got, want)
		}
	}
}

func meltanoTestsConfig(t *testing.T, m *meltanoProject) {
	// Meltano stops reading at the first record, and this is more than a pipe holds.
	m.Source.Exec(t, `INSERT INTO customers SELECT i, repeat('x', 500) FROM generate_series(3, 3000) i`)
	if runMeltanoConfigTests(t, m); m.slot(t) != "" {
		t.Error("the test made a slot")
	}
	m.example(t, "Run")
	before := m.slot(t)
	m.Source.Exec(t, `DELETE FROM orders WHERE id = 1`)
	if runMeltanoConfigTests(t, m); m.slot(t) != before {
		t.Errorf("the test moved the slot from %s to %q", before, m.slot(t))
	}
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-orders": 1})
	m.Equal(t)

	m.Source.AdminExec(t, `REVOKE SELECT ON orders FROM `+m.Source.Rows(t, `SELECT quote_ident(current_user)`)[0][0])
	if output, err := m.try(t, "meltano config test tap-postgres"); err == nil || !strings.Contains(output, "GRANT SELECT") {
		t.Errorf("with a table that cannot be read, the test gave %v\n%s", err, output)
	}
}

// runMeltanoConfigTests allows for Meltano 4.4.1, which gives a loader its verdict and then signals the process that has ended.
func runMeltanoConfigTests(t *testing.T, m *meltanoProject) {
	t.Helper()
	output, err := m.try(t, meltanoExample(t, "Test", "sh"))
	passed := strings.Contains(output, "Plugin configuration is valid") && strings.Contains(output, "Test data was written")
	if !passed || err != nil && !strings.Contains(output, "ProcessLookupError") {
		t.Fatalf("config test: %v\n%s", err, output)
	}
}

func meltanoSelects(t *testing.T, m *meltanoProject) {
	m.Source.Exec(t, `CREATE TABLE audit (id int PRIMARY KEY); INSERT INTO audit VALUES (1)`)
	m.Ignore["customers"] = []string{"card", "email", "mail"}
	m.example(t, "Select")
	m.example(t, "Run")
	m.Equal(t, "customers", "orders")
	m.wantColumns(t, "customers", "id", "name")
	m.wantColumns(t, "audit")

	// The cached catalog knows the deselected column by its old name alone.
	m.Source.Exec(t, `ALTER TABLE customers RENAME email TO mail; ALTER TABLE customers ADD city text; UPDATE customers SET city = 'Oslo'`)
	m.example(t, "Run")
	m.Equal(t, "customers", "orders")
	m.wantColumns(t, "customers", "id", "name", "city")
}

func meltanoEditsState(t *testing.T, m *meltanoProject) {
	m.example(t, "Run")
	m.Source.Exec(t, `DELETE FROM orders WHERE id = 1`)
	m.example(t, "State")
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-orders": 1})

	m.shell(t, "meltano state get "+meltanoStateID+" > state.json")
	m.write(t, "state.json", []byte(strings.Replace(string(m.read(t, "state.json")), `"public-customers":{`, `"forgotten":{`, 1)))
	m.shell(t, "meltano state set --force "+meltanoStateID+" --input-file state.json")
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-customers": 2})

	m.Source.Exec(t, `UPDATE orders SET total = 0`)
	m.shell(t, "meltano state clear --force "+meltanoStateID)
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-customers": 2, "public-orders": 2})
	m.Equal(t)
}

// A full refresh merges its state into the old one, so whatever it leaves out survives.
func meltanoRefreshes(t *testing.T, m *meltanoProject) {
	m.configure(t, `plugins: {extractors: [{name: tap-postgres, config: {url: "${SHOP_URL}", name: "${PIPELINE}"}, metadata: {
		public-customers: {replication-method: LOG_BASED},
		public-orders: {replication-method: INCREMENTAL, replication-key: id}}}]}`)
	m.example(t, "Run")
	m.Source.Exec(t, `DELETE FROM orders; DELETE FROM customers WHERE id = 1`)
	m.Destination.Exec(t, `UPDATE tap_postgres.customers SET name = 'damaged'`)
	m.example(t, "Full refresh")
	m.Equal(t)

	m.Source.Exec(t, `INSERT INTO orders VALUES (1, 5, 'below the old bookmark'); INSERT INTO customers VALUES (3, 'Cy')`)
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-customers": 1, "public-orders": 1})
	m.Equal(t)
}

func meltanoTakes500Tables(t *testing.T, m *meltanoProject) {
	m.Source.Exec(t, `DO $$ BEGIN FOR i IN 1..498 LOOP
		EXECUTE format('CREATE TABLE t%1$s (id int PRIMARY KEY, name varchar(40), at timestamptz); INSERT INTO t%1$s VALUES (%1$s, ''x'', now())', i);
		END LOOP; END $$`)
	m.shell(t, "meltano config test tap-postgres")
	m.example(t, "Run")
	m.Source.Exec(t, `DELETE FROM t7; ALTER TABLE t498 RENAME name TO title; UPDATE t498 SET title = 'y'`)
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-t7": 1, "public-t498": 1})
	m.Equal(t)
}

func meltanoMaps(t *testing.T, m *meltanoProject) {
	mapper := servers.Peer(t, "meltano-map-transform", "meltano-map-transform")
	m.configure(t, strings.ReplaceAll(meltanoExample(t, "Mappers", "yaml"), "/path/to/meltano-map-transform", mapper))
	m.Ignore["customers"] = []string{"card", "email"}
	m.example(t, "Mappers")
	m.Equal(t)
	m.wantColumns(t, "customers", "id", "name")

	m.Source.Exec(t, `ALTER TABLE customers RENAME name TO full_name; INSERT INTO customers VALUES (3, 'Cy', 'cy@example.com');
		DELETE FROM customers WHERE id = 1; ALTER TABLE orders RENAME TO sales; DELETE FROM sales WHERE id = 1`)
	m.example(t, "Mappers")
	m.Equal(t)
	m.wantColumns(t, "customers", "id", "full_name")
	m.wantChange(t, "rename_column")
	m.wantChange(t, "rename_table")
}

func meltanoTakesOtherNames(t *testing.T, m *meltanoProject) {
	m.Source.Exec(t, `CREATE SCHEMA other; CREATE TABLE other.audit (id int PRIMARY KEY); INSERT INTO other.audit VALUES (1)`)
	m.configure(t, `plugins:
  extractors: [{name: tap-postgres, config: {default_replication_method: LOG_BASED, tap_id: "${PIPELINE}", itersize: 100,
    stream_options: {public-orders: {custom_where_clauses: [id > 1]}}}}]
  loaders: [{name: target-postgres, config: {sqlalchemy_url: "${WAREHOUSE_URL}", default_target_schema: melty, hard_delete: true}}]`)
	m.write(t, ".env", []byte("TAP_POSTGRES_FILTER_SCHEMAS=public,none\nTAP_POSTGRES_SQLALCHEMY_URL="+m.Source.URL+"\n"))
	m.Target["schema"], m.Ignore["customers"] = "melty", nil
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-customers": 2, "public-orders": 2})
	if m.Equal(t, "customers"); m.slot(t) == "" {
		t.Fatal("default_replication_method had no effect")
	}
	if slots := m.Source.Rows(t, meltanoSlots); strings.Contains(slots[0][0], "tap_postgres") {
		t.Errorf("tap_id had no effect: the slot is %s", slots[0][0])
	}
	output, err := m.try(t, `TAP_POSTGRES_STREAM_MAPS='{"public-customers": null}' meltano run tap-postgres target-postgres`)
	if err == nil || !strings.Contains(output, "is not supported") {
		t.Errorf("with stream_maps, the run gave %v\n%s", err, output)
	}
}

// Other plugins than the page's, with no pip_url, and one of them with text logs.
func meltanoRunsFromThePath(t *testing.T, m *meltanoProject) {
	m.Pipeline = replica.New(t, servers.MariaDB(t), servers.SQLite(t))
	m.Source.Exec(t, `CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (1, 'a'), (2, 'b')`)
	m.env = append(m.env, "TAP_MYSQL_URL="+m.Source.URL, "TAP_MYSQL_REPLICATION_METHOD=LOG_BASED", "TARGET_SQLITE_URL="+m.Destination.URL,
		"BIN="+filepath.Join(m.dir, ".meltano/extractors/tap-postgres/venv/bin"))
	m.shell(t, `for name in tap-mysql target-sqlite; do meltano add --no-install --from-ref "$SEGUE/runner/meltano/$name.yml" $name; done`)
	m.configure(t, `plugins: {extractors: [{name: tap-mysql, pip_url: null}], loaders: [{name: target-sqlite, pip_url: null, capabilities: []}]}`)
	log := m.shell(t, `PATH=$PATH:$BIN; meltano config test tap-mysql; meltano run tap-mysql target-sqlite`)
	if m.Equal(t); !strings.Contains(log, `INFO METRIC: {\"type\":\"counter\",\"metric\":\"record_count\",\"value\":2,`) {
		t.Errorf("the target's text log lacks its count:\n%s", log)
	}
}
