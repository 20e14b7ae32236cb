package taptest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"segue/tests/replica"
)

const (
	// firstChunk is the rows that a copy reads first.
	firstChunk   = 2000
	wideRowCount = 3000
	// outlastRound is longer than the engine goes on starting chunks before it sends a STATE.
	outlastRound = 3200 * time.Millisecond
)

// wideRows are so wide that neither the first chunk nor the rest fits in a pipe.
var wideRows = `CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t SELECT i, '` + strings.Repeat("wide", 100) + `'` + Series(wideRowCount)

// heldTap is a tap that gets only as far as the test reads.
type heldTap struct {
	*replica.Process
	command *exec.Cmd
	output  *bufio.Reader
	read    strings.Builder
}

func startTap(t *testing.T, p *replica.Pipeline, args ...string) *heldTap {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = writer.Close() }()
	t.Cleanup(func() { _ = reader.Close() })
	command := p.TapCommand(t, args...)
	command.Stdout = writer
	return &heldTap{Process: replica.Start(t, command), command: command, output: bufio.NewReader(reader)}
}

// readTo reads up to and including the next message of a type.
func (h *heldTap) readTo(t *testing.T, messageType string) {
	t.Helper()
	for {
		line, err := h.output.ReadString('\n')
		if err != nil {
			t.Fatalf("waiting for a %s: %v\n%s", messageType, err, h.Log(t))
		}
		if h.read.WriteString(line); parseMessage(t, line).Type == messageType {
			return
		}
	}
}

// terminate signals the tap and then reads the rest.
func (h *heldTap) terminate(t *testing.T) replica.Result {
	t.Helper()
	if err := h.command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(&h.read, h.output); err != nil {
		t.Fatal(err)
	}
	return h.Wait(t)
}

// killedCopyResumes kills the tap just after a STATE in the middle of a copy, and changes rows on both sides of it.
func (s Source) killedCopyResumes(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, wideRows)
	p.Tap["replication_method"], p.Tap["workers"], p.Target["hard_delete"] = s.bestMethod(), 1, true
	tap := startTap(t, p)
	tap.readTo(t, "RECORD")
	time.Sleep(outlastRound)
	tap.readTo(t, "STATE")
	tap.readTo(t, "RECORD")
	tap.Kill(t)

	target := p.TargetCommand(t)
	target.Stdin = strings.NewReader(tap.read.String())
	if result := replica.Start(t, target).Wait(t); result.Code == 0 {
		t.Fatalf("the target took a cut stream for a whole one\n%s", result.Log)
	}
	// A store may end a chunk early, at the end of a page.
	copied := len(p.Destination.Rows(t, "SELECT 1 FROM "+p.Table(t, "t")))
	if copied != firstChunk && (!s.Documents || copied == 0 || copied >= wideRowCount) {
		t.Fatalf("the destination has %d rows, want the first chunk's %d", copied, firstChunk)
	}

	s.exec(t, p, `UPDATE t SET a = 'ahead' WHERE id = 2500; DELETE FROM t WHERE id = 2501; INSERT INTO t VALUES (9000, 'beyond');
		UPDATE t SET a = 'behind' WHERE id = 1; DELETE FROM t WHERE id = 2;
		UPDATE t SET id = -1 WHERE id = 2502; UPDATE t SET id = 9001 WHERE id = 3`)
	result := p.Run(t)
	p.Equal(t)
	rows := result.Summary(t).Rows
	if !s.Log {
		// With no log to bring the changes, the resumed copy is followed by a whole one.
		rows -= wideRowCount
	}
	if rows >= wideRowCount-int64(copied)/2 {
		t.Errorf("the second run loaded %d rows to finish the copy, so it started over\n%s", rows, result.Log)
	}
}

// stopInFirstChunk runs a bare pipe from its saved state, and stops the tap at its first row.
func stopInFirstChunk(t *testing.T, p *replica.Pipeline) {
	t.Helper()
	var args []string
	if _, err := os.Stat(p.StatePath); err == nil {
		args = []string{"--state", p.StatePath}
	}
	tap := startTap(t, p, args...)
	tap.readTo(t, "RECORD")
	tap.terminate(t).MustExit(t, 143, "stopped before catching up")
	target := p.TargetCommand(t)
	target.Stdin = strings.NewReader(tap.read.String())
	states := strings.Split(strings.TrimSpace(replica.Start(t, target).Wait(t).MustExit(t, 0).Stdout), "\n")
	must(t, os.WriteFile(p.StatePath, []byte(states[len(states)-1]), 0o600))
}

// stoppedFullRead stops a FULL_TABLE run in the first chunk of a table with so many rows, and changes rows that it has read.
func (s Source) stoppedFullRead(rows int) func(*testing.T, *replica.Pipeline) {
	return func(t *testing.T, p *replica.Pipeline) {
		s.exec(t, p, wideRows+`; DELETE FROM t WHERE id > `+strconv.Itoa(rows))
		p.Tap["replication_method"], p.Tap["workers"], p.Bare = fullTable, 1, true
		stopInFirstChunk(t, p)
		s.exec(t, p, `UPDATE t SET a = 'behind' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (-1, 'before')`)
		p.Run(t)
		p.Equal(t)
	}
}

// everyFullReadIsStopped lets each run read one chunk. Both tables must arrive, though the first is always due again.
func (s Source) everyFullReadIsStopped(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, wideRows+`; CREATE TABLE u (id int PRIMARY KEY, a text); INSERT INTO u SELECT id, a FROM t WHERE id < 1500`)
	p.Tap["replication_method"], p.Tap["workers"], p.Bare = fullTable, 1, true
	const chunks = 3
	for range chunks {
		stopInFirstChunk(t, p)
	}
	p.Equal(t)
}
