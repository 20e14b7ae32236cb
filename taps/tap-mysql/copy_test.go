package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"segue/protocol/command"
	"segue/taps/internal/capture"
	"segue/tests/servers"
)

func openSource(t *testing.T, url string) *source {
	t.Helper()
	opened, err := connect(t.Context(), capture.Options{
		Endpoint: command.Endpoint{URL: url}, Log: slog.New(slog.DiscardHandler),
		Selects: func(_, _ string) bool { return true }, Logs: func(_, _ string) bool { return false },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	return opened.(*source)
}

func describeAll(t *testing.T, s *source) map[string]*capture.Table {
	t.Helper()
	tables, err := s.Tables(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	named := map[string]*capture.Table{}
	for _, table := range tables {
		named[table.Name] = table
	}
	return named
}

func wholeTable(table *capture.Table) capture.Scan {
	scan := capture.Scan{Table: table}
	for i := range table.Columns {
		scan.Columns = append(scan.Columns, i)
	}
	return scan
}

func readAll(t *testing.T, s *source, scan capture.Scan) (rows []capture.Row) {
	t.Helper()
	_, err := s.Read(t.Context(), scan, func(row capture.Row) error {
		row = slices.Clone(row)
		for i := range row {
			row[i] = bytes.Clone(row[i])
		}
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// awkwardKeys gives types whose order or equality is not that of their text, each with an expression of i, from 0 to 11.
var awkwardKeys = [][2]string{
	{"varchar(9) COLLATE utf8mb4_unicode_ci", `ELT(i + 1, 'a', 'B', 'é', 'Z', '', '\t', 'it''s', '\\', '😀', '10', '9', 'a\0b')`},
	{"varchar(9) CHARSET latin1 COLLATE latin1_german2_ci", "CONCAT(ELT(i % 4 + 1, 'ä', 'af', 'Z', '€'), i DIV 4)"},
	{"char(4) CHARSET utf16", "CONCAT(ELT(i % 4 + 1, 'ä', 'b', 'Z', '漢'), i DIV 4)"},
	{"varchar(4) CHARSET gbk", "CONCAT(ELT(i % 4 + 1, '字', 'b', 'Z', '漢'), i DIV 4)"},
	{"enum('z','y','x','3','2','1','a','b','c','d','e')", "i"},
	{wideSet(), "i << 60"},
	{"bit(64)", "i << 60 | 1"},
	{"bigint unsigned", "18446744073709551615 - i"},
	{"int(6) zerofill", "i * 7"},
	{"decimal(30,10)", "12345678901234567890 + i * 0.0000000001"},
	{"float", "(i - 5) / 10e0"},
	{"float(7,2)", "(i - 5) / 10e0"},
	{"double", "1e0 + i * 2.220446049250313e-16"},
	{"binary(3)", "UNHEX(HEX(i * 23))"},
	{"varbinary(12)", "REPEAT(IF(i < 6, x'00', x'ff'), i)"},
	{"time(2)", "SEC_TO_TIME((i - 6) * 100000.25)"},
	{"year", "IF(i = 0, 0, 1995 + i)"},
	{"date", "ELT(i + 1, '0000-00-00', '2020-00-00', '2020-01-00', '2020-01-01', '2020-02-29', '2020-02-30', '2020-02-31', '2020-03-01', '0001-01-01', '9999-12-31', '2021-00-05', '2021-01-05')"},
	{"timestamp(6) DEFAULT 0", "IF(i = 0, '0000-00-00', FROM_UNIXTIME(1 + i * 0.000001))"},
}

var mariadbKeys = [][2]string{
	{"uuid", "CONCAT(HEX(i), '23e4567-e89b-12d3-a456-', HEX(11 - i), '26655440000')"},
	{"inet6", "CONCAT(i * 5, '::')"},
	{"inet4", "CONCAT(i * 20, '.0.0.0')"},
}

func TestAwkwardKeysPageAndMatch(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		keys := awkwardKeys
		if db.Kind == "mariadb" {
			keys = slices.Concat(keys, mariadbKeys)
		}
		for i, key := range keys {
			db.Exec(t, fmt.Sprintf(laxMode+`CREATE TABLE one%[1]d (k %[2]s, n int, PRIMARY KEY (k)); INSERT INTO one%[1]d %[4]s SELECT %[3]s, i FROM n;
				CREATE TABLE two%[1]d (k %[2]s, n int, PRIMARY KEY (k, n)); INSERT INTO two%[1]d SELECT k, n FROM one%[1]d UNION ALL SELECT k, n + 12 FROM one%[1]d`,
				i, key[0], key[1], counting(12)))
		}
		s := openSource(t, db.URL)
		tables := describeAll(t, s)
		for i, key := range keys {
			t.Run(fmt.Sprintf("%.20s", key[0]), func(t *testing.T) {
				checkPaging(t, s, tables[fmt.Sprint("one", i)], 12, 1)
				checkPaging(t, s, tables[fmt.Sprint("two", i)], 24, 5)
			})
		}
	})
}

// checkPaging reads a table whose last column numbers its rows, in chunks, and each chunk again by its keys.
func checkPaging(t *testing.T, s *source, table *capture.Table, total, size int) {
	numbers := func(rows []capture.Row) (list []string) {
		for _, row := range rows {
			list = append(list, string(row[1]))
		}
		return slices.Sorted(slices.Values(list))
	}
	var all []capture.Row
	for scan := wholeTable(table); len(all) <= total; scan.After, scan.Through = scan.Through, nil {
		var err error
		if scan.Through, err = s.Boundary(t.Context(), scan, size); err != nil {
			t.Fatal(err)
		}
		chunk := readAll(t, s, scan)
		all = append(all, chunk...)
		if scan.Through == nil {
			break
		}
		if len(chunk) != size {
			t.Fatalf("%s: %d rows lie after %q through %q, want %d", table.Name, len(chunk), scan.After, scan.Through, size)
		}
		byKey := wholeTable(table)
		byKey.Match = &capture.Match{Columns: table.KeyColumns()}
		for _, row := range chunk {
			byKey.Match.Keys = append(byKey.Match.Keys, row[:len(table.Key)])
		}
		if got := readAll(t, s, byKey); !slices.Equal(numbers(got), numbers(chunk)) {
			t.Errorf("%s: asked for %q, got %q", table.Name, chunk, got)
		}
	}
	if distinct := slices.Compact(numbers(all)); len(all) != total || len(distinct) != total {
		t.Errorf("%s: read %d rows, of which %d differ; want %d", table.Name, len(all), len(distinct), total)
	}
}

func TestChunksAreReadThroughTheIndex(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		const rows = 6000
		db.Exec(t, `CREATE TABLE t (e enum('z','a','m'), s varchar(9) CHARSET latin1 COLLATE latin1_bin, b bit(16), PRIMARY KEY (e, s, b));
			INSERT INTO t `+counting(rows)+`SELECT i % 3 + 1, CONCAT('é', i DIV 3 % 2), i FROM n; ANALYZE TABLE t`)
		s := openSource(t, db.URL)
		scan := wholeTable(describeAll(t, s)["t"])
		// Used by one goroutine, the source has one session.
		rowsVisited := func() (sum int) {
			counters, err := s.queryRows(t.Context(), "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_next', 'Handler_read_rnd_next')")
			if err != nil {
				t.Fatal(err)
			}
			for _, counter := range counters {
				var n int
				_, _ = fmt.Sscan(counter[1], &n)
				sum += n
			}
			return sum
		}
		var err error
		if scan.After, err = s.Boundary(t.Context(), scan, rows/2+500); err != nil {
			t.Fatal(err)
		}
		before := rowsVisited()
		if scan.Through, err = s.Boundary(t.Context(), scan, 10); err != nil {
			t.Fatal(err)
		}
		if read, visited := len(readAll(t, s, scan)), rowsVisited()-before; read != 10 || visited > 100 {
			t.Errorf("the server visited %d rows for a chunk of %d", visited, read)
		}
	})
}

func TestAReadNoticesAChangedTable(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		s := openSource(t, db.URL)
		for _, change := range []string{
			"DROP TABLE t", "ALTER TABLE t ADD c int", "ALTER TABLE t MODIFY b int AFTER id", "ALTER TABLE t MODIFY a int unsigned",
			"ALTER TABLE t CHANGE a b int, CHANGE b a int",
		} {
			db.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3)")
			scan := wholeTable(describeAll(t, s)["t"])
			db.Exec(t, change)
			if _, err := s.Read(t.Context(), scan, func(capture.Row) error { return errors.New("a row was read") }); !errors.Is(err, capture.ErrChanged) {
				t.Errorf("%s: %v", change, err)
			}
		}
	})
}

