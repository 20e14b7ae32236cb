// Package connector finds taps and targets, and runs them as child processes
// that cannot outlive the runner.
package connector

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/writeback"
)

const (
	// probeTimeout leaves time for a Python connector's imports on a busy machine.
	probeTimeout = 15 * time.Second
	probeLimit   = 4 << 20
	// spokenProtocol is the segue_protocol that this runner speaks.
	spokenProtocol = 1
)

// Listener receives what a program writes to stderr, from any goroutine.
type Listener func(program string, event supervision.Event)

// Program is a tap or target that was found.
type Program struct {
	// Name is for messages.
	Name string
	// Ours is set for Segue's own programs, which take --supervised.
	Ours bool
	// Wrapped is set for one of ours that another command starts.
	Wrapped bool
	// Config is given to every process that starts.
	Config map[string]any

	command []string
	dir     string
	listen  Listener
	secrets *secrets
	written writeback.Store
}

// Find looks for c's command beside the running executable and then on PATH, and
// finds out whether it is ours.
func Find(ctx context.Context, c pipeline.Connector, listen Listener) (*Program, error) {
	path, err := locate(c.Command[0], c.Dir)
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot run %s: %w", c.Command[0], err).
			WithRemedy("Install it beside segue or on PATH, and make it executable.")
	}
	p := &Program{
		Name: filepath.Base(path), Config: c.Config,
		command: append([]string{path}, c.Command[1:]...), dir: c.Dir, listen: listen,
		written: writeback.Store{Path: c.WrittenPath},
	}
	p.learnSecrets(c)
	if info, err := buildinfo.ReadFile(path); err == nil && isConnector(info.Path) {
		p.Ours = true
	} else if p.Ours, err = p.probe(ctx); err != nil {
		return nil, err
	}
	// Ours know which of their settings are secret, and their messages need the hosts and names.
	if !p.Ours {
		p.secrets.learn(nil, c.VariableSecrets())
	}
	if c.MustBeOurs && !p.Ours {
		return nil, protocol.Errorf(protocol.ExitUsage, "%s is not Segue's %s", path, p.Name).
			WithRemedy("Install Segue's beside segue, or write a pipeline file for this one.")
	}
	return p, nil
}

func (p *Program) learnSecrets(c pipeline.Connector) {
	p.secrets = newSecrets()
	p.secrets.learn(c.Config, c.Secrets())
}

// Scrub returns a line that the program printed, without the secrets of its config.
func (p *Program) Scrub(line []byte) string { return p.secrets.hide(string(line)) }

func isConnector(mainPackage string) bool {
	return strings.HasPrefix(mainPackage, "segue/taps/") || strings.HasPrefix(mainPackage, "segue/targets/")
}

func locate(name, dir string) (string, error) {
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		return exec.LookPath(name)
	}
	if self, err := os.Executable(); err == nil {
		if self, err = filepath.EvalSymlinks(self); err == nil {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
				return path, nil
			}
		}
	}
	return exec.LookPath(name)
}

// probe asks for --about, which sees through wrapper scripts. A program that does not know
// the flag may fail, or ignore it and start to work, so it is killed after its first answer.
func (p *Program) probe(ctx context.Context) (ours bool, err error) {
	answer, stdout := io.Pipe()
	process, err := p.Quiet().spawn([]string{"--about", "--format", "json"}, Options{Stdout: stdout}, &handover{})
	if err != nil {
		return false, err
	}
	brief, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	go func() {
		select {
		case <-process.Done():
		case <-brief.Done():
		}
		_ = stdout.CloseWithError(brief.Err())
	}()
	var about struct {
		Name     string `json:"name"`
		Protocol int    `json:"segue_protocol"`
	}
	_ = json.NewDecoder(io.LimitReader(answer, probeLimit)).Decode(&about) // any other answer means "not ours"
	_ = answer.Close()
	process.Kill()
	<-process.Done()
	switch {
	case about.Protocol == spokenProtocol:
		p.Name, p.Wrapped = cmp.Or(about.Name, p.Name), true
		return true, nil
	case about.Protocol > spokenProtocol:
		return false, protocol.Errorf(protocol.ExitUsage, "%s is from a newer Segue than this runner", p.Name).
			WithRemedy("Install segue from the same release.")
	case ctx.Err() == nil && brief.Err() != nil:
		p.listen(p.Name, supervision.Event{Level: "WARN", Message: "no answer to --about, so it is run as a plain Singer program"})
	}
	return false, ctx.Err()
}

// Overhear gives listen the program's events too. It must come before any process starts.
func (p *Program) Overhear(listen func(supervision.Event)) {
	first := p.listen
	p.listen = func(program string, event supervision.Event) {
		first(program, event)
		listen(event)
	}
}

// Quiet returns a copy that logs nothing, for calls that would repeat a run's warnings.
func (p *Program) Quiet() *Program {
	quiet := *p
	quiet.listen = func(string, supervision.Event) {}
	return &quiet
}

// With returns a copy that gives these arguments to every process that it starts.
func (p *Program) With(args ...string) *Program {
	extended := *p
	extended.command = slices.Concat(p.command, args)
	return &extended
}

// Call runs a subcommand of one of our programs, and returns its stdout.
func (p *Program) Call(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	process, err := p.Start(Options{Args: args, Stdin: bytes.NewReader(stdin), Stdout: &stdout})
	if err != nil {
		return nil, err
	}
	select {
	case <-process.Done():
		return bytes.TrimSpace(stdout.Bytes()), process.Err()
	case <-ctx.Done():
		process.Kill()
		<-process.Done()
		return nil, ctx.Err()
	}
}
