package main

import (
	"context"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/runner/internal/console"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/supervise"
)

const selectUsage = "with URLs: replicate the tables that match `GLOB`, instead of all"

// syncFlags describe a pipeline that has no file. Every command takes them.
func syncFlags(tableUsage string) []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "table", Usage: tableUsage, KeepSpace: true},
		&cli.StringFlag{Name: "method", Usage: "with URLs: replicate by `METHOD`: full (the default), incremental or log; it is remembered"},
		toggle("hard-delete", "with URLs: remove deleted rows, instead of setting _sdc_deleted_at; it is remembered until --hard-delete=false"),
		&cli.StringFlag{Name: "name", Usage: "with URLs: call the pipeline `NAME`, instead of deriving a name from the URLs and tables"},
	}
}

// inspectFlags are for commands that run nothing. They pass over --follow, so that sync's arguments can be pasted whole.
func inspectFlags(tableUsage string) []cli.Flag {
	return append(syncFlags(tableUsage), &cli.BoolFlag{Name: "follow", Hidden: true})
}

func syncOf(in *command.Invocation, urls []string) pipeline.Sync {
	return pipeline.Sync{
		SourceURL: urls[0], TargetURL: urls[1], Tables: in.StringSlice("table"),
		Method: in.String("method"), HardDelete: in.Bool("hard-delete"), Name: in.String("name"),
	}
}

func areURLs(args []string) bool {
	return len(args) == 2 && (pipeline.IsURL(args[0]) || pipeline.IsURL(args[1]))
}

// loadFile reads the pipeline file that args name. It refuses sync's flags, apart from the allowed ones.
func loadFile(in *command.Invocation, args []string, allowed ...string) (*pipeline.Pipeline, error) {
	if len(args) != 1 || pipeline.IsURL(args[0]) {
		return nil, protocol.Errorf(protocol.ExitUsage, "expected a pipeline file, or a source URL and a target URL").
			WithRemedy("Put a --table glob in quotes, or the shell may expand it.")
	}
	for _, flag := range syncFlags("") {
		if name := flag.Names()[0]; in.IsSet(name) && !slices.Contains(allowed, name) {
			return nil, protocol.Errorf(protocol.ExitUsage, "--%s goes with two URLs, not with a pipeline file", name).
				WithRemedy("Put the setting in %s.", args[0])
		}
	}
	return pipeline.Load(args[0])
}

func sessionOn(p *pipeline.Pipeline, screen *console.Console) *supervise.Session {
	screen.TeardownCommand = p.CommandLine("teardown")
	return &supervise.Session{Pipeline: p, Log: screen.Log, Listen: screen.Hear}
}

// openSession is for commands that show no progress. If two URLs are sound but their pipeline
// cannot be looked up, it returns the error with a session on the pipeline as it was given.
func openSession(ctx context.Context, in *command.Invocation, args []string, allowed ...string) (*supervise.Session, error) {
	if areURLs(args) {
		r, err := recall(ctx, in, syncOf(in, args))
		return r.sessionDespite(err)
	}
	p, err := loadFile(in, args, allowed...)
	if err != nil {
		return nil, err
	}
	return sessionOn(p, console.New(os.Stderr)), nil
}

// tableSession returns the session, and the tables to act on: none for all of them.
//
// Beside two URLs, --table has two readings. If a sync with those tables has run, they name
// that pipeline. Otherwise they pick tables of the pipeline that has them all.
func tableSession(ctx context.Context, in *command.Invocation, args []string) (*supervise.Session, []string, error) {
	tables := in.StringSlice("table")
	// An unset shell variable must not pick a table, or all of them.
	if slices.Contains(tables, "") {
		return nil, nil, protocol.Errorf(protocol.ExitUsage, "--table is empty").WithRemedy("Name a table; is a shell variable unset?")
	}
	if !areURLs(args) || len(tables) == 0 || in.IsSet("name") {
		session, err := openSession(ctx, in, args, "table")
		return session, tables, err
	}
	given := syncOf(in, args)
	r, err := recall(ctx, in, given)
	if r.namedByTables() {
		tables = nil
	} else if given.Tables = nil; err == nil {
		r, err = recall(ctx, in, given)
	}
	session, err := r.sessionDespite(err)
	return session, tables, err
}
