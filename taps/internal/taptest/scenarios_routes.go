package taptest

import "segue/tests/replica"

const partitionedEvents = `CREATE TABLE ev (id int PRIMARY KEY, name varchar(20), card varchar(40)) PARTITION BY RANGE (id);
	CREATE TABLE ev_eu PARTITION OF ev FOR VALUES FROM (10) TO (20); INSERT INTO ev VALUES (10, 'di', 'open');`

func excluding(tables ...string) replica.Settings { return replica.Settings{"exclude_tables": tables} }

// refusal wants exit 2 with the phrases, and the secret nowhere.
func refusal(log ...string) Want { return Want{Exit: 2, Log: log, Absent: secret, AnyWay: true} }

// routeScenarios are the less direct ways around a guard, and the settings that seem to guard more than they do.
var routeScenarios = []Scenario{
	{
		Name: "an excluded table stays out when it is renamed and altered at once",
		Ways: []Way{Full, Log}, Only: withViews,
		Steps: []Step{
			{
				SQL: `CREATE TABLE tokens (id int PRIMARY KEY, token varchar(40)); INSERT INTO tokens VALUES (1, 's3cr3t');` + otherTable,
				Tap: excluding("tokens"), Want: keptBack(lacking{"other": nil}),
			},
			{
				SQL:  `ALTER TABLE tokens RENAME TO api_keys; ALTER TABLE api_keys ADD COLUMN exp int`,
				Want: keptBack(lacking{"other": nil}, "api_keys is left out").withoutTables("api_keys"),
			},
			{SQL: `INSERT INTO api_keys VALUES (2, 's3cr3t', 1)`, Want: keptBack(lacking{"other": nil}).withoutTables("api_keys")},
		},
	},
	{
		Name: "a guarded table that is gone stops no new table, and guards its column in one that came as it went",
		Ways: []Way{Full}, Only: withViews,
		Steps: []Step{
			{SQL: people + otherTable, Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}})},
			{
				SQL:  `CREATE TABLE wallets (id int PRIMARY KEY, card varchar(40)); INSERT INTO wallets SELECT id, card FROM t; DROP TABLE t`,
				Want: keptBack(lacking{"wallets": {"card"}}),
			},
			{SQL: `DROP TABLE wallets`, Want: keptBack(lacking{"other": nil}, "there is no such table")},
			{SQL: `CREATE TABLE games (n int PRIMARY KEY, card varchar(40)); INSERT INTO games VALUES (1, 'ace')`, Want: keptBack(lacking{"games": nil})},
		},
	},
	{
		Name: "a guard on a partition alone is refused",
		Ways: []Way{Log}, Only: []string{"postgres"},
		Steps: []Step{
			{SQL: partitionedEvents + people, Tap: excluding("t"), Want: keptBack(lacking{"ev": nil})},
			{SQL: `ALTER TABLE t RENAME TO ev_us; ALTER TABLE ev ATTACH PARTITION ev_us FOR VALUES FROM (0) TO (10)`, Want: refusal("is a partition of public.ev")},
			{Tap: excluding("ev_us"), Want: refusal("public.ev_us is a partition of public.ev", "a where")},
			{
				Tap:  replica.Settings{"exclude_tables": []string{}, "streams": replica.Settings{"ev_us": replica.Settings{"exclude_columns": []string{"card"}}}},
				Want: refusal("public.ev_us is a partition of public.ev", "under streams"),
			},
			{Tap: replica.Settings{"streams": replica.Settings{"ev": replica.Settings{"exclude_columns": []string{"card"}}}}, Want: Want{
				Absent: secret, Equal: []string{"ev"}, Ignore: lacking{"ev": {"card"}}, AnyWay: true,
			}},
		},
	},
	{
		Name: "a guard reaches a full-text index of the table, and its vocabulary",
		Ways: []Way{Full}, Only: []string{"sqlite"},
		Steps: []Step{{
			SQL: people + `CREATE VIRTUAL TABLE pf USING fts5(name, card, content = 'T', content_rowid=id); INSERT INTO pf (pf) VALUES ('rebuild');
				CREATE VIRTUAL TABLE words USING fts5vocab(pf, row)`,
			Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}, "pf": {"card"}}).withoutTables("words"),
		}},
	},
	{
		Name: "a guard reaches a view through the bodies of functions",
		Ways: []Way{Full}, Only: []string{"postgres"},
		Steps: []Step{{
			SQL: people + `CREATE FUNCTION card_of(n int) RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT card FROM t WHERE id = n; END;
				CREATE FUNCTION outer_card(n int) RETURNS text LANGUAGE sql RETURN card_of(n);
				CREATE FUNCTION row_of(n int) RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT t::text FROM t WHERE id = n; END;
				CREATE FUNCTION name_of(n int) RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT name FROM t WHERE id = n; END;
				CREATE VIEW v AS SELECT n, card_of(n) AS a, outer_card(n) AS b, row_of(n) AS c, name_of(n) AS d FROM generate_series(1, 2) n`,
			Tap: withoutCard, Want: keptBack(lacking{"t": {"card"}, "v": {"a", "b", "c"}}),
		}},
	},
	{
		Name: "a guard erases the kept column that had the same values under an earlier name",
		Ways: []Way{Full}, Only: []string{"sqlite"},
		Steps: []Step{
			{SQL: people},
			{SQL: `ALTER TABLE t RENAME COLUMN card TO pan; ALTER TABLE t DROP COLUMN name`, Want: Want{Ignore: lacking{"t": {"card", "name"}}, AnyWay: true}},
			{Tap: forT(replica.Settings{"exclude_columns": []string{"pan"}}), Want: Want{
				Ignore: lacking{"t": {"card", "name", "pan"}}, AnyWay: true, Log: []string{`the kept column "name"`, "= NULL WHERE"},
				Query: `SELECT count(card), count(pan), count(name) FROM {t}`, Rows: []string{"0|0|2"},
			}},
		},
	},
	{
		Name: "a schema's name in exclude_tables is refused",
		Ways: []Way{Full}, Only: []string{"postgres"},
		Steps: []Step{
			{
				SQL: threeRows + `CREATE SCHEMA archive; CREATE TABLE archive.cards AS SELECT 's3cr3t' AS card`,
				Tap: excluding("archive"), Want: Want{Exit: 2, Log: []string{`"archive.*"`}, AnyWay: true},
			},
			{Tap: excluding("archive.*"), Want: keptBack(lacking{"t": nil})},
		},
	},
	{
		Name: "a where that the source refuses is an error in the settings",
		Ways: []Way{Full, Log}, Only: withViews,
		Steps: []Step{
			{SQL: threeRows, Tap: forT(replica.Settings{"where": "id >"}), Want: Want{Exit: 2, Log: []string{"Correct the where"}, AnyWay: true}},
			{Tap: forT(replica.Settings{"where": "id > 0"}), Want: Want{AnyWay: true}},
			{SQL: `UPDATE t SET a = 'z'`, Tap: forT(replica.Settings{"where": "missing > 0"}), Want: Want{Exit: 2, Log: []string{"Correct the where"}, AnyWay: true}},
			{Tap: forT(replica.Settings{"where": "id > 0"}), Want: Want{AnyWay: true}},
		},
	},
	{
		Name: "excluding a loaded table says that its rows stay",
		Ways: []Way{Full}, Only: withViews,
		Steps: []Step{
			{SQL: threeRows + otherTable},
			{Tap: excluding("t"), Want: Want{Equal: []string{"t", "other"}, AnyWay: true, Log: []string{"the rows that were loaded stay"}}},
		},
	},
}
