package taptest

var onlyPostgres = []string{"postgres"}

const partitioned = `CREATE TABLE t (id int PRIMARY KEY, a text) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20);
	INSERT INTO t VALUES (1, 'a'), (2, 'b'), (11, 'c'), (12, 'd')`

var copiesT = Want{Equal: onlyT, Recopied: onlyT}

// rewrites are changes of values that leave no rows in the log.
var rewrites = []Scenario{
	{
		Name: "ALTER TYPE USING after an update",
		Ways: []Way{Incremental, Log, BareLog, Following}, Cursor: "id", Only: onlyPostgres,
		Steps: []Step{
			{SQL: `CREATE TABLE t (id int PRIMARY KEY, p int); INSERT INTO t VALUES (1, 1), (2, 2)`},
			{
				SQL:  `UPDATE t SET p = 5 WHERE id = 1`,
				Then: []string{`ALTER TABLE t ALTER p TYPE int USING p * 100`},
				Want: Want{Recopied: onlyT, Log: []string{"rewritten"}},
			},
		},
	},
	{
		Name: "volatile defaults and generated columns",
		Ways: []Way{Log, Following}, Only: onlyPostgres,
		Steps: []Step{
			{SQL: threeRows},
			{
				SQL:  `UPDATE t SET a = 'x'; ALTER TABLE t ADD r float8 DEFAULT random(), ADD n serial; INSERT INTO t VALUES (4, 'y')`,
				Want: Want{Changes: []string{"t add_column r", "t add_column n"}, Recopied: onlyT},
			},
			{SQL: `ALTER TABLE t ADD g int GENERATED ALWAYS AS (id * 2) STORED`, Want: Want{Changes: []string{"t add_column g"}, Recopied: onlyT}},
			{
				SQL:  `ALTER TABLE t ADD at timestamptz DEFAULT now(), ADD tags text[] DEFAULT '{a,"b c"}', ADD j jsonb DEFAULT 'null', ADD far date DEFAULT 'infinity'`,
				Want: Want{Changes: []string{"t add_column at", "t add_column tags", "t add_column j", "t add_column far"}},
			},
		},
	},
	{
		Name: "VACUUM FULL and CLUSTER cause no copy",
		Ways: []Way{Log}, Only: onlyPostgres,
		Steps: []Step{
			{SQL: threeRows},
			{SQL: `UPDATE t SET a = 'x' WHERE id = 1`, Then: []string{`VACUUM FULL t`, `UPDATE t SET a = 'y' WHERE id = 2`, `CLUSTER t USING t_pkey`}},
			{SQL: `ALTER TABLE t ADD n int DEFAULT 5`, Want: Want{Changes: []string{"t add_column n"}}},
			{SQL: `VACUUM FULL t`, Then: []string{`DELETE FROM t WHERE id = 3`}},
			{SQL: `ALTER TABLE t ADD m int DEFAULT 5`, Want: Want{Changes: []string{"t add_column m"}}},
			{SQL: `ALTER TABLE t ALTER m TYPE int USING m + id`, Want: copiesT},
		},
	},
	{
		Name: "enum labels",
		Ways: []Way{Log}, Only: onlyPostgres,
		Steps: []Step{
			{SQL: `CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE TABLE t (id int PRIMARY KEY, m mood); INSERT INTO t VALUES (1, 'ok')`},
			{SQL: `ALTER TYPE mood ADD VALUE 'glad'`, Then: []string{`INSERT INTO t VALUES (2, 'glad')`}},
			{SQL: `ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'`, Want: copiesT},
			{
				Then: []string{`ALTER TYPE mood RENAME VALUE 'sad' TO 'low'`, `INSERT INTO t VALUES (3, 'low')`, `ALTER TYPE mood RENAME VALUE 'low' TO 'sad'`},
				Want: copiesT,
			},
			{
				Then: []string{`ALTER TYPE mood ADD VALUE 'typo'`, `INSERT INTO t VALUES (4, 'typo')`, `ALTER TYPE mood RENAME VALUE 'typo' TO 'calm'`},
				Want: copiesT,
			},
		},
	},
	{
		Name: "labels and fields inside other types",
		Ways: []Way{Log, Following}, Only: onlyPostgres,
		Steps: []Step{
			{SQL: `CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (n int); CREATE DOMAIN moods AS mood[];
				CREATE TABLE t (id int PRIMARY KEY, m moods, p pair); INSERT INTO t VALUES (1, '{ok}', '(1)')`},
			{SQL: `ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'`, Want: copiesT},
			{SQL: `ALTER TYPE pair ADD ATTRIBUTE s text`, Want: copiesT},
		},
	},
	{
		Name: "partitions attached, detached and truncated",
		Ways: []Way{Log, Following}, Only: onlyPostgres,
		Steps: []Step{
			{SQL: partitioned, Tap: map[string]any{"tables": onlyT}, Want: Want{Equal: onlyT}},
			{
				SQL:  `CREATE TABLE full_one (LIKE t); INSERT INTO full_one VALUES (21, 'e'); ALTER TABLE t ATTACH PARTITION full_one FOR VALUES FROM (20) TO (30)`,
				Want: copiesT,
			},
			{SQL: `ALTER TABLE t DETACH PARTITION low; DELETE FROM low WHERE id = 1; ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)`, Want: copiesT},
			{SQL: `TRUNCATE high`, Want: copiesT},
			{SQL: `ALTER TABLE t DETACH PARTITION low`, Want: copiesT},
			{SQL: `ALTER TABLE t ADD n int DEFAULT 5; INSERT INTO t VALUES (13, 'f', 6)`, Want: Want{Equal: onlyT, Changes: []string{"t add_column n"}}},
		},
	},
	{
		Name: "a partition that comes and goes while stopped",
		Ways: []Way{Log}, Only: onlyPostgres,
		Steps: []Step{
			{SQL: partitioned},
			{
				Then: []string{`CREATE TABLE brief PARTITION OF t FOR VALUES FROM (20) TO (30)`, `INSERT INTO t VALUES (21, 'e')`, `DROP TABLE brief`},
				Want: Want{AnyWay: true},
			},
		},
	},
}
