package taptest

import "segue/tests/replica"

// The scenarios of guards that follow values. A guarded value always contains secret, which Want.Absent looks for.
const (
	secret = "s3cr3t"
	people = `CREATE TABLE t (id int PRIMARY KEY, name varchar(20), card varchar(40));
		INSERT INTO t VALUES (1, 'ann', 's3cr3t-1'), (2, 'bob', 's3cr3t-2');`
	newPeople = `CREATE TABLE t (id int PRIMARY KEY, name varchar(20), card varchar(40)); INSERT INTO t VALUES (3, 'cy', 's3cr3t-3');`
)

var (
	withoutCard = forT(replica.Settings{"exclude_columns": []string{"card"}})
	fullRefresh = []string{"--full-refresh"}
	// withViews are the sources that can show a view's query. The others' suites have no views.
	withViews = []string{"postgres", "mysql", "mariadb", "sqlite"}
)

// keptBack wants the secret nowhere, and each of the tables equal to the source but for the listed columns, which it must lack.
func keptBack(lacking map[string][]string, log ...string) Want {
	want := Want{Absent: secret, Ignore: lacking, Lacks: lacking, Log: log, AnyWay: true}
	for table := range lacking {
		want.Equal = append(want.Equal, table)
	}
	return want
}

func (w Want) withoutTables(tables ...string) Want {
	w.Columns = map[string][]string{}
	for _, table := range tables {
		w.Columns[table] = nil
	}
	return w
}

type lacking = map[string][]string

