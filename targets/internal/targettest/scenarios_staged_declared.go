package targettest

import "strings"

const (
	theirIDB      = `"id":{"type":"integer"},"b":{"type":["string","null"]}`
	theirIDNumber = `"id":{"type":"integer"},"a":{"type":["integer","null"]}`
)

// declare returns settings with one entry in migrations.
func declare(stream, change string, value any) Settings {
	return Settings{"migrations": []Settings{{"stream": stream, change: value}}}
}

var (
	theirT       = Theirs(`"id"`, theirIDA)
	theirU       = strings.Replace(theirT, "public-t", "public-u", 1)
	theirTwoRows = Step{Input: []string{theirT, Row(`"id":1,"a":"x"`), Row(`"id":2,"a":"y"`)}, Settings: Settings{"migrations": []Settings{}}}
)

// stagedDeclared are the changes of a tap that has no ids. A declaration stays in the settings after phase 2.
var stagedDeclared = []Scenario{
	{Name: "another tap's new table and column need no window", Steps: []Step{
		theirTwoRows,
		{
			Input: []string{Theirs(`"id"`, theirIDA+`,"b":{"type":"string"}`), Row(`"id":2,"a":"y","b":"new","unlisted":"too"`), theirU, RowOf("u", 1, `"id":1`)},
			Want:  Want{live("id, b, unlisted", "t"): "1|NULL|NULL; 2|new|too", live("id", "u"): "1", "migrations": "none"},
		},
	}},
	{Name: "a declared rename of a column", Settings: declare("public-t", "rename_column", Settings{"from": "a", "to": "b"}), Steps: []Step{
		theirTwoRows,
		// The declaration comes before the tap changes.
		{Input: []string{theirT, Row(`"id":3,"a":"z"`)}, Want: Want{live("id, a", "t"): "1|x; 2|y; 3|z"}},
		{
			Input: []string{Theirs(`"id"`, theirIDB), Row(`"id":2,"b":"new"`), Delete(`"id":1`)},
			Want:  Want{live("id, a, b", "t"): "2|new|new; 3|z|z", "migrations": "t open", "waiting": "rename_column"},
		},
		complete,
		{Input: noInput},
		{Input: []string{Theirs(`"id"`, theirIDB), Row(`"id":2,"b":"after"`)}, Want: Want{live("id, a, b", "t"): "2|new|after; 3|z|z", "migrations": "t done"}},
	}},
	{Name: "an undeclared rename is a drop and an add", Steps: []Step{
		theirTwoRows,
		{Input: []string{Theirs(`"id"`, theirIDB), Row(`"id":2,"b":"new"`)}, Want: Want{live("id, a, b", "t"): "1|x|NULL; 2|y|new", "waiting": "drop_column"}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, a, b", "t"): "1|x|NULL; 2|y|new", "migrations": "t done"}},
	}},
	{Name: "a declared rename of a table", Settings: declare("public-t", "rename_table", Settings{"from": "t", "to": "u"}), Steps: []Step{
		theirTwoRows,
		{
			Input: []string{theirU, RowOf("u", 1, `"id":1`+deletedAt), RowOf("u", 1, `"id":3,"a":"z"`)},
			Want:  Want{live("id, a", "t"): "2|y; 3|z", live("id, a", "u"): "2|y; 3|z", "migrations": "t open", "waiting": "rename_table"},
		},
		{Day: pastDeadline, Input: noInput},
		{Input: []string{theirU, RowOf("u", 1, `"id":2,"a":"after"`)}, Want: Want{live("id, a", "t"): "2|y; 3|z", live("id, a", "u"): "2|after; 3|z", "migrations": "t done"}},
	}},
	{Name: "a deprecated column", Settings: declare("public-t", "deprecate_column", "a"), Steps: []Step{
		theirTwoRows,
		{
			Input: []string{theirT, Row(`"id":2,"a":"still"`)},
			Want:  Want{live("id, a", "t"): "1|x; 2|still", "migrations": "t open", "before": "t(a id) key id", "after": "t(id) key id"},
		},
		complete,
		{Input: noInput},
		{Input: []string{theirT, Row(`"id":2,"a":"after"`), Row(`"id":3,"a":"after"`)}, Want: Want{live("id, a", "t"): "1|x; 2|still; 3|NULL", "columns t": "id a", "migrations": "t done"}},
	}},
	{Name: "a deprecated table", Settings: declare("public-t", "deprecate_table", true), Steps: []Step{
		theirTwoRows,
		{Input: []string{theirT, Row(`"id":2,"a":"still"`), Delete(`"id":1`)}, Want: Want{marked: "1|x|1; 2|still|0", "migrations": "t open", "after": "none"}},
		{Day: pastDeadline, Input: noInput},
		{
			Input: []string{theirT, RowOf("t", 2, `"id":3`), Delete(`"id":2`), Activate(2), State(1)}, LastLine: Saved(1),
			Want: Want{marked: "1|x|1; 2|still|0", "tables": "t", "migrations": "t done"},
		},
	}},
	{Name: "a column of Segue's tap is deprecated, and the declaration withdrawn", Steps: []Step{
		twoRows,
		{Settings: declare("public-t", "deprecate_column", "a"), Input: Closed(Ours(1, idA)), Want: Want{"migrations": "t open"}},
		{Input: Closed(Ours(1, idA)), Want: Want{"migrations": "t undone"}},
		{Day: pastDeadline, Input: Closed(Ours(1, idA), Row(`"id":2,"a":"still"`)), Want: Want{marked: "1|x|0; 2|still|0"}},
	}},
	{Name: "another tap's type change", Steps: []Step{
		{Input: []string{Theirs(`"id"`, theirIDNumber), Row(`"id":1,"a":10`), Row(`"id":2,"a":20`)}},
		{
			Input: []string{theirT, Row(`"id":3,"a":"thirty"`), Row(`"id":4,"a":"40"`), Delete(`"id":2`)},
			Want:  Want{live("id, a + 1", "t"): "1|11; 4|41", live("id, a", "t_incoming"): "1|10; 3|thirty; 4|40", "waiting": "change_type", "unfit": "1"},
		},
		complete,
		{Input: noInput, Want: Want{live("id, a", "t"): "1|10; 3|thirty; 4|40", "tables": "t t_backup", "migrations": "t done"}},
	}},
	{Name: "another tap's key change", Steps: []Step{
		theirTwoRows,
		{
			Input: []string{Theirs(`"a"`, theirIDA), Row(`"id":1,"a":"twin"`), Delete(`"a":"y"`)},
			Want:  Want{live("id, a", "t"): "1|twin", live("a, id", "t_incoming"): "twin|1; x|1", "waiting": "change_key"},
		},
		{Day: pastDeadline, Input: noInput, Want: Want{live("a, id", "t"): "twin|1; x|1", "tables": "t t_backup", "migrations": "t done"}},
	}},
}
