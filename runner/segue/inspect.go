package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"segue/protocol"
	"segue/protocol/command"
	"segue/runner/internal/console"
	"segue/runner/internal/supervise"
)

// adviceTimeout bounds the check that follows a failed run.
const adviceTimeout = 10 * time.Second

func check(ctx context.Context, in *command.Invocation) error {
	session, refusal := sessionToCheck(ctx, in)
	if session == nil {
		return refusal
	}
	adoptIfAsked(in, session.Pipeline)
	inspector, err := session.Inspector(ctx)
	if err != nil {
		return err
	}
	checked := inspector.Check(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	// A database that cannot be asked is among the findings already.
	if refusal != nil && len(checked.Findings.Blocking()) == 0 {
		checked.Findings.Fail(refusal)
		checked.Findings[len(checked.Findings)-1].Side = "source"
	}
	if err := show(in, checked, console.WriteChecked); err != nil {
		return err
	}
	if len(checked.Findings.Blocking()) > 0 {
		return protocol.Errorf(protocol.ExitUsage, "a run would fail").WithRemedy("Mend each problem that is listed, and check again.")
	}
	return nil
}

// sessionToCheck opens the pipeline that a run would. It returns a session beside the error, unless the arguments are wrong.
func sessionToCheck(ctx context.Context, in *command.Invocation) (*supervise.Session, error) {
	if !areURLs(in.Args().Slice()) {
		return openSession(ctx, in, in.Args().Slice())
	}
	r, err := recallForRun(ctx, in)
	return r.sessionDespite(err)
}

func showStatus(ctx context.Context, in *command.Invocation) error {
	session, err := openSession(ctx, in, in.Args().Slice())
	if err == nil {
		err = selectStoredTables(ctx, in, session)
	}
	if err != nil {
		return err
	}
	inspector, err := session.Inspector(ctx)
	if err != nil {
		return err
	}
	status, err := inspector.Status(ctx)
	if err != nil {
		return err
	}
	if err = show(in, status, console.WriteStatus); err == nil && status.SourceDown {
		return errors.New("the source did not answer, so the lag is not known")
	}
	return err
}

// show prints JSON if that is asked for, and text otherwise.
func show[T any](in *command.Invocation, value T, writeText func(io.Writer, T) error) error {
	if !in.Bool("json") {
		return writeText(in.Stdout, value)
	}
	encoder := json.NewEncoder(in.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// advise follows a run that met one missing prerequisite with all the others, so that they are not found a run at a time.
func advise(ctx context.Context, session *supervise.Session, failure error) {
	first, ok := errors.AsType[*protocol.Error](failure)
	if !ok || first.Code != protocol.ExitUsage {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	inspector, err := session.Inspector(ctx)
	if err != nil {
		return
	}
	for _, f := range inspector.Check(ctx).Findings.Blocking() {
		if !strings.Contains(first.Remedy, f.Remedy) {
			session.Log.Warn(f.Side + ": " + f.Problem + "\n" + f.Remedy)
		}
	}
}
