package load

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"log/slog"
	"slices"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

const (
	// flushEvery is the longest that records wait for a batch to fill.
	flushEvery = time.Second
	// Other taps may send no STATE for hours, so their rows are also committed by size and age.
	commitBytes = 8 * batchBytes
	commitAge   = 5 * time.Second
	// stopGrace is how long a tap that got the same signal has to send its last STATE.
	stopGrace = 3 * time.Second
)

// loader applies batches to the destination.
type loader struct {
	*control
	// unsavedSync is stored with the first state.
	unsavedSync *syncRecord

	transaction
	tending
	privacy
	settings Settings
	log      *slog.Logger
	emit     func(supervision.Event)
	// out takes each committed state.
	out io.Writer
	// rehearsal is set in a dry run.
	rehearsal *rehearsal
	// part is set if the input is one part of a split copy.
	part *part
	// parks is set if a refused change parks its table, and does not end the run.
	parks  bool
	parked []*parking
	// entrusted is set once the tap's first STATE has come.
	entrusted bool

	run     int64
	state   []byte
	started time.Time

	intake  *intake
	planner evolve.Planner
	folder  folder
	tables  []*evolve.Table
	// lowest is, for each table that this run made, the lowest version of any of its rows.
	lowest map[int64]int64
	// waiting are the streams with pending records.
	waiting []*stream
	// spool is used only where DDL commits by itself.
	spool spool
	// swapsDue is set while a rebuild may be complete and not yet swapped in.
	swapsDue bool
	// warnedOfRebuild is set once an abandoned one has been reported.
	warnedOfRebuild bool
	// atomic is set once the tap is seen to be Segue's, whose rows are committed only at a STATE.
	atomic bool
	// unsettled is set while messages have come since the last STATE.
	unsettled bool
}

// load applies a Singer stream. When stop is cancelled, the input has stopGrace to end.
func (l *loader) load(stop context.Context, input io.Reader) error {
	ctx, abort := context.WithCancel(context.WithoutCancel(stop))
	defer abort()
	if err := l.prepare(ctx, input); err != nil {
		return err
	}
	defer l.spool.close()
	exchange := l.intake.exchange
	defer exchange.close()
	go l.intake.run()
	defer context.AfterFunc(stop, func() {
		time.Sleep(stopGrace)
		if !l.intake.ended.Load() {
			abort()
		}
	})()

	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for b := new(batch); ; ticker.Reset(flushEvery) {
		select {
		case <-exchange.ready:
		case <-ticker.C:
		case <-ctx.Done():
			return errInterrupted
		}
		b = exchange.swap(b)
		err := l.loadBatch(ctx, b)
		if err != nil && ctx.Err() != nil {
			return errInterrupted
		}
		if err != nil {
			return err
		}
		if b.end != nil {
			l.warnOfUnmatched()
			return l.checkRebuilds()
		}
	}
}

var errInterrupted = errors.New("interrupted; what came after the last STATE was rolled back")

func (l *loader) prepare(ctx context.Context, input io.Reader) (err error) {
	l.intake = newIntake(input, l.settings, l.Destination)
	describe := l.Dialect.Describe
	if l.rehearsal != nil {
		describe = l.rehearsal.describe
	}
	l.planner = l.control.planner(ctx, l.settings, describe)
	l.planner.SwapsLater = l.commitsDDL()
	l.planner.Calendar.LastID = func() (int64, error) { return l.lastWindow(ctx, l.tables) }
	l.planner.IsNew = func(table *evolve.Table) bool {
		_, isNew := l.lowest[table.Number]
		return isNew
	}
	l.lowest, l.announced = map[int64]int64{}, map[int64]bool{}
	l.folder, l.started = folder{seed: maphash.MakeSeed()}, time.Now()
	if l.tables, err = l.control.tables(ctx); err != nil || l.part != nil {
		return err
	}
	if err := l.resumeParking(ctx); err != nil {
		return err
	}
	l.swapsDue = l.commitsDDL()
	if err := l.applyDeprecations(ctx); err != nil {
		return err
	}
	return l.settle(ctx)
}

// settle makes the changes that wait for all rows to be committed.
func (l *loader) settle(ctx context.Context) error {
	if l.part != nil {
		return nil
	}
	if err := l.swapComplete(ctx); err != nil {
		return err
	}
	if err := l.tend(ctx); err != nil {
		return err
	}
	if err := l.auditPrivacy(ctx); err != nil {
		return err
	}
	return l.scrub(ctx)
}

