package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/runner/internal/console"
	"segue/runner/internal/supervise"
)

func verifyCommand() command.Subcommand {
	return command.Subcommand{
		Name: "verify", Usage: "compare every row and value with the source, and name the keys that differ", ArgsUsage: pipelineArgs,
		Flags: append(inspectFlags("compare `TABLE` alone: schema.table or a bare name"), toggle("repair", "copy the tables that differ again")),
		Run:   verify,
	}
}

func verify(ctx context.Context, in *command.Invocation) error {
	var name string
	var compared []supervision.Compared
	session, tables, err := syncedSession(ctx, in)
	if err == nil {
		name = session.Pipeline.Name
		compared, err = session.Verify(ctx, tables)
	}
	if err == nil && in.Bool("repair") && supervise.Differing(compared) != nil {
		err = session.Repair(ctx, compared)
	}
	if ctx.Err() != nil {
		return err // an interrupted comparison has no verdict
	}
	if err == nil {
		err = unmended(compared, in.Bool("repair"))
	}
	if err == nil {
		err = uncompared(compared)
	}
	return errors.Join(err, console.NewVerdict(name, compared, err).Write(in.Stdout, !console.IsTerminal(in.Stdout)))
}

// unmended returns the error for the tables that still differ, if any does.
func unmended(compared []supervision.Compared, repaired bool) error {
	streams := supervise.Differing(slices.DeleteFunc(slices.Clone(compared), func(t supervision.Compared) bool { return t.Repaired }))
	if streams == nil {
		return nil
	}
	err := protocol.Errorf(protocol.ExitDifferences, "the destination differs from the source in %s", strings.Join(streams, ", "))
	if repaired {
		return err.WithRemedy("A new copy did not mend that. Look for another writer, for rejected records, or for a tap that sends no ACTIVATE_VERSION.")
	}
	return err.WithRemedy("--repair copies those tables again. Under FULL_TABLE, a row that changed since the last run counts as a difference.")
}

// uncompared returns the error for the tables that could not be compared, if there are any. Exit 0 must mean that all are equal.
func uncompared(compared []supervision.Compared) error {
	var streams []string
	for _, table := range compared {
		if table.Skipped != "" {
			streams = append(streams, table.Stream)
		}
	}
	if streams == nil {
		return nil
	}
	return protocol.Errorf(protocol.ExitIncomplete, "%s could not be compared", strings.Join(streams, ", ")).
		WithRemedy("Run the pipeline, and verify again. To pass over a table that is no longer written, name the others with --table.")
}
