package capture

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"segue/protocol/command"
	"segue/protocol/supervision"
)

// Gauge is a LogSource that can measure its log without reading it, and so beside a live run.
type Gauge interface {
	// GaugeLog takes what OpenLog does.
	GaugeLog(ctx context.Context, position string, moved bool) (*supervision.LogStatus, error)
}

// status prints what the state says of each table even when the source is down, which is when it is most wanted.
func (t Tap) status(ctx context.Context, in *command.Invocation) error {
	e, err := t.newEngine(in)
	if err != nil {
		return err
	}
	defer e.close()
	status := supervision.SourceStatus{Tables: []supervision.TablePhase{}}
	for _, s := range e.streams {
		status.Tables = append(status.Tables, s.phase())
	}
	source, err := e.connect(ctx)
	if err == nil {
		e.source = source
		var verdict Verdict
		if verdict, err = e.recognize(ctx, sync.OnceValues(func() ([]*Table, error) { return source.Tables(ctx) })); err == nil {
			status.Findings = e.sourceFindings(verdict)
			status.Log, err = e.gauge(ctx, verdict)
		}
	}
	if status.Reachable = err == nil; err != nil {
		in.Log.Warn("the source cannot be asked: " + err.Error())
	}
	return json.NewEncoder(in.Stdout).Encode(status)
}

// gauge returns nil for a source with no log, and for one that is not the state's.
// It asks even if no table wants the log, since a slot may be left over.
func (e *engine) gauge(ctx context.Context, verdict Verdict) (*supervision.LogStatus, error) {
	gauge, ok := e.source.(Gauge)
	if !ok || verdict.Kinship == Unrelated {
		return nil, nil
	}
	position := e.checkpoint.Position
	if !e.selection.wantsLog() {
		position = ""
	}
	status, err := gauge.GaugeLog(ctx, position, verdict.Kinship == Descended)
	if status == nil || err != nil {
		return nil, err
	}
	switch lost := (&LostError{Reason: status.Lost}).Error(); {
	case !e.selection.wantsLog():
		status.Findings.Warn(fmt.Sprintf("no table is LOG_BASED, but slot %s still holds the server's log", status.Slot), "Run segue teardown.")
	case status.Lost == "":
	case e.settings.OnLogLost == "fail":
		status.Findings.Block(lost, lostLogRemedy)
	default:
		status.Findings.Warn(lost, "The next run copies the tables again, in place.")
	}
	return status, nil
}

func (s *Stream) phase() supervision.TablePhase {
	p := supervision.TablePhase{Stream: s.Stream, Method: s.Method, Phase: supervision.PhaseCopied}
	if s.Version > 0 {
		p.LastCopy = time.UnixMilli(s.Version).UTC()
	}
	switch {
	case s.Stale != "":
		p.Phase, p.Detail = supervision.PhaseWaiting, s.Stale
	case s.Pass != nil && !s.Pass.Partial:
		p.Phase, p.Detail = supervision.PhaseCopying, fmt.Sprintf("%d rows read", s.Pass.Rows)
	case s.Pass != nil && s.Pass.Where != "", len(s.Backfills) > 0:
		p.Phase = supervision.PhaseBackfilling
	case s.Method == LogBased:
		p.Phase = supervision.PhaseStreaming
	case s.Method == Incremental && s.cursorValues[0] != nil:
		p.Detail = "up to " + string(s.cursorValues[0])
	}
	return p
}
