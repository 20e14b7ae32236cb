package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// follow measures the time from a commit in the source until a reader of the destination sees it.
// A million ROWS give 30 seconds of writes.
func follow(t *testing.T, b *bench) {
	// A transaction of 10 changes every 10 ms.
	const inserts, period = 6, 10 * time.Millisecond
	rows := max(b.rows/10, 10_000)
	committed := make([]time.Time, rows*3/100)
	source := fill(t, b.source(t), rows)
	p := pipeline(t, source, b.destination(t), "LOG_BASED")
	start(t, p.Segue(t, "run")).wait(t)
	highest := func() (id int) {
		must(t, p.Destination.DB.QueryRow("SELECT max(id) FROM orders").Scan(&id))
		return id
	}
	b.settle(t)
	running := start(t, p.Segue(t, "run", "--follow"))
	base := rows + 1
	source.Exec(t, insertOrders(source, base, base))
	await(t, "the first change", time.Minute, func() bool { return highest() == base })

	var writer errgroup.Group
	began := time.Now()
	writer.Go(func() error {
		for i := range committed {
			time.Sleep(time.Until(began.Add(time.Duration(i) * period)))
			// Updates keep to the lower half of the table, and deletes to the upper.
			_, err := source.DB.ExecContext(t.Context(), insertOrders(source, base+i*inserts+1, base+(i+1)*inserts)+fmt.Sprintf(`;
				UPDATE orders SET quantity = quantity + 1 WHERE id BETWEEN %d AND %[1]d + 2; DELETE FROM orders WHERE id = %d`, i*3+1, rows-i))
			if err != nil {
				t.Error(err)
				return err
			}
			committed[i] = time.Now()
		}
		return nil
	})
	var visible []time.Time
	await(t, "the last change", time.Duration(len(committed))*period+5*time.Minute, func() bool {
		for arrived := (highest() - base) / inserts; len(visible) < arrived; {
			visible = append(visible, time.Now())
		}
		return len(visible) == len(committed) || t.Failed()
	})
	must(t, writer.Wait())
	used := running.stop(t)
	digestOf(t, source, "orders").mustEqual(t, digestOf(t, p.Destination, "orders"+live))

	delays := make([]time.Duration, len(committed))
	for i := range delays {
		delays[i] = max(visible[i].Sub(committed[i]), 0)
	}
	slices.Sort(delays)
	percentile := func(n int) int64 { return delays[(len(delays)*n+99)/100-1].Milliseconds() }
	elapsed := committed[len(committed)-1].Sub(began) + period
	rate := float64(len(committed)*10) / elapsed.Seconds()
	b.limits = append(b.limits, b.row(
		fmt.Sprintf("`--follow` at %.0f changes a second for %.0f s: delay, polled every 10 ms", rate, elapsed.Seconds()),
		fmt.Sprintf("50%%: %d ms; 90%%: %d ms; 99%%: %d ms; all: %d ms", percentile(50), percentile(90), percentile(99), percentile(100)),
		verdict("99% within 1 s, at 1,000 a second", percentile(99) <= 1000 && rate >= 980)))
	b.addResources("Segue", used)
}
