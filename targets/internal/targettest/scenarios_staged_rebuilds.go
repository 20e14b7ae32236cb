package targettest

var keyedByA = Shape{Number: 2, Columns: idA, Key: "a"}.Line()

// copied is a RECORD of public.t in version 2, which is that of the first rebuild.
func copied(fields string) string { return RowOf("t", 2, fields) }

// rekeyed has the key move from id to a, and then rows change in ways that id no longer describes.
var rekeyed = []Step{
	{Input: Closed(Ours(1, idA), Row(`"id":1,"a":"x"`), Row(`"id":2,"a":"y"`), Row(`"id":3,"a":"z"`))},
	{
		Input: Closed(keyedByA, copied(`"id":1,"a":"x"`), copied(`"id":2,"a":"y"`), copied(`"id":3,"a":"z"`), Activate(2)),
		Want: Want{
			live("id, a", "t"): "1|x; 2|y; 3|z", "waiting": "change_key", "incoming": "t_incoming 3, old 3, complete",
			"before": "t(a id) key id", "after": "t(a id) key a",
		},
	},
	{
		// A second row takes the id 1, a delete does not say its id, and a row changes its id.
		Input: Closed(keyedByA, copied(`"id":1,"a":"twin"`), copied(`"a":"y"`+deletedAt), copied(`"id":4,"a":"z"`), copied(`"id":null,"a":"no id"`)),
		Want:  Want{live("id, a", "t"): "1|twin; 4|z", live("a, id", "t_incoming"): "no id|NULL; twin|1; x|1; z|4", "unfit": "1"},
	},
	{
		// The incoming table has never held the row that the delete names.
		Input: Closed(keyedByA, copied(`"id":5,"a":"brief"`), copied(`"a":"brief"`+deletedAt), copied(`"a":"z"`+deletedAt), copied(`"id":4,"a":"heir"`)),
		Want:  Want{live("id, a", "t"): "1|twin; 4|heir"},
	},
	complete,
	{Input: noInput, Want: Want{"tables": "t t_backup", "migrations": "t done"}},
	{
		Input: Closed(keyedByA, copied(`"id":9,"a":"x"`)),
		Want:  Want{live("a, id", "t"): "heir|4; no id|NULL; twin|1; x|9", live("id, a", "t_backup"): "1|twin; 4|heir"},
	},
}