var guardScenarios = []Scenario{
	{
		Name: "a guard follows a table that is renamed and made again, until the table lifts it",
		Ways: []Way{Full, Log},
		Steps: []Step{
			{SQL: people, Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}})},
			{SQL: `ALTER TABLE t RENAME TO attic;` + newPeople, Want: keptBack(lacking{"t": {"card"}, "attic": {"card"}}, `attic: "card" is excluded`)},
			{SQL: `DROP TABLE t`, Args: fullRefresh, Want: keptBack(lacking{"attic": {"card"}})},
			{
				Tap:  replica.Settings{"streams": replica.Settings{"t": replica.Settings{"exclude_columns": []string{"card"}}, "attic": replica.Settings{"exclude_columns": []string{}}}},
				Want: Want{Ignore: lacking{"attic": nil}, AnyWay: true},
			},
		},
	},
	{
		Name: "a guard reaches a copy of an unselected table, and no table that only shares a column's name",
		Ways: []Way{Full}, Only: withViews,
		Steps: []Step{
			{
				SQL: people + `CREATE TABLE attic AS SELECT * FROM t; CREATE TABLE t_2024 AS SELECT id, card FROM t;
					CREATE TABLE games (id int PRIMARY KEY, card varchar(40)); INSERT INTO games VALUES (1, 'ace')`,
				Tap:  replica.Settings{"tables": []string{"attic*", "t_*", "games"}, "streams": withoutCard["streams"]},
				Want: keptBack(lacking{"attic": {"card"}, "t_2024": {"card"}, "games": nil}).withoutTables("t"),
			},
			{
				// The settings follow a rename that the copies did not have.
				SQL: `ALTER TABLE t RENAME COLUMN card TO pan`, Tap: forT(replica.Settings{"exclude_columns": []string{"pan"}}),
				Want: keptBack(lacking{"attic": {"card"}, "t_2024": {"card"}, "games": nil}),
			},
		},
	},
	{
		Name: "a guard that is added later leaves alone a table with the same columns that was sent before",
		Ways: []Way{Full},
		Steps: []Step{
			{SQL: twoColumns + `CREATE TABLE u (id int PRIMARY KEY, a text, b text); INSERT INTO u SELECT * FROM t`},
			{
				SQL: `UPDATE u SET b = 'z'`, Tap: forT(replica.Settings{"exclude_columns": []string{"b"}}),
				Want: Want{Equal: []string{"u"}, AnyWay: true, Log: []string{"u looks like a copy of"}},
			},
			{SQL: `UPDATE u SET b = 'zz'`, Args: fullRefresh, Want: Want{Equal: []string{"u"}, AnyWay: true}},
		},
	},
	{
		Name: "a where does not reach a wider table that happens to have a small one's columns",
		Ways: []Way{Full}, Only: []string{"sqlite"},
		Steps: []Step{{
			SQL: twoColumns + `CREATE TABLE orders (id int PRIMARY KEY, a text, b text, total int); INSERT INTO orders VALUES (7, 'x', 'y', 1)`,
			Tap: forT(replica.Settings{"where": "id < 2"}), Want: Want{Equal: []string{"orders"}},
		}},
	},
	{
		Name: "an inherited guard covers a column that takes its name in the log",
		Ways: []Way{Log, Following}, NeedsIDs: true,
		Steps: []Step{
			{
				SQL: people + `CREATE TABLE attic (id int PRIMARY KEY, name varchar(20), card varchar(40)); INSERT INTO attic VALUES (1, 'ann', 's3cr3t')`,
				Tap: withoutCard, Want: keptBack(lacking{"attic": {"card"}}),
			},
			{
				SQL:  `ALTER TABLE attic RENAME COLUMN card TO pan; ALTER TABLE attic ADD COLUMN card varchar(40); UPDATE attic SET name = 'amy', card = 's3cr3t'`,
				Want: keptBack(lacking{"attic": {"card", "pan"}}),
			},
		},
	},
	{
		Name: "a guard reaches views under any name",
		Ways: []Way{Full}, Only: withViews,
		Steps: []Step{
			{
				SQL: people + `CREATE TABLE games (id int PRIMARY KEY, card varchar(40)); INSERT INTO games VALUES (1, 'ace');
					CREATE VIEW v AS SELECT * FROM t;
					CREATE VIEW w AS SELECT v.id, v.card AS pan, lower(v.card) AS low, upper(v.name) AS loud, g.card FROM v JOIN games g ON g.id = v.id;
					CREATE VIEW x AS SELECT id, card AS a FROM games UNION ALL SELECT id, pan FROM w;
					CREATE VIEW y AS WITH c AS (SELECT name, max(card) AS top FROM t GROUP BY name) SELECT name, top, (SELECT min(card) FROM t) AS low FROM c;
					CREATE VIEW z AS SELECT card FROM t`,
				Tap: withoutCard,
				Want: keptBack(lacking{"t": {"card"}, "games": nil, "v": {"card"}, "w": {"pan", "low"}, "x": {"a"}, "y": {"top", "low"}},
					`w: "pan", "low" is excluded`, "z is left out").withoutTables("z"),
			},
		},
	},
	{
		Name: "hashing and a where reach a view and a copy, and a view that cannot take the where is left out",
		Ways: []Way{Full}, Only: withViews,
		Steps: []Step{{
			SQL: people + `UPDATE t SET name = 's3cr3t' WHERE id = 2; CREATE TABLE t_old AS SELECT * FROM t;
				CREATE VIEW v AS SELECT id, name, card AS pan FROM t; CREATE VIEW w AS SELECT name FROM t`,
			Tap: forT(replica.Settings{"hash_columns": []string{"card"}, "where": "id < 2"}),
			Want: Want{
				Absent: secret, Differs: true, Log: []string{"w is left out"},
				Query: `SELECT pan FROM {v} UNION ALL SELECT card FROM {t_old}`, Rows: []string{hashOf("s3cr3t-1"), hashOf("s3cr3t-1")},
			}.withoutTables("w"),
		}},
	},
	{
		Name: "an online migration's shadows are left out, and its swap keeps a renamed column guarded",
		Ways: []Way{Full, Log}, Only: []string{"postgres", "mysql", "mariadb"}, NeedsIDs: true,
		Steps: []Step{
			{SQL: people, Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}})},
			{
				SQL: `CREATE TABLE _t_gho (id int PRIMARY KEY, name varchar(20), pan varchar(40)); INSERT INTO _t_gho SELECT * FROM t;
					CREATE TABLE _t_ghc (id int PRIMARY KEY, hint text)`,
				Want: keptBack(lacking{"t": {"card"}}, "_t_gho is left out").withoutTables("_t_gho", "_t_ghc"),
			},
			{
				SQL:  `ALTER TABLE t RENAME TO _t_del; ALTER TABLE _t_gho RENAME TO t`,
				Want: keptBack(lacking{"t": {"pan"}}, `may be "card" under a new name`).withoutTables("_t_del"),
			},
		},
	},
	{
		Name: "a table that is named like a shadow and was being sent stays through a refresh",
		Ways: []Way{Full}, Only: []string{"sqlite"},
		Steps: []Step{
			{SQL: `CREATE TABLE _t_old (id int PRIMARY KEY, a text); INSERT INTO _t_old VALUES (1, 'x')`},
			{SQL: threeRows, Want: Want{Equal: []string{"t", "_t_old"}, AnyWay: true}},
			{SQL: `UPDATE _t_old SET a = 'y'`, Args: fullRefresh, Want: Want{Equal: []string{"t", "_t_old"}, AnyWay: true}},
		},
	},
	{
		Name: "an excluded table stays out through a rename, a view and a refresh, until it is asked for",
		Ways: []Way{Full, Log}, Only: withViews,
		Steps: []Step{
			{SQL: people + otherTable, Tap: replica.Settings{"exclude_tables": []string{"t"}}, Want: keptBack(lacking{"other": nil}).withoutTables("t")},
			{SQL: `ALTER TABLE t RENAME TO attic`, Want: keptBack(lacking{"other": nil}, "attic is left out").withoutTables("attic")},
			{SQL: `CREATE VIEW v AS SELECT card FROM attic`, Args: fullRefresh, Want: keptBack(lacking{"other": nil}).withoutTables("attic", "v")},
			{Tap: replica.Settings{"tables": []string{"attic", "other"}}, Want: Want{Equal: []string{"attic", "other"}, AnyWay: true}},
		},
	},
	{
		Name: "excluding a schema leaves in the tables of the same names in another",
		Ways: []Way{Full}, Only: []string{"postgres"},
		Steps: []Step{{
			SQL: threeRows + `CREATE SCHEMA staging; CREATE TABLE staging.t (LIKE t);` + otherTable,
			Tap: replica.Settings{"exclude_tables": []string{"staging.*"}}, Want: Want{Equal: []string{"t", "other"}},
		}},
	},
	{
		Name: "a table that is loaded under an excluded name and swapped in is sent",
		Ways: []Way{Full}, Only: withViews,
		Steps: []Step{
			{
				SQL: threeRows + `CREATE TABLE tmp_t (id int PRIMARY KEY, a text); INSERT INTO tmp_t VALUES (7, 'new')`,
				Tap: replica.Settings{"exclude_tables": []string{"tmp_*"}}, Want: Want{Equal: onlyT},
			},
			{SQL: `DROP TABLE t; ALTER TABLE tmp_t RENAME TO t`, Want: Want{AnyWay: true}},
		},
	},
	{
		Name: "a column whose name is used again stays out through a refresh",
		Ways: []Way{Full, Log},
		Steps: []Step{
			{SQL: people, Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}})},
			{
				SQL:  `ALTER TABLE t RENAME COLUMN card TO pan; ALTER TABLE t ADD COLUMN card varchar(40); UPDATE t SET card = 's3cr3t-new'`,
				Args: fullRefresh, Want: keptBack(lacking{"t": {"card", "pan"}}),
			},
			{Args: fullRefresh, Want: keptBack(lacking{"t": {"card", "pan"}})},
		},
	},
	{
		Name: "new columns stay out through a refresh, a view and a copy",
		Ways: []Way{Full, Log}, Only: withViews,
		Steps: []Step{
			{SQL: threeRows, Tap: replica.Settings{"new_columns": "exclude"}},
			{
				SQL:  `ALTER TABLE t ADD COLUMN b varchar(20); UPDATE t SET b = 's3cr3t'; CREATE VIEW v AS SELECT id, b AS c FROM t`,
				Want: keptBack(lacking{"t": {"b"}, "v": {"c"}}),
			},
			{
				SQL:  `ALTER TABLE t ADD COLUMN d varchar(20); UPDATE t SET d = 's3cr3t'; CREATE TABLE t_copy AS SELECT * FROM t`,
				Args: fullRefresh, Want: keptBack(lacking{"t": {"b", "d"}, "v": {"c"}, "t_copy": {"b", "d"}}),
			},
		},
	},
	{
		Name: "unguarded_columns lets through a new column that was taken for a guarded one",
		Ways: []Way{Full}, Only: []string{"mysql", "mariadb"},
		Steps: []Step{
			{SQL: people, Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}})},
			{SQL: `ALTER TABLE t ADD COLUMN town varchar(20) DEFAULT 'ulm' AFTER name`, Want: keptBack(lacking{"t": {"card", "town"}}, "unguarded_columns")},
			{Tap: forT(replica.Settings{"exclude_columns": []string{"card"}, "unguarded_columns": []string{"town"}}), Want: keptBack(lacking{"t": {"card"}})},
		},
	},
	{
		Name: "a guard follows partitions, children and materialized views",
		Ways: []Way{Full, Log}, Only: []string{"postgres"},
		Steps: []Step{
			{
				SQL: people + `CREATE TABLE child (PRIMARY KEY (id), x int, y int, z int, w int) INHERITS (t); INSERT INTO child VALUES (5, 'di', 's3cr3t-5');
					CREATE MATERIALIZED VIEW m AS SELECT id, to_jsonb(t) AS whole, card::text AS pan FROM t;
					CREATE VIEW r AS WITH RECURSIVE s (n, a, b) AS (SELECT 1, name::text, card::text FROM t UNION SELECT n + 1, b, a FROM s WHERE n < 2) SELECT n, a FROM s`,
				Tap: withoutCard, Want: keptBack(lacking{"child": {"card"}, "m": {"whole", "pan"}, "r": {"a"}}),
			},
			{
				SQL: `DROP VIEW r; ALTER TABLE child NO INHERIT t;
					CREATE TABLE everyone (card varchar(40), name varchar(20), id int PRIMARY KEY) PARTITION BY RANGE (id);
					ALTER TABLE everyone ATTACH PARTITION t FOR VALUES FROM (0) TO (10);
					CREATE TABLE later PARTITION OF everyone FOR VALUES FROM (10) TO (20); INSERT INTO everyone VALUES ('s3cr3t-11', 'eve', 11);
					CREATE VIEW v AS SELECT id, card AS pan FROM t`,
				Want: keptBack(lacking{"child": {"card"}, "everyone": {"card"}, "v": {"pan"}}),
			},
			{SQL: `ALTER TABLE everyone DETACH PARTITION later`, Want: keptBack(lacking{"everyone": {"card"}, "later": {"card"}})},
		},
	},
}