func TestCancellingInterruptsABlockedRead(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		s := openSource(t, db.URL)
		scan, locker := wholeTable(describeAll(t, s)["t"]), db.Admin(t)
		if _, err := locker.Exec("LOCK TABLES t WRITE"); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := s.Read(ctx, scan, func(capture.Row) error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the read ended with %v", err)
		}
		if _, err := locker.Exec("UNLOCK TABLES"); err != nil {
			t.Fatal(err)
		}
		if rows := readAll(t, s, scan); len(rows) != 1 {
			t.Errorf("the next read gave %q", rows)
		}
	})
}

func TestAReadDoesNotAllocateByTheRow(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes pools drop what they are given")
	}
	const rows = 5000
	db := servers.MySQL(t)
	db.Exec(t, `CREATE TABLE t (id int unsigned PRIMARY KEY, f float, s text, j json); INSERT INTO t `+counting(rows)+`SELECT i, i / 7, 'text', '{"a": ["b", 1.0]}' FROM n`)
	s := openSource(t, db.URL)
	scan := wholeTable(describeAll(t, s)["t"])
	allocations := testing.AllocsPerRun(1, func() {
		if _, err := s.Read(t.Context(), scan, func(capture.Row) error { return nil }); err != nil {
			t.Error(err)
		}
	})
	if allocations > rows/2 {
		t.Errorf("%v allocations for %d rows", allocations, rows)
	}
}

