package bench

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"segue/tests/replica"
	"segue/tests/servers"
)

// pipeline has default settings but for the method.
func pipeline(t testing.TB, source, destination *servers.Database, method string) *replica.Pipeline {
	p := replica.New(t, source, destination)
	p.Tap["replication_method"] = method
	return p
}

// sync times `segue run`, and checks the copy of orders.
func (b *bench) sync(t testing.TB, p *replica.Pipeline, want digest) usage {
	used := b.timed(t, p.Segue(t, "run"))
	want.mustEqual(t, digestOf(t, p.Destination, p.Table(t, "orders")+live))
	return used
}

// segueCopy is a first copy with LOG_BASED, into a new PostgreSQL database.
func (b *bench) segueCopy(source *servers.Database, want digest) func(*testing.T) usage {
	return func(t *testing.T) usage {
		p := pipeline(t, source, b.destination(t), "LOG_BASED")
		used := b.sync(t, p, want)
		start(t, p.Segue(t, "teardown")).wait(t)
		return used
	}
}

func psql(t testing.TB, db *servers.Database, statements ...string) *exec.Cmd {
	args := []string{"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--dbname=" + db.URL}
	for _, statement := range statements {
		args = append(args, "--command="+statement)
	}
	return exec.Command(servers.PostgresTool(t, "psql"), args...)
}

// psqlCopy copies orders into a keyed table of a new database.
func (b *bench) psqlCopy(t testing.TB, source *servers.Database) (*servers.Database, usage) {
	destination := b.destination(t)
	destination.Exec(t, postgresTable)
	return destination, b.timed(t, psql(t, source, "COPY orders TO STDOUT"), psql(t, destination, "COPY orders FROM STDIN"))
}

func firstCopy(t *testing.T, b *bench) {
	source, want := b.fixture(t, "postgres")
	b.compare(t, contest{
		work: "PostgreSQL → PostgreSQL, first copy", baseline: "`psql COPY \\| psql COPY`", must: 1, aim: 0.7,
		ours: b.segueCopy(source, want),
		theirs: func(t *testing.T) usage {
			destination, used := b.psqlCopy(t, source)
			want.mustEqual(t, digestOf(t, destination, "orders"))
			return used
		},
	})
}

// follower is a source with a copy by Segue, which falls behind by a new backlog in each round.
type follower struct {
	backlog
	pipeline *replica.Pipeline
	want     digest
}

func (b *bench) newFollower(t testing.TB) *follower {
	source := fill(t, b.source(t), b.rows)
	// A vacuum would fill the log after the backlog, which only a reader that goes on to the head pays for.
	source.Exec(t, "ALTER TABLE orders SET (autovacuum_enabled = false)")
	f := &follower{backlog: backlog{db: source, rows: b.rows}, pipeline: pipeline(t, source, b.destination(t), "LOG_BASED")}
	start(t, f.pipeline.Segue(t, "run")).wait(t)
	return f
}

func (f *follower) fallBehind(t testing.TB) {
	f.write(t)
	vacuum(t, f.pipeline.Destination)
	f.want = digestOf(t, f.db, "orders")
}

func catchUp(t *testing.T, b *bench) {
	f := b.newFollower(t)
	subscriber, _ := b.psqlCopy(t, f.db)
	f.db.Exec(t, "CREATE PUBLICATION native FOR TABLE orders")
	subscriber.AdminExec(t, "CREATE SUBSCRIPTION native CONNECTION '"+f.db.URL+"' PUBLICATION native WITH (copy_data = false, enabled = false)")
	t.Cleanup(func() { subscriber.AdminExec(t, "DROP SUBSCRIPTION native") })
	var disabled time.Time
	b.compare(t, contest{
		work: fmt.Sprintf("Catching up on %d changes", f.changes()), baseline: "A native subscription", must: 1, aim: 0.6,
		before: func(t *testing.T) { f.fallBehind(t); vacuum(t, subscriber) },
		ours:   func(t *testing.T) usage { return b.sync(t, f.pipeline, f.want) },
		theirs: func(t *testing.T) usage {
			// The server starts a worker only once per wal_retrieve_retry_interval, and that wait is not work.
			time.Sleep(time.Until(disabled.Add(5 * time.Second)))
			admin := subscriber.Admin(t)
			b.settle(t)
			began := time.Now()
			_, err := admin.Exec("ALTER SUBSCRIPTION native ENABLE")
			must(t, err)
			await(t, "the subscription", 30*time.Minute, func() (arrived bool) {
				must(t, admin.QueryRow("SELECT EXISTS (SELECT FROM orders WHERE id = $1)", f.lastID()).Scan(&arrived))
				return arrived
			})
			used := usage{wall: time.Since(began)}
			f.want.mustEqual(t, digestOf(t, subscriber, "orders"))
			// Otherwise the next round would start by decoding this backlog again.
			head := f.db.Rows(t, "SELECT pg_current_wal_flush_lsn()")[0][0]
			await(t, "the subscription to confirm", time.Minute, func() bool {
				return f.db.Rows(t, "SELECT confirmed_flush_lsn >= '"+head+"' FROM pg_replication_slots WHERE slot_name = 'native'")[0][0] == "t"
			})
			subscriber.AdminExec(t, "ALTER SUBSCRIPTION native DISABLE")
			disabled = time.Now()
			return used
		},
	})
}

const upsert = `INSERT INTO orders SELECT * FROM incoming ON CONFLICT (id) DO UPDATE SET
	(quantity, code, amount, note, created_at, updated_at, active, attributes, score) = (excluded.quantity, excluded.code,
	excluded.amount, excluded.note, excluded.created_at, excluded.updated_at, excluded.active, excluded.attributes, excluded.score)`

func reload(t *testing.T, b *bench) {
	source, want := b.fixture(t, "postgres")
	p := pipeline(t, source, b.destination(t), "FULL_TABLE")
	start(t, p.Segue(t, "run")).wait(t)
	plain, _ := b.psqlCopy(t, source)
	b.compare(t, contest{
		work: "Loading all rows again", baseline: "COPY to a temporary table, then upsert", must: 1.2, aim: 1,
		before: func(t *testing.T) {
			// A few rows are spoiled, or a run that did nothing would pass the check.
			for _, db := range []*servers.Database{p.Destination, plain} {
				db.Exec(t, "UPDATE orders SET quantity = -1 WHERE id % 1000 = 0")
				vacuum(t, db)
			}
		},
		// Autovacuum must not clean up after one run during the next.
		ours: func(t *testing.T) usage {
			defer vacuum(t, p.Destination)
			return b.sync(t, p, want)
		},
		theirs: func(t *testing.T) usage {
			defer vacuum(t, plain)
			used := b.timed(t, psql(t, source, "COPY orders TO STDOUT"),
				psql(t, plain, "CREATE TEMPORARY TABLE incoming (LIKE orders)", "COPY incoming FROM STDIN", upsert))
			want.mustEqual(t, digestOf(t, plain, "orders"))
			return used
		},
	})
}
