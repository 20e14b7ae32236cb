package main

import (
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/runner/internal/console"
	"segue/runner/internal/pipeline"
)

func slotsCommand() command.Subcommand {
	return command.Subcommand{
		Name: "slots", Usage: "list Segue's slots and publications on a server, with their owners and the log that they hold", ArgsUsage: "SOURCE_URL",
		Flags: []cli.Flag{
			toggle("json", "print a JSON array"),
			&cli.StringFlag{Name: "drop", Usage: "first remove the slot and the publication called `NAME`, unless the slot is in use"},
		},
		Run: manageSlots,
	}
}

func manageSlots(ctx context.Context, in *command.Invocation) error {
	if in.NArg() != 1 {
		return protocol.Errorf(protocol.ExitUsage, "slots takes one source URL").WithRemedy("For example: segue slots postgres://USER@HOST/shop")
	}
	p, err := pipeline.OfSource(in.Args().First())
	if err != nil {
		return err
	}
	session := sessionOn(p, console.New(os.Stderr))
	if in.IsSet("drop") {
		if err := session.DropSlot(ctx, in.String("drop")); err != nil {
			return err
		}
	}
	slots, err := session.Slots(ctx)
	if err != nil {
		return err
	}
	return show(in, slots, console.WriteSlots)
}
