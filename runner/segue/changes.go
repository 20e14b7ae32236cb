package main

import (
	"context"
	"os"

	"segue/protocol/command"
	"segue/runner/internal/console"
)

func changes(ctx context.Context, in *command.Invocation) error {
	session, err := openSession(ctx, in, in.Args().Slice())
	if err != nil {
		return err
	}
	history, err := session.Changes(ctx)
	if err != nil {
		return err
	}
	if in.Bool("json") {
		return printJSON(in.Stdout, history)
	}
	return console.WriteChanges(in.Stdout, history, console.IsTerminal(in.Stdout) && os.Getenv("NO_COLOR") == "")
}
