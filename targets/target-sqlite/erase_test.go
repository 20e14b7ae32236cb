package main

import (
	"fmt"
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
)

// VACUUM writes the whole file, and adds one to its schema_version.
func TestErasuresOfManyTablesShareOneVacuum(t *testing.T) {
	const tables = 4
	target := suite.NewTarget(t, destination)
	load := func(number int64, columns, guards string) (schemaVersion int) {
		p := target.Start(t, nil)
		for i := range tables {
			schema := suite.Shape{Number: number, Table: fmt.Sprint("t", i), ID: fmt.Sprint(i), Columns: columns}.Line()
			p.Send(strings.Replace(schema, `"version_reason"`, guards+`"version_reason"`, 1), suite.State(i))
			p.Await(t, suite.Saved(i))
		}
		if exit, _, stderr := p.Finish(t); exit != 0 {
			t.Fatalf("exit %d: %s", exit, stderr)
		}
		if _, err := fmt.Sscanf(fmt.Sprint(target.Rows(t, "PRAGMA schema_version")), "[[%d]]", &schemaVersion); err != nil {
			t.Fatal(err)
		}
		return schemaVersion
	}
	before := load(1, "1 id int32; 2 card text", "")
	if after := load(2, "1 id int32", `"guards":[{"kind":"exclude","id":"2","name":"card","erase":true}],`); after != before+1 {
		t.Errorf("the file was vacuumed %d times, want once", after-before)
	}
}
