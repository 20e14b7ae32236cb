package capture

import (
	"context"
	"errors"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/schemas"
)

// While following, tables that are not in the log are read again after these
// pauses, or after ten times as long as the last pass took.
const (
	incrementalPause = 5 * time.Second
	fullTablePause   = time.Minute
)

// maxCopies keeps a bounded run from copying for ever a table that the log cannot follow.
const maxCopies = 20

// largeTableRows is the size from which a target gains by building a key after the copy.
const largeTableRows = 10_000

// never is later than any run.
var never = time.Unix(1<<40, 0)

// admit has the log cover the tables that wait for a copy.
func (e *engine) admit(ctx context.Context) error {
	var waiting []*Table
	for _, s := range e.streams {
		if s.Method == LogBased && !s.Live() && !s.admissible && e.settled {
			waiting = append(waiting, s.Source)
		}
	}
	provisioner, ok := e.source.(Provisioner)
	if !ok || len(waiting) == 0 || e.survey.active() {
		return nil
	}
	coverage, err := provisioner.Admit(ctx, waiting)
	for id, admitted := range coverage {
		e.sink.Find(id).Admitted = admitted
	}
	return err
}

// due reports whether a pass should start.
func (s *Stream) due() bool {
	if s.engine.survey.passesOver(s) || s.awaitsPlainRun() {
		return false
	}
	return !s.Live() || s.Resend != "" || s.cascadeCopyDue() || s.resumesFromStart() || s.Pass == nil && (len(s.Backfills) > 0 || s.Refill != "" || s.Method != LogBased && !time.Now().Before(s.nextPass))
}

// resumesFromStart reports whether an earlier run left a FULL_TABLE pass with every key still to read.
// Such a pass is started afresh, since one that is resumed must be followed by a second reading.
func (s *Stream) resumesFromStart() bool {
	if s.Method != FullTable || s.Pass == nil || s.Pass.Partial || !s.passStarted.IsZero() || len(s.Backfills) > 0 {
		return false
	}
	return len(s.Pass.Ranges) == 1 && s.Pass.Ranges[0].After == nil && s.Pass.Ranges[0].Through == nil
}

// startPasses starts what is due. It follows settle, so the shapes are current.
func (e *engine) startPasses(ctx context.Context) error {
	if e.awaitsAllTables() {
		return nil
	}
	for _, s := range e.streams {
		if !e.checked || !s.due() || s.unsettled || s.Method == LogBased && !s.admissible {
			continue
		}
		if err := e.startPass(ctx, s); err != nil && !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return nil
}

func (e *engine) startPass(ctx context.Context, s *Stream) error {
	if s.Resend != "" {
		s.Recopy(s.Resend)
		s.Resend = ""
	}
	if s.Refill != "" {
		s.Recopy(s.Refill)
		s.Refill = ""
	}
	if s.cascadeCopyDue() {
		s.Recopy(s.Cascaded)
	}
	if s.Live() && len(s.Backfills) > 0 {
		return e.startBackfill(s)
	}
	if s.Skips && s.Stale == firstCopy {
		return e.skipFirstCopy(ctx, s)
	}
	if s.copies++; s.copies > maxCopies && !s.Live() && !e.settings.Follow {
		return protocol.Errorf(protocol.ExitFailed, "%s needs another copy after %d in this run, because %s", s.Stream, maxCopies, s.Stale).
			WithRemedy("Run again when that has stopped happening, or read the table by FULL_TABLE.")
	}
	next := &pass{Ranges: []Range{{}}, Queued: time.Now().UnixMilli()}
	if s.Pass != nil {
		next.Queued = s.Pass.Queued
	}
	if s.Method == Incremental {
		if err := e.planCursors(ctx, s, next); err != nil {
			return err
		}
	}
	switch s.Stale {
	case "":
	case firstCopy:
		e.logger.Info("copying", "stream", s.Stream, "method", s.Method)
	default:
		e.logger.Info("copying again", "stream", s.Stream, "reason", s.Stale)
	}
	// Only our own target is told, since others take any new SCHEMA for a new table. A key from the settings may repeat.
	// Parts cannot build a key, and may send a row twice.
	s.distinct = e.exactlyOnce && e.splitInto == 0 && s.Stale == firstCopy && s.Deleted == "" && s.splittable() &&
		(s.estimate == 0 || s.estimate >= largeTableRows)
	s.Stale, s.Pass, s.passStarted, e.dirty = "", next, time.Now(), true
	// The log that was passed over, or the watermark, may cover rows with a column that this round's catalog lacks.
	s.unsettled = s.Method != FullTable
	if next.Partial {
		return s.announce()
	}
	s.Cascaded = ""
	s.watchPlainText()
	return s.raiseVersion(schemas.ReasonCopy)
}

// finishPasses ends the passes that have read everything. The log must have
// been drained past their last read, or a row that moved could be retired.
func (e *engine) finishPasses() error {
	for _, s := range e.streams {
		if s.Pass == nil || len(s.Pass.Ranges) > 0 {
			continue
		}
		if !s.Pass.Partial {
			s.VersionReason = schemas.ReasonCopy
			s.endDistinct()
			if err := s.announce(); err != nil {
				return err
			}
			s.activate()
			e.logger.Info("copied", "stream", s.Stream, "rows", s.Pass.Rows)
			if s.Method == FullTable && s.passStarted.IsZero() {
				e.logger.Info("rows that an earlier run copied may have changed since, so the table is read once more", "stream", s.Stream)
			}
		}
		e.emit(supervision.Event{Progress: &supervision.Progress{Stream: s.Stream, Rows: s.Pass.Rows, Total: s.Pass.Rows, Done: true}})
		if s.advanceCursors(); s.Pass.Where == "" {
			s.nextPass = e.nextPassTime(s)
		}
		s.spaceCascadeCopies()
		s.Pass, e.dirty = nil, true
	}
	return nil
}

func (e *engine) nextPassTime(s *Stream) time.Time {
	switch {
	case s.passStarted.IsZero():
		// The pass was resumed. Its watermark, or some of its rows, date from an earlier run, so this run has yet to catch up.
		// FULL_TABLE reads every range again, because only a new version retires a row that was sent and then deleted.
		return time.Time{}
	case !e.settings.Follow:
		return never
	case s.Method == Incremental:
		return time.Now().Add(max(incrementalPause, 10*time.Since(s.passStarted)))
	default:
		return time.Now().Add(max(fullTablePause, 10*time.Since(s.passStarted)))
	}
}
