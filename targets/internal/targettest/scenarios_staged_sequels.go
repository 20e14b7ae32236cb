package targettest

import "slices"

// afterSwitch has another policy take over an open rename and rebuild. Whether or not it honours the window, no row may be lost.
func afterSwitch(policy string) Scenario {
	settings := Settings{"schema_changes": policy}
	return Scenario{Name: "a switch to " + policy + " with a window open", Steps: []Step{
		twoNumbers,
		{Input: slices.Concat(retyped, Closed(Ours(3, idB)))},
		{Settings: settings, Input: Closed(Ours(4, idB), copied(`"id":4,"b":"forty"`), copied(`"id":1`+deletedAt))},
		{Settings: settings, Day: pastDeadline, Input: noInput},
		{
			Settings: settings, Input: Closed(Ours(5, idB), copied(`"id":5,"b":"fifty"`)),
			Want: Want{live("id, b", "t"): "2|20; 3|thirty; 4|forty; 5|fifty", "tables": "t t_backup", "migrations": "t done"},
		},
	}}
}

// stagedSequels are what else may happen while a window is open.
var stagedSequels = []Scenario{
	{Name: "a renamed column is renamed again, widened, and joined by a new one", Steps: []Step{
		twoNumbers,
		{Input: Closed(Ours(2, "1 id int64; 2 b int32"))},
		{
			Input: Closed(Ours(3, "1 id int64; 2 c int64; 3 d int32 = 7"), Row(`"id":3,"c":5000000000,"d":8`)),
			Want:  Want{live("id, a, c, d", "t"): "1|10|10|7; 2|20|20|7; 3|5000000000|5000000000|8", "migrations": "t open", "after": "t(c d id) key id"},
		},
		// A replay opens no second window.
		{Input: Closed(Ours(1, idNumber), Row(`"id":2,"a":21`)), Want: Want{"SELECT a, c FROM t WHERE id = 2": "21|21", "migrations": "t open"}},
		{Day: pastDeadline, Input: noInput},
		{Input: Closed(Ours(3, "1 id int64; 2 c int64; 3 d int32 = 7"), Row(`"id":1,"c":11`)), Want: Want{"SELECT a, c FROM t WHERE id = 1": "10|11", "migrations": "t done"}},
	}},
	{Name: "a new column takes a renamed one's name", Steps: []Step{
		twoRows,
		{Input: Closed(Ours(2, idB+"; 3 a int32"), Row(`"id":2,"b":"z","a":7`)), Want: Want{live("id, a, b", "t"): "1|x|x; 2|z|z"}},
		{Day: pastDeadline, Input: noInput},
		{Input: Closed(Ours(2, idB+"; 3 a int32"), Row(`"id":3,"b":"w","a":8`)), Want: Want{live("id, a, b", "t"): "1|NULL|x; 2|7|z; 3|8|w"}},
	}},
	{Name: "a rebuilt table is renamed, with a column, and changes again", Steps: []Step{
		twoNumbers,
		{Input: retyped},
		{
			Input: Closed(asU(3, idB+"; 3 c int32 = 7"), RowOf("u", 2, `"id":4,"b":"40","c":8`), RowOf("u", 2, `"id":1`+deletedAt)),
			Want:  Want{live("id, a + 1", "t"): "2|21; 4|41", "migrations": "t open", "after": "u(b c id) key id"},
		},
		{Input: Closed(Shape{Number: 4, Table: "u", Columns: idB + "; 3 c int32 = 7", Key: "id c"}.Line(), RowOf("u", 3, `"id":2,"b":"22","c":7`))},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, a + 1", "t"): "2|23; 4|41", "migrations": "t due"}},
		{
			Input: Closed(Shape{Number: 4, Table: "u", Columns: idB + "; 3 c int32 = 7", Key: "id c"}.Line(), RowOf("u", 3, `"id":2,"b":"twin","c":8`), ActivateOf("u", 3)),
			Want:  Want{live("c, id, b", "u"): "7|2|22; 8|2|twin", "migrations": "t done", "before": "u(b c id) key id c"},
		},
	}},
	{Name: "a renamed table changes a type, and is dropped", Steps: []Step{
		twoNumbers,
		{Input: Closed(asU(2, idNumber))},
		{
			Input: Closed(asU(3, idText), RowOf("u", 2, `"id":1,"a":"11"`), RowOf("u", 2, `"id":3,"a":"thirty"`), ActivateOf("u", 2)),
			Want:  Want{live("id, a + 1", "t"): "1|12"},
		},
		{Input: Closed(Shape{Number: 4, Table: "u", Columns: idText, Dropped: true}.Line()), Want: Want{live("id, a + 1", "t"): "1|12", "after": "none"}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, a", "t"): "1|11", "migrations": "t done"}},
	}},
	{Name: "renames and drops are undone", Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 c text"), Row(`"id":1,"a":"x","c":"c"`))},
		{Input: Closed(asU(2, idB), RowOf("u", 1, `"id":2,"b":"y"`))},
		{Input: Closed(Ours(3, idA), Row(`"id":3,"a":"z"`)), Want: Want{"migrations": "t open", "waiting": "drop_column"}},
		{Input: Closed(Ours(4, idA+"; 3 c text")), Want: Want{"migrations": "t undone", "statuses": "public-t live", "after": "t(a c id) key id"}},
		{
			Day: pastDeadline, Input: Closed(Ours(4, idA+"; 3 c text"), Row(`"id":4,"a":"w","c":"d"`)),
			Want: Want{live("id, a, c", "t"): "1|x|c; 2|y|NULL; 3|z|NULL; 4|w|d", "migrations": "t undone"},
		},
		// The names that the first window used are taken again, and filled again.
		{Input: Closed(asU(5, idB+"; 3 c text")), Want: Want{live("id, b", "u"): "1|x; 2|y; 3|z; 4|w", "migrations": "t undone; t open", "deadlines": "490"}},
	}},
	{Name: "a type change is undone", Steps: []Step{
		twoNumbers,
		{Input: retyped},
		{
			Input: Closed(Ours(3, idNumber), RowOf("t", 3, `"id":1,"a":10`), RowOf("t", 3, `"id":3,"a":30`), Activate(3)),
			Want:  Want{live("id, a + 1", "t"): "1|11; 3|31", "migrations": "t undone"},
		},
		{
			Day: pastDeadline, Input: Closed(Ours(3, idNumber), RowOf("t", 3, `"id":4,"a":40`)),
			Want: Want{live("id, a + 1", "t"): "1|11; 3|31; 4|41", "tables": "t"},
		},
	}},
	{Name: "another tap's type change is undone, and no row is lost", Steps: []Step{
		{Input: []string{Theirs(`"id"`, theirIDNumber), Row(`"id":1,"a":10`)}},
		{Input: []string{theirT, Row(`"id":2,"a":"twenty"`)}},
		{Input: []string{Theirs(`"id"`, theirIDNumber), Row(`"id":3,"a":30`)}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, a", "t"): "1|10; 2|twenty; 3|30", "waiting": "none"}},
	}},
	afterSwitch("follow"), afterSwitch("additive"), afterSwitch("fail"),
	{Name: "a switch to staged during a rebuild", Steps: []Step{
		twoNumbers,
		{Settings: Settings{"schema_changes": "follow"}, Input: Closed(Ours(2, idText), copied(`"id":1,"a":"ten"`))},
		{Input: Closed(Ours(2, idText), copied(`"id":2,"a":"20"`), Activate(2))},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, a", "t"): "1|ten; 2|20", "tables": "t t_backup", "waiting": "none"}},
	}},
}
