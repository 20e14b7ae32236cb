package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/runner/internal/supervise"
)

// maxParts is as many tasks as Airflow maps by default.
const maxParts = 1024

var errPartCount = protocol.Errorf(protocol.ExitUsage, "plan needs --parts, with a number from 1 to %d", maxParts)

func planCommand() command.Subcommand {
	return command.Subcommand{
		Name: "plan", Usage: "split the first copy into parts, for run --part on any machines", ArgsUsage: pipelineArgs,
		Flags: slices.Concat([]cli.Flag{&cli.IntFlag{Name: "parts", Usage: "split into `N` parts", DefaultText: "none"}, adoptFlag()}, syncFlags(selectUsage)),
		Run: func(ctx context.Context, in *command.Invocation) error {
			if !in.IsSet("parts") {
				return errPartCount
			}
			return run(ctx, in)
		},
	}
}

func partFlag() cli.Flag {
	return &cli.IntFlag{Name: "part", Usage: "copy only part `K`, from 0, of what plan has split", DefaultText: "none"}
}

// runAsAsked plans, runs a part, or runs the pipeline. Only a plan has parts that are due.
func runAsAsked(ctx context.Context, in *command.Invocation, session *supervise.Session, o supervise.Options) (due []int, open []supervision.Migration, err error) {
	switch {
	case in.IsSet("parts"):
		if count := in.Int("parts"); count >= 1 && count <= maxParts {
			return session.Plan(ctx, count)
		}
		return nil, nil, errPartCount
	case in.IsSet("part"):
		for _, flag := range runFlags() {
			if name := flag.Names()[0]; in.IsSet(name) {
				return nil, nil, protocol.Errorf(protocol.ExitUsage, "--part and --%s cannot be used together", name)
			}
		}
		if in.Int("part") < 0 {
			return nil, nil, protocol.Errorf(protocol.ExitUsage, "--part takes one of the numbers that plan printed, which start from 0")
		}
		return nil, nil, session.RunPart(ctx, in.Int("part"))
	default:
		open, err = runMonitored(ctx, in, session, o)
		return nil, open, err
	}
}
