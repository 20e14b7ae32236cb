package main

import (
	"fmt"
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
	"segue/tests/servers"
)

// typeCase is a column, the type that it must get, a value on the wire, and that value as read back.
type typeCase struct{ source, stored, wire, want string }

const point = "e6100000" + "0101000000" + "000000000000f03f" + "0000000000000040"

var nativeCases = []typeCase{
	{"int16:tinyint", "tinyint", "-128", "-128"},
	{"int32:mediumint unsigned", "mediumint unsigned", "16777215", "16777215"},
	{"decimal(20,0):bigint unsigned", "bigint unsigned", "18446744073709551615", "18446744073709551615"},
	{"int16:year", "year", "0", "0"},
	{"int16:bit(9)", "bit", "257", `\x0101`},
	{"decimal(20,0):bit(64)", "bit", "18446744073709551615", `\xffffffffffffffff`},
	{"text(3):char(3)", "char", `"é"`, "é"},
	{"text:tinytext", "tinytext", `"\\N\t'\u0000\r\n😀"`, "\\N\t'\x00\r\n😀"},
	{"bytes(2):binary(2)", "binary", `"005c"`, `\x005c`},
	{"bytes:point", "point", `"` + point + `"`, `\x` + point},
	{"timestamptz(2):timestamp(2)", "timestamp", `"2038-01-19T03:14:07.25Z"`, "2038-01-19 03:14:07.25"},
	{"timestamptz(0):timestamp(0)", "timestamp", `"0000-00-00T00:00:00Z"`, "0000-00-00 00:00:00"},
	{"date", "date", `"2026-00-00"`, "2026-00-00"},
	{"duration(1)", "time", `"-838:59:58.5"`, "-838:59:58.5"},
	{"float32", "float", "3.4028235e38", "3.40282e+38"},
	{"text:text) ENGINE MEMORY -- ", "longtext", `"x"`, "x"},
	// These values do not fit.
	{"int16:tinyint unsigned", "bigint", "-1", "-1"},
	{"int16:year", "bigint", "69", "69"},
	{"text(3):char(3)", "varchar", `"a "`, "a "},
	{"bytes(2):binary(2)", "longblob", `"01"`, `\x01`},
	{"text:tinytext", "longtext", `"` + strings.Repeat("é", 128) + `"`, strings.Repeat("é", 128)},
	{"timestamptz(0):timestamp(0)", "datetime", `"1970-01-01T00:00:00Z"`, "1970-01-01 00:00:00.000000"},
}

var foreignCases = []typeCase{
	{"bool", "tinyint", "true", "1"},
	{"text:point", "longtext", `"(1,2)"`, "(1,2)"},
	{"uuid", "varchar", `"00000000-0000-0000-0000-00000000000a"`, "00000000-0000-0000-0000-00000000000a"},
	{"float32", "double", "16777216", "1.6777216e+07"},
	{"float64", "double", "0.30000000000000004", "0.30000000000000004"},
	{"decimal", "decimal", "-15e-4", "-0.001500000000000000000000000000"},
	{"decimal(4,1)", "decimal", "1.500", "1.5"},
	{"timestamptz(3)", "datetime", `"0001-01-31T08:00:00.25+02:00"`, "0001-01-31 06:00:00.250000"},
	{"time(0)", "time", `"24:00:00"`, "24:00:00"},
	{"bytes", "longblob", `""`, `\x`},
	{"decimal", "longtext", "1e-31", "1e-31"},
	{"decimal(60,40)", "longtext", "1.5", "1.5"},
	{"int64", "decimal", "92233720368547758080", "92233720368547758080"},
	{"float64", "longtext", `"-Infinity"`, "-Infinity"},
	{"date", "longtext", `"0044-03-15 BC"`, "0044-03-15 BC"},
	{"duration(0)", "longtext", `"839:00:00"`, "839:00:00"},
	{"json", "longtext", "[0.1234567890123456789,18446744073709551616]", "[0.1234567890123456789,18446744073709551616]"},
	{"json", "longtext", strings.Repeat("[", 101) + strings.Repeat("]", 101), strings.Repeat("[", 101) + strings.Repeat("]", 101)},
}

const dataTypes = `SELECT concat(data_type, IF(column_type LIKE '%unsigned', ' unsigned', '')) FROM information_schema.columns
	WHERE table_schema = database() AND table_name = 't' AND column_name LIKE 'c%' ORDER BY ordinal_position`

// typeScenario loads enough equal rows for a bulk load, and then has a keyless delete find one by all its values.
func typeScenario(system string, cases []typeCase) suite.Scenario {
	var columns, fields, names, stored, want []string
	for i, c := range cases {
		columns, fields = append(columns, fmt.Sprintf("%d c%[1]d %s", i, c.source)), append(fields, fmt.Sprintf(`"c%d":%s`, i, c.wire))
		names, stored, want = append(names, fmt.Sprint("c", i)), append(stored, c.stored), append(want, c.want)
	}
	shape, row := suite.Shape{System: system, Columns: strings.Join(columns, "; "), Key: "none"}.Line(), strings.Join(fields, ",")
	return suite.Scenario{Name: "types from " + system, Steps: []suite.Step{
		{
			Input: suite.Closed(shape, strings.Repeat(suite.Row(row)+"\n", 2*minLoadRows)),
			Want:  suite.Want{dataTypes: strings.Join(stored, "; "), "SELECT " + strings.Join(names, ", ") + " FROM t LIMIT 1": strings.Join(want, "|")},
		},
		{Input: suite.Closed(shape, suite.Delete(row)), Want: suite.Want{"SELECT count(*), count(_sdc_deleted_at) FROM t": fmt.Sprint(2*minLoadRows, "|1")}},
	}}
}