// guardScenariosOfDocuments are those for collections.
var guardScenariosOfDocuments = []Scenario{
	{
		Name: "new_columns keeps unlisted fields out of the document, and needs that list",
		Ways: []Way{Full, Log}, NotInto: ownDialect,
		Steps: []Step{
			{SQL: noRows, Put: []string{`{"id":1,"a":"x"}`}, Tap: replica.Settings{"new_columns": "exclude"}, Want: Want{Exit: 2, Log: []string{"promote"}}},
			{Tap: promote([]string{"id", "a"})},
			{
				Put:  []string{`{"id":2,"a":"y","b":"s3cr3t","document":"s3cr3t"}`},
				Want: Want{Absent: secret, Differs: true, Query: guarded + "2", Rows: []string{"y|y|NULL"}},
			},
		},
	},
	{
		Name: "a guard reaches a collection that is named as a copy",
		Ways: []Way{Full},
		Steps: []Step{{
			SQL: people + `CREATE TABLE t_backup (id int PRIMARY KEY, card text); INSERT INTO t_backup VALUES (1, 's3cr3t');
				CREATE TABLE t_games (id int PRIMARY KEY, card text); INSERT INTO t_games VALUES (1, 'ace')`,
			Tap:  withoutCard,
			Want: Want{Absent: secret, Equal: []string{"t_games"}, Query: `SELECT count(*) FROM {t_backup}`, Rows: []string{"1"}},
		}},
	},
}
