package targettest

import "segue/schemas"

// asU is the table t under the name u.
func asU(number int64, columns string) string {
	return Shape{Number: number, Table: "u", Columns: columns}.Line()
}

func referring(table string) []schemas.ForeignKey {
	return []schemas.ForeignKey{{Columns: []string{"a"}, Schema: "public", Table: table, References: []string{"id"}}}
}

// stagedNames are the changes that need no rebuild, told by ids.
var stagedNames = []Scenario{
	{Name: "a new table, a new column and a widening need no window", Steps: []Step{
		{Input: twoNumbers.Input, Want: Want{"migrations": "none"}},
		{
			Input: Closed(Ours(2, "1 id int64; 2 a int64; 3 c int32 = 7"), Row(`"id":3,"a":5000000000,"c":8`), Shape{ID: "200", Table: "u", Columns: idB}.Line(), RowOf("u", 1, `"id":1,"b":"x"`)),
			Want: Want{
				live("id, a, c", "t"): "1|10|7; 2|20|7; 3|5000000000|8", live("id, b", "u"): "1|x", "migrations": "none", "statuses": "public-t live; public-u live",
				"before": "t(a c id) key id; u(b id) key id", "after": "t(a c id) key id; u(b id) key id",
			},
		},
		{
			Day: pastDeadline, Input: Closed(Ours(2, "1 id int64; 2 a int64; 3 c int32 = 7"), Row(`"id":1,"a":11,"c":9`)),
			Want: Want{"SELECT a, c FROM t WHERE id = 1": "11|9", "tables": "t u", "history": "widen_type a; add_column c; create_table"},
		},
	}},
	{Name: "a renamed column", Settings: drop, Steps: []Step{
		{Input: Closed(Ours(1, "1 id int64; 2 price text"), Row(`"id":1,"price":"x"`), Row(`"id":2,"price":"y"`), Row(`"id":3,"price":"z"`))},
		{
			SQL:   "CREATE VIEW prices AS SELECT id, price FROM t WHERE _sdc_deleted_at IS NULL; CREATE VIEW ids AS SELECT id FROM t",
			Input: Closed(Ours(2, "1 id int64; 2 cost text"), Row(`"id":2,"cost":null`), Delete(`"id":3`), Row(`"id":4,"cost":"new"`)),
			Want: Want{
				"SELECT id, price, cost FROM t ORDER BY 1": "1|x|x; 2|NULL|NULL; 3|z|z; 4|new|new", "SELECT * FROM prices ORDER BY 1": "1|x; 2|NULL; 4|new",
				"migrations": "t open", "waiting": "rename_column", "deadlines": "90", "incoming": "none", "breaks price cost": "cost; price", "views": "prices",
				"statuses": "public-t migrating", "before": "t(id price) key id", "after": "t(cost id) key id",
			},
		},
		{Input: Closed(Ours(3, "1 id int64; 2 cost text"), Row(`"id":2,"cost":"later"`)), Want: Want{"SELECT price, cost FROM t WHERE id = 2": "later|later"}},
		{Args: migrations("complete"), Want: Want{"migrations": "t due"}},
		{Input: noInput, Want: Want{"migrations": "t done", "statuses": "public-t live", "before": "t(cost id) key id", "after": "t(cost id) key id"}},
		{
			Input: Closed(Ours(4, "1 id int64; 2 cost text"), Row(`"id":1,"cost":"after"`), Row(`"id":5,"cost":"after"`)),
			Want:  Want{live("id, price, cost", "t"): "1|x|after; 2|later|later; 4|new|new; 5|NULL|after", "migrations": "t done"},
		},
	}},
	{Name: "a renamed key column", Settings: hard, Steps: []Step{
		twoRows,
		{
			Input: Closed(Shape{Number: 2, Columns: "1 k int64; 2 a text", Key: "k"}.Line(), Delete(`"k":1`), Row(`"k":2,"a":"z"`), Row(`"k":3`)),
			Want:  Want{live("id, k, a", "t"): "2|2|z; 3|3|NULL", "tables": "t", "before": "t(a id) key id", "after": "t(a k) key k"},
		},
		{
			Day: pastDeadline, Input: Closed(Shape{Number: 2, Columns: "1 k int64; 2 a text", Key: "k"}.Line(), Delete(`"k":2`), Row(`"k":3,"a":"w"`), Row(`"k":4`)),
			Want: Want{live("k, a", "t"): "3|w; 4|NULL", "SELECT id FROM t WHERE k = 3": "3", "migrations": "t done"},
		},
	}},
	{Name: "columns that swap names keep their meaning until phase 2", Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 b text"), Row(`"id":1,"a":"was a","b":"was b"`))},
		{
			Input: Closed(Ours(2, idB+"; 3 a text"), Row(`"id":2,"b":"was a","a":"was b"`)),
			Want:  Want{live("id, a, b", "t"): "1|was a|was b; 2|was a|was b"},
		},
		{Day: pastDeadline, Input: noInput},
		{Input: Closed(Ours(2, idB+"; 3 a text"), Row(`"id":3,"b":"was a","a":"was b"`)), Want: Want{live("id, a, b", "t"): "1|was b|was a; 2|was b|was a; 3|was b|was a"}},
	}},
	{Name: "a renamed table", Steps: []Step{
		{Input: Closed(Ours(1, idA), Row(`"id":1,"a":"x"`), Row(`"id":2,"a":"y"`), Row(`"id":3,"a":"z"`))},
		{
			SQL:   "CREATE VIEW v AS SELECT id, a FROM t WHERE _sdc_deleted_at IS NULL",
			Input: Closed(asU(2, idA), RowOf("u", 1, `"id":2,"a":"new"`), RowOf("u", 1, `"id":3`+deletedAt), RowOf("u", 1, `"id":4`)),
			Want: Want{
				"SELECT * FROM v ORDER BY 1": "1|x; 2|new; 4|NULL", live("id, a", "u"): "1|x; 2|new; 4|NULL", "SELECT a FROM t WHERE id = 3": "z", "tables": "t u",
				"migrations": "t open", "waiting": "rename_table", "breaks t u": "t; u", "before": "t(a id) key id", "after": "u(a id) key id",
			},
		},
		{
			Input: Closed(Shape{Number: 2, Table: "u", Columns: idA, Reason: "truncate"}.Line(), ActivateOf("u", 2), RowOf("u", 2, `"id":5,"a":"w"`)),
			Want:  Want{"SELECT * FROM v": "5|w", live("id, a", "u"): "5|w"},
		},
		{Day: 91, Input: noInput, Want: Want{"migrations": "t done", "before": "u(a id) key id"}},
		{
			Input: Closed(asU(3, idA), RowOf("u", 2, `"id":5`+deletedAt), RowOf("u", 2, `"id":6,"a":"after"`)),
			Want:  Want{live("id, a", "t"): "5|w", live("id, a", "u"): "6|after", "tables": "t u"},
		},
	}},
	{Name: "a renamed table with no key", Settings: hard, Steps: []Step{
		{Input: Closed(Shape{Columns: idA, Key: "none"}.Line(), Row(`"id":1,"a":"x"`), Row(`"id":1,"a":"x"`))},
		{
			Input: Closed(Shape{Number: 2, Table: "u", Columns: idA, Key: "none"}.Line(), RowOf("u", 1, `"id":1,"a":"x"`+deletedAt), RowOf("u", 1, `"id":2,"a":"y"`)),
			Want:  Want{"SELECT id, a FROM t ORDER BY 1": "1|x; 2|y", "SELECT id, a FROM u ORDER BY 1": "1|x; 2|y"},
		},
	}},
	{Name: "tables that swap names keep their meaning until phase 2", Steps: []Step{
		{Input: Closed(Ours(1, idA), Row(`"id":1`), Shape{ID: "200", Table: "u", Columns: idA}.Line(), RowOf("u", 1, `"id":9`))},
		{
			Input: Closed(asU(2, idA), RowOf("u", 1, `"id":2`), Shape{Number: 2, ID: "200", Columns: idA}.Line(), Row(`"id":8`)),
			Want:  Want{live("id", "t"): "1; 2", live("id", "u"): "8; 9"},
		},
		{Day: pastDeadline, Input: noInput},
		{
			Input: Closed(asU(2, idA), RowOf("u", 1, `"id":3`), Shape{Number: 2, ID: "200", Columns: idA}.Line(), Row(`"id":7`)),
			Want:  Want{live("id", "u"): "1; 2; 3", live("id", "t"): "7; 8; 9", "waiting": "none"},
		},
	}},
	{Name: "a dropped column", Settings: drop, Steps: []Step{
		{Input: Closed(Ours(1, idA+"; 3 gone text"), Row(`"id":1,"a":"x","gone":"g"`))},
		{
			SQL: "CREATE VIEW needs_it AS SELECT gone FROM t; CREATE VIEW others AS SELECT a FROM t", Input: Closed(Ours(2, idA), Row(`"id":1,"a":"y"`), Row(`"id":2`)),
			Want: Want{
				live("id, a, gone", "t"): "1|y|g; 2|NULL|NULL", "migrations": "t open", "waiting": "drop_column", "breaks gone": "gone", "views": "needs_it",
				"before": "t(a gone id) key id", "after": "t(a id) key id",
			},
		},
		complete,
		{Input: Closed(Ours(2, idA), Row(`"id":1,"a":"z"`)), Want: Want{live("id, a, gone", "t"): "1|z|g; 2|NULL|NULL", "migrations": "t done"}},
	}},
	{Name: "a dropped table", Settings: drop, Steps: []Step{
		twoRows,
		{
			SQL: "CREATE VIEW v AS SELECT a FROM t", Input: Closed(Shape{Number: 2, Columns: idA, Dropped: true}.Line()),
			Want: Want{marked: "1|x|0; 2|y|0", "migrations": "t open", "waiting": "drop_table", "breaks t": "t", "views": "v", "before": "t(a id) key id", "after": "none"},
		},
		{Day: pastDeadline, Input: noInput, Want: Want{"SELECT * FROM v ORDER BY 1": "x; y", "migrations": "t done", "statuses": "public-t dropped"}},
	}},
	{Name: "a foreign key is recorded, follows its table's rename, and is never enforced", Steps: []Step{
		{Input: append([]string{Shape{ID: "200", Table: "p", Columns: "1 id int64"}.Line()}, twoNumbers.Input...)},
		{
			Input: Closed(Shape{Number: 2, Columns: idNumber, ForeignKeys: referring("p")}.Line(), Row(`"id":3,"a":30`)),
			Want:  Want{count: "3", "history": "create_table; change_foreign_keys", "after": "p(id) key id; t(a id) key id, a -> p(id)"},
		},
		{Day: pastDeadline, Input: noInput, Want: Want{"waiting": "none", "before": "p(id) key id; t(a id) key id, a -> p(id)"}},
		{
			Input: Closed(Shape{ID: "200", Number: 2, Table: "q", Columns: "1 id int64"}.Line(), Shape{Number: 3, Columns: idNumber, ForeignKeys: referring("q")}.Line()),
			Want:  Want{"before": "p(id) key id; t(a id) key id, a -> p(id)", "after": "q(id) key id; t(a id) key id, a -> q(id)"},
		},
		complete,
		{
			Input: Closed(Shape{Number: 3, Columns: idNumber, ForeignKeys: referring("q")}.Line(), Row(`"id":4,"a":40`)),
			Want:  Want{count: "4", "waiting": "none", "before": "q(id) key id; t(a id) key id, a -> q(id)"},
		},
	}},
}
