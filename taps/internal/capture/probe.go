package capture

import (
	"context"
	"fmt"
	"os"
	"time"

	"segue/protocol"
	"segue/protocol/command"
)

// probePatience is how long Meltano has to stop a probe that has answered.
const probePatience = 30 * time.Second

// isProbe recognises `meltano config test`, which starts an ordinary run and stops it at the first RECORD.
// Only there do the logs share the messages' pipe, which no target could read.
func isProbe(in *command.Invocation) bool {
	if !in.Hosted() || in.IsSet("state") {
		return false
	}
	stdout, outErr := in.Stdout.Stat()
	stderr, errErr := os.Stderr.Stat()
	return outErr == nil && errErr == nil && stdout.Mode()&os.ModeNamedPipe != 0 && os.SameFile(stdout, stderr)
}

// probe checks the source and reads one row. A run would make a slot, and would hang
// the test, which takes no line over 64 KiB and leaves the pipe unread once it has a record.
func (e *engine) probe(ctx context.Context) error {
	checked, err := e.inspect(ctx)
	if err == nil {
		err = checked.Findings.Err("a run would fail")
	}
	if err != nil {
		return err
	}
	for _, s := range e.streams {
		found, err := e.findsRow(ctx, Scan{Table: s.Source, Columns: s.readColumns(), Filters: s.filters()})
		if err != nil {
			return fmt.Errorf("reading %s: %w", s.Source.QualifiedName(), err)
		}
		if !found {
			continue
		}
		// The record is empty, because Meltano logs it.
		e.out = append(protocol.AppendRecordHead(e.out, nameOf(s.Source).stream(), 0), protocol.RecordTail...)
		if err := e.flush(); err != nil {
			return err
		}
		// Meltano fails if there is no process left to stop.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probePatience):
			return protocol.Errorf(protocol.ExitUsage, "stdout and stderr are one pipe, so this run was taken for meltano config test").
				WithRemedy("Keep stderr out of the pipe.")
		}
	}
	return nil
}
