package targettest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

const count = "SELECT count(*) FROM t"

// started returns a target that has committed one row and is waiting for more.
func started(t *testing.T, target *Target) *Process {
	p := target.Start(t, nil)
	p.Send(Ours(1, idA), Row(`"id":1`), State(1))
	p.Await(t, Saved(1))
	return p
}

func wantExit(t *testing.T, wait func(testing.TB) (int, string, string), want int, wantStdout string) {
	t.Helper()
	if exit, stdout, stderr := wait(t); exit != want || stdout != wantStdout {
		t.Fatalf("exit %d and stdout %q, want %d and %q\n%s", exit, stdout, want, wantStdout, stderr)
	}
}

func testCommitsAtState(t *testing.T, target *Target) {
	p := started(t, target)
	target.Check(t, Want{count: "1"})
	p.Send(Row(`"id":2`), State(2))
	p.Await(t, Saved(2))
	target.Check(t, Want{count: "2"})

	target.Exec(t, "UPDATE _segue_pipelines SET run = run + 1")
	p.Send(Row(`"id":3`), State(3))
	wantExit(t, p.Wait, 6, "")
	target.Check(t, Want{count: "2"})
}

func testLock(t *testing.T, target *Target) {
	p := started(t, target)
	wantExit(t, target.Start(t, nil, "begin").Finish, 6, "")
	wantExit(t, target.Start(t, nil, "state", "show").Finish, 0, Saved(1)+"\n")
	wantExit(t, p.Finish, 0, "")
}

func testSignalThenState(t *testing.T, target *Target) {
	p := started(t, target)
	p.Signal(t, syscall.SIGTERM)
	p.Send(Row(`"id":2`), State(2))
	wantExit(t, p.Finish, 0, Saved(2)+"\n")
	target.Check(t, Want{count: "2"})
}

func testSignalAlone(t *testing.T, target *Target) {
	p := started(t, target)
	p.Send(Row(`"id":2`))
	p.Signal(t, syscall.SIGTERM)
	wantExit(t, p.Wait, 143, "")
	target.Check(t, Want{count: "1"})
}

// testKillInTransaction sends more than the target can buffer, so that some of it must have been written.
func testKillInTransaction(t *testing.T, target *Target) {
	wide := strings.Repeat("x", 10_000)
	var rows []string
	for id := range 3000 {
		rows = append(rows, Row(fmt.Sprintf(`"id":%d,"a":"%s"`, id%2500+2, wide)))
	}
	p := started(t, target)
	p.Send(rows...)
	p.Signal(t, syscall.SIGKILL)
	wantExit(t, p.Wait, -1, "")
	target.Check(t, Want{count: "1"})

	p = started(t, target)
	p.Send(append(rows, State(2))...)
	wantExit(t, p.Finish, 0, Saved(2)+"\n")
	target.Check(t, Want{"SELECT count(*), sum(length(a)) FROM t": "2501|25000000"})
}
