package main

import (
	"fmt"
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestAColumnMayHaveTheNameOfAnAlias(t *testing.T) {
	// Fewer rows would be upserted, and not merged.
	const rows = 10 * minCopyRows
	load := func(value int) []string {
		input := []string{suite.Ours(1, "1 id int64; 2 _segue_n int64; 3 _segue_n2 int64")}
		for id := range rows {
			input = append(input, suite.Row(fmt.Sprintf(`"id":%d,"_segue_n":%d,"_segue_n2":0`, id, value)))
		}
		return suite.Closed(input...)
	}
	suite.RunScenarios(t, destination, []suite.Scenario{{Name: "updates", Steps: []suite.Step{
		{Input: load(1)},
		{Input: load(2), Want: suite.Want{"SELECT count(*), min(_segue_n), max(_segue_n) FROM t": fmt.Sprint(rows, "|2|2")}},
	}}})
}
