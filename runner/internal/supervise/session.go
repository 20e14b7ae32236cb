// Package supervise runs a pipeline: it joins the tap to the target, keeps their state,
// and decides what ended the run.
package supervise

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

	"segue/protocol"
	"segue/runner/internal/connector"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/state"
)

// Session does one command's work on a pipeline.
type Session struct {
	Pipeline *pipeline.Pipeline
	Log      *slog.Logger
	Listen   connector.Listener

	pipelines atomic.Pointer[pipelinesAnswer]
}

func (s *Session) find(ctx context.Context, c pipeline.Connector) (*connector.Program, error) {
	program, err := connector.Find(ctx, c, s.Listen)
	if err != nil || !program.Ours {
		return program, err
	}
	if name, set := c.Config["name"]; set && name != s.Pipeline.Name {
		s.Log.Warn(fmt.Sprintf("the pipeline's name, %q, replaces the name in %s's config", s.Pipeline.Name, program.Name))
	}
	program.Config = maps.Clone(c.Config)
	program.Config["name"] = s.Pipeline.Name
	return program, nil
}

// findBoth works on both at once, since a Python connector takes a second to answer.
func (s *Session) findBoth(ctx context.Context) (tap, target *connector.Program, err error) {
	var targetErr error
	var wg sync.WaitGroup
	wg.Go(func() { target, targetErr = s.find(ctx, s.Pipeline.Target) })
	tap, err = s.find(ctx, s.Pipeline.Tap)
	if wg.Wait(); err == nil {
		err = targetErr
	}
	if err == nil {
		err = refuseIgnoredGuards(tap, target)
	}
	return tap, target, err
}

// Teardown removes what the tap made on its source.
func (s *Session) Teardown(ctx context.Context) error {
	tap, err := s.find(ctx, s.Pipeline.Tap)
	if err != nil {
		return err
	}
	if !tap.Ours {
		return protocol.Errorf(protocol.ExitUsage, "%s is not one of Segue's taps, so segue cannot tell what it made", tap.Name).
			WithRemedy("Follow its own documentation to remove a replication slot.")
	}
	// The source itself refuses to drop a slot that is in use, so only a held lock matters here.
	switch file, err := state.Lock(ctx, s.Pipeline.StatePath); {
	case err == nil:
		defer file.Close()
	case protocol.CodeOf(err) != protocol.ExitUsage:
		return err
	}
	tap, saved, err := s.teardownTap(ctx, tap)
	if err == nil {
		_, err = tap.Call(ctx, saved, "teardown", "--state", "/dev/stdin")
	}
	return err
}

// Changes returns the destination's schema history, as a JSON array.
func (s *Session) Changes(ctx context.Context) (json.RawMessage, error) {
	d, err := s.Destination(ctx)
	if err != nil {
		return nil, err
	}
	return d.target.Call(ctx, nil, "changes")
}
