package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// Program returns the command line of the target that open connects.
func Program(name, usage string, open Opener) command.Program {
	return command.Program{
		Name: name, Usage: usage,
		Capabilities: []string{"about", "activate-version", "soft-delete", "hard-delete", "validate-records"},
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "input", Usage: "read messages from `FILE` instead of stdin"},
			&cli.Int64Flag{Name: "run", Usage: "commit only while `N`, from the begin command, is the latest run"},
			&cli.BoolFlag{Name: "park", Hidden: true},
			&cli.IntFlag{Name: "part", Hidden: true},
			&cli.StringFlag{Name: "sync", Hidden: true},
			&cli.StringFlag{Name: "pipeline-file", Hidden: true},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the DDL that the input asks for, and change nothing"},
		},
		Run: func(ctx context.Context, in *command.Invocation) error {
			if in.Bool("dry-run") {
				return connected(open, reading, loadInput)(ctx, in)
			}
			if in.IsSet("part") {
				return connected(open, beside, loadPart)(ctx, in)
			}
			return connected(open, owning, loadInput)(ctx, in)
		},
		Commands: []command.Subcommand{
			{Name: "begin", Usage: "fence out earlier runs, and print the new run's number and state", Run: connected(open, owning, begin)},
			{Name: "changes", Usage: "print the schema history as JSON", Run: connected(open, reading, printChanges)},
			{Name: "tables", Usage: "print each table's status and outline as JSON", Run: connected(open, reading, printTables)},
			{Name: "status", Usage: "print the stored state, and when it was committed, as JSON", Run: connected(open, reading, printLastCommit)},
			{Name: "pipelines", Usage: "print the pipelines that have loaded this destination as JSON", Run: connected(open, reading, printPipelines)},
			checkCommand(open),
			vetCommand(open),
			migrationCommands(open),
			compareCommand(open),
			backfillCommand(open),
			pendingCommand(open),
			partsCommands(open),
			{Name: "state", Usage: "read or change the stored state", Commands: []command.Subcommand{
				{Name: "show", Usage: "print the stored state", Run: connected(open, reading, showState)},
				{Name: "set", Usage: "replace the stored state with stdin", Run: connected(open, owning, setState)},
				{Name: "reset", Usage: "remove the stored state", Run: connected(open, owning, resetState)},
				{Name: "keep", Usage: "hold the lock, and store each line of stdin as the state", Run: connected(open, owning, keepState)},
			}},
		},
	}
}

// call is an invocation with its destination open.
type call struct {
	*command.Invocation
	settings Settings
	control  *control
}

// access is how a command shares the destination with a run.
type access int

const (
	reading access = iota
	// beside writes only what no run does, and so needs no lock.
	beside
	owning
)

// connected runs work with the destination open.
func connected(open Opener, mode access, work func(context.Context, call) error) command.Action {
	return func(ctx context.Context, in *command.Invocation) (err error) {
		c := call{Invocation: in}
		if err := json.Unmarshal(in.Settings, &c.settings); err != nil {
			return protocol.Errorf(protocol.ExitUsage, "read settings: %w", err)
		}
		if err := c.settings.Migrations.Check(); err != nil {
			return err
		}
		destination, err := open(ctx, c.settings, mode == reading)
		if err != nil {
			return err
		}
		defer func() {
			if closing := destination.Session.Close(); err == nil {
				err = closing
			}
		}()
		openControl := lockControl
		if mode != owning {
			openControl = readControl
		}
		if c.control, err = openControl(ctx, destination, c.settings.Name); err == nil {
			err = work(ctx, c)
		}
		return c.explainOutage(destination.Session, err)
	}
}

func (c call) input() (io.ReadCloser, error) {
	path := c.String("input")
	if path == "" || path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "--input: %w", err)
	}
	return file, nil
}

