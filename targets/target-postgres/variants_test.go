package main

import (
	"fmt"
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
)

const (
	// wiseTable and meltanoTable are the stream public-T as those targets leave it.
	wiseTable = `CREATE TABLE t (_sdc_batched_at timestamp, _sdc_deleted_at varchar, _sdc_extracted_at timestamp,
			at timestamp, doc jsonb, id numeric PRIMARY KEY, price double precision, username varchar);
		INSERT INTO t SELECT '2020-01-01', NULL, NULL, '2020-01-01', '{}', n, 1.5, 'old' FROM generate_series(1, 3) n;
		CREATE VIEW v AS SELECT id, username, _sdc_deleted_at, _sdc_batched_at FROM t; GRANT SELECT ON t TO pg_monitor`
	meltanoTable = `CREATE TABLE t (id bigint PRIMARY KEY, ints bigint[], words text[], docs jsonb[], _sdc_extracted_at timestamp, _sdc_received_at timestamp,
			_sdc_batched_at timestamp, _sdc_deleted_at timestamp, _sdc_sequence bigint, _sdc_table_version bigint, _sdc_sync_started_at bigint);
		INSERT INTO t (id, ints) VALUES (1, '{1}'), (2, '{2}')`

	wiseProperties = `"id":{"type":"integer"},"UserName":{"type":"string"},"price":{"type":"number"},"at":{"type":"string","format":"date-time"},"doc":{"type":"object"}`
	wiseColumns    = "1 id int32; 2 UserName text(20); 3 price decimal(10,2); 4 at timestamptz(3); 5 doc text:json"
	arrays         = `"id":{"type":"integer"},"ints":{"type":"array"},"words":{"type":"array"},"docs":{"type":"array"}`

	definition     = "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attname) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped"
	wiseDefinition = "_sdc_batched_at timestamp without time zone, _sdc_deleted_at character varying, _sdc_extracted_at timestamp without time zone, " +
		"_sdc_table_version bigint, at timestamp without time zone, doc jsonb, id numeric, price double precision, username character varying"
	live    = "SELECT id FROM t WHERE _sdc_deleted_at IS NULL ORDER BY id"
	stamped = "SELECT id FROM t WHERE _sdc_batched_at > '2021-01-01' ORDER BY id"
)

// under moves messages of public-t to another stream of that schema.
func under(table string, lines ...string) []string {
	for i, line := range lines {
		lines[i] = strings.NewReplacer(`"public-t"`, `"public-`+table+`"`, `"table":"t"`, `"table":"`+table+`"`).Replace(line)
	}
	return suite.Closed(lines...)
}

func manyRows(fields string) (rows []string) {
	for id := range 2 * minCopyRows {
		rows = append(rows, suite.Row(fmt.Sprintf(`"id":%d,%s`, 100+id, fields)))
	}
	return rows
}

