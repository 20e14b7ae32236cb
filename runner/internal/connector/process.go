package connector

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
)

const (
	// stragglerWait is how long a process's own children may keep its output open after it exits.
	stragglerWait = 2 * time.Second
	// airflowSkip is the exit code that Airflow takes as "skipped", which would hide a failure.
	airflowSkip = 99
)

// Options say how to start a program. Its config is always given.
type Options struct {
	Args  []string
	Files []File
	// An *os.File is handed to the process itself, with no copying.
	Stdin  io.Reader
	Stdout io.Writer
}

// Process is a running program, with all the processes that it starts.
type Process struct {
	program *Program
	pid     int
	done    chan struct{}
	err     error

	mu    sync.Mutex
	group *group // nil once it has ended, since its id may be used again

	// These belong to the goroutine that reads stderr, until done is closed.
	failure  *supervision.Event
	finished chan struct{}
	lastLine string
}

// Start starts the program.
func (p *Program) Start(o Options) (*Process, error) {
	config, err := json.Marshal(p.Config)
	if err != nil {
		return nil, err
	}
	var configPath string
	files := &handover{}
	give := files.onDisk
	if p.Ours {
		give = files.overPipe
		o.Args = append(slices.Clip(o.Args), "--supervised")
		configPath, err = files.overPipe(File{"config", config})
	} else {
		configPath, err = files.configOnDisk(p, config)
	}
	if err != nil {
		files.release()
		return nil, err
	}
	args := []string{"--config", configPath}
	for _, file := range o.Files {
		path, err := give(file)
		if err != nil {
			files.release()
			return nil, err
		}
		args = append(args, "--"+file.Flag, path)
	}
	return p.spawn(append(args, o.Args...), o, files)
}

func (p *Program) spawn(args []string, o Options, files *handover) (*Process, error) {
	process := &Process{finished: make(chan struct{}, 1), program: p, done: make(chan struct{}), group: newGroup(files.dir, files.rescuePath())}
	stderr := NewLineWriter(process.hear)
	cmd := exec.Command(p.command[0], slices.Concat(p.command[1:], args)...)
	cmd.Dir, cmd.ExtraFiles, cmd.WaitDelay = p.dir, files.pipes, stragglerWait
	cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Stdin, o.Stdout, stderr
	if c := files.collector; c != nil {
		cmd.Stdout, cmd.Stderr = c.before(o.Stdout), c.before(stderr)
		go c.follow(process.done)
	}

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so it is held until the child does.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := process.group.start(cmd)
		if files.closePipes(); err == nil {
			process.pid = cmd.Process.Pid
		}
		if started <- err; err == nil {
			err = cmd.Wait()
		}
		// The watchdog ends with the group, so the config is collected first, and again once nothing can write to it.
		if files.collector != nil {
			files.collector.collect()
		}
		if process.endGroup(); files.collector != nil {
			files.collector.finish(err == nil)
		}
		files.release()
		stderr.Flush()
		process.err = process.explain(err)
		close(process.done)
	}()
	if err := <-started; err != nil {
		<-process.done
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot start %s: %w", p.Name, err).
			WithRemedy("If it is a script, check its #! line.")
	}
	return process, nil
}

// Done is closed when the process has ended, and its output has all been delivered.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err waits for the end, and returns why the process failed, with the exit code to pass on.
func (p *Process) Err() error {
	<-p.done
	return p.err
}

// Signal reaches the process and its children. It does nothing after the end.
func (p *Process) Signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		p.group.signal(signal)
	}
}

// Kill ends the process at once.
func (p *Process) Kill() { p.Signal(syscall.SIGKILL) }

func (p *Process) endGroup() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.group.end()
	p.group = nil
}

func (p *Process) hear(line []byte) {
	var event supervision.Event
	if !p.program.Ours || json.Unmarshal(line, &event) != nil || event.Level == "" {
		event = supervision.Event{Level: "INFO", Message: p.program.Scrub(line)}
		p.lastLine = strings.TrimSpace(event.Message)
	}
	if event.Finished {
		select {
		case p.finished <- struct{}{}:
		default:
		}
	}
	if event.Failure != nil {
		// Held back: it may only be the echo of the other side's failure.
		p.failure = &event
		return
	}
	p.program.listen(p.program.Name, event)
}

func (p *Process) explain(err error) error {
	name := p.program.Name
	if p.failure != nil {
		// Believed even on exit 0, which a careless wrapper script may give.
		return protocol.Errorf(failureCode(p.failure.Failure.Code), "%s: %s", name, p.failure.Message).
			WithRemedy("%s", p.failure.Failure.Remedy)
	}
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		if errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		return err
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return protocol.Errorf(protocol.ExitFailed, "%s was ended by a signal (%v)", name, status.Signal())
	}
	code := failureCode(protocol.ExitCode(exit.ExitCode()))
	// One of ours that gave no reason has crashed, and Go's status for that is the same as ExitUsage.
	if p.program.Ours && code == protocol.ExitUsage {
		code = protocol.ExitFailed
	}
	if p.lastLine == "" {
		return protocol.Errorf(code, "%s exited with status %d", name, exit.ExitCode())
	}
	return protocol.Errorf(code, "%s exited with status %d: %.500s", name, exit.ExitCode(), p.lastLine)
}

// failureCode replaces a code that would not be taken for a failure.
func failureCode(code protocol.ExitCode) protocol.ExitCode {
	if code <= protocol.ExitOK || code > math.MaxUint8 || code == airflowSkip {
		return protocol.ExitFailed
	}
	return code
}

// Finished delivers once one of our taps says that it has closed its output.
func (p *Process) Finished() <-chan struct{} { return p.finished }
