package capture

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"segue/protocol"
)

const lostLogRemedy = "Set on_log_lost: recopy, or run with --full-refresh, to copy the tables again."

var errNoLog = protocol.Errorf(protocol.ExitUsage, "this source has no change log").WithRemedy("Use FULL_TABLE or INCREMENTAL.")

// run syncs until the run has caught up or is stopped. A run that follows
// reconnects after failures that a retry may mend.
func (e *engine) run(ctx context.Context) (caughtUp bool, err error) {
	if err := e.open(ctx); err != nil {
		return false, err
	}
	if err := e.begin(ctx); err != nil {
		return false, err
	}
	oustings := 0
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval = 200*time.Millisecond, 30*time.Second
	for {
		connected := time.Now()
		if caughtUp, err = e.loop(ctx); err == nil {
			return caughtUp, e.save()
		}
		err = e.blameFilters(ctx, err)
		if time.Since(connected) > retries.MaxInterval {
			retries.Reset()
		}
		for err != nil {
			ousted := protocol.CodeOf(err) == protocol.ExitLocked && oustings < maxOustings
			if ousted {
				oustings++
			}
			if !e.settings.Follow && !ousted || !transient(err) || e.stopping() {
				return false, err
			}
			wait := retries.NextBackOff()
			e.logger.Warn("reconnecting to the source", "in", wait.Round(time.Millisecond).String(), "cause", err.Error())
			e.close()
			e.pause(wait)
			e.sink.rewind()
			e.restartKeylessPasses()
			err = e.open(ctx)
		}
	}
}

// begin writes the opening STATE.
func (e *engine) begin(ctx context.Context) error {
	if e.startsInThePast() && e.log != nil {
		if err := e.joinPastLog(ctx); err != nil {
			return err
		}
	}
	if err := e.applyNewGuards(); err != nil {
		return err
	}
	if err := e.announceHeirs(); err != nil {
		return err
	}
	return e.save()
}

func transient(err error) bool {
	code := protocol.CodeOf(err)
	return !errors.Is(err, protocol.ErrOutput) && (code == protocol.ExitFailed || code == protocol.ExitLocked)
}

// open connects, and proves that the state can be continued.
func (e *engine) open(ctx context.Context) (err error) {
	source, err := e.connect(ctx)
	if err != nil {
		return err
	}
	e.source = source
	e.defaults = e.findDefaultTables()
	moved, err := e.vetSource(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err == nil {
			e.checkpoint.setSource(e.opened)
		}
	}()
	if err := e.takeOver(ctx); err != nil {
		return err
	}
	if !e.selection.wantsLog() {
		if e.checkpoint.Position != "" {
			e.logger.Warn("no table is LOG_BASED any more; run teardown, or the source may keep its log for this pipeline")
		}
		e.checkpoint.Position = ""
		return nil
	}
	logSource, ok := source.(LogSource)
	if !ok {
		return errNoLog
	}
	if err := e.checkClaim(ctx); err != nil || e.dryRun {
		return err
	}
	return e.openLog(ctx, logSource, moved)
}

func (e *engine) openLog(ctx context.Context, source LogSource, moved bool) error {
	if e.startsInThePast() && e.checkpoint.Position == "" {
		var err error
		if e.checkpoint.Position, err = e.locateStart(ctx); err != nil {
			return err
		}
	}
	log, err := e.enterLog(ctx, source, moved)
	if lost := (*LostError)(nil); errors.As(err, &lost) {
		if e.startsInThePast() {
			return protocol.Errorf(protocol.ExitLogLost, "start_from: %s", lost.Reason).WithRemedy("Start from now, or with a first copy.")
		}
		if e.copiedNothing() {
			e.checkpoint.Position = ""
		}
		if err := e.recoverFrom(lost); err != nil {
			return err
		}
		log, err = e.enterLog(ctx, source, false)
	}
	if err != nil {
		return err
	}
	if e.checkpoint.Position == "" {
		for _, s := range e.streams {
			if s.Method == LogBased {
				s.Recopy("the log position was lost")
				s.Admitted, s.admissible = "", false
			}
		}
	}
	e.vetAhead(log, moved)
	e.logMu.Lock()
	defer e.logMu.Unlock()
	e.log = log
	if e.committed != "" {
		log.Confirm(e.committed)
	}
	return nil
}

// enterLog opens the log at the saved position. With none, the source may make a slot.
func (e *engine) enterLog(ctx context.Context, source LogSource, moved bool) (Log, error) {
	if e.checkpoint.Position == "" {
		if err := e.checkBeforeProvisioning(ctx); err != nil {
			return nil, err
		}
	}
	return insist(e, func() (Log, error) { return source.OpenLog(ctx, e.checkpoint.Position, moved) })
}

// recoverFrom forgets the log position, and the ids too if they cannot be trusted.
func (e *engine) recoverFrom(lost *LostError) error {
	if errors.Is(lost, ErrOtherDatabase) {
		return e.changeSource("the saved log position is not one of this database")
	}
	if e.checkpoint.Position != "" && e.settings.OnLogLost == "fail" {
		return protocol.Errorf(protocol.ExitLogLost, "%w", lost).WithRemedy(lostLogRemedy)
	}
	e.logger.Warn("copying the tables again: " + lost.Reason)
	e.forgetPosition()
	if lost.Restored {
		e.startEpoch()
	}
	return nil
}

func (e *engine) forgetPosition() {
	e.sink.Commit()
	e.logMu.Lock()
	defer e.logMu.Unlock()
	e.checkpoint.Position, e.committed, e.dirty = "", "", true
}

// startEpoch forgets the streams, whose ids mean nothing in the database that the source now is.
func (e *engine) startEpoch() {
	e.logMu.Lock()
	defer e.logMu.Unlock()
	e.checkpoint, e.streams, e.resumed = e.checkpoint.nextEpoch(), nil, false
	e.settings.StartFrom = "" // It is for a pipeline's first run alone.
	e.nextSample = time.Time{}
	e.indexStreams()
}

// confirm takes a position that the destination has committed. Any goroutine may call it.
func (e *engine) confirm(epoch, position string) {
	e.logMu.Lock()
	defer e.logMu.Unlock()
	if position == "" || epoch != e.checkpoint.Epoch {
		return
	}
	e.committed = position
	if e.log != nil {
		e.log.Confirm(position)
	}
}

func (e *engine) close() {
	e.warnOfNulled(0)
	e.closeLog()
	if e.source != nil {
		e.source.Close()
		e.source = nil
	}
}

func (e *engine) closeLog() {
	e.logMu.Lock()
	log := e.log
	e.log = nil
	e.logMu.Unlock()
	if log != nil {
		e.checkpoint.Position = log.Position()
		log.Close()
	}
}

// preview writes the SCHEMA messages that a run would, and changes nothing.
func (e *engine) preview(ctx context.Context) error {
	if err := e.open(ctx); err != nil {
		return err
	}
	return e.previewTables(ctx)
}

func (e *engine) previewTables(ctx context.Context) error {
	catalog, err := e.source.Tables(ctx)
	if err != nil {
		return err
	}
	if err := e.settle(ctx, catalog); err != nil {
		return err
	}
	if err := e.refuseFilters(ctx); err != nil {
		return err
	}
	for _, s := range e.streams {
		if !s.Live() {
			e.logger.Info("would copy", "stream", s.Stream, "reason", s.Stale)
			if err := s.announce(); err != nil {
				return err
			}
		}
	}
	if err := e.announceHeirs(); err != nil {
		return err
	}
	return e.checkSelection(catalog)
}