func TestAdoptsOtherTargetsTables(t *testing.T) {
	wise, meltano, ours := suite.Theirs(`"id"`, wiseProperties), suite.Theirs(`"id"`, arrays), suite.Ours(1, wiseColumns)
	long := strings.Repeat("many_words_", 6) + "2"
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "PipelineWise's, behind its tap and then ours", Steps: []suite.Step{
			{
				SQL: wiseTable, Stderr: "now get UTC",
				Input: under("T", wise, suite.Activate(1), suite.Row(`"id":4,"UserName":"new","price":0.1,"at":"2026-01-31T09:00:00+01:00"`), suite.Delete(`"id":3`)),
				Want: suite.Want{
					"tables": "t", definition: wiseDefinition, live: "1; 2; 4", stamped: "3; 4", "SELECT change, table_name FROM _segue_schema_history": "adopt_table|public.t",
					"SELECT username, price, at FROM t WHERE id = 4": "new|0.1|2026-01-31 08:00:00",
				},
			},
			{Input: under("T", suite.Activate(1), wise, suite.Activate(1)), Want: suite.Want{live: "1; 2; 4"}},
			{
				Input: under("T", ours, suite.Row(`"id":5,"doc":"{\"a\": 1}"`)),
				Want:  suite.Want{"tables": "t", definition: wiseDefinition, live: "1; 2; 4; 5", "SELECT doc->'a' FROM t WHERE id = 5": "1", "history": "none"},
			},
			{Input: under("T", ours, suite.RowOf("t", 2, `"id":1`), suite.Activate(2)), Want: suite.Want{live: "1", stamped: "1; 2; 3; 4; 5"}},
		}},
		{Name: "a newer version of another tap retires inherited rows", Steps: []suite.Step{{
			SQL: wiseTable, Input: under("T", wise, suite.Activate(1), suite.RowOf("t", 2, `"id":1`), suite.Activate(2)), Want: suite.Want{live: "1"},
		}}},
		{Name: "later changes", Steps: []suite.Step{
			{SQL: wiseTable, Input: under("T", append([]string{ours}, manyRows(`"price":1.25,"doc":"[1]"`)...)...), Want: suite.Want{"SELECT count(_sdc_extracted_at), sum((doc->>0)::int) FROM t": "400|400"}},
			{Input: under("T", suite.Ours(2, strings.NewReplacer("(10,2)", "(30,2)", "tz(3)", "tz(6)").Replace(wiseColumns))), Want: suite.Want{definition: wiseDefinition}},
			{
				Input: under("T", suite.Ours(3, "1 id int32; 2 UserName text(20); 3 cost decimal(30,2)"), suite.Row(`"id":2,"cost":12345678901234567890.12`)),
				Want:  suite.Want{"SELECT cost FROM t WHERE id < 3 ORDER BY id": "1.5; 12345678901234567890.12"},
			},
			{
				Input: under("T", suite.Ours(4, "1 id int32; 2 UserName text(20); 3 cost bool"), suite.RowOf("t", 2, `"id":9,"UserName":"u","cost":true`), suite.Activate(2)),
				Want:  suite.Want{"tables": "t t_backup", stamped: "9", "SELECT id, username, has_table_privilege('pg_monitor', 't', 'SELECT') FROM v": "9|u|t"},
			},
			{SQL: "ALTER TABLE t DROP _sdc_extracted_at", Input: under("T", suite.Ours(4, "1 id int32; 2 UserName text(20); 3 cost bool"), suite.RowOf("t", 2, `"id":8`)), Want: suite.Want{stamped: "8; 9"}},
		}},
		{Name: "another tap's new key", Steps: []suite.Step{
			{SQL: wiseTable, Input: under("T", wise, suite.Delete(`"id":3`))},
			{Input: under("T", suite.Theirs(`"id","UserName"`, wiseProperties)), Want: suite.Want{"tables": "t t_backup", live: "1; 2"}},
		}},
		{Name: "MeltanoLabs' arrays", Steps: []suite.Step{
			{
				SQL:   meltanoTable,
				Input: under("a-t", append([]string{meltano}, manyRows(`"ints":[1,null],"words":["a\"b","NULL"],"docs":["1",{"a":"\\"},[2],3]`)...)...),
				Want: suite.Want{
					columnTypes: "bigint[]; text[]; jsonb[]", "SELECT count(_sdc_sequence), count(_sdc_received_at), count(DISTINCT _sdc_sync_started_at) FROM t": "400|400|1",
					"SELECT DISTINCT ints, to_jsonb(words), to_jsonb(docs) FROM t WHERE id > 2": `{1,NULL}|["a\"b", "NULL"]|["1", {"a": "\\"}, [2], 3]`,
				},
			},
			{
				Input: under("a-t", meltano, suite.Row(`"id":2,"ints":[1.5],"words":[1],"docs":["x"]`)),
				Want:  suite.Want{columnTypes: "jsonb; jsonb; jsonb[]", "SELECT ints, words, to_jsonb(docs) FROM t WHERE id < 3 ORDER BY id": `[1]|NULL|NULL; [1.5]|[1]|["x"]`},
			},
		}},
		{Name: "plain values of an excluded column are found in lower case", Steps: []suite.Step{{
			SQL: wiseTable, Stderr: "still has plain values",
			Input: under("T", strings.Replace(suite.Ours(1, "1 id int32; 3 price float64"), `"version_reason"`, `"withheld":["UserName"],"version_reason"`, 1)),
		}}},
		{Name: "abbreviated columns", Settings: suite.Settings{"default_target_schema": "public"}, Steps: []suite.Step{{
			SQL:   "CREATE TABLE a_b (id numeric PRIMARY KEY, mwmwmwmwmwmw2 varchar)",
			Input: under("s-A-b", suite.Theirs(`"id"`, `"id":{"type":"integer"},"`+long+`":{"type":"string"}`), suite.Row(`"id":1,"`+long+`":"x"`)),
			Want:  suite.Want{"tables": "a_b", "SELECT mwmwmwmwmwmw2 FROM a_b": "x"},
		}}},
		{Name: "a flattened table with no key", Settings: suite.Settings{"adopt_tables": map[string]bool{"public-t": true}}, Steps: []suite.Step{{
			SQL:   "CREATE TABLE t (id numeric, doc__a varchar); INSERT INTO t VALUES (1, 'a')",
			Input: under("t", suite.Theirs("", `"id":{"type":"integer"},"doc":{"type":"object"}`), suite.Row(`"id":2,"doc":{"a":"b"}`)), Stderr: "flattened",
			Want: suite.Want{"SELECT id, doc__a, doc FROM t ORDER BY id": `1|a|NULL; 2|NULL|{"a": "b"}`},
		}}},
	})
}

