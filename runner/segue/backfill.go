package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/runner/internal/console"
)

func backfillCommand() command.Subcommand {
	return command.Subcommand{
		Name: "backfill", Usage: "read a table, or part of it, again; the other bookmarks stay", ArgsUsage: pipelineArgs,
		Flags: append(inspectFlags("read `TABLE` again: schema.table or a bare name"),
			&cli.StringFlag{Name: "where", Usage: "read only the rows that meet `CONDITION`, in the source's language"}),
		Run: backfill,
	}
}

func backfill(ctx context.Context, in *command.Invocation) error {
	tables, where := in.StringSlice("table"), strings.TrimSpace(in.String("where"))
	if len(tables) != 1 {
		return protocol.Errorf(protocol.ExitUsage, "backfill takes one --table").
			WithRemedy("For a sync of several tables, give its --name, or use the file that --save writes.")
	}
	// An unset shell variable must not turn a few rows into the whole table.
	if in.IsSet("where") && where == "" {
		return protocol.Errorf(protocol.ExitUsage, "--where is empty").WithRemedy("Leave it out to read the whole table.")
	}
	found, _, err := syncedSession(ctx, in)
	if err != nil {
		return err
	}
	screen := console.New(os.Stderr)
	if console.IsTerminal(os.Stderr) {
		screen = console.WithBars(os.Stderr)
	}
	open, err := sessionOn(found.Pipeline, screen).Backfill(ctx, tables[0], where)
	summary := screen.Finish(found.Pipeline.Name, open, err)
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case console.IsTerminal(in.Stdout):
		return errors.Join(err, summary.WriteText(in.Stdout))
	default:
		return errors.Join(err, summary.WriteJSON(in.Stdout))
	}
}
