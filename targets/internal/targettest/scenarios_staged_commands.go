package targettest

// stagedCommands are about deadlines and the subcommands.
var stagedCommands = []Scenario{
	{Name: "a window lasts as long as was set, or as it was postponed", Settings: Settings{"migration_window_days": 10}, Steps: []Step{
		twoRows,
		{Day: 5, Input: Closed(Ours(2, idB)), Want: Want{"deadlines": "15"}},
		{Day: 14, Input: noInput, Want: Want{"migrations": "t open"}},
		{Args: migrations("postpone"), Want: Want{"deadlines": "45"}},
		{Args: migrations("postpone --days 3"), Want: Want{"deadlines": "48"}},
		{Day: 47, Input: Closed(Ours(2, idB), Row(`"id":1,"b":"both"`)), Want: Want{live("id, a", "t"): "1|both; 2|y", "migrations": "t open"}},
		{Day: 49, Want: Want{"migrations": "t due"}},
		{Input: noInput, Want: Want{"migrations": "t done"}},
	}},
	{Name: "each table has its own window, and postpone takes complete back", Steps: []Step{
		{Input: append([]string{Shape{ID: "200", Table: "u", Columns: idA}.Line()}, twoRows.Input...)},
		{Input: Closed(Ours(2, idB), Shape{ID: "200", Number: 2, Table: "u", Columns: idB}.Line())},
		{Args: migrations("complete --table nope"), Exit: 2, Stderr: "nope"},
		{Args: migrations("complete"), Want: Want{"migrations": "t due; u due"}},
		{Args: migrations("postpone --table t"), Want: Want{"migrations": "t open; u due"}},
		{Input: noInput, Want: Want{"migrations": "t open; u done"}},
		{
			Input: Closed(Ours(2, idB), Row(`"id":3,"b":"z"`), Shape{ID: "200", Number: 2, Table: "u", Columns: idB}.Line(), RowOf("u", 1, `"id":3,"b":"z"`)),
			Want:  Want{"SELECT a, b FROM t WHERE id = 3": "z|z", "SELECT a, b FROM u": "NULL|z"},
		},
	}},
	{Name: "a dry run does neither phase", Steps: []Step{
		twoNumbers,
		{Args: []string{"--dry-run"}, Input: retyped, Stdout: "t_incoming", Want: Want{"tables": "t", "migrations": "none"}},
		{Input: retyped},
		{Day: pastDeadline, Args: []string{"--dry-run"}, Input: Closed(Ours(2, idText)), Want: Want{"tables": "t t_incoming", "migrations": "t due"}},
	}},
	{Name: "a preview shows phase 2, and stands in the way of nothing", Steps: []Step{
		{Input: Closed(Ours(1, idNumber+"; 3 b int32; 4 gone text"), Row(`"id":1,"a":10,"b":5,"gone":"g"`))},
		{
			Input:   Closed(Ours(2, idNumber+"; 3 c int32")),
			Preview: Want{"columns {t}": "a c id", "SELECT id, a, c FROM {t}": "1|10|5"},
		},
		{
			Input:   Closed(Ours(3, idText+"; 3 c int64"), copied(`"id":1,"a":"ten","c":5000000000`), Activate(2)),
			Preview: Want{"columns {t}": "a c id", "SELECT id, a, c FROM {t}": "1|ten|5000000000"},
			Want:    Want{"views": "none"},
		},
		{Input: Closed(Ours(4, "1 id int64; 2 a bool; 3 c int64"), RowOf("t", 3, `"id":1,"c":6`), Activate(3)), Preview: Want{"SELECT id, c FROM {t}": "1|6"}},
		{Day: pastDeadline, Input: noInput, Want: Want{live("id, c", "t"): "1|6", "migrations": "t done"}},
		{Input: Closed(Ours(5, "1 id int64; 2 a bool; 3 d int64")), Preview: Want{"columns {t}": "a d id"}},
		{Settings: Settings{"schema_changes": "follow", "on_drop": "drop"}, Input: Closed(Ours(6, "1 id int64; 3 d int64"), Shape{Number: 7, Columns: "1 id int64; 3 d int64", Dropped: true}.Line())},
		{Args: migrations("preview --drop")},
	}},
}