func TestAdoptsNothingOnAGuess(t *testing.T) {
	wise, more := suite.Theirs(`"id"`, wiseProperties), suite.Theirs(`"id"`, wiseProperties+`,"more":{"type":"string"}`)
	idV, wiseSettings := suite.Theirs(`"id"`, `"id":{"type":"integer"},"v":{"type":"string"}`), suite.Settings{"default_target_schema": "public"}
	plain := func(table, text string) string {
		return fmt.Sprintf("CREATE TABLE %s (id numeric PRIMARY KEY, v %s); INSERT INTO %[1]s VALUES (1, 'a');", table, text)
	}
	decide := func(stream string, adopt bool) suite.Settings {
		return suite.Settings{"adopt_tables": map[string]bool{stream: adopt}}
	}
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "an unrelated table", Steps: []suite.Step{{SQL: meltanoTable, Input: under("a-t", wise), Want: suite.Want{"tables": "a-t t"}}}},
		{Name: "a similar table", Steps: []suite.Step{
			{SQL: wiseTable, Input: under("a-t", more), Exit: 4, Stderr: "adopt_tables", Want: suite.Want{"tables": "t"}},
			{Settings: decide("public-a-t", false), Input: under("a-t", more), Want: suite.Want{"tables": "a-t t"}},
			{Settings: decide("public-b-t", true), Input: under("b-t", more), Stderr: "lacked", Want: suite.Want{"tables": "a-t t", "columns t": "at doc id price username more"}},
		}},
		{Name: "a table with no _sdc_ column needs its maker's settings and types", Steps: []suite.Step{
			{SQL: plain("t", "varchar") + plain("u", "text") + plain("v", "text"), Input: under("t", idV), Exit: 4, Stderr: "no Singer target"},
			{Input: under("T", idV), Exit: 4, Stderr: "adopt_tables"},
			{Settings: wiseSettings, Input: under("u", idV), Exit: 4, Stderr: "no Singer target"},
			{Settings: wiseSettings, Input: under("T", idV, suite.Row(`"id":2`)), Want: suite.Want{live: "1; 2"}},
			{Settings: suite.Settings{"add_record_metadata": false}, Input: under("v", idV, suite.Row(`"id":2`)), Want: suite.Want{"SELECT count(*) FROM v": "2"}},
		}},
		{Name: "that of a pipeline with its control tables in another schema", Steps: []suite.Step{
			{Settings: suite.Settings{"schema": ""}, Input: under("t", wise, suite.Row(`"id":1`))},
			{Input: under("t", wise, suite.Activate(2)), Exit: 4, Stderr: "belongs to the pipeline", Want: suite.Want{live: "1"}},
		}},
		{Name: "a table of another schema that only has the stream's name", Settings: suite.Settings{"schema": "", "adopt_tables": map[string]bool{"*": true}}, Steps: []suite.Step{{
			SQL: plain("t", "varchar"), Input: []string{strings.Replace(idV, "public-t", "archive-t", 1)},
			Want: suite.Want{"SELECT * FROM public.t": "1|a", "SELECT count(*) FROM archive.t": "0"},
		}}},
		{Name: "another stream's", Steps: []suite.Step{
			{SQL: wiseTable, Input: under("T", wise)},
			{Input: under("a-t", wise), Want: suite.Want{"tables": "a-t t"}},
		}},
		{Name: "another pipeline's", Steps: []suite.Step{
			{SQL: wiseTable, Input: under("T", wise)},
			{Settings: suite.Settings{"name": "other"}, Input: under("a-t", wise), Want: suite.Want{"tables": "a-t t"}},
			{Settings: suite.Settings{"name": "other"}, Input: under("t", wise), Exit: 4, Stderr: "belongs to the pipeline", Want: suite.Want{"tables": "a-t t"}},
		}},
	})
}

