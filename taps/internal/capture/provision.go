package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
)

// A slot holds the server's log until someone drops it, so a run that is refused must leave none.
// The tap looks for its own reasons to refuse before it makes one, and removes it again if the
// run fails before its first row. Once a state has reached the runner, that is the runner's to do,
// since it alone knows what the destination has committed.

// unprovisionTimeout bounds the removal of a slot by a run that is ending.
const unprovisionTimeout = 15 * time.Second

// checkBeforeProvisioning meets the refusals of a run's first rounds ahead of time, in a silent dry run.
func (e *engine) checkBeforeProvisioning(ctx context.Context) error {
	if _, keepsSlots := e.source.(SlotSource); !keepsSlots || e.survey.active() {
		return nil
	}
	trial, err := e.silentCopy()
	if err != nil {
		return err
	}
	if err := trial.previewTables(ctx); err != nil {
		return err
	}
	// A stream keeps the state's description of an unchanged table, which does not say whether the log covers it now.
	catalog, err := e.source.Tables(ctx)
	if err != nil {
		return err
	}
	trial.plan(ctx, catalog)
	if checker, ok := trial.source.(Checker); ok {
		found, err := checker.CheckTables(ctx, trial.planned())
		if err == nil {
			err = found.Err("the tables cannot be replicated")
		}
		if err != nil {
			return err
		}
	}
	for _, s := range trial.streams {
		if err := s.tryFilters(ctx); err != nil && !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return nil
}

// silentCopy returns an engine for a dry run from the present state. It shares the source, and writes and logs nothing.
func (e *engine) silentCopy() (*engine, error) {
	now := *e.checkpoint
	now.Tables = nil
	for _, s := range e.streams {
		now.Tables = append(now.Tables, s.tracked)
	}
	var saved state
	encoded, err := json.Marshal(state{Segue: &now})
	if err == nil {
		err = json.Unmarshal(encoded, &saved)
	}
	if err != nil {
		return nil, err
	}
	trial := &engine{
		system: e.system, source: e.source, settings: e.settings, selection: e.selection, exactlyOnce: e.exactlyOnce, dryRun: true,
		writer: protocol.NewWriter(io.Discard), logger: slog.New(slog.DiscardHandler), emit: func(supervision.Event) {},
	}
	trial.restore(saved, nil)
	trial.resumed = e.resumed
	return trial, nil
}

// provisional returns the source if this run has made a slot on it, and has yet to send a row.
func (e *engine) provisional() SlotSource {
	if source, ok := e.source.(SlotSource); ok && !e.underWay && source.Provisioned() {
		return source
	}
	return nil
}

// awaitsAllTables reports whether a bare pipe that has made a slot must start no copy yet. Tables that need no log
// are ready first, and their rows would be committed, and the slot kept, before the target could refuse the others.
func (e *engine) awaitsAllTables() bool {
	return e.bareOutput != nil && e.provisional() != nil &&
		slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.Method == LogBased && !s.admissible })
}

// getUnderWay comes before rows are read. In a bare pipe nothing says that the target has
// accepted the tables, so the run that made the slot gives it a moment in which to fail.
func (e *engine) getUnderWay(ctx context.Context) error {
	if e.underWay || !slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.Pass != nil || s.Live() }) {
		return nil
	}
	if e.provisional() != nil && e.bareOutput != nil {
		if err := e.flush(); err != nil {
			return err
		}
		if readerQuits(ctx, e.bareOutput, e.stop) {
			return fmt.Errorf("%w: it has closed the pipe", protocol.ErrOutput)
		}
	}
	e.underWay = true
	return nil
}

// unprovisionAfter removes what the run has just made on the source, if its failure leaves that of no use.
func (e *engine) unprovisionAfter(ctx context.Context, failure error) {
	source, code := e.provisional(), protocol.CodeOf(failure)
	if source == nil || failure == nil || code == protocol.ExitLocked {
		return
	}
	refused := code == protocol.ExitUsage || errors.Is(failure, protocol.ErrOutput)
	if wroteState := !e.lastState.IsZero(); wroteState && (e.bareOutput == nil || !refused) {
		return
	}
	e.closeLog()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unprovisionTimeout)
	defer cancel()
	if err := source.Unprovision(ctx); err != nil {
		e.logger.Warn("cannot remove the slot that this run made; teardown removes it", "cause", err.Error())
	}
}

// copiedNothing reports whether the state is from before the first row, so that losing its position loses nothing.
func (e *engine) copiedNothing() bool {
	return !e.survey.active() && len(e.checkpoint.Parts) == 0 && !slices.ContainsFunc(e.streams, func(s *Stream) bool {
		return s.Activated != 0 || s.Stale == "" && (s.Pass == nil || s.Pass.Rows > 0)
	})
}
