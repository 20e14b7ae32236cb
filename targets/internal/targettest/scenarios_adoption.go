package targettest

import "strings"

const earlierTable = `CREATE TABLE t (id bigint PRIMARY KEY, a text, b text, c integer); INSERT INTO t VALUES (1, 'x', '007', 7), (2, 'y', '008', 8)`

var adoptionScenarios = []Scenario{
	{Name: "an adopted table's other columns are written once another tap sends them", Settings: AdoptAll, Steps: []Step{
		{SQL: earlierTable, Input: []string{Theirs(`"id"`, theirIDA), Activate(1)}},
		{
			SQL:   "ALTER TABLE t ADD COLUMN mine text",
			Input: []string{Theirs(`"id"`, theirIDA+`,"b":{"type":"string"},"mine":{"type":"string"}`), Row(`"id":2,"b":"new","c":"nine","mine":"theirs"`)},
			Want:  Want{"columns t": "id a b c mine mine_3fd30542", "SELECT b, c, mine FROM t ORDER BY id": "007|7|NULL; new|nine|NULL"},
		},
	}},
	{Name: "an adopted table's other columns give way to new ones, and serve inferred ones", Settings: AdoptAll, Steps: []Step{
		{SQL: earlierTable, Input: Closed(Ours(1, idA))},
		{
			Input: Closed(Ours(2, idA+"; 3 b int32; ~c c int64"), Row(`"id":2,"b":80,"c":9`)),
			Want:  Want{"columns t": "id a b_old c b", "SELECT b, b_old, c FROM t ORDER BY id": "NULL|007|7; 80|008|9"},
		},
	}},
	{Name: "an adopted table's other columns lose plain values to hashes, and serve a new state", Settings: AdoptAll, Steps: []Step{
		{SQL: earlierTable, Input: Closed(Ours(1, idA))},
		{
			Input: Closed(strings.Replace(Ours(2, idA+"; ~b b text"), `"inferred"`, `"hashed":true,"inferred"`, 1), Row(`"id":2,"b":"hash"`)),
			Want:  Want{"SELECT b FROM t ORDER BY id": "NULL; hash"},
		},
		{
			Input: Closed(Shape{Epoch: "second", Columns: idA + "; 3 c int32"}.Line(), Row(`"id":2,"c":9`)),
			Want:  Want{"columns t": "id a b c", "SELECT c FROM t ORDER BY id": "7; 9"},
		},
	}},
	{Name: "an adopted column that the tap gives a type only later keeps its values", Settings: AdoptAll, Steps: []Step{
		{SQL: earlierTable, Input: []string{Theirs(`"id"`, theirIDA+`,"b":{"type":"null"}`)}},
		{Input: []string{Theirs(`"id"`, theirIDA+`,"b":{"type":"integer"}`), Row(`"id":2,"b":9`)}, Want: Want{"SELECT b FROM t ORDER BY id": "007; 9"}},
	}},
}