// numbered returns records whose fields have their number in place of #.
func numbered(from, to int, fields string) string {
	var rows []string
	for n := from; n < to; n++ {
		rows = append(rows, suite.Row(strings.ReplaceAll(fields, "#", fmt.Sprint(n))))
	}
	return strings.Join(rows, "\n")
}

var valueScenarios = []suite.Scenario{
	typeScenario("mysql", nativeCases),
	typeScenario("postgres", foreignCases),
	{Name: "a bulk load that meets keys is merged", Steps: []suite.Step{{
		Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a int32; 3 j json"), numbered(0, 300, `"id":#,"a":1,"j":["\\\"é"]`), suite.State(1),
			suite.Ours(2, "1 id int64; 2 a int32; 3 j json"), numbered(200, 500, `"id":#,"a":2`)),
		Want: suite.Want{"SELECT a, count(*), min(json_value(j, '$[0]')) FROM t GROUP BY a ORDER BY a": `1|200|\"é; 2|300|NULL`},
	}}},
	{Name: "a column that someone narrowed alters no value", Steps: []suite.Step{
		{Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a decimal(5,2); 3 b text"))},
		{
			SQL:   "ALTER TABLE t MODIFY a decimal(5,1), MODIFY b varchar(2)",
			Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a decimal(5,2); 3 b text"), numbered(0, 300, `"id":#,"a":1.25`)), Exit: 1, Stderr: "would alter",
		},
		{
			Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a decimal(5,2); 3 b text"), numbered(0, 300, `"id":#,"b":"abc"`)), Exit: 1, Stderr: "too long",
			Want: suite.Want{"SELECT count(*) FROM t": "0"},
		},
	}},
}

func TestValues(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d suite.Destination) {
		const columns = "1 id int64; 2 a int16:bit(8); 3 b float32; 4 c bytes; 5 d timestamp(3); 6 e duration(2); 7 f decimal(6,2); 8 g json"
		texts := "1 id int64; 2 a text; 3 b text; 4 c json; 5 d json; 6 e text; 7 f text; 8 g text"
		suite.RunScenarios(t, d, append([]suite.Scenario{{Name: "old values get the wire's spelling", Settings: suite.Settings{"schema_changes": "additive"}, Steps: []suite.Step{{
			Input: suite.Closed(
				suite.Shape{System: "mysql", Columns: columns}.Line(),
				suite.Row(`"id":1,"a":65,"b":16777216,"c":"00ff","d":"2026-01-31T08:00:00","e":"-100:00:00.5","f":10.50,"g":[1]`), suite.State(1),
				suite.Shape{System: "mysql", Number: 2, Columns: texts}.Line()),
			Want: suite.Want{"SELECT a, b, c, d, e, f, g FROM t": `65|16777216|"00ff"|"2026-01-31T08:00:00"|-100:00:00.5|10.50|[1]`},
		}}}}, valueScenarios...))
	})
}

// TestOtherServerSettings turns local_infile the other way from each server's default, and makes packets small.
func TestOtherServerSettings(t *testing.T) {
	t.Parallel()
	const shape = "1 id int64; 2 a text; 3 b bytes"
	long := strings.Repeat("a", 700_000)
	packets := suite.Scenario{Name: "rows longer than a packet", Steps: []suite.Step{
		{
			Input: suite.Closed(suite.Ours(1, shape), suite.Row(`"id":1,"a":"é`+long+`","b":"`+long+long+`"`), numbered(2, 6, `"id":#,"a":"`+long+`"`)),
			Want:  suite.Want{"SELECT count(*), sum(char_length(a)), sum(length(b)) FROM t": "5|3500001|700000"},
		},
		{Input: suite.Closed(suite.Ours(1, shape), suite.Row(`"id":1,"a":"`+long+long+`"`)), Exit: 2, Stderr: "max_allowed_packet"},
	}}
	for infile, start := range map[string]func(testing.TB, ...string) *servers.MySQLServer{"ON": servers.NewMySQL, "OFF": servers.NewMariaDB} {
		t.Run("local_infile "+infile, func(t *testing.T) {
			t.Parallel()
			server := start(t, "--local-infile="+infile, "--max-allowed-packet=1M", "--sql-mode=NO_ZERO_DATE")
			t.Run("values", func(t *testing.T) {
				suite.RunScenarios(t, destination(server.Database), append([]suite.Scenario{packets}, valueScenarios...))
			})
			target := suite.NewTarget(t, destination(server.Database))
			loads := func() string { return target.Rows(t, "SHOW GLOBAL STATUS LIKE 'Com_load'")[0][1] }
			before := loads()
			finish(t, target.Start(t, nil), suite.Ours(1, shape), numbered(0, 1000, `"id":#`))
			if loaded := loads() != before; loaded != (infile == "ON") {
				t.Errorf("LOAD DATA was used: %t", loaded)
			}
		})
	}
}

func finish(t *testing.T, p *suite.Process, messages ...string) {
	t.Helper()
	p.Send(suite.Closed(messages...)...)
	if exit, _, stderr := p.Finish(t); exit != 0 {
		t.Fatalf("exit %d: %s", exit, stderr)
	}
}
