package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// sample is a type, and values that have gone wrong in tools of this kind: each as SQL and then as on the wire.
type sample struct {
	declared string
	values   []string
}

func wideSet() string {
	labels := make([]string, 64)
	for i := range labels {
		labels[i] = fmt.Sprintf("'m%d'", i)
	}
	return "set(" + strings.Join(labels, ",") + ")"
}

var commonSamples = []sample{
	{"tinyint(1)", []string{"7", "7", "-128", "-128"}},
	{"tinyint unsigned", []string{"255", "255"}},
	{"smallint", []string{"-32768", "-32768"}},
	{"smallint(5) zerofill", []string{"65535", "65535", "7", "7", "0", "0"}},
	{"mediumint", []string{"-8388608", "-8388608", "-1", "-1"}},
	{"year", []string{"0", "0", "1901", "1901", "2155", "2155"}},
	{"mediumint unsigned", []string{"16777215", "16777215"}},
	{"int", []string{"-2147483648", "-2147483648"}},
	{"int unsigned", []string{"4294967295", "4294967295"}},
	{"bigint", []string{"-9223372036854775808", "-9223372036854775808"}},
	{"bigint unsigned", []string{"18446744073709551615", "18446744073709551615"}},
	{"decimal(65,30)", []string{"-1e-30", "-0." + strings.Repeat("0", 29) + "1", strings.Repeat("9", 35), strings.Repeat("9", 35) + "." + strings.Repeat("0", 30)}},
	{"decimal(8,2) zerofill", []string{"0.5", "0.50", "10", "10.00"}},
	{"decimal(4,4)", []string{"-0.001", "-0.0010", "0", "0.0000"}},
	{"decimal(18,0)", []string{"1000000000", "1000000000", "0", "0"}},
	{"float", []string{"0.1", "0.1", "16777215", "16777215", "3.402823e38", "3.402823e+38", "1.2345678", "1.2345678", "-0e0", "0"}},
	{"float(9,2) zerofill", []string{"1.005", "1", "1234567.89", "1234567.9"}},
	{"double", []string{"0.1e0 + 0.2e0", "0.30000000000000004", "-1.7976931348623157e308", "-1.7976931348623157e+308", "-1.2345678901234567e-15", "-1.2345678901234568e-15", "-0e0", "0"}},
	{"double(20,2)", []string{"0.1", "0.1"}},
	{"bit(1)", []string{"1", "1", "0", "0"}},
	{"bit(17)", []string{"65537", "65537"}},
	{"bit(64)", []string{"18446744073709551615", "18446744073709551615"}},
	{"date", []string{"'9999-12-31'", `"9999-12-31"`, "'0001-01-01'", `"0001-01-01"`}},
	{"datetime", []string{"'1969-12-31 23:59:59'", `"1969-12-31T23:59:59"`}},
	{"datetime(3)", []string{"'2024-03-10 02:30:00.01'", `"2024-03-10T02:30:00.010"`, "'2024-01-01'", `"2024-01-01T00:00:00.000"`}},
	{"timestamp(6) NULL", []string{"'2038-01-19 03:14:07.999999'", `"2038-01-19T03:14:07.999999Z"`, "'1970-01-01 00:00:01'", `"1970-01-01T00:00:01.000000Z"`}},
	{"date", []string{"'0000-00-00'", `"0000-00-00"`, "'2020-00-15'", `"2020-00-15"`, "'2021-02-31'", `"2021-02-31"`}},
	{"datetime(2)", []string{"'0000-00-00'", `"0000-00-00T00:00:00.00"`, "'2020-05-00 01:02:03.5'", `"2020-05-00T01:02:03.50"`}},
	{"timestamp(1) NULL", []string{"'0000-00-00'", `"0000-00-00T00:00:00.0Z"`}},
	{"time", []string{"'-838:59:59'", `"-838:59:59"`, "'24:00:00'", `"24:00:00"`}},
	{"time(1)", []string{"'-00:00:00.1'", `"-00:00:00.1"`, "'00:00:00'", `"00:00:00.0"`, "'-00:00:01'", `"-00:00:01.0"`}},
	{"time(4)", []string{"'-700:00:00.0001'", `"-700:00:00.0001"`}},
	{"time(6)", []string{"'-00:00:00.000001'", `"-00:00:00.000001"`, "'01:00:00'", `"01:00:00.000000"`}},
	{"char(5)", []string{"'a  '", `"a"`, "''", `""`, `' \t'`, `" \t"`}},
	{"char(255)", []string{"'😀 '", `"😀"`}},
	{"char(3) CHARSET utf16", []string{"'😀 '", `"😀"`, "'†'", `"†"`}},
	{"char(3) CHARSET utf32", []string{"'😀 '", `"😀"`}},
	{"varchar(3) CHARSET utf16le", []string{"'😀 '", `"😀 "`}},
	{"varchar(3) CHARSET ucs2", []string{"'é漢'", `"é漢"`}},
	{"varchar(9) CHARSET utf8", []string{"'é漢 '", `"é漢 "`}},
	{"varchar(300) CHARSET latin1", []string{"'€é'", `"€é"`, "''", `""`}},
	{"varchar(9) CHARSET gbk", []string{"'漢字'", `"漢字"`}},
	{"tinytext", []string{`'a\n"\\'`, `"a\n\"\\"`, "'NULL'", `"NULL"`}},
	{"longtext CHARSET cp1251", []string{"'Жук'", `"Жук"`, "''", `""`}},
	{"binary(4)", []string{"x'ab000000'", `"ab000000"`, "''", `"00000000"`, "x'20202020'", `"20202020"`}},
	{"varbinary(4)", []string{"x'ff00'", `"ff00"`, "''", `""`}},
	{"mediumblob", []string{"x'00fe'", `"00fe"`, "''", `""`}},
	{`enum('z','it''s','a,b)','\\n\n','é','1') CHARSET latin1`, []string{"'z'", `"z"`, "2", `"it's"`, "3", `"a,b)"`, "4", `"\\n\n"`, "'é'", `"é"`, "'none'", `""`}},
	{"enum('a','😀')", []string{"2", `"😀"`}},
	{"set('c','','a')", []string{"'a,c'", `"c,a"`, "0", `""`}},
	{wideSet(), []string{"'m63,m0'", `"m0,m63"`}},
	{"point", []string{"POINT(1, 2)", `"000000000101000000000000000000f03f0000000000000040"`}},
	{"geometrycollection", []string{"ST_GeomFromText('GEOMETRYCOLLECTION(POINT(0 0))', 3857)", `"110f0000010700000001000000010100000000000000000000000000000000000000"`}},
}

