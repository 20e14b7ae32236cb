package main

import (
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestANotNullThatIsNotValidMakesNoKey(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	if p.Source.Rows(t, `SELECT 1 WHERE current_setting('server_version_num')::int >= 180000`) == nil {
		t.Skip("NOT NULL ... NOT VALID needs PostgreSQL 18")
	}
	p.Source.Exec(t, `CREATE TABLE t (code int UNIQUE, v text); INSERT INTO t VALUES (1, 'a'), (NULL, 'b'), (NULL, 'c');
		ALTER TABLE t ADD CONSTRAINT has_code NOT NULL code NOT VALID`)
	p.Run(t)
	p.Equal(t)

	p.Source.Exec(t, `UPDATE t SET code = ascii(v) WHERE code IS NULL; ALTER TABLE t VALIDATE CONSTRAINT has_code`)
	p.Run(t)
	p.Equal(t)
	if p.Destination.Rows(t, `SELECT 1 FROM pragma_table_info('t') WHERE name = 'code' AND pk > 0`) == nil {
		t.Error("the validated column has not become the key")
	}
}
