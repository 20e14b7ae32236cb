package taptest

import "segue/tests/replica"

const oddTable = `"Odd ""name"", a-b.c/d*'"`

var tableScenarios = []Scenario{
	{
		Name: "odd names",
		Ways: []Way{Full, Log},
		Steps: []Step{
			{SQL: `CREATE TABLE ` + oddTable + ` ("the ""key""" int PRIMARY KEY, "select" text, "a.b" text, "Größe 日" int, "?1 $1 %s \" text, " ` + "`" + `" text);
				INSERT INTO ` + oddTable + ` SELECT i, 's', 'd', i, 'p', 'space'` + Series(severalChunks) + `;
				CREATE TABLE "order" ("type" text PRIMARY KEY, "record" text); INSERT INTO "order" VALUES ('STATE', '{}')`},
			{SQL: `UPDATE ` + oddTable + ` SET "a.b" = 'e' WHERE "the ""key""" = 1; DELETE FROM ` + oddTable + ` WHERE "the ""key""" = 2;
				INSERT INTO "order" VALUES ('RECORD', NULL)`},
		},
	},
	{
		Name: "names that MySQL cannot hold",
		Ways: []Way{Full, Log}, Only: []string{"postgres", "sqlite"}, NotInto: []string{"mysql"},
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, "🦆" int, " " text); INSERT INTO t VALUES (1, 1, 'space')`},
			{SQL: `UPDATE t SET "🦆" = 2`},
		},
	},
	{
		Name: "new tables, one of them empty",
		Ways: []Way{Full, Log, BareLog, Following},
		Steps: []Step{
			{SQL: threeRows},
			{SQL: `CREATE TABLE u (id int PRIMARY KEY, b text); INSERT INTO u VALUES (1, 'old'); CREATE TABLE vacant (id int PRIMARY KEY);
				INSERT INTO t VALUES (4, 'four')`},
			{SQL: `INSERT INTO u VALUES (2, 'new'); INSERT INTO vacant VALUES (1)`},
		},
	},
	{
		Name:   "new columns",
		Ways:   []Way{Full, Incremental, Log, Following},
		Cursor: "id",
		Steps: []Step{
			{SQL: threeRows},
			{
				SQL:        `INSERT INTO t VALUES (4, 'before'); ALTER TABLE t ADD COLUMN b text; INSERT INTO t VALUES (5, 'after', 'b')`,
				Want:       Want{Changes: []string{"t add_column b"}, Columns: map[string][]string{"t": {"id", "a", "b"}}},
				WantByName: &Want{Changes: []string{"t add_column b"}, Recopied: []string{"t"}},
			},
			{
				SQL:        `ALTER TABLE t ADD COLUMN n int NOT NULL DEFAULT 5`,
				Want:       Want{Changes: []string{"t add_column n"}},
				WantByName: &Want{Changes: []string{"t add_column n"}, Recopied: []string{"t"}},
			},
		},
	},
	{
		Name: "globs select, and a table that rejoins misses nothing",
		Ways: []Way{Full, Log},
		Steps: []Step{
			{
				SQL: threeRows + `CREATE TABLE t_old (id int PRIMARY KEY); CREATE TABLE t_new (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY);
					INSERT INTO t_new VALUES (1), (2); INSERT INTO u VALUES (1)`,
				Tap:  replica.Settings{"tables": []string{"*.t*"}, "exclude_tables": []string{"*_old"}},
				Want: Want{Equal: []string{"t", "t_new"}, Columns: map[string][]string{"t_old": nil, "u": nil}},
			},
			{
				SQL:  `DELETE FROM t_new WHERE id = 1; INSERT INTO u VALUES (2)`,
				Tap:  replica.Settings{"tables": []string{"t", "u"}},
				Want: Want{Equal: []string{"t", "u"}, Changes: []string{"t_new drop_table"}},
			},
			{SQL: `INSERT INTO t_new VALUES (3)`, Want: Want{Equal: []string{"t", "u"}}},
			{
				Tap:  replica.Settings{"tables": []string{"*"}},
				Want: Want{Equal: []string{"t", "t_new", "u"}, Changes: []string{"t_new restore_table"}},
			},
		},
	},
}
