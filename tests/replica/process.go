package replica

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is there to end a hang, and measures nothing.
const patience = 60 * time.Second

// Process is a running command, or several joined by pipes.
type Process struct {
	commands       []*exec.Cmd
	stdout, stderr string
	done           chan struct{}
}

// Result is how a Process ended.
type Result struct {
	// Code is the first exit code above 1, since 1 may be a mere broken pipe, or else the highest.
	// A command that a signal ended has 128 plus its number.
	Code   int
	Stdout string
	// Log is the stderr of all commands.
	Log string
}

// Summary is the last line that `segue run` prints.
type Summary struct {
	Status        string
	Rows          int64
	SchemaChanges int64 `json:"schema_changes"`
	Behind        bool
	Streams       map[string]struct{ Upserted, Deleted, Rejected int64 }
}

// Start runs commands as a shell's pipe would. The last keeps its Stdout if it has one.
// They are killed when the test ends.
func Start(t testing.TB, commands ...*exec.Cmd) *Process {
	t.Helper()
	dir := t.TempDir()
	p := &Process{stdout: filepath.Join(dir, "stdout"), stderr: filepath.Join(dir, "stderr"), done: make(chan struct{})}
	var opened []*os.File
	defer func() {
		for _, file := range opened {
			_ = file.Close()
		}
	}()
	keep := func(file *os.File, err error) *os.File {
		if err != nil {
			t.Fatal(err)
		}
		opened = append(opened, file)
		return file
	}
	// Files, not buffers: nothing then waits for a grandchild to close a pipe.
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE
	stdout, stderr := keep(os.OpenFile(p.stdout, flags, 0o600)), keep(os.OpenFile(p.stderr, flags, 0o600))
	for i, cmd := range commands {
		if cmd.Stderr = stderr; i < len(commands)-1 {
			reader, writer, err := os.Pipe()
			commands[i+1].Stdin, cmd.Stdout = keep(reader, err), keep(writer, err)
		} else if cmd.Stdout == nil {
			cmd.Stdout = stdout
		}
		if err := cmd.Start(); err != nil {
			p.signalAll(syscall.SIGKILL)
			t.Fatal(err)
		}
		p.commands = append(p.commands, cmd)
	}
	go func() {
		defer close(p.done)
		for _, cmd := range commands {
			_ = cmd.Wait() // the exit code is read from ProcessState
		}
	}()
	t.Cleanup(func() {
		p.signalAll(syscall.SIGKILL)
		<-p.done
	})
	return p
}

func (p *Process) signalAll(signal os.Signal) {
	for _, cmd := range p.commands {
		_ = cmd.Process.Signal(signal) // it may have ended
	}
}

// Kill sends SIGKILL to every command, and waits.
func (p *Process) Kill(t testing.TB) Result {
	t.Helper()
	p.signalAll(syscall.SIGKILL)
	return p.Wait(t)
}

// Terminate sends SIGTERM to the first command, and waits.
func (p *Process) Terminate(t testing.TB) Result {
	t.Helper()
	_ = p.commands[0].Process.Signal(syscall.SIGTERM) // it may have ended
	return p.Wait(t)
}

// Wait returns once every command has ended.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatalf("%s has not ended after %s\n%s", p.commands[0].Path, patience, p.Log(t))
	}
	result := Result{Stdout: read(t, p.stdout), Log: p.Log(t)}
	for _, cmd := range p.commands {
		status := cmd.ProcessState.Sys().(syscall.WaitStatus)
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if result.Code <= 1 {
			result.Code = max(result.Code, code)
		}
	}
	return result
}

// Log returns what has been written to stderr so far.
func (p *Process) Log(t testing.TB) string {
	t.Helper()
	return read(t, p.stderr)
}

// Await polls until check returns nil. It fails the test if the process ends first.
func (p *Process) Await(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		select {
		case <-p.done:
			if err = check(); err != nil {
				t.Fatalf("the process exited with %d, and still: %v\n%s", p.Wait(t).Code, err, p.Log(t))
			}
			return
		case <-time.After(pause):
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s, still: %v\n%s", patience, err, p.Log(t))
		}
	}
}

// MustExit fails the test unless the exit code is the given one and the log holds every phrase.
func (r Result) MustExit(t testing.TB, code int, phrases ...string) Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("exit code %d, want %d\n%s", r.Code, code, r.Log)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Log, phrase) {
			t.Fatalf("the log lacks %q\n%s", phrase, r.Log)
		}
	}
	return r
}

// Summary returns the summary of a `segue run`.
func (r Result) Summary(t testing.TB) Summary {
	t.Helper()
	output := strings.TrimSpace(r.Stdout)
	var summary Summary
	if err := json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &summary); err != nil {
		t.Fatalf("reading the summary: %v\n%s", err, r.Stdout)
	}
	return summary
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