// loadBatch commits at the batch's last STATE, and at the last one before each
// SCHEMA: a refused change then loses nothing that came before it.
func (l *loader) loadBatch(ctx context.Context, b *batch) error {
	end, settled := len(b.entries), lastState(b.entries)+1
	if b.failed() {
		end = settled
	}
	for start := 0; start < end; {
		// No table is made only to be rolled back.
		if start >= settled {
			if err := l.intake.exchange.deadEnd(); err != nil {
				return err
			}
		}
		stop := end
		if i := slices.IndexFunc(b.entries[start+1:end], func(e entry) bool { return e.kind == schemaEntry }); i >= 0 {
			stop = start + 1 + i
		}
		if err := l.loadEntries(ctx, b, start, stop); err != nil {
			return err
		}
		start = stop
	}
	if l.commitsDDL() && b.end == nil {
		if err := l.spool.keep(b); err != nil {
			return err
		}
	}
	l.bytes += b.size()
	switch {
	case b.end == nil && l.part != nil:
		return nil
	case b.end == nil:
		if l.atomic || l.bytes < commitBytes && time.Since(l.opened) < commitAge {
			if err := l.tend(ctx); err != nil {
				return err
			}
			return l.scrub(ctx)
		}
	case b.failed():
		return b.end
	case l.atomic && l.unsettled && l.rehearsal == nil:
		return protocol.Errorf(protocol.ExitFailed, "the input ended without a closing STATE, so the tap must have died").
			WithRemedy("What came after the last STATE was rolled back. The tap's log says why it stopped.")
	}
	if err := l.commit(ctx); err != nil {
		return err
	}
	if b.end != nil {
		l.tended, l.inputEnded = time.Time{}, true
	}
	return l.settle(ctx)
}

// loadEntries takes entries of which only the first may be a SCHEMA.
func (l *loader) loadEntries(ctx context.Context, b *batch, start, stop int) error {
	if e := b.entries[start]; e.kind == schemaEntry {
		if !l.atomic && e.stream.shape.Identity != nil {
			// What came before was not spooled, so it could not be rolled back and written again.
			if l.commitsDDL() {
				if err := l.commit(ctx); err != nil {
					return err
				}
			}
			l.atomic = true
		}
		if err := l.take(ctx, b, start, start+1); err != nil {
			return err
		}
		start++
	}
	if at := start + lastState(b.entries[start:stop]); at >= start {
		if err := l.take(ctx, b, start, at); err != nil {
			return err
		}
		if err := l.catchUp(ctx, b, at); err != nil {
			return err
		}
		state := b.bytes(b.entries[at].text)
		if err := l.commitState(ctx, state); err != nil {
			return err
		}
		l.atomic, start = l.atomic || supervision.ReadState(state).Epoch != "", at+1
		if err := l.spool.restart(start); err != nil {
			return err
		}
	}
	return l.take(ctx, b, start, stop)
}

// applyEntries writes entries in the open transaction.
func (l *loader) applyEntries(ctx context.Context, b *batch, start, stop int) error {
	for i := start; i < stop; i++ {
		e, err := &b.entries[i], error(nil)
		switch s := e.stream; e.kind {
		case upsertEntry, deleteEntry:
			if !s.discarded {
				l.addPending(s, i)
			}
		case rejectEntry:
			err = l.reject(ctx, b, e)
		case schemaEntry:
			if err = l.flush(ctx, b); err == nil && !l.spool.deferring {
				err = l.followShape(ctx, s)
			}
			if err == nil {
				err = l.eraseDue(ctx, s)
			}
		case eraseEntry:
			n := countErasures(b.entries[i:stop])
			if err = l.flush(ctx, b); err == nil {
				err = l.eraseRows(ctx, b, i, i+n)
			}
			i += n - 1
		case cascadeEntry:
			if err = l.flush(ctx, b); err == nil {
				var n int
				n, err = l.applyCascade(ctx, b, b.entries[i:stop])
				i += n - 1
			}
		case activateEntry:
			if l.part != nil {
				return errNotAPart
			}
			if err = l.flush(ctx, b); err == nil && !s.discarded {
				err = l.activate(ctx, s, e.version)
			}
		}
		if err != nil {
			return err
		}
	}
	return l.flush(ctx, b)
}
