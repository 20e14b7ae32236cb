package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestAnAdoptedColumnTurnsNoTextIntoANumber(t *testing.T) {
	const declared = "SELECT type FROM pragma_table_info('t') WHERE name IN ('j', 'd') ORDER BY cid"
	schema := suite.Theirs(`"id"`, `"id":{"type":"integer"},"j":{},"d":{"type":"string"}`)
	suite.RunScenarios(t, destination, []suite.Scenario{{Name: "it becomes TEXT once it would", Settings: suite.AdoptAll, Steps: []suite.Step{{
		SQL:   "CREATE TABLE t (id INTEGER PRIMARY KEY, j JSON, d DATETIME); CREATE INDEX by_d ON t (d); INSERT INTO t VALUES (0, 0.30000000000000004, NULL)",
		Input: []string{schema, suite.Row(`"id":1,"j":5,"d":"2026-01-31"`)},
		Want:  suite.Want{declared: "JSON; DATETIME"},
	}, {
		Input: []string{schema, suite.Row(`"id":2,"j":12345678901234567890123,"d":"007"`), suite.Row(`"id":3,"j":1.10,"d":" 1e3"`)},
		Want: suite.Want{
			declared:                         "TEXT; TEXT",
			"SELECT j, d FROM t ORDER BY id": "0.30000000000000004|NULL; 5|2026-01-31; 12345678901234567890123|007; 1.10| 1e3",
			"SELECT count(*) FROM sqlite_schema WHERE name = 'by_d'": "1",
		},
	}}}})
}
