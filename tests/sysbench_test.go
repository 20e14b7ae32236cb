package tests

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os/exec"
	"slices"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
)

const sysbenchRows = 40000

// TestKilledUnderSysbench kills the runner in its first copy and then while it streams, with
// sysbench updating, deleting and inserting throughout.
func TestKilledUnderSysbench(t *testing.T) {
	pairs := map[string][2]func(testing.TB) *servers.Database{
		"mysql into mysql":      {servers.MySQL, servers.MySQL},
		"mariadb into postgres": {servers.MariaDB, servers.Postgres},
	}
	for _, name := range servers.InTurn(t, slices.Sorted(maps.Keys(pairs))...) {
		pair := pairs[name]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random, source := seeded(t), pair[0](t)
			sysbench(t, source, "prepare").Wait(t).MustExit(t, 0)
			source.Exec(t, `CREATE TABLE marks (id int PRIMARY KEY)`)
			p := replica.New(t, source, pair[1](t))
			p.Tap["replication_method"], p.Target["hard_delete"] = "LOG_BASED", true

			checksum := func() string { return source.Rows(t, `SELECT sum(k) FROM sbtest1`)[0][0] }
			before := checksum()
			writers := sysbench(t, source, "--threads=2", "--rate=100", "--time=600", "--rand-type=uniform", "run")
			writers.Await(t, func() error {
				if checksum() == before {
					return errors.New("sysbench has written nothing")
				}
				return nil
			})

			for range 3 {
				run := p.Start(t, "--follow")
				run.Await(t, func() error { return copyHasStarted(t, p, run) })
				time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
				run.Kill(t).MustExit(t, 137)
			}
			p.Run(t)
			for mark := 1; mark <= 3; mark++ {
				run, marks := p.Start(t, "--follow"), p.Table(t, "marks")
				source.Exec(t, fmt.Sprintf(`INSERT INTO marks VALUES (%d)`, mark))
				run.Await(t, reaches(func() int { return count(p.Destination, marks) }, mark))
				time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
				run.Kill(t).MustExit(t, 137)
			}
			writers.Kill(t).MustExit(t, 137)
			// A commit that sysbench had sent may still be on its way.
			source.Exec(t, `LOCK TABLES sbtest1 WRITE, sbtest2 WRITE; UNLOCK TABLES`)

			last := p.Run(t)
			p.Equal(t)
			if rows := last.Summary(t).Rows; rows >= sysbenchRows {
				t.Errorf("the last run loaded %d rows, so it copied a table again\n%s", rows, last.Log)
			}
		})
	}
}

func sysbench(t *testing.T, db *servers.Database, args ...string) *replica.Process {
	t.Helper()
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	return replica.Start(t, exec.Command(servers.Sysbench(t), append([]string{
		"oltp_write_only", "--db-driver=mysql", "--mysql-host=" + address.Hostname(), "--mysql-port=" + address.Port(),
		"--mysql-user=" + address.User.Username(), "--mysql-password=" + password, "--mysql-db=" + db.Name,
		"--tables=2", fmt.Sprint("--table-size=", sysbenchRows),
	}, args...)...))
}
