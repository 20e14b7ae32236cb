package supervise

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/connector"
)

// Options are the flags of one run.
type Options struct {
	Follow, FullRefresh bool
	// DryRun, if set, receives the DDL that the run would apply, and nothing is changed.
	DryRun io.Writer
	// requests go to the tap besides those that wait in the destination.
	requests []supervision.Request
	// splitInto is the number of parts if the run is a plan.
	splitInto int
}

// Follows reports whether a run would go on until it is stopped.
func (s *Session) Follows(o Options) bool {
	return o.Follow || o.splitInto == 0 && strings.EqualFold(fmt.Sprint(s.Pipeline.Tap.Config["follow"]), "true")
}

// Run runs the pipeline until its tap ends or ctx is cancelled, sends its notices, and returns the
// migrations that are still open, after a failure too. A cancelled run returns ctx's error, unless
// it was following, for which that is the usual end.
func (s *Session) Run(ctx context.Context, o Options) (open []supervision.Migration, err error) {
	w := s.newWatch(s.Follows(o))
	w.planning = o.splitInto > 0
	tap, target, err := s.findBoth(ctx)
	if err == nil {
		tap, err = s.claiming(ctx, tap, target)
	}
	if err == nil {
		st := s.storeOf(target)
		// The lock outlasts the notices, so that the next run cannot send them too.
		defer st.unlock()
		w.attach(target)
		err = s.run(ctx, o, tap, st, w)
	}
	if o.DryRun != nil {
		return nil, err
	}
	// A service manager signals all three processes at once, and the tap or target may be the first to say so.
	code := protocol.CodeOf(err)
	stopped := errors.Is(err, context.Canceled) || code == protocol.ExitTerminated || code == protocol.ExitInterrupted
	if w.following && stopped && ctx.Err() != nil {
		err = nil
	}
	return w.conclude(ctx, err), err
}

func (s *Session) attempt(ctx context.Context, o Options, tap *connector.Program, st *store, w *watch, m *minder) (err error) {
	target := st.target
	if err := o.check(tap, target); err != nil {
		return err
	}
	j := &job{tap: tap, target: target, log: s.Log, listen: s.Listen, save: st.save, ddl: o.DryRun}
	lifting, err := s.vetLimits(ctx, tap, target)
	if err != nil {
		return err
	}
	if lifting != "" {
		s.Log.Warn(lifting)
	}
	var begun supervision.Begun
	if o.DryRun != nil {
		begun.State, err = st.read(ctx)
		j.targetArgs = []string{"--dry-run"}
	} else {
		if err := st.lock(ctx); err != nil {
			return err
		}
		if err := s.vetFirstRun(ctx, tap, target); err != nil {
			return err
		}
		s.pipelines.Store(nil)
		begun, err = st.begin(ctx)
		// A full refresh is one way out of a corrupt state file.
		if o.FullRefresh && !target.Ours && protocol.CodeOf(err) == protocol.ExitUsage {
			s.Log.Warn("starting over without the old state", "cause", err.Error())
			err = nil
		}
		if target.Ours {
			j.targetArgs = []string{"--run", fmt.Sprint(begun.Run)}
		}
	}
	if err != nil {
		return err
	}
	begun.Requests = append(begun.Requests, o.requests...)
	if err := s.prepareTap(j, begun, o); err != nil {
		return err
	}
	if w.following && o.DryRun == nil {
		defer w.follow(ctx)()
	}
	if sync := s.Pipeline.Sync; sync != nil {
		options, _ := json.Marshal(sync) // only strings and booleans
		j.targetArgs = append(j.targetArgs, "--sync="+string(options))
	} else if limits := s.Pipeline.Limits(); tap.Ours && target.Ours && (limits.KeepsBack() || lifting != "") {
		file, _ := json.Marshal(limits) // only strings
		j.targetArgs = append(j.targetArgs, "--pipeline-file="+string(file))
	}
	slot := watchForSlot(j)
	if err := m.oversee(ctx, j, begun); err != nil || o.splitInto == 0 {
		slot.dropIfUnused(ctx, st, begun.State, err)
		return err
	}
	_, err = target.Call(ctx, nil, "parts", "open", "--planned-in", fmt.Sprint(begun.Run))
	return err
}

func (o Options) check(tap, target *connector.Program) error {
	switch {
	case o.Follow && o.DryRun != nil:
		return protocol.Errorf(protocol.ExitUsage, "--dry-run and --follow cannot be used together")
	case o.Follow && !tap.Ours:
		return protocol.Errorf(protocol.ExitUsage, "--follow needs one of Segue's taps, and %s is not one", tap.Name).
			WithRemedy("Leave it out. The run lasts for as long as the tap does.")
	case o.DryRun != nil && !target.Ours:
		return protocol.Errorf(protocol.ExitUsage, "--dry-run needs one of Segue's targets, and %s is not one", target.Name)
	}
	return nil
}

func (s *Session) prepareTap(j *job, begun supervision.Begun, o Options) error {
	j.tapArgs = slices.Clone(s.Pipeline.Catalog)
	// Our taps keep their lineage and their guards through a full refresh, so they get the old state too.
	if begun.State != nil && (j.tap.Ours || !o.FullRefresh) {
		j.tapFiles = append(j.tapFiles, connector.File{Flag: "state", Content: begun.State})
	}
	if !j.tap.Ours {
		for _, request := range begun.Requests {
			s.Log.Warn("a table needs copying again; `segue state reset --table` makes most taps do that",
				"stream", request.Stream, "reason", request.Reason)
		}
		return nil
	}
	if o.FullRefresh {
		j.tapArgs = append(j.tapArgs, "--full-refresh")
	}
	if o.Follow {
		j.tap.Config["follow"] = true
	}
	if o.DryRun != nil {
		j.tapArgs = append(j.tapArgs, "--dry-run")
		delete(j.tap.Config, "follow")
	}
	if j.target.Ours {
		j.tapArgs = append(j.tapArgs, "--exactly-once")
	} else if j.tap.Config["on_schema_change"] == nil {
		j.tap.Config["on_schema_change"] = "recopy"
	}
	if begun.Ahead {
		j.tapArgs = append(j.tapArgs, "--reaffirm")
	}
	if err := j.assignParts(o.splitInto, begun.Parts); err != nil || len(begun.Requests) == 0 {
		return err
	}
	requests, err := json.Marshal(begun.Requests)
	j.tapFiles = append(j.tapFiles, connector.File{Flag: "requests", Content: requests})
	return err
}