func loadInput(ctx context.Context, c call) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	defer input.Close()
	l := &loader{control: c.control, settings: c.settings, log: c.Log, emit: c.Emit, out: c.Stdout}
	if c.Bool("dry-run") {
		l.rehearsal = newRehearsal(l.Dialect, c.Stdout)
		return l.load(ctx, input)
	}
	if err := l.recoverJournal(ctx); err != nil {
		return err
	}
	l.parks = c.Bool("park")
	if l.unsavedSync, err = c.syncToRemember(ctx); err != nil {
		return err
	}
	if !c.IsSet("run") {
		if err := l.inTransaction(ctx, func() error { return l.beginRun(ctx) }); err != nil {
			return err
		}
	}
	if l.run, l.state, err = l.checkpoint(ctx); err != nil {
		return err
	}
	if c.IsSet("run") && l.run != c.Int64("run") {
		return errFenced
	}
	return l.load(ctx, input)
}

func begin(ctx context.Context, c call) error {
	parts, err := c.control.closePlan(ctx)
	if err != nil {
		return err
	}
	if err := c.control.recoverJournal(ctx); err != nil {
		return err
	}
	if err := retryParked(ctx, c); err != nil {
		return err
	}
	begun := supervision.Begun{Parts: parts}
	err = c.control.inTransaction(ctx, func() (err error) {
		if err = c.control.beginRun(ctx); err != nil {
			return err
		}
		if begun.Run, begun.State, err = c.control.checkpoint(ctx); err != nil {
			return err
		}
		tables, parked, err := c.control.inventory(ctx)
		if err != nil {
			return err
		}
		begun.Ahead = isAheadOf(tables, begun.State)
		if begun.Requests, err = c.control.requestCopies(ctx, tables, parked, begun.Run); err != nil {
			return err
		}
		for _, left := range abandoned(tables, parked, begun.State, true) {
			begun.Requests = append(begun.Requests, supervision.Request{Stream: left.stream, Reason: "the destination is rebuilding " + left.table.String()})
		}
		// The copy's SCHEMA is refused, which parks the table, unless the user wants it back.
		taken, err := c.control.takenTables(ctx, begun.State, tables, parked)
		if err != nil {
			return err
		}
		for _, claim := range taken {
			begun.Requests = append(begun.Requests, supervision.Request{Stream: claim.Table.Stream, Reason: "another pipeline has taken over " + claim.Table.Name.String()})
		}
		queue, err := c.control.tidyBackfills(ctx, begun.State)
		begun.Requests = append(begun.Requests, queue.waiting...)
		return err
	})
	if err != nil {
		return err
	}
	return c.print(begun)
}

// requestCopies names the streams whose rows the destination has lost. It notes
// that it did, so that the run can tell them from tables lost after it began.
func (c *control) requestCopies(ctx context.Context, tables []*evolve.Table, parked []*parking, run int64) (requests []supervision.Request, err error) {
	lost, err := c.lostTables(ctx, tables, parked, run)
	for _, table := range lost {
		requests = append(requests, supervision.Request{Stream: table.Stream, Reason: fmt.Sprintf("the destination lost %s, or lacks part of it", table.Name)})
		table.RequestedIn = run
		if err := c.saveTable(ctx, table); err != nil {
			return nil, err
		}
	}
	return requests, err
}

func (c call) print(v any) error {
	encoder := json.NewEncoder(c.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func printChanges(ctx context.Context, c call) error {
	changes, err := c.control.history(ctx)
	if err != nil {
		return err
	}
	return c.print(changes)
}

func showState(ctx context.Context, c call) error {
	_, state, err := c.control.checkpoint(ctx)
	if err == nil && state != nil {
		_, err = fmt.Fprintf(c.Stdout, "%s\n", state)
	}
	return err
}

// setState takes one state, or the lines that a target printed, of which the last counts.
func setState(ctx context.Context, c call) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	defer input.Close()
	var state json.RawMessage
	for decoder := json.NewDecoder(input); err == nil; {
		err = decoder.Decode(&state)
	}
	var line bytes.Buffer
	if !errors.Is(err, io.EOF) || json.Compact(&line, state) != nil {
		return protocol.Errorf(protocol.ExitBadInput, "the input is not a JSON state").
			WithRemedy("The stored state is unchanged. To remove it, use state reset.")
	}
	return c.control.replaceState(ctx, line.Bytes())
}

func resetState(ctx context.Context, c call) error { return c.control.replaceState(ctx, nil) }
