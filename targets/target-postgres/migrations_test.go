package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestStagedSparesWhatIsTheUsers(t *testing.T) {
	t.Parallel()
	first := suite.Step{Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a int32"), suite.Row(`"id":1,"a":10`))}
	preview := []string{"migrations", "preview"}
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "a view that reads the preview", Settings: suite.Staged(nil), Steps: []suite.Step{
			first,
			{Input: suite.Closed(suite.Ours(2, "1 id int64; 2 a text"), suite.RowOf("t", 2, `"id":1,"a":"ten"`), suite.Activate(2))},
			{Args: preview},
			{SQL: "CREATE VIEW model AS SELECT a FROM public_preview.t", Want: suite.Want{"SELECT * FROM model": "ten", "views": "none"}},
			{Day: 91, Input: suite.Closed(), Want: suite.Want{"SELECT * FROM model": "none", "migrations": "t done"}},
			{Args: preview, Want: suite.Want{"SELECT * FROM model": "ten"}},
		}},
		{Name: "row security guards the new name of a table", Settings: suite.Staged(nil), Steps: []suite.Step{
			first,
			{
				SQL:   "GRANT SELECT ON t TO pg_monitor; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON t USING (a < 5)",
				Input: suite.Closed(suite.Shape{Number: 2, Table: "u", Columns: "1 id int64; 2 a int32"}.Line()),
				Want:  suite.Want{"SELECT relname, relrowsecurity FROM pg_policy JOIN pg_class c ON c.oid = polrelid ORDER BY 1": "t|t; u|t"},
			},
		}},
	})
}
