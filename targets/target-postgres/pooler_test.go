package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
	"segue/tests/servers"
)

func TestSuiteThroughAPooler(t *testing.T) {
	servers.OnlyInMatrix(t)
	pooled := destination
	pooled.Open = func(t testing.TB) *servers.Database { return servers.PgBouncer(t, servers.Postgres(t), 3) }
	suite.Run(t, pooled)
}