// stagedRebuilds are the changes of type and key, told by ids.
var stagedRebuilds = []Scenario{
	{Name: "a type change", Steps: []Step{
		{Input: Closed(Ours(1, "1 id int64; 2 size int32"), Row(`"id":1,"size":10`), Row(`"id":2,"size":20`), Row(`"id":9,"size":90`))},
		{
			SQL:   "CREATE TABLE t_backup (earlier text); INSERT INTO t_backup VALUES ('mine'); CREATE VIEW v AS SELECT id, size FROM t WHERE _sdc_deleted_at IS NULL",
			Input: Closed(Ours(2, "1 id int64; 2 size text"), copied(`"id":1,"size":"11"`), copied(`"id":2,"size":"20"`), copied(`"id":3,"size":"large"`), Activate(2)),
			Want: Want{
				"SELECT id, size + 1 FROM v ORDER BY 1": "1|12; 2|21", live("id, size", "t_incoming"): "1|11; 2|20; 3|large", "tables": "t t_backup t_incoming",
				"migrations": "t open", "waiting": "change_type", "unfit": "1", "breaks size": "size", "statuses": "public-t migrating",
			},
		},
		{
			Input: Closed(Ours(3, "1 id int64; 2 size text"), copied(`"id":1`+deletedAt), copied(`"id":4,"size":"40"`), copied(`"id":5,"size":"5000000000"`), copied(`"id":6,"size":"1.5"`), copied(`"id":7`)),
			Want:  Want{"SELECT id, size + 1 FROM v ORDER BY 1": "2|21; 4|41; 7|NULL", "unfit": "3"},
		},
		complete,
		{
			Input: noInput,
			Want: Want{
				"SELECT * FROM v ORDER BY 1": "2|20; 3|large; 4|40; 5|5000000000; 6|1.5; 7|NULL", "SELECT * FROM t_backup": "mine",
				"tables": "t t_backup t_backup_2", "migrations": "t done", "statuses": "public-t live",
			},
		},
		{
			Input: Closed(Ours(3, "1 id int64; 2 size text"), copied(`"id":2,"size":"22"`)),
			Want:  Want{"SELECT size FROM v WHERE id = 2": "22", live("id, size", "t_backup_2"): "2|20; 4|40; 7|NULL"},
		},
	}},
	{Name: "a truncate reaches both tables, and a second rebuild keeps the first backup", Settings: hard, Steps: []Step{
		twoNumbers,
		{Input: retyped},
		{
			Input: Closed(Shape{Number: 2, Columns: idText, Reason: "truncate"}.Line(), Activate(3), RowOf("t", 3, `"id":4,"a":"40"`)),
			Want:  Want{"SELECT id, a FROM t": "4|40", "SELECT id, a FROM t_incoming": "4|40"},
		},
		{Day: 100, Input: noInput},
		{Input: Closed(Ours(3, idNumber), RowOf("t", 4, `"id":5,"a":50`), Activate(4)), Want: Want{"SELECT id, a FROM t": "5|50", "migrations": "t done; t open", "deadlines": "190"}},
		{Day: 200, Input: noInput, Want: Want{"SELECT sum(a) FROM t": "50", "SELECT id FROM t_backup": "4", "SELECT id FROM t_backup_2": "5", "tables": "t t_backup t_backup_2"}},
	}},
	{Name: "phase 2 waits for the copy", Steps: []Step{
		twoNumbers,
		{Input: Closed(Ours(2, idText), copied(`"id":1,"a":"11"`)), Want: Want{live("id, a", "t"): "1|11; 2|20", "incoming": "t_incoming 1, old 2"}},
		complete,
		{Day: pastDeadline, Input: noInput, Want: Want{"tables": "t t_incoming", "migrations": "t due"}},
		// An activation from before the change says nothing of the copy.
		{Input: Closed(Ours(1, idNumber), Activate(1)), Want: Want{"tables": "t t_incoming", count: "2"}},
		{
			Input: Closed(Ours(2, idText), copied(`"id":2,"a":"twenty"`), Activate(2)),
			Want:  Want{live("id, a", "t"): "1|11; 2|twenty", "tables": "t t_backup", "migrations": "t done"},
		},
	}},
	{Name: "a key change", Steps: rekeyed},
	{Name: "a key change with hard deletes", Settings: hard, Steps: rekeyed},
	{Name: "during a copy, an old key goes to a row that the copy has reached", Steps: []Step{
		twoRows,
		{Input: Closed(keyedByA, copied(`"id":1,"a":"a"`), copied(`"id":1,"a":"m"`), copied(`"id":1,"a":"n"`), copied(`"id":1,"a":"z"`), Activate(2))},
		{
			Input: Closed(keyedByA, RowOf("t", 3, `"id":1,"a":"m"`), RowOf("t", 3, `"id":1,"a":"n"`), RowOf("t", 3, `"a":"n"`+deletedAt), Activate(3)),
			Want:  Want{live("id, a", "t"): "1|m"},
		},
	}},
	{Name: "a key change that takes the old key away leaves the table stale", Steps: []Step{
		twoRows,
		{
			SQL:   "CREATE VIEW needs_id AS SELECT id FROM t",
			Input: Closed(Shape{Number: 2, Columns: "2 a text", Key: "a"}.Line(), copied(`"a":"x"`), copied(`"a":"z"`), copied(`"a":"w"`), Activate(2)),
			Want:  Want{marked: "1|x|0; 2|y|0", "incoming": "t_incoming 3, old 2, complete, stale", "statuses": "public-t stale", "views": "needs_id"},
		},
		{Input: Closed(Shape{Number: 2, Columns: "2 a text", Key: "a"}.Line(), copied(`"a":"x"`+deletedAt)), Want: Want{marked: "1|x|0; 2|y|0"}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("a", "t"): "w; z", live("id, a", "t_backup"): "1|x; 2|y", "statuses": "public-t live"}},
	}},
	{Name: "the key's type changes", Steps: []Step{
		twoRows,
		{
			Input: Closed(Ours(2, "1 id text(9); 2 a text"), copied(`"id":"1","a":"x"`), copied(`"id":"2","a":"y"`), copied(`"id":"k","a":"z"`), copied(`"id":"l"`), Activate(2), State(1),
				copied(`"id":"2"`+deletedAt), copied(`"id":"l"`+deletedAt)),
			Want: Want{marked: "1|x|0; 2|y|1"},
		},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, a", "t"): "1|x; k|z"}},
	}},
	{Name: "a table loses its key, and gains one", Settings: hard, Steps: []Step{
		twoRows,
		{
			Input: Closed(Shape{Number: 2, Columns: idA, Key: "none"}.Line(), copied(`"id":1,"a":"x"`), copied(`"id":2,"a":"y"`), Activate(2), State(1),
				copied(`"id":1,"a":"twin"`), copied(`"id":2,"a":"y"`+deletedAt)),
			Want: Want{marked: "1|twin|0", live("a, id", "t_incoming"): "twin|1; x|1"},
		},
		{Day: 100, Input: noInput, Want: Want{marked: "1|twin|0; 1|x|0"}},
		{
			Input: Closed(Shape{Number: 3, Columns: idA, Key: "a"}.Line(), RowOf("t", 3, `"id":1,"a":"twin"`), RowOf("t", 3, `"id":1,"a":"x"`), Activate(3), State(1),
				RowOf("t", 3, `"id":2,"a":"x"`), RowOf("t", 3, `"a":"twin"`+deletedAt)),
			Want: Want{marked: "2|x|0", live("a, id", "t_incoming"): "x|2"},
		},
		{Day: 200, Input: noInput, Want: Want{marked: "2|x|0", "before": "t(a id) key a"}},
	}},
}
