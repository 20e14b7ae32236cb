package main

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"segue/taps/internal/taptest"
	"segue/tests/replica"
	"segue/tests/servers"
)

// heldRun is a run from the destination's state whose tap gets only as far as the test reads.
type heldRun struct {
	output *bufio.Reader
	// stop asks the tap to end at its next safe point, and load lets it end and loads all that it sent.
	stop, load func()
}

func startHeld(t *testing.T, p *replica.Pipeline) heldRun {
	stored := replica.Start(t, p.TargetCommand(t, "state", "show")).Wait(t).MustExit(t, 0).Stdout
	tap := p.TapCommand(t, "--exactly-once", "--state", "/dev/stdin")
	tap.Stdin = strings.NewReader(stored)
	stdout, err := tap.StdoutPipe()
	if err == nil {
		err = tap.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tap.Process.Kill() })
	var sent bytes.Buffer
	output := bufio.NewReader(io.TeeReader(stdout, &sent))
	return heldRun{output: output, stop: func() {
		_ = tap.Process.Signal(syscall.SIGTERM)
		time.Sleep(300 * time.Millisecond)
	}, load: func() {
		_, _ = io.Copy(io.Discard, output)
		_ = tap.Wait() // it may have been told to stop, and the target fails if it died
		target := p.TargetCommand(t)
		target.Stdin = &sent
		replica.Start(t, target).Wait(t).MustExit(t, 0)
	}}
}

// readTo reports whether a line came that has the text.
func (r heldRun) readTo(text string) bool {
	for {
		if line, err := r.output.ReadString('\n'); err != nil || strings.Contains(line, text) {
			return err == nil
		}
	}
}

// interruptReplay stops a run in a large row, which fills the pipe and holds the tap until its drain is over time.
func interruptReplay(t *testing.T, p *replica.Pipeline) {
	run := startHeld(t, p)
	_, _ = run.output.Discard(100_000)
	run.stop()
	run.load()
}

// queue runs statements whose first waits for the read that is under way. It returns once that one does.
func queue(t *testing.T, source *servers.Database, statements string) (wait func()) {
	done := make(chan error, 1)
	go func() {
		_, err := source.DB.Exec(statements)
		done <- err
	}()
	for len(done) == 0 && source.Rows(t, suites[0].Blocked) == nil {
		time.Sleep(5 * time.Millisecond)
	}
	return func() {
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	}
}

func TestAChunkOfAnotherTableIsNoticed(t *testing.T) {
	for name, sequel := range map[string]func(*testing.T, *replica.Pipeline, heldRun){
		"swapped back across an interrupted replay": func(t *testing.T, p *replica.Pipeline, run heldRun) {
			run.stop()
			run.load()
			p.Source.Exec(t, `UPDATE away SET a = repeat('x', 4000000) WHERE id = 1; RENAME TABLE t TO impostor, away TO t`)
			interruptReplay(t, p)
			p.Run(t)
			p.Equal(t, "t")
		},
		"gone again, while the table keeps its new name": func(t *testing.T, p *replica.Pipeline, run heldRun) {
			dropped := queue(t, p.Source, `DROP TABLE t`)
			run.load()
			dropped()
			p.Run(t)
			p.Equal(t, "away")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, servers.MySQL(t), servers.SQLite(t))
			p.Tap["replication_method"], p.Tap["tables"], p.Tap["workers"] = "LOG_BASED", []string{"t*", "away*"}, 1
			p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a longtext); INSERT INTO t SELECT i, repeat('own ', 50)`+taptest.Series(2100)+`;
				CREATE TABLE impostor LIKE t; INSERT INTO impostor SELECT 5000 + i, repeat('not of t', 1000)`+taptest.Series(100))
			run := startHeld(t, p)
			run.readTo(`"RECORD"`)
			swapped := queue(t, p.Source, `RENAME TABLE t TO away, impostor TO t`)
			run.readTo("not of t")
			swapped()
			sequel(t, p, run)
		})
	}
}

func TestABoundedRunOutlastsAnotherReaderOfItsName(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.MariaDB(t), servers.SQLite(t))
	// Runs with no state would each derive an id of their own.
	p.Tap["replication_method"], p.Tap["server_id"] = "LOG_BASED", 7701
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t SELECT i, repeat('wide', 1000)`+taptest.Series(100))
	run := startHeld(t, p)
	run.readTo(`"RECORD"`)
	replica.Start(t, p.TapCommand(t)).Wait(t).MustExit(t, 0)
	p.Source.Exec(t, `DELETE FROM t WHERE id = 1`)
	run.load()
	p.Equal(t)
}

// MySQL's information_schema shows a transaction the columns of its snapshot, but its statements get today's.
func TestColumnsThatChangeAfterAKeylessSnapshotAreNoticed(t *testing.T) {
	for name, change := range map[string]string{
		"swapped": `ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a`,
		"dropped": `ALTER TABLE t DROP COLUMN b`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, servers.MySQL(t), servers.SQLite(t))
			p.Tap["replication_method"], p.Target["on_drop"] = "LOG_BASED", "drop"
			p.Source.Exec(t, `CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2)`)
			proxy := servers.NewProxy(t, p.Source)
			proxy.Lead(p.Tap)
			var snapshot, changed atomic.Bool
			proxy.BeforeRequests(func(packet []byte) {
				if bytes.Contains(packet, []byte("CONSISTENT SNAPSHOT")) {
					snapshot.Store(true)
				} else if snapshot.Load() && bytes.Contains(packet, []byte("LIMIT 0")) && !changed.Swap(true) {
					if _, err := p.Source.DB.Exec(change); err != nil {
						t.Error(err)
					}
				}
			})
			if p.Run(t); !changed.Load() {
				t.Fatal("the tap never locked the table after its snapshot")
			}
			p.Run(t)
			p.Equal(t)
		})
	}
}
