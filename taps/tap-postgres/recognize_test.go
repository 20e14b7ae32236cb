package main

import (
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// The pool connects again without a word, so the run itself must notice that the name now stands for another database.
func TestADatabaseThatIsSwappedWhileFollowingIsRefused(t *testing.T) {
	t.Parallel()
	production, staging, third := servers.Postgres(t), servers.Postgres(t), servers.Postgres(t)
	production.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t VALUES (1, 'one')`)
	staging.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text); GRANT SELECT ON t TO PUBLIC`)
	p := replica.New(t, production, servers.SQLite(t))
	p.Tap["streams"] = replica.Settings{"t": replica.Settings{"replication_key": "id"}}
	run := p.Start(t, "--follow")
	run.Await(t, func() error { return p.Compare() })

	swap := func() {
		a, b := production.Name, staging.Name
		third.AdminExec(t, `DO $$ BEGIN
			PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname IN ('`+a+`', '`+b+`');
			ALTER DATABASE `+a+` RENAME TO away_`+a+`; ALTER DATABASE `+b+` RENAME TO `+a+`; ALTER DATABASE away_`+a+` RENAME TO `+b+`;
		END $$`)
	}
	swap()
	result := run.Wait(t)
	swap()
	result.MustExit(t, 5, "another database")
	p.Equal(t)
}
