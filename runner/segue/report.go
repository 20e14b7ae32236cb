package main

import (
	"context"
	"os"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/runner/internal/report"
	"segue/runner/internal/supervise"
)

func writeReport(ctx context.Context, in *command.Invocation) error {
	path := in.String("output")
	if path == "" {
		return protocol.Errorf(protocol.ExitUsage, "report needs a file to write").WithRemedy("Add -o report.html, or -o - for stdout.")
	}
	session, err := openSession(ctx, in, in.Args().Slice())
	if err != nil {
		return err
	}
	facts, err := gatherFacts(ctx, session)
	if err != nil {
		return err
	}
	page, err := report.Render(facts)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err := in.Stdout.Write(page)
		return err
	}
	if err := os.WriteFile(path, page, 0o666); err != nil {
		return protocol.Errorf(protocol.ExitUsage, "cannot write the report: %w", err)
	}
	in.Log.Info("wrote " + path)
	return nil
}

func gatherFacts(ctx context.Context, session *supervise.Session) (report.Facts, error) {
	f := report.Facts{Pipeline: session.Pipeline.Name}
	destination, err := session.Destination(ctx)
	if err != nil {
		return f, err
	}
	if f.Now, err = supervision.Now(); err != nil {
		return f, err
	}
	if f.Tables, err = supervise.Ask[supervision.TableStatus](ctx, destination, "tables"); err != nil {
		return f, err
	}
	if f.Migrations, err = destination.Migrations(ctx, false); err != nil {
		return f, err
	}
	f.Changes, err = supervise.Ask[supervision.Change](ctx, destination, "changes")
	return f, err
}
