package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestStagedGrantsAndViews(t *testing.T) {
	t.Parallel()
	const mayRead = "SELECT has_table_privilege('pg_monitor', 't', 'SELECT'), has_table_privilege('pg_monitor', 'v', 'SELECT')"
	first := suite.Step{Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a int32"), suite.Row(`"id":1,"a":10`))}
	retyped := suite.Closed(suite.Ours(2, "1 id int64; 2 a text"), suite.RowOf("t", 2, `"id":1,"a":"10"`), suite.RowOf("t", 2, `"id":2,"a":"twenty"`), suite.Activate(2))
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "they move to a rebuilt table, and one that cannot is named beforehand", Settings: suite.Staged(nil), Steps: []suite.Step{
			first,
			{
				SQL:   "CREATE VIEW v AS SELECT id, a FROM t; CREATE VIEW total AS SELECT sum(a) FROM t; GRANT SELECT ON t, v TO pg_monitor",
				Input: retyped, Want: suite.Want{mayRead: "t|t", "SELECT * FROM total": "10"},
			},
			{Args: []string{"migrations", "list"}, Stdout: "total"},
			{Day: 91, Input: suite.Closed(), Exit: 4, Stderr: "total", Want: suite.Want{"SELECT * FROM total": "10", "tables": "t t_incoming", "migrations": "t due"}},
			{SQL: "DROP VIEW total", Input: suite.Closed(), Want: suite.Want{mayRead: "t|t", "SELECT * FROM v ORDER BY 1": "1|10; 2|twenty"}},
		}},
		{Name: "grants reach a renamed table", Settings: suite.Staged(nil), Steps: []suite.Step{
			first,
			{
				SQL:   "CREATE VIEW v AS SELECT id, a FROM t; GRANT SELECT ON t, v TO pg_monitor",
				Input: suite.Closed(suite.Shape{Number: 2, Table: "u", Columns: "1 id int64; 2 a int32"}.Line()), Want: suite.Want{mayRead: "t|t"},
			},
			{Day: 91, Input: suite.Closed(), Want: suite.Want{"SELECT has_table_privilege('pg_monitor', 'u', 'SELECT')": "t"}},
		}},
	})
}
