package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"segue/tests/replica"
	"segue/tests/servers"
)

// grantedColumns returns a pipeline whose user may read t's id and name, and excludes its card.
func grantedColumns(t *testing.T, create string) *replica.Pipeline {
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	asAdmin(t, p.Source, create+`; INSERT INTO t VALUES (1, 'ann', 'x'), (2, 'bo', 'y'); GRANT SELECT (id, name) ON t TO PUBLIC`)
	p.Tap["streams"] = replica.Settings{"t": replica.Settings{"exclude_columns": []string{"card"}}}
	return p
}

const (
	peopleTable       = `CREATE TABLE t (id int PRIMARY KEY, name text, card text)`
	partitionedPeople = peopleTable + ` PARTITION BY RANGE (id); CREATE TABLE t_all PARTITION OF t DEFAULT`
)

func TestAGrantOnTheColumnsThatAreSentIsEnough(t *testing.T) {
	t.Parallel()
	p := grantedColumns(t, peopleTable)
	p.Tap["replication_method"] = "LOG_BASED"
	guards := p.Tap["streams"]
	delete(p.Tap, "streams")
	p.Start(t).Wait(t).MustExit(t, 2, "GRANT SELECT")

	p.Tap["streams"] = guards
	log := p.Start(t).Wait(t).MustExit(t, 2, "ALTER PUBLICATION").Log
	publish, _, _ := strings.Cut(log[strings.Index(log, "CREATE PUBLICATION"):], "\n")
	asAdmin(t, p.Source, publish)
	p.Run(t)
	asAdmin(t, p.Source, `UPDATE t SET name = 'cy' WHERE id = 2`)
	p.Run(t)
	expectCopied(t, p, "SELECT id, name FROM t", "SELECT id, name FROM t")
	replica.Start(t, p.Segue(t, "verify")).Wait(t).MustExit(t, 0)
}

// The DDL commits while the tap, which already has its snapshot, waits for the table's lock.
func TestDDLBetweenTheSnapshotAndTheLock(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ create, ddl string }{
		"a rewrite":              {peopleTable, `ALTER TABLE t ADD COLUMN noise float DEFAULT random(); ALTER TABLE t DROP COLUMN noise`},
		"a partition is emptied": {partitionedPeople, `TRUNCATE t; INSERT INTO t VALUES (3, 'cy', 'z')`},
		"a column is replaced": {peopleTable, `ALTER TABLE t DROP COLUMN name; ALTER TABLE t ADD COLUMN name text;
			UPDATE t SET name = 'new'; GRANT SELECT (name) ON t TO PUBLIC`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "a rewrite" {
				servers.OnlyInMatrix(t)
			}
			p := grantedColumns(t, c.create)
			admin, err := pgx.Connect(t.Context(), p.Source.AdminURL)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = admin.Close(t.Context()) }()
			if _, err := admin.Exec(t.Context(), "BEGIN; "+c.ddl); err != nil {
				t.Fatal(err)
			}
			run := p.Start(t)
			run.Await(t, func() error {
				if p.Source.Rows(t, `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`) == nil {
					return errors.New("the tap is not waiting for the table")
				}
				return nil
			})
			if _, err := admin.Exec(t.Context(), "COMMIT"); err != nil {
				t.Fatal(err)
			}
			run.Wait(t).MustExit(t, 0)
			expectCopied(t, p, "SELECT id, name FROM t", "SELECT id, name FROM t")
		})
	}
}
