package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	suite "segue/targets/internal/targettest"
	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

var destination = suite.Destination{
	Executable: "target-postgres",
	Open:       servers.Postgres,
	Settings:   suite.Settings{"schema": "public"},
	Tables:     "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
	Columns:    "SELECT attname FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
}

func TestSuite(t *testing.T) { suite.Run(t, destination) }

const columnTypes = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 1 AND attname NOT LIKE '\\_sdc%' ORDER BY attnum"

// bothWays loads the same row by a merge and, into a keyless table, by COPY.
func bothWays(name, columns, fields, types, query, want string) suite.Scenario {
	return suite.Scenario{Name: name, Steps: []suite.Step{{
		Input: suite.Closed(suite.Ours(1, columns), suite.Row(fields), suite.Shape{ID: "200", Table: "u", Columns: columns, Key: "none"}.Line(), suite.RowOf("u", 1, fields)),
		Want:  suite.Want{columnTypes: types, query + " FROM t": want, query + " FROM u": want},
	}}}
}

func TestPostgres(t *testing.T) {
	nul := []string{suite.Theirs(`"id"`, `"id":{"type":"integer"},"a":{"type":"string"},"j":{"type":"array"}`), suite.Row(`"id":1,"a":"a\u0000","j":["\u0000","\\u0000"]`)}
	suite.RunScenarios(t, destination, []suite.Scenario{
		bothWays("native types",
			"1 id int64; 2 a array:integer[]; 3 b array:text[]; 4 c array:integer[]; 5 d text:inet; 6 e text:interval day to second(3); 7 f text:json; 8 g array:box[]; 9 h text:time(2) with time zone",
			`"id":1,"a":[[1,null],[3,4]],"b":["NULL","q\"\\\t",""],"c":"[0:0]={5}","d":"10.0.0.0/8","e":"1 day","f":"{ }","g":["(1,1),(0,0)","(2,2),(0,0)"],"h":"08:00:00+02"`,
			"integer[]; text[]; integer[]; inet; interval day to second(3); json; box[]; time(2) with time zone",
			"SELECT a, b, c, d, e, f, g, h", `{{1,NULL},{3,4}}|{"NULL","q\"\\`+"\t"+`",""}|[0:0]={5}|10.0.0.0/8|1 day|{ }|{(1,1),(0,0);(2,2),(0,0)}|08:00:00+02`),
		bothWays("names that are not built-in types",
			"1 id int64; 2 a text:mood; 3 b array:mood[]; 4 c text:text) TABLESPACE x --; 5 d text:regclass",
			`"id":1,"a":"ok","b":["ok"],"c":"c","d":"d"`, "text; jsonb; text; text", "SELECT a, b", `ok|["ok"]`),
		bothWays("special values",
			"1 id int64; 2 a decimal(12,2); 3 b float32; 4 c date; 5 d timestamptz(3); 6 e time(6); 7 f duration(2); 8 g timestamp(6); 9 h bytes",
			`"id":1,"a":"NaN","b":"-Infinity","c":"infinity","d":"0044-03-15T08:00:00.25Z BC","e":"24:00:00","f":"-838:59:59.25","g":"12026-01-31T08:00:00","h":"5c0a"`,
			"numeric(12,2); real; date; timestamp(3) with time zone; time without time zone; interval(2); timestamp without time zone; bytea",
			"SELECT a, b, c, d AT TIME ZONE 'UTC', e, f, g, h", `NaN|-Infinity|infinity|0044-03-15 08:00:00.25 BC|24:00:00|-838:59:59.25|12026-01-31 08:00:00|\x5c0a`),
		bothWays("more digits than were declared",
			"1 id int64; 2 a decimal(4,1); 3 b timestamp(0)", `"id":1,"a":"1.25","b":"2026-01-31T08:00:00.5"`,
			"numeric; timestamp without time zone", "SELECT a, b", "1.25|2026-01-31 08:00:00.5"),
		{Name: "another system's type names mean nothing", Steps: []suite.Step{{
			Input: suite.Closed(suite.Shape{System: "mysql", Columns: "1 id int64; 2 a text:point"}.Line()), Want: suite.Want{columnTypes: "text"},
		}}},
		{Name: "NUL", Steps: []suite.Step{
			{Settings: suite.Settings{"on_nul": "fail"}, Input: nul, Exit: 3, Stderr: `line 2: public-t: "a"`},
			{Input: nul, Stderr: "values=2", Want: suite.Want{"SELECT a, j FROM t": "a\uFFFD|[\"\uFFFD\", \"\\\\u0000\"]"}},
		}},
		{Name: "tables follow their source's schema", Settings: suite.Settings{"schema": ""}, Steps: []suite.Step{
			{Input: suite.Closed(suite.Ours(1, "1 id int64"), suite.Row(`"id":1`))},
			{
				Input: suite.Closed(suite.Shape{ID: "200", Schema: "sales", Columns: "1 id int64"}.Line(), suite.Shape{Number: 2, Schema: "sales", Table: "u", Columns: "1 id int64"}.Line()),
				Want:  suite.Want{"SELECT id FROM sales.u": "1", "tables": "", "SELECT state FROM _segue._segue_pipelines": suite.Saved(0)},
			},
		}},
		{Name: "grants, policies and views outlast a widening and a rebuild", Steps: []suite.Step{
			{Input: suite.Closed(suite.Ours(1, "1 id int32; 2 a text"), suite.Row(`"id":1,"a":"x"`))},
			{
				SQL: `CREATE VIEW v WITH (security_barrier) AS SELECT id, a FROM t; CREATE MATERIALIZED VIEW m AS SELECT id FROM v; CREATE INDEX on_m ON m (id);
					GRANT SELECT ON t, v TO pg_monitor; GRANT UPDATE (a) ON t TO PUBLIC; COMMENT ON VIEW v IS 'mine'; CREATE VIEW upper_a AS SELECT upper(a) FROM t;
					ALTER TABLE t ENABLE ROW LEVEL SECURITY, ADD UNIQUE (a); CREATE POLICY positive ON t TO PUBLIC USING (id > 0); CREATE TABLE child (id int REFERENCES t)`,
				Input: suite.Closed(suite.Ours(2, "1 id int64; 2 a text"), suite.State(1), suite.Ours(3, "1 id int64; 2 a bool"), suite.Activate(2)),
				Exit:  4, Stderr: "view public.upper_a",
			},
			{
				SQL:   "DROP VIEW upper_a",
				Input: suite.Closed(suite.Ours(3, "1 id int64; 2 a bool"), suite.RowOf("t", 2, `"id":2,"a":true`), suite.Activate(2)),
				Want: suite.Want{
					"SELECT * FROM v, m": "2|t|2",
					"SELECT has_table_privilege('pg_monitor', 't', 'SELECT'), has_table_privilege('pg_monitor', 'v', 'SELECT'), has_column_privilege('pg_monitor', 't', 'a', 'UPDATE')": "t|t|t",
					"SELECT reloptions, obj_description(oid), to_regclass('on_m') FROM pg_class WHERE relname = 'v'":                                                                    "{security_barrier=true}|mine|on_m",
					"SELECT polname, relrowsecurity FROM pg_policy, pg_class c WHERE polrelid = c.oid AND relname = 't'":                                                                "positive|t",
					"SELECT contype FROM pg_constraint WHERE 't'::regclass IN (conrelid, confrelid) AND contype <> 'n' ORDER BY 1":                                                      "f; p; u",
				},
			},
		}},
	})
}

