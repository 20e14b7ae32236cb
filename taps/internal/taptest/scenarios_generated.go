package taptest

import "segue/tests/replica"

var generatedScenarios = []Scenario{{
	Name: "a guard covers the columns that are generated from its own",
	Ways: []Way{Full, Log}, Only: withViews,
	Steps: []Step{
		{
			SQL: `CREATE TABLE t (id int PRIMARY KEY, name varchar(20), card varchar(40),
					loud varchar(20) GENERATED ALWAYS AS (upper(name)) STORED,
					pan varchar(40) GENERATED ALWAYS AS (replace(replace('-', '-', card), '-', ' ')) STORED);
				INSERT INTO t (id, name, card) VALUES (1, 'ann', 's3cr3t-1')`,
			Tap: withoutCard, Want: keptBack(lacking{"t": {"card", "pan"}}, "generated from", "unguarded_columns"),
		},
		{
			SQL:  `INSERT INTO t (id, name, card) VALUES (2, 'bob', 's3cr3t-2'); CREATE VIEW v AS SELECT id, pan AS p FROM t`,
			Want: keptBack(lacking{"t": {"card", "pan"}, "v": {"p"}}),
		},
		{
			Tap:  forT(replica.Settings{"exclude_columns": []string{"card"}, "unguarded_columns": []string{"pan"}}),
			Want: Want{Equal: []string{"t"}, Ignore: lacking{"t": {"card"}}, Lacks: lacking{"t": {"card"}}, AnyWay: true},
		},
	},
}}