var ownSamples = map[string][]sample{
	"mysql": {{"json", []string{
		`'{"bb": [1, 2.50, {}], "a": "<é\\u2028\\n\\u001f/\\b>", "": []}'`, "{\"\":[],\"a\":\"<é\u2028\\n\\u001f/\\u0008>\",\"bb\":[1,2.5,{}]}",
		`'[1e100, 1.5e-5, 1.0, 1234567.5, 1e15, 1e-20, 18446744073709551615, -0.0]'`, `[1e+100,0.000015,1.0,1234567.5,1000000000000000.0,1e-20,18446744073709551615,-0.0]`,
		`JSON_ARRAY(1.50, 12345678901234567890123.0, DATE '2024-01-02', TIME '-01:02:03')`, `[1.50,12345678901234567890123.0,"2024-01-02","-01:02:03.000000"]`,
		`'null'`, `null`, `'"a"'`, `"a"`,
	}}},
	"mariadb": {
		{"json", []string{`'{"b": 1,  "a": 2}'`, `"{\"b\": 1,  \"a\": 2}"`}},
		{"timestamp(2) NULL", []string{"'1970-01-01 00:00:00.5'", `"1970-01-01T00:00:00.50Z"`}},
		{"uuid", []string{
			"'123e4567-e89b-12d3-a456-426655440000'", `"123e4567-e89b-12d3-a456-426655440000"`,
			"'018f4567-e89b-72d3-a456-426655440001'", `"018f4567-e89b-72d3-a456-426655440001"`,
			"'00000000-0000-0000-0000-000000000000'", `"00000000-0000-0000-0000-000000000000"`,
		}},
		{"inet4", []string{"'10.0.0.0'", `"10.0.0.0"`}},
		{"inet6", []string{"'2001:db8::'", `"2001:db8::"`, "'::ffff:1.2.3.4'", `"::ffff:1.2.3.4"`, "'1:0:2:3:4:5:6:7'", `"1::2:3:4:5:6:7"`}},
		{"inet6", []string{"'::'", `"::"`, "'::1'", `"::1"`, "'::102:304'", `"::1.2.3.4"`, "'1:0:0:2:0:0:3:4'", `"1::2:0:0:3:4"`, "'1:2:3:4:5:6:7:f'", `"1:2:3:4:5:6:7:f"`}},
	},
}

const (
	sampleRows = 6
	laxMode    = "SET sql_mode = 'ALLOW_INVALID_DATES';"
)

