package targettest

import "strings"

func mistaken(name string, settings Settings, input []string, stderr string) Scenario {
	return Scenario{Name: "a declaration that " + name, Steps: []Step{
		theirTwoRows,
		{Settings: settings, Input: input, Exit: 2, Stderr: stderr, Want: Want{"columns t": "id a"}},
	}}
}

func declaredUnder(policy, columns, tables string) Scenario {
	settings := Settings{"schema_changes": policy, "on_drop": "drop", "migrations": []Settings{
		{"stream": "public-t", "rename_table": "public-u"},
		{"stream": "public-u", "rename_column": Settings{"from": "a", "to": "b"}},
		{"stream": "public-t", "deprecate_column": "c"},
	}}
	const c = `,"c":{"type":"string"}`
	again := []string{strings.Replace(Theirs(`"id"`, theirIDB+c), "public-t", "public-u", 1), RowOf("u", 1, `"id":2,"b":"y","c":"unwanted"`)}
	want := Want{live("id, b", "u"): "1|x; 2|y", "columns u": columns, "tables": tables, "migrations": "none"}
	return Scenario{Name: "declarations under " + policy, Steps: []Step{
		{Input: []string{Theirs(`"id"`, theirIDA+c), Row(`"id":1,"a":"x","c":"c"`)}},
		{Settings: settings, Input: again, Want: want},
		{Settings: settings, Input: again, Want: want},
	}}
}

// stagedCorners are the cases in which keeping up the old table takes more than a second write.
var stagedCorners = []Scenario{
	{Name: "a row that shares an old key moves in when the latest one leaves", Steps: []Step{
		twoRows,
		{Input: Closed(keyedByA, copied(`"id":1,"a":"x"`), copied(`"id":2,"a":"y"`), copied(`"id":1,"a":"twin"`), copied(`"id":2,"a":"other"`), Activate(2))},
		{Input: Closed(keyedByA, copied(`"a":"twin"`+deletedAt), copied(`"a":"y"`+deletedAt)), Want: Want{marked: "1|x|0; 2|other|0"}},
		{Input: Closed(keyedByA, copied(`"a":"x"`+deletedAt)), Want: Want{live("id, a", "t"): "2|other"}},
	}},
	{Name: "a row keeps the last values that fitted", Settings: hard, Steps: []Step{
		twoNumbers,
		{Input: Closed(Ours(2, idText), copied(`"id":1,"a":"010"`), Activate(2)), Want: Want{marked: "1|10|0", "unfit": "1"}},
	}},
	{Name: "a copy of which no row fits leaves the old table as it was", Settings: hard, Steps: []Step{
		twoRows,
		{
			Input: Closed(Ours(2, "1 id text(9); 2 a text"), copied(`"id":"k","a":"x"`), Activate(2)),
			Want:  Want{marked: "1|x|0; 2|y|0", "incoming": "t_incoming 1, old 2, complete, stale"},
		},
	}},
	{Name: "a value widens one column while another does not fit", Steps: []Step{
		{Input: Closed(Ours(1, idNumber+"; 3 n decimal(3,1)"), Row(`"id":1,"a":10,"n":1.5`))},
		{Input: Closed(Ours(2, idText+"; 3 n decimal(3,1)"), copied(`"id":1,"a":"10","n":"Infinity"`), copied(`"id":2,"a":"two"`)), Want: Want{"unfit": "1"}},
		{
			Input: Closed(Ours(2, idText+"; 3 n decimal(3,1)"), copied(`"id":3,"a":"30","n":"Infinity"`)),
			Want:  Want{live("id, n", "t"): "1|Infinity; 3|Infinity", "SELECT count(*) FROM _segue_schema_history WHERE action LIKE 'altered to%' AND number > 3": "0"},
		},
	}},
	{Name: "a new table takes a renamed one's name", Steps: []Step{
		twoRows,
		{
			Input: Closed(asU(2, idA), Shape{ID: "200", Columns: idB}.Line(), Row(`"id":7,"b":"new"`), RowOf("u", 1, `"id":3,"a":"z"`)),
			Want:  Want{live("id, a", "t"): "1|x; 2|y; 3|z", live("id, b", "t_incoming"): "7|new"}, Preview: Want{"SELECT id, b FROM {t}": "7|new"},
		},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, b", "t"): "7|new", live("id", "t_old"): "1; 2; 3", "tables": "t t_old u", "waiting": "none"}},
	}},
	{Name: "a table that is replaced during its rebuild does not wait for a copy", Steps: []Step{
		twoNumbers,
		{Input: Closed(Ours(2, idText), copied(`"id":1,"a":"11"`))},
		{Input: Closed(Shape{ID: "200", Columns: idB}.Line(), Row(`"id":7,"b":"new"`))},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, b", "t"): "7|new"}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id", "t_old"): "1; 2", "migrations": "t done; t done"}},
	}},
	{Name: "another tap renames a column and makes it the key", Settings: declare("public-t", "rename_column", Settings{"from": "a", "to": "b"}), Steps: []Step{
		theirTwoRows,
		{Input: []string{Theirs(`"b"`, theirIDB), Delete(`"b":"x"`)}, Want: Want{live("id, a", "t"): "2|y", live("b, id", "t_incoming"): "y|2"}},
		{Input: []string{Theirs(`"b","id"`, theirIDB), Row(`"id":3,"b":"y"`)}, Want: Want{live("id, a", "t"): "2|y; 3|y", live("id, b", "t_incoming"): "2|y; 3|y"}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, b", "t"): "2|y; 3|y", "tables": "t t_backup"}},
	}},
	{Name: "a user drops the new name of a table", Steps: []Step{
		twoRows,
		{Input: Closed(asU(2, idA))},
		{SQL: "DROP TABLE u", Input: Closed(asU(2, idA), RowOf("u", 1, `"id":3`)), Want: Want{live("id", "t"): "1; 2; 3", live("id", "u"): "1; 2; 3", "migrations": "t open"}},
	}},
	declaredUnder("follow", "id b", "u"), declaredUnder("additive", "id a c b", "t u"),
	mistaken("has two changes", Settings{"migrations": []Settings{{"stream": "public-t", "deprecate_table": true, "deprecate_column": "a"}}}, noInput, "2 changes"),
	mistaken("lacks a name", declare("public-t", "rename_column", Settings{"from": "a"}), noInput, "both from and to"),
	mistaken("misspells the old name", declare("public-t", "rename_column", Settings{"from": "aa", "to": "b"}), []string{Theirs(`"id"`, theirIDB)}, "no such column"),
	mistaken("misspells the new name", declare("public-t", "rename_column", Settings{"from": "a", "to": "bb"}), []string{Theirs(`"id"`, theirIDB)}, "has neither"),
	mistaken("deprecates the key", declare("public-t", "deprecate_column", "id"), noInput, "part of its key"),
}
