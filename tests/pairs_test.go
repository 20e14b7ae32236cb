package tests

import (
	"slices"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// TestEveryPair takes each source with a log into each destination: a copy, then the log, then DDL.
func TestEveryPair(t *testing.T) {
	type opener = func(testing.TB) *servers.Database
	destinations := replica.Destinations()
	destinations["mariadb"] = servers.MariaDB
	for from, openSource := range map[string]opener{"postgres": servers.Postgres, "mysql": servers.MySQL, "mariadb": servers.MariaDB} {
		for into, openDestination := range destinations {
			t.Run(from+" into "+into, func(t *testing.T) {
				t.Parallel()
				replicateAShop(t, replica.New(t, openSource(t), openDestination(t)))
			})
		}
	}
}

func replicateAShop(t *testing.T, p *replica.Pipeline) {
	spelling := strings.NewReplacer("{bytes}", "blob", "{moment}", "timestamp(6) NULL", "{json}", "json", "{raw}", "x'00ff5c0a'", "{widen}", "MODIFY name")
	if p.Source.Kind == "postgres" {
		spelling = strings.NewReplacer("{bytes}", "bytea", "{moment}", "timestamptz", "{json}", "jsonb", "{raw}", `'\x00ff5c0a'`, "{widen}", "ALTER name TYPE")
	}
	p.Tap["replication_method"] = "LOG_BASED"
	step := func(sql string, wantRows int64) {
		t.Helper()
		p.Source.Exec(t, spelling.Replace(sql))
		result := p.Run(t)
		p.Equal(t)
		if rows := result.Summary(t).Rows; rows != wantRows {
			t.Fatalf("loaded %d rows, want %d\n%s", rows, wantRows, result.Log)
		}
	}
	step(`CREATE TABLE customers (id bigint PRIMARY KEY, name varchar(9), note text, photo {bytes}, born date, tags {json});
		CREATE TABLE orders (customer bigint, line int, total decimal(20,4), weight double precision, paid boolean, at {moment},
			PRIMARY KEY (customer, line));
		INSERT INTO customers VALUES (9007199254740993, 'Żółć 🦆', 'it''s', {raw}, '1815-12-10', '{"a": [1, null]}'),
			(2, '', NULL, '', NULL, NULL), (3, 'NULL', '', NULL, '2024-02-29', '[]');
		INSERT INTO orders VALUES (2, 1, 1234567890123456.7891, 0.1, true, '2026-01-31 08:00:00.123456'), (2, 2, -0.5, 1e300, false, NULL)`, 5)
	step(`INSERT INTO customers VALUES (4, 'Żółć 🦆', 'it''s', {raw}, '1815-12-10', '{"a": [1, null]}');
		UPDATE orders SET paid = true, at = '2026-06-30 23:59:59.5' WHERE line = 2; DELETE FROM customers WHERE id = 3`, 3)
	step(`ALTER TABLE customers RENAME COLUMN note TO remark; ALTER TABLE customers {widen} varchar(40);
		INSERT INTO customers (id, name, remark) VALUES (5, 'a name of more than nine', 'renamed');
		ALTER TABLE orders ADD COLUMN currency varchar(3) DEFAULT 'EUR'; ALTER TABLE orders RENAME TO sales`, 1)
	step(`DELETE FROM sales WHERE line = 1`, 1)

	history, err := p.History()
	if listed := p.Changes(t); err != nil || !slices.Equal(listed, history) {
		t.Fatalf("the target lists %v, and its table holds %v (%v)", listed, history, err)
	}
	var changes []string
	for _, change := range history {
		changes = append(changes, change.Change)
	}
	want := []string{"add_column", "create_table", "create_table", "rename_column", "rename_table", "widen_type"}
	if slices.Sort(changes); !slices.Equal(changes, want) {
		t.Errorf("the history has %q, want %q", changes, want)
	}
}