func samplesFor(t *testing.T, db *servers.Database) []sample {
	all := slices.Concat(commonSamples, ownSamples[db.Kind])
	if db.Kind == "mysql" && db.Rows(t, "SELECT VERSION() >= '9'")[0][0] == "1" {
		all = append([]sample{{"vector(2)", []string{"STRING_TO_VECTOR('[1, 0]')", `"0000803f00000000"`}}}, all...)
	}
	return all
}

func createSamples(table string, samples []sample) string {
	sql := "CREATE TABLE " + table + " (id int PRIMARY KEY"
	for i, s := range samples {
		sql += fmt.Sprintf(", c%d %s", i, s.declared)
	}
	return sql + ");"
}

func insertSamples(table string, samples []sample, firstID int) string {
	sql := laxMode
	for row := range sampleRows {
		sql += fmt.Sprintf("INSERT INTO %s VALUES (%d", table, firstID+row)
		for _, s := range samples {
			if 2*row < len(s.values) {
				sql += ", " + s.values[2*row]
			} else {
				sql += ", NULL"
			}
		}
		sql += ");"
	}
	return sql
}

type record = map[string]json.RawMessage

// tapRun runs the tap alone from the last run's state, and returns the records of each table, and the log.
func tapRun(t *testing.T, p *replica.Pipeline) (map[string][]record, string) {
	t.Helper()
	var args []string
	if _, err := os.Stat(p.StatePath); err == nil {
		args = []string{"--state", p.StatePath}
	}
	result := replica.Start(t, p.TapCommand(t, args...)).Wait(t).MustExit(t, 0)
	records := map[string][]record{}
	var state []byte
	for line := range strings.Lines(result.Stdout) {
		var message struct {
			Type, Stream string
			Record       record
			Value        json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &message); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		switch table := strings.TrimPrefix(message.Stream, p.Source.Name+"-"); message.Type {
		case "RECORD":
			records[table] = append(records[table], message.Record)
		case "STATE":
			state = message.Value
		}
	}
	if err := os.WriteFile(p.StatePath, state, 0o600); err != nil {
		t.Fatal(err)
	}
	return records, result.Log
}

// tapOnly makes a pipeline whose destination is never used.
func tapOnly(t *testing.T, db *servers.Database, method, setup string) *replica.Pipeline {
	t.Helper()
	db.Exec(t, setup)
	p := replica.New(t, db, nil)
	p.Tap["replication_method"] = method
	return p
}

// loggedRecords is tapRun for a run that must get everything from the log.
func loggedRecords(t *testing.T, p *replica.Pipeline) map[string][]record {
	t.Helper()
	records, log := tapRun(t, p)
	if strings.Contains(log, "copying") {
		t.Errorf("a table was copied:\n%s", log)
	}
	return records
}

func onFlavoursInTurn(t *testing.T, test func(*testing.T, *servers.Database)) {
	t.Parallel()
	flavours := map[string]func(testing.TB) *servers.Database{"mysql": servers.MySQL, "mariadb": servers.MariaDB}
	for _, kind := range servers.InTurn(t, "mysql", "mariadb") {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, flavours[kind](t))
		})
	}
}

func TestCopyAndLogSpellEveryTypeAlike(t *testing.T) { onFlavoursInTurn(t, checkSpellings) }

func TestCopyAndLogSpellEveryTypeAlikeWithFullMetadata(t *testing.T) {
	t.Parallel()
	t.Run("mysql", func(t *testing.T) { checkSpellings(t, servers.NewMySQL(t, "--binlog-row-metadata=FULL").Database(t)) })
	t.Run("mariadb", func(t *testing.T) { checkSpellings(t, servers.NewMariaDB(t, "--binlog-row-metadata=FULL").Database(t)) })
}

func checkSpellings(t *testing.T, db *servers.Database) {
	samples := samplesFor(t, db)
	p := tapOnly(t, db, "LOG_BASED", createSamples("t", samples)+insertSamples("t", samples, 0))
	copied, _ := tapRun(t, p)
	db.Exec(t, insertSamples("t", samples, sampleRows))
	for way, records := range map[string][]record{"copy": copied["t"], "log": loggedRecords(t, p)["t"]} {
		if len(records) != sampleRows {
			t.Fatalf("the %s gave %d rows", way, len(records))
		}
		for _, r := range records {
			id, _ := strconv.Atoi(string(r["id"]))
			for i, s := range samples {
				want := "null"
				if at := 2*(id%sampleRows) + 1; at < len(s.values) {
					want = s.values[at]
				}
				if got := string(r[fmt.Sprint("c", i)]); got != want {
					t.Errorf("%.40s by %s:\n got %s\nwant %s", s.declared, way, got, want)
				}
			}
		}
	}
}

