package main

import (
	"slices"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
)

func TestStartFromThePast(t *testing.T) {
	t.Parallel()
	source := servers.NewMariaDB(t).Database(t)
	source.Exec(t, threeRows+`; CREATE TABLE moved (id int PRIMARY KEY, a int, b int); INSERT INTO moved VALUES (1, 10, 100)`)
	source.AdminExec(t, `FLUSH BINARY LOGS`)
	status := source.Rows(t, `SHOW MASTER STATUS`)[0]
	starts := []string{status[0] + ":" + status[1], source.Rows(t, `SELECT @@gtid_binlog_pos`)[0][0], time.Now().Add(time.Minute).Format(time.RFC3339)}
	source.Exec(t, `INSERT INTO t (id) VALUES (4); INSERT INTO moved VALUES (2, 20, 200); ALTER TABLE moved MODIFY b int AFTER id`)
	for _, start := range starts {
		p := replica.New(t, source, servers.SQLite(t))
		p.Tap["replication_method"], p.Tap["start_from"] = "LOG_BASED", start
		p.Run(t)
		if ids := slices.Concat(p.Destination.Rows(t, `SELECT id FROM t`)...); !slices.Equal(ids, []string{"4"}) {
			t.Errorf("from %s: the rows are %v, want only 4", start, ids)
		}
		// Today's columns would have swapped the values of its older row.
		p.Equal(t, "moved")
	}
	p := replica.New(t, source, servers.SQLite(t))
	p.Tap["replication_method"], p.Tap["start_from"] = "LOG_BASED", "2001-01-01"
	p.Start(t).Wait(t).MustExit(t, 5, "start_from")
}
