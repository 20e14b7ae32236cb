package tests

import (
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestRowSecurityInTheDestinationHidesNoDelete(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.Postgres(t))
	p.Tap["replication_method"], p.Target["hard_delete"] = "LOG_BASED", true
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)`)
	p.Run(t)
	p.Destination.Exec(t, "ALTER TABLE "+p.Table(t, "t")+" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	p.Source.Exec(t, `DELETE FROM t WHERE id = 1`)
	p.Start(t).Wait(t).MustExit(t, 2, "row-level security", "BYPASSRLS")
	inspect(t, p, "check", 2, "could hide rows", "BYPASSRLS;")
	p.Destination.AdminExec(t, "ALTER ROLE "+p.Destination.Name+" BYPASSRLS")
	p.Run(t)
	p.Equal(t)
}