func TestEveryTypeReachesADestination(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		samples := samplesFor(t, db)
		db.Exec(t, createSamples("t", samples)+insertSamples("t", samples, 0))
		for _, destination := range []*servers.Database{servers.Postgres(t), servers.SQLite(t)} {
			p := replica.New(t, db, destination)
			p.Run(t)
			p.Equal(t)
		}
	})
}

// sameByCopyAndLog writes the values of table t's column v again, and compares their two spellings.
func sameByCopyAndLog(t *testing.T, p *replica.Pipeline, copied []record, rewrite string) {
	t.Helper()
	p.Source.Exec(t, rewrite)
	logged := loggedRecords(t, p)["t"]
	if len(logged) != len(copied) || len(copied) == 0 {
		t.Fatalf("%d rows were copied, and %d logged", len(copied), len(logged))
	}
	for i := range copied {
		for name, value := range copied[i] {
			if name != "pass" && string(value) != string(logged[i][name]) {
				t.Errorf("%s of row %s: the copy gives %.99s, the log %.99s", name, copied[i]["id"], value, logged[i][name])
			}
		}
	}
}

func TestEveryByteDecodesAsTheServerConvertsIt(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		var columns, values string
		for _, charset := range slices.Sorted(maps.Keys(decoders)) {
			if !strings.HasPrefix(charset, "u") {
				columns, values = columns+fmt.Sprintf(", %[1]s varchar(1) CHARSET %[1]s", charset), values+", UNHEX(LPAD(HEX(i), 2, '0'))"
			}
		}
		p := tapOnly(t, db, "LOG_BASED", laxMode+"CREATE TABLE t (id int PRIMARY KEY, pass int"+columns+"); INSERT INTO t "+counting(256)+"SELECT i, 0"+values+" FROM n")
		copied, _ := tapRun(t, p)
		sameByCopyAndLog(t, p, copied["t"], "UPDATE t SET pass = 1 ORDER BY id")
	})
}

func TestRandomFloatsAreExact(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		var rows []string
		var doubles []float64
		random := rand.New(rand.NewPCG(1, 2))
		for id := range 1500 {
			double := random.NormFloat64() * math.Pow10(random.IntN(50)-25)
			if id%3 == 0 {
				double, _ = strconv.ParseFloat(strconv.FormatFloat(double, 'e', random.IntN(4), 64), 64)
			}
			doubles = append(doubles, double)
			rows = append(rows, fmt.Sprintf("(%d, 0, %[2]s, %[2]s, JSON_ARRAY(%[2]s))", id, strconv.FormatFloat(double, 'e', -1, 64)))
		}
		p := tapOnly(t, db, "LOG_BASED", "CREATE TABLE t (id int PRIMARY KEY, pass int, f float, d double, j json); INSERT INTO t VALUES "+strings.Join(rows, ","))
		copied, _ := tapRun(t, p)
		for i, r := range copied["t"] {
			single, _ := strconv.ParseFloat(string(r["f"]), 32)
			if double, _ := strconv.ParseFloat(string(r["d"]), 64); double != doubles[i] || float32(single) != float32(double) {
				t.Errorf("%g came as %s and %s", doubles[i], r["d"], r["f"])
			}
		}
		sameByCopyAndLog(t, p, copied["t"], "UPDATE t SET pass = 1 ORDER BY id")
	})
}

func TestComputedInvisibleAndHugeValues(t *testing.T) {
	onFlavoursInTurn(t, func(t *testing.T, db *servers.Database) {
		// The row takes more than one packet of the protocol.
		p := tapOnly(t, db, "LOG_BASED", `CREATE TABLE t (id int PRIMARY KEY, pass int, hidden int DEFAULT 7 INVISIBLE,
				twice int unsigned AS (id * 2) VIRTUAL, named text AS (CONCAT('é', id)) VIRTUAL, kept int AS (id + 1) STORED, a longtext, b longtext);
			INSERT INTO t (id, a, b) VALUES (1, '', NULL), (2, REPEAT('a', 9000000), REPEAT('b', 9000000))`)
		copied, _ := tapRun(t, p)
		if last := copied["t"][1]; string(last["hidden"]) != "7" || string(last["named"]) != `"é2"` || len(last["b"]) != 9000002 {
			t.Errorf("the copy gave %.20s", last)
		}
		sameByCopyAndLog(t, p, copied["t"], "UPDATE t SET pass = 1 ORDER BY id")
	})
}

// counting starts a query on n, whose column i counts from 0.
func counting(rows int) string {
	return fmt.Sprintf("WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %d) ", rows-1)
}
