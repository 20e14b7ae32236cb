package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/runner/internal/console"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/supervise"
)

func runFlags() []cli.Flag {
	return []cli.Flag{
		toggle("follow", "keep replicating until stopped"),
		toggle("full-refresh", "ignore the state, and copy everything again"),
		adoptFlag(),
		toggle("dry-run", "print the DDL that a run would apply, and change nothing"),
		&cli.StringFlag{Name: "metrics", Usage: "with --follow: serve /metrics and /healthz at `[HOST]:PORT`; with no host, on loopback"},
	}
}

func run(ctx context.Context, in *command.Invocation) error {
	return runAndReport(ctx, in, func(log *slog.Logger) (*pipeline.Pipeline, error) {
		if areURLs(in.Args().Slice()) {
			return loadSync(ctx, in, log)
		}
		return loadFile(in, in.Args().Slice())
	})
}

func sync(ctx context.Context, in *command.Invocation) error {
	return runAndReport(ctx, in, func(log *slog.Logger) (*pipeline.Pipeline, error) {
		if in.NArg() != 2 {
			return nil, protocol.Errorf(protocol.ExitUsage, "sync takes a source URL and a target URL").
				WithRemedy("For example: segue sync postgres://USER@HOST/shop sqlite:shop.db --table 'public.*'")
		}
		return loadSync(ctx, in, log)
	})
}

// loadSync returns the pipeline that two URLs mean. After an error it may return one too, for its name.
func loadSync(ctx context.Context, in *command.Invocation, log *slog.Logger) (*pipeline.Pipeline, error) {
	r, err := recallForRun(ctx, in)
	session, err := r.sessionDespite(err)
	if session == nil {
		return nil, err
	}
	p := session.Pipeline
	if err != nil {
		return p, err
	}
	switch {
	case r.stored == nil:
		if r.Method == "" && p.Tap.Command[0] != "tap-sqlite" {
			log.Info("every run copies whole tables; with --method log, later runs apply only the changes")
		}
	case r.stored.Sync == nil && !r.hardDeleteGiven:
		log.Info("the destination has no record of this pipeline's kind of delete, so deleted rows are marked; give --hard-delete once to have them removed")
	}
	if r.stored != nil && r.siblings != nil {
		log.Info("continuing the pipeline that already joins these databases", "name", p.Name)
	}
	if path := in.String("save"); path != "" {
		err = save(r.Sync, path, log)
	}
	return p, err
}

func save(s pipeline.Sync, path string, log *slog.Logger) error {
	variables, err := s.Save(path)
	if err != nil {
		return err
	}
	message := "saved the pipeline; `segue run " + path + "` continues it"
	if len(variables) > 0 {
		message += ".\nIt holds no password: export " + strings.Join(variables, " and ") + ", percent-encoded as in a URL."
	}
	log.Info(message)
	return nil
}

// runAndReport ends with a summary, even when the pipeline cannot be loaded.
func runAndReport(ctx context.Context, in *command.Invocation, load func(*slog.Logger) (*pipeline.Pipeline, error)) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(signals)

	options := supervise.Options{Follow: in.Bool("follow"), FullRefresh: in.Bool("full-refresh")}
	screen := console.New(os.Stderr)
	if in.Bool("dry-run") {
		options.DryRun = in.Stdout
	} else if console.IsTerminal(os.Stderr) {
		screen = console.WithBars(os.Stderr)
	}
	name := ""
	var due []int
	var open []supervision.Migration
	p, err := load(screen.Log)
	if p != nil {
		name = p.Name
	}
	if err == nil {
		adoptIfAsked(in, p)
		due, open, err = runAsAsked(ctx, in, sessionOn(p, screen), options)
	}
	if options.DryRun != nil {
		return err // its stdout is SQL alone
	}
	if broken, found := errors.AsType[*pipeline.Broken](err); found {
		name = broken.Pipeline.Name
		sessionOn(broken.Pipeline, screen).ReportFailure(ctx, err)
	}
	if err != nil && ctx.Err() != nil {
		// The command frame exits with the signal's code, and the summary must agree.
		signal.Stop(signals) // returns once a signal on its way has arrived
		err = &protocol.Error{Code: protocol.ExitTerminated, Err: err}
		if len(signals) > 0 && <-signals == syscall.SIGINT {
			err = &protocol.Error{Code: protocol.ExitInterrupted, Err: err}
		}
	}
	summary := screen.Finish(name, open, err)
	summary.Parts = due
	if console.IsTerminal(in.Stdout) {
		return errors.Join(err, summary.WriteText(in.Stdout))
	}
	return errors.Join(err, summary.WriteJSON(in.Stdout))
}