func TestRefusesTheSourceTable(t *testing.T) {
	target := suite.NewTarget(t, destination)
	server := target.Rows(t, "SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database WHERE datname = current_database()")[0][0]
	for schema, want := range map[string]int{"public": 2, "copy": 0} {
		p := target.Start(t, suite.Settings{"schema": schema})
		p.Send(suite.Closed(suite.Shape{Columns: "1 id int64", Server: server}.Line())...)
		if exit, _, stderr := p.Finish(t); exit != want {
			t.Errorf("into %s: exit %d, want %d: %s", schema, exit, want, stderr)
		}
	}
}

func TestDDLLetsReadersPassWhileItWaits(t *testing.T) {
	target := suite.NewTarget(t, destination)
	p := target.Start(t, nil)
	p.Send(suite.Ours(1, "1 id int64"), suite.State(1))
	p.Await(t, suite.Saved(1))
	reader, err := target.DB.Begin()
	if err == nil {
		_, err = reader.Exec("SELECT FROM t")
	}
	if err != nil {
		t.Fatal(err)
	}
	p.Send(suite.Ours(2, "1 id int64; 2 a text"), suite.State(2))
	for len(target.Rows(t, "SELECT 1 FROM pg_locks WHERE relation = 't'::regclass AND NOT granted")) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	// This queues behind the ALTER, and so returns only once that has given way.
	target.Check(t, suite.Want{"SELECT count(*) FROM t": "0"})
	if err := reader.Commit(); err != nil {
		t.Fatal(err)
	}
	p.Await(t, suite.Saved(2))
	p.Finish(t)
	target.Check(t, suite.Want{"columns t": "id a"})
}

func TestCopyFallsBackToAMerge(t *testing.T) {
	target := suite.NewTarget(t, destination)
	p := target.Start(t, nil)
	p.Send(suite.Ours(1, "1 id int64; 2 a int32"))
	for round := range 3 {
		var rows []string
		for id := range 2 * minCopyRows {
			rows = append(rows, suite.Row(fmt.Sprintf(`"id":%d,"a":%d`, round*minCopyRows+id, round)))
		}
		p.Send(strings.Join(rows, "\n"), suite.State(round))
		p.Await(t, suite.Saved(round))
	}
	p.Finish(t)
	target.Check(t, suite.Want{"SELECT a, count(*) FROM t GROUP BY a ORDER BY a": fmt.Sprintf("0|%d; 1|%[1]d; 2|%d", minCopyRows, 2*minCopyRows)})
}