func TestEveryKeyTypeServesAsACursor(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		for i, key := range awkwardKeys {
			db.Exec(t, fmt.Sprintf(laxMode+"CREATE TABLE t%[1]d (k %[2]s, n int PRIMARY KEY); INSERT INTO t%[1]d %[4]s SELECT %[3]s, i FROM n WHERE i <> 9", i, key[0], key[1], counting(12)))
		}
		s := openSource(t, db.URL)
		tables := describeAll(t, s)
		for i, key := range awkwardKeys {
			scan := wholeTable(tables[fmt.Sprint("t", i)])
			highest, err := s.Watermark(t.Context(), scan.Table, 0)
			if err != nil {
				t.Fatal(err)
			}
			wire, _ := s.Encoder(scan.Table.Columns[0].Type)(nil, highest)
			scan.Since = &capture.Since{Value: string(wire)}
			_ = json.Unmarshal(wire, &scan.Since.Value) // A number stays as it is.
			if rows := readAll(t, s, scan); len(rows) != 1 || !bytes.Equal(rows[0][0], highest) {
				t.Errorf("%.20s: from %s on, the rows are %q", key[0], wire, rows)
			}
		}
	})
}

func TestWatermarksAreCapped(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, old datetime, local datetime(3), future timestamp NULL, day date, none date, open timestamp(6) NULL);
			INSERT INTO t VALUES (1, '2020-01-02 03:04:05', NOW() + INTERVAL 5 HOUR, '2037-01-01', '2099-01-01', NULL, '2037-01-01')`)
		s := openSource(t, db.URL)
		table := describeAll(t, s)["t"]
		watermark := func(s *source, name string) string {
			value, err := s.Watermark(t.Context(), table, table.ColumnIndex(name))
			if err != nil {
				t.Fatal(err)
			}
			return string(value)
		}
		clock := func() string { return db.Rows(t, "SELECT NOW(6)")[0][0] }
		stored := db.Rows(t, "SELECT local FROM t")[0][0]
		for name, want := range map[string]string{"id": "1", "old": "2020-01-02 03:04:05", "local": stored, "none": ""} {
			if got := watermark(s, name); got != want {
				t.Errorf("%s: %q, want %q", name, got, want)
			}
		}
		for _, name := range []string{"future", "day"} {
			if before, got := clock(), watermark(s, name); got < before[:len(got)] || got > clock() {
				t.Errorf("%s: %q, at %s", name, got, before)
			}
		}
		writer := db.Admin(t)
		if _, err := writer.Exec("BEGIN; INSERT INTO t (id) VALUES (2)"); err != nil {
			t.Fatal(err)
		}
		// InnoDB's list of transactions is up to a tenth of a second old.
		opened := clock()
		db.Exec(t, "DO SLEEP(0.2)")
		if got := watermark(openSource(t, db.AdminURL), "open"); got > opened {
			t.Errorf("%s is after the start of a transaction that was open at %s", got, opened)
		}
	})
}
