package main

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"segue/protocol"
	"segue/protocol/command"
	"segue/taps/internal/capture"
	"segue/tests/servers"
)

func optionsFor(url string) capture.Options {
	return capture.Options{
		Endpoint: command.Endpoint{URL: url}, Log: slog.New(slog.DiscardHandler),
		Selects: func(_, table string) bool { return table != "unselected" },
	}
}

func open(t *testing.T, db *servers.Database) capture.Source {
	t.Helper()
	source, err := connect(context.Background(), optionsFor(db.URL))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(source.Close)
	return source
}

// tableT describes the table t.
func tableT(t *testing.T, source capture.Source) *capture.Table {
	t.Helper()
	tables, err := source.Tables(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	return tables[slices.IndexFunc(tables, func(table *capture.Table) bool { return table.Name == "t" })]
}

// firstColumn returns a table's first column as on the wire.
func firstColumn(source capture.Source, table *capture.Table) (string, error) {
	var wire []byte
	encode := source.Encoder(table.Columns[0].Type)
	_, err := source.Read(context.Background(), capture.Scan{Table: table, Columns: []int{0}}, func(row capture.Row) (err error) {
		if wire = append(wire, ' '); row[0] == nil {
			wire = append(wire, "null"...)
			return nil
		}
		wire, err = encode(wire, row[0])
		return err
	})
	return string(bytes.TrimSpace(wire)), err
}

func TestTypeHoldsEveryValue(t *testing.T) {
	db := servers.SQLite(t)
	for _, c := range []struct{ declared, values, want string }{
		{"INTEGER", `(NULL)`, `int64 null`},
		{"BIGINT", `(9223372036854775807), ('12')`, `int64 9223372036854775807 12`},
		{"INTEGER", `(1), (1.5)`, `float64 1 1.5`},
		{"INTEGER", `(9007199254740993), (1.5)`, `decimal 9007199254740993 1.5`},
		{"INTEGER", `(1), ('n/a'), ('')`, `text "1" "n/a" ""`},
		{"REAL", `(0.1), (9e999), (-9e999), (1e300)`, `float64 0.1 "Infinity" "-Infinity" 1e+300`},
		{"NUMERIC", `(1)`, `float64 1`},
		{"NUMERIC", `(9007199254740993)`, `int64 9007199254740993`},
		{"DECIMAL(4, 2)", `(-99.99), (0.5), (7)`, `decimal(4,2) -99.99 0.5 7`},
		{"DECIMAL(4,2)", `(100)`, `int64 100`},
		{"DECIMAL(4,2)", `(0.001)`, `float64 0.001`},
		{"VARCHAR(2)", `('longer'), (''), (NULL), ('a' || char(0) || 'b')`, `text "longer" "" null "a\u0000b"`},
		{"TEXT", `('a'), (CAST(x'ff' AS TEXT))`, `bytes "61" "ff"`},
		{"BLOB", `(x''), (x'00ff'), (NULL)`, `bytes "" "00ff" null`},
		{"BLOB", `('only text')`, `text "only text"`},
		{"BOOLEAN", `(0), (1)`, `bool false true`},
		{"BOOLEAN", `(1), (2)`, `int64 1 2`},
		{"DATE", `('2024-02-29')`, `date "2024-02-29"`},
		{"DATE", `('2023-02-29')`, `text "2023-02-29"`},
		{"DATETIME", `('2026-01-31 08:00:00.500+02:00'), ('2026-01-31')`, `text "2026-01-31 08:00:00.500+02:00" "2026-01-31"`},
		{"TIMESTAMP", `(1769846400)`, `int64 1769846400`},
		{"", `(NULL)`, `text null`},
		{"", `(2), (2.0), ('two')`, `text "2" "2.0" "two"`},
		{"", `(1), ('a'), (x'00')`, `bytes "31" "61" "00"`},
	} {
		db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (a "+c.declared+"); INSERT INTO t VALUES "+c.values)
		source := open(t, db)
		table := tableT(t, source)
		wire, err := firstColumn(source, table)
		if got := table.Columns[0].Type.String() + " " + wire; err != nil || got != c.want {
			t.Errorf("%s %s: got %s (%v), want %s", c.declared, c.values, got, err, c.want)
		}
	}
}

func TestKeyKeepsRowsApart(t *testing.T) {
	db := servers.SQLite(t)
	for ddl, want := range map[string]string{
		`(a INTEGER PRIMARY KEY)`:                                            "a",
		`(a, b, PRIMARY KEY (b, a)) WITHOUT ROWID`:                           "b a",
		`(a PRIMARY KEY); INSERT INTO t VALUES (1), (1.5)`:                   "a",
		`(a TEXT PRIMARY KEY); INSERT INTO t VALUES (NULL), (NULL)`:          "",
		`(a PRIMARY KEY); INSERT INTO t VALUES (1), ('1')`:                   "",
		`(a PRIMARY KEY); INSERT INTO t VALUES ('a'), (x'61')`:               "",
		`(a PRIMARY KEY, b NOT NULL UNIQUE); INSERT INTO t VALUES (NULL, 1)`: "b",
		`(a NOT NULL, b NOT NULL); CREATE UNIQUE INDEX i ON t (b, a)`:        "b a",
		`(a UNIQUE)`:                            "",
		`(a NOT NULL); CREATE INDEX i ON t (a)`: "",
		`(a NOT NULL); CREATE UNIQUE INDEX i ON t (a) WHERE a > 0`:           "",
		`(a NOT NULL, b NOT NULL); CREATE UNIQUE INDEX i ON t (a, lower(b))`: "",
	} {
		db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t "+ddl)
		if got := strings.Join(tableT(t, open(t, db)).Key, " "); got != want {
			t.Errorf("%s: the key is %q, want %q", ddl, got, want)
		}
	}
}

func TestWriteAfterDescriptionIsNoticed(t *testing.T) {
	for name, write := range map[string]string{
		"a value of another class": `INSERT INTO t VALUES ('two', 'b')`,
		"a dropped column":         `ALTER TABLE t DROP COLUMN n`,
	} {
		db := servers.SQLite(t)
		db.Exec(t, `CREATE TABLE t (n INT, k TEXT PRIMARY KEY); INSERT INTO t VALUES (1, 'a')`)
		source := open(t, db)
		before := tableT(t, source)
		db.Exec(t, write)
		if wire, err := firstColumn(source, before); !errors.Is(err, capture.ErrChanged) {
			t.Errorf("%s: read %s (%v), want ErrChanged", name, wire, err)
		}
		if _, err := firstColumn(source, tableT(t, source)); err != nil {
			t.Errorf("%s: the next description does not fit either: %v", name, err)
		}
	}
}

func TestNullThatEntersTheKeyIsNoticed(t *testing.T) {
	db := servers.SQLite(t)
	db.Exec(t, `CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES ('a'), ('b')`)
	source := open(t, db)
	before := tableT(t, source)
	db.Exec(t, `INSERT INTO t VALUES (NULL)`)
	if _, err := source.Boundary(context.Background(), capture.Scan{Table: before}, 2); !errors.Is(err, capture.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
	if key := tableT(t, source).Key; key != nil {
		t.Errorf("the key is still %q", key)
	}
}

func TestTablesLeavesOutInternalsAndReadsOnlyTheSelected(t *testing.T) {
	db := servers.SQLite(t)
	db.Exec(t, `CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT); CREATE TABLE _segue_state (a); CREATE TABLE sqlitely (a);
		CREATE VIRTUAL TABLE search USING fts5(body); CREATE VIEW unselected AS SELECT * FROM gone`)
	source := open(t, db)
	tables, err := source.Tables(context.Background())
	var names []string
	for _, table := range tables {
		names = append(names, table.Name)
	}
	if want := []string{"search", "sqlitely", "t", "unselected"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %q (%v), want %q", names, err, want)
	}
	db.Exec(t, `CREATE VIEW broken AS SELECT * FROM gone`)
	if _, err := source.Tables(context.Background()); protocol.CodeOf(err) != protocol.ExitUsage || !strings.Contains(err.Error(), "main.broken") {
		t.Errorf("got %v, want a usage error that names the view", err)
	}
}

func TestOnlyAnExistingDatabaseIsOpened(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "text"), bytes.Repeat([]byte("not a database\n"), 20), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"missing", "text", "."} {
		if _, err := connect(context.Background(), optionsFor("sqlite:"+filepath.Join(dir, name))); protocol.CodeOf(err) != protocol.ExitUsage {
			t.Errorf("%s: got %v, want a usage error", name, err)
		}
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Errorf("the directory now holds %v (%v)", files, err)
	}
}