func TestOtherTargetsSettings(t *testing.T) {
	wise, meltano := suite.Theirs(`"id"`, wiseProperties), suite.Theirs(`"id"`, arrays)
	const all = "SELECT id FROM t ORDER BY id"
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "PipelineWise's hard_delete", Settings: suite.Settings{"hard_delete": true, "data_flattening_max_level": 0}, Steps: []suite.Step{
			{SQL: wiseTable, Input: under("T", wise, suite.Delete(`"id":3`)), Want: suite.Want{all: "1; 2"}},
		}},
		{Name: "MeltanoLabs' hard_delete", Settings: suite.Settings{"hard_delete": true, "load_method": "append-only"}, Steps: []suite.Step{
			{SQL: meltanoTable, Input: under("t", meltano, suite.Activate(1), suite.Row(`"id":1`), suite.Delete(`"id":2`)), Want: suite.Want{all: "1; 2", live: "1"}},
			{Settings: suite.Settings{"hard_delete_scope": "all"}, Input: under("t", meltano, suite.Delete(`"id":1`)), Want: suite.Want{all: "2"}},
			{Settings: suite.Settings{"activate_version": false}, Input: under("t", meltano, suite.Activate(2)), Want: suite.Want{all: "2"}},
			{Input: under("t", meltano, suite.Activate(2)), Want: suite.Want{all: "none"}},
		}},
		{Name: "MeltanoLabs' settings alone leave hard_delete its meaning", Settings: suite.Settings{"hard_delete": true, "add_record_metadata": true}, Steps: []suite.Step{
			{SQL: wiseTable, Input: under("T", wise, suite.Delete(`"id":3`)), Want: suite.Want{all: "1; 2"}},
			{Input: under("u", wise, suite.Row(`"id":1`), suite.State(1), suite.Delete(`"id":1`)), Want: suite.Want{"SELECT id FROM u": "none"}},
		}},
		{Name: "mapping, readers and stamps of a new table", Steps: []suite.Step{{
			Settings: suite.Settings{
				"add_metadata_columns": true, "default_target_schema_select_permissions": "nobody",
				"schema_mapping": map[string]any{"public": map[string]any{"target_schema": "shop", "target_schema_select_permissions": []string{"PG_monitor"}}},
			},
			Input: under("t", wise, suite.Row(`"id":1`)),
			Want:  suite.Want{"SELECT _sdc_batched_at IS NOT NULL, has_table_privilege('pg_monitor', 'shop.t', 'SELECT'), has_schema_privilege('pg_monitor', 'shop', 'USAGE') FROM shop.t": "t|t|t"},
		}}},
		{Name: "flattening", Steps: []suite.Step{
			{Settings: suite.Settings{"data_flattening_max_level": 1}, Input: under("t", wise), Exit: 2, Stderr: "mapper"},
			{Settings: suite.Settings{"flattening_enabled": true}, Input: under("t", wise), Exit: 2, Stderr: "mapper"},
		}},
	})
}
