package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"segue/protocol"
	"segue/protocol/command"
	"segue/runner/internal/console"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/state"
)

func showState(ctx context.Context, in *command.Invocation) error {
	session, tables, err := tableSession(ctx, in, in.Args().Slice())
	if err != nil {
		return err
	}
	value, err := session.State(ctx)
	if err != nil {
		return err
	}
	for _, table := range tables {
		bookmark, err := state.Bookmark(value, table)
		if err != nil {
			return err
		}
		if err := printJSON(in.Stdout, bookmark); err != nil {
			return err
		}
	}
	if len(tables) > 0 {
		return nil
	}
	if value == nil {
		in.Log.Info("the pipeline has no state yet")
		value = []byte("{}")
	}
	return printJSON(in.Stdout, value)
}

func setState(ctx context.Context, in *command.Invocation) error {
	args, file := in.Args().Slice(), "-"
	if len(args) == 3 || len(args) == 2 && !pipeline.IsURL(args[0]) {
		args, file = args[:len(args)-1], args[len(args)-1]
	}
	session, tables, err := tableSession(ctx, in, args)
	if err != nil {
		return err
	}
	if len(tables) > 1 {
		return protocol.Errorf(protocol.ExitUsage, "state set takes one --table at a time")
	}
	text, err := readInput(file)
	if err != nil {
		return protocol.Errorf(protocol.ExitUsage, "cannot read the new state: %w", err)
	}
	parse := state.ParseWhole
	if len(tables) == 1 {
		parse = state.Parse
	}
	value, err := parse(text)
	if err != nil {
		return err
	}
	if len(tables) == 1 {
		return session.ReplaceBookmark(ctx, tables[0], value)
	}
	return session.ReplaceState(ctx, value)
}

func readInput(file string) ([]byte, error) {
	switch {
	case file != "-":
		return os.ReadFile(file)
	case console.IsTerminal(os.Stdin):
		return nil, errors.New("name a file after the pipeline, or pipe the state in")
	default:
		return io.ReadAll(os.Stdin)
	}
}

func resetState(ctx context.Context, in *command.Invocation) error {
	session, tables, err := tableSession(ctx, in, in.Args().Slice())
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := session.ReplaceBookmark(ctx, table, nil); err != nil {
			return err
		}
		in.Log.Info("the next run copies " + table + " again")
	}
	if len(tables) > 0 {
		return nil
	}
	if err := session.ResetState(ctx); err != nil {
		return err
	}
	in.Log.Info("the next run copies every table again")
	return nil
}

func printJSON(w io.Writer, value []byte) error {
	var text bytes.Buffer
	if err := json.Indent(&text, value, "", "  "); err != nil {
		return fmt.Errorf("the target's answer is not JSON: %w", err)
	}
	_, err := fmt.Fprintln(w, text.String())
	return err
}
