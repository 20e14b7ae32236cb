// Segue runs a Singer tap into a Singer target, and keeps their state.
package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"segue/protocol/command"
)

const pipelineArgs = "PIPELINE | SOURCE_URL TARGET_URL"

func main() { command.Main(program()) }

func program() command.Program {
	return command.Program{
		Name:       "segue",
		Usage:      "replicate data with any Singer tap and target",
		NoSettings: true,
		Commands: []command.Subcommand{
			{
				Name: "run", Usage: "run a pipeline", ArgsUsage: pipelineArgs,
				Flags: slices.Concat(runFlags(), []cli.Flag{partFlag()}, syncFlags(selectUsage)), Run: run,
			},
			planCommand(),
			{
				Name: "sync", Usage: "replicate one database to another, with no pipeline file", ArgsUsage: "SOURCE_URL TARGET_URL",
				Flags: slices.Concat(runFlags(), syncFlags(selectUsage), []cli.Flag{
					&cli.StringFlag{Name: "save", Usage: "also write the pipeline to `FILE`, without passwords"},
				}),
				Run: sync,
			},
			{
				Name: "check", Usage: "list the tables, and all that a run would lack; nothing is changed", ArgsUsage: pipelineArgs,
				Flags: append(inspectFlags(selectUsage), adoptFlag(), toggle("json", "print a JSON object")), Run: check,
			},
			{
				Name: "status", Usage: "show each table's phase and rows, the lag, and the log that the source retains", ArgsUsage: pipelineArgs,
				Flags: append(inspectFlags(selectUsage), toggle("json", "print a JSON object")), Run: showStatus,
			},
			{
				Name: "state", Usage: "show or change a pipeline's bookmarks",
				Flags: inspectFlags("act on `TABLE` alone: schema.table or a bare name"),
				Commands: []command.Subcommand{
					{Name: "show", Usage: "print the state", ArgsUsage: pipelineArgs, Run: showState},
					{Name: "set", Usage: "replace the state with FILE, or with stdin", ArgsUsage: "(" + pipelineArgs + ") [FILE]", Run: setState},
					{Name: "reset", Usage: "remove the state, so that the next run copies again", ArgsUsage: pipelineArgs, Run: resetState},
				},
			},
			{
				Name: "changes", Usage: "list the schema changes that reached the destination", ArgsUsage: pipelineArgs,
				Flags: append(inspectFlags(selectUsage), toggle("json", "print a JSON array")), Run: changes,
			},
			backfillCommand(),
			migrationsCommand(),
			verifyCommand(),
			{
				Name: "report", Usage: "write an HTML page of migrations, tables, changes and diagrams", ArgsUsage: pipelineArgs,
				Flags: append(inspectFlags(selectUsage),
					&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the page to `FILE`, or to stdout if it is -"}),
				Run: writeReport,
			},
			{
				Name: "teardown", Usage: "remove the slot and publication from the source; the data stays", ArgsUsage: pipelineArgs,
				Flags: inspectFlags(selectUsage), Run: teardown,
			},
			slotsCommand(),
			completionCommand(),
		},
	}
}

func toggle(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}
