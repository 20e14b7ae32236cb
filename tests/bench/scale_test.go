package bench

import (
	"fmt"
	"strings"
	"testing"

	"segue/tests/replica"
)

const (
	// memoryLimit is for each process.
	memoryLimit = 200e6
	// growthLimit is what still counts as linear: ten times the work in this many times the time.
	growthLimit = 12
)

// scale does a tenth of some work and then all of it, once each.
func (b *bench) scale(t *testing.T, format string, size int, run func(t *testing.T, size int) usage) {
	tenth := max(size/10, 1)
	small := trial(t, "tenth", func(t *testing.T) usage { return run(t, tenth) })
	large := trial(t, "all", func(t *testing.T) usage { return run(t, tenth*10) })
	work := fmt.Sprintf(format, tenth*10)
	var peak int64
	for _, p := range large.processes {
		peak = max(peak, p.peak)
	}
	growth := large.wall.Seconds() / small.wall.Seconds()
	b.limits = append(b.limits,
		b.row(work+": the largest process", megabytes(peak), verdict("Under "+megabytes(memoryLimit), peak < memoryLimit)),
		b.row(work+": time, against a tenth of that", fmt.Sprintf("%s / %s = %.1f×", seconds(large.wall), seconds(small.wall), growth),
			verdict(fmt.Sprintf("Linear, at most %d×", growthLimit), growth <= growthLimit)))
	b.addResources(fmt.Sprintf(format, tenth), small)
	b.addResources(work, large)
}

func manyRows(t *testing.T, b *bench) {
	b.scale(t, "A first copy of %d rows", b.rows*10, func(t *testing.T, rows int) usage {
		source := fill(t, b.source(t), rows)
		return b.segueCopy(source, digestOf(t, source, "orders"))(t)
	})
}

func largeTransaction(t *testing.T, b *bench) {
	b.scale(t, "One transaction of %d rows", b.rows*5, func(t *testing.T, rows int) usage {
		source := fill(t, b.source(t), 1)
		p := pipeline(t, source, b.destination(t), "LOG_BASED")
		start(t, p.Segue(t, "run")).wait(t)
		source.Exec(t, insertOrders(source, 2, rows+1))
		vacuum(t, source)
		return b.sync(t, p, digestOf(t, source, "orders"))
	})
}

// largeValues sends half of the values through a first copy and half through the log, and adds up the two runs.
func largeValues(t *testing.T, b *bench) {
	b.scale(t, "%d values of 1 MB", max(b.rows/1000, 20), func(t *testing.T, values int) (total usage) {
		source := b.source(t)
		source.Exec(t, "CREATE TABLE documents (id int PRIMARY KEY, body text)")
		p := pipeline(t, source, b.destination(t), "LOG_BASED")
		for _, ids := range [][2]int{{1, values / 2}, {values/2 + 1, values}} {
			// Hashes, because PostgreSQL would compress a repeated text to almost nothing.
			source.Exec(t, fmt.Sprintf(`INSERT INTO documents SELECT n, n || filler FROM generate_series(%d, %d) n,
				(SELECT string_agg(md5(i::text), '') AS filler FROM generate_series(1, 31250) i) f`, ids[0], ids[1]))
			used := b.timed(t, p.Segue(t, "run"))
			postgresDigest(t, source, "id || body", "documents").mustEqual(t, postgresDigest(t, p.Destination, "id || body", "documents"+live))
			total = usage{total.wall + used.wall, total.cpu + used.cpu, append(total.processes, used.processes...)}
		}
		return total
	})
}

func manyTables(t *testing.T, b *bench) {
	b.scale(t, "A first copy of %d tables of 100 rows", b.rows/1000, func(t *testing.T, tables int) usage {
		p := b.smallTables(t, tables)
		used := b.timed(t, p.Segue(t, "run"))
		smallTablesMustEqual(t, p, tables)
		return used
	})
}

func idleRun(t *testing.T, b *bench) {
	const tables = 100
	p := b.smallTables(t, tables)
	start(t, p.Segue(t, "run")).wait(t)
	runs := make([]usage, b.repeats)
	for i := range runs {
		runs[i] = b.timed(t, p.Segue(t, "run"))
	}
	smallTablesMustEqual(t, p, tables)
	b.limits = append(b.limits,
		b.row("A run with nothing to do, over 100 tables", spread(runs), verdict("Under 1 s", median(runs).wall.Seconds() < 1)))
	b.addResources("Segue", runs...)
}

// smallTables returns a pipeline from tables like orders. No two hold the same rows.
func (b *bench) smallTables(t testing.TB, tables int) *replica.Pipeline {
	source := b.source(t)
	for i := range tables {
		source.Exec(t, strings.ReplaceAll(postgresTable+"; "+insertOrders(source, i*100+1, i*100+100), "orders", smallTable(i)))
	}
	source.Exec(t, "ANALYZE")
	return pipeline(t, source, b.destination(t), "LOG_BASED")
}

func smallTable(i int) string { return fmt.Sprint("orders_", i) }

func smallTablesMustEqual(t testing.TB, p *replica.Pipeline, tables int) {
	for i := range tables {
		digestOf(t, p.Source, smallTable(i)).mustEqual(t, digestOf(t, p.Destination, smallTable(i)+live))
	}
}
