package taptest

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"segue/tests/replica"
)

// workload writes to a pipeline's source and changes its schema, at random, in the background.
type workload struct {
	*story
	source Source
	// random is for the fault. The background has its own.
	random *rand.Rand
	// change makes one random change. A fault may replace it while the workload is stopped.
	change func() error
	// pause is the longest wait between two changes.
	pause   time.Duration
	mayFail bool
	// halt is nil while stopped. outcome carries the background's error.
	halt    chan struct{}
	outcome chan error
}

func (s Source) newWorkload(t *testing.T, p *replica.Pipeline, seed uint64, mayFail bool) *workload {
	w := &workload{story: newStory(t, p), source: s, random: rand.New(rand.NewPCG(seed, 0)), pause: 200 * time.Millisecond, mayFail: mayFail}
	p.Tap["replication_method"], p.Target["on_drop"], p.Target["hard_delete"] = s.bestMethod(), "drop", w.random.IntN(2) == 0
	random := rand.New(rand.NewPCG(seed, 1))
	if s.Documents {
		w.change = newCollections(t, p, w.story, random).change
	} else {
		w.change = w.tables(t, random)
	}
	t.Cleanup(func() { w.stop(t) })
	return w
}

// tables makes the model's tables, and two whose shape stays: steady, and keyless with its equal rows.
func (w *workload) tables(t *testing.T, random *rand.Rand) (change func() error) {
	model := &database{random: random, spelling: w.source.Spelling}
	must(t, w.exec(`CREATE TABLE steady (id int PRIMARY KEY, n int)`, `INSERT INTO steady SELECT i, 0`+Series(firstChunk+500),
		`CREATE TABLE keyless (id int, n int)`, `INSERT INTO keyless SELECT i % 20, 0`+Series(60)))
	if w.source.Kind == "postgres" {
		must(t, w.exec(`ALTER TABLE keyless REPLICA IDENTITY FULL`))
	}
	return func() (err error) {
		switch n := random.IntN(20); {
		case len(model.tables) == 0:
			if err = w.exec(`DROP TABLE IF EXISTS fresh`, `DROP TABLE IF EXISTS retired`); err == nil {
				err = w.exec(append(model.create(), model.create()...)...)
			}
		case n < 4:
			return w.exec(fmt.Sprintf(`UPDATE steady SET n = n + 1 WHERE id %% 97 = %d`, random.IntN(97)))
		case n < 7:
			return w.exec(fmt.Sprintf(`INSERT INTO keyless VALUES (%[1]d, 0), (%[1]d, 0)`, random.IntN(20)))
		case n == 7:
			return w.exec(fmt.Sprintf(`UPDATE keyless SET n = n + 1 WHERE id = %d`, random.IntN(20)),
				fmt.Sprintf(`DELETE FROM keyless WHERE id = %d`, random.IntN(40)))
		default:
			err = w.exec(model.change()...)
		}
		if err != nil && len(model.tables) > 0 {
			// What took effect is unknown. The tables stay, to be compared, and the model goes on with new ones.
			model.tables, model.suffix = nil, fmt.Sprint(model.lastID)
		}
		return err
	}
}

// exec runs statements in the source, each as a transaction, up to the first that fails.
func (w *workload) exec(statements ...string) error {
	for _, statement := range statements {
		if w.source.Kind == "sqlite" {
			statement = "BEGIN IMMEDIATE; " + w.source.Translate(statement) + "; COMMIT"
		}
		w.tell(statement)
		if _, err := w.pipeline.Source.DB.Exec(statement); err != nil && !isVacuumFlaw(statement, err) {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// step makes one change, and returns its error unless the fault allows for that.
func (w *workload) step() error {
	err := w.change()
	if err != nil && w.mayFail {
		w.tell("-- failed: " + err.Error())
		return nil
	}
	return err
}

// burst makes some changes at once. The workload must be stopped.
func (w *workload) burst(t *testing.T, changes int) {
	t.Helper()
	for range changes {
		must(t, w.step())
	}
}

// start begins the changes in the background, unless they are going on.
func (w *workload) start() {
	if w.halt != nil {
		return
	}
	halt, outcome, pause := make(chan struct{}), make(chan error, 1), w.pause
	w.halt, w.outcome = halt, outcome
	go func() {
		defer close(outcome)
		for {
			if err := w.step(); err != nil {
				outcome <- err
				return
			}
			select {
			case <-halt:
				return
			case <-time.After(rand.N(pause)):
			}
		}
	}()
}

// stop returns once no change is under way.
func (w *workload) stop(t *testing.T) {
	t.Helper()
	if w.halt == nil {
		return
	}
	close(w.halt)
	w.halt = nil
	select {
	case err := <-w.outcome:
		must(t, err)
	case <-time.After(time.Minute):
		t.Fatal("a change of the source has not ended after a minute")
	}
}

// converge stops the changes, and requires that one run succeeds and leaves the destination equal to the source.
func (w *workload) converge(t *testing.T) {
	t.Helper()
	w.stop(t)
	w.ended(t, "a whole run", w.pipeline.Start(t).Wait(t), 0)
	w.pipeline.Equal(t)
}
