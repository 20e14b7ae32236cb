package load

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"log/slog"
	"slices"
	"time"

	"segue/protocol"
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
	transaction
	settings Settings
	log      *slog.Logger
	emit     func(protocol.Event)
	// out takes each committed state.
	out io.Writer
	// rehearsal is set in a dry run.
	rehearsal *rehearsal

	run   int64
	state []byte

	intake  *intake
	planner evolve.Planner
	folder  folder
	tables  []*evolve.Table
	// waiting are the streams with pending records.
	waiting []*stream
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
		if err != nil || b.end != nil {
			return err
		}
	}
}

var errInterrupted = errors.New("interrupted; what came after the last STATE was rolled back")

func (l *loader) prepare(ctx context.Context, input io.Reader) (err error) {
	l.intake = &intake{
		reader: protocol.NewReader(input, l.settings.MaxLineBytes), exchange: newExchange(),
		settings: l.settings, stripNUL: !l.StoresNUL, sources: map[string]*source{},
	}
	describe := l.Dialect.Describe
	if l.rehearsal != nil {
		describe = l.rehearsal.describe
	}
	l.planner = evolve.Planner{
		Policy: l.settings.SchemaChanges, Drop: l.settings.OnDrop == "drop", Naming: l.Naming, Types: l.Types, Server: l.Server,
		Describe: func(name evolve.Name) (*evolve.Existing, error) { return describe(ctx, name) },
	}
	l.folder = folder{hard: l.settings.HardDelete, seed: maphash.MakeSeed()}
	l.tables, err = l.control.tables(ctx)
	return err
}

// loadBatch commits at the batch's last STATE, and at the last one before each
// SCHEMA: a refused change then loses nothing that came before it.
func (l *loader) loadBatch(ctx context.Context, b *batch) error {
	end := len(b.entries)
	if b.end != nil && !errors.Is(b.end, io.EOF) {
		end = lastState(b.entries) + 1
	}
	for start := 0; start < end; {
		stop := end
		if i := slices.IndexFunc(b.entries[start+1:end], func(e entry) bool { return e.kind == schemaEntry }); i >= 0 {
			stop = start + 1 + i
		}
		if err := l.loadEntries(ctx, b, start, stop); err != nil {
			return err
		}
		start = stop
	}
	l.bytes += b.size()
	switch {
	case b.end == nil:
		if l.atomic || l.bytes < commitBytes && time.Since(l.opened) < commitAge {
			return nil
		}
	case !errors.Is(b.end, io.EOF):
		return b.end
	case l.atomic && l.unsettled && l.rehearsal == nil:
		return protocol.Errorf(protocol.ExitFailed, "the input ended without a closing STATE, so the tap must have died").
			WithRemedy("What came after the last STATE was rolled back. The tap's log says why it stopped.")
	}
	return l.commit(ctx)
}

func (l *loader) loadEntries(ctx context.Context, b *batch, start, stop int) error {
	commitAt := start + lastState(b.entries[start:stop])
	for i := start; i < stop; i++ {
		e, err := &b.entries[i], error(nil)
		l.unsettled = true
		switch s := e.stream; e.kind {
		case upsertEntry, deleteEntry:
			if s.pending == nil {
				l.waiting = append(l.waiting, s)
			}
			s.pending = append(s.pending, int32(i))
		case rejectEntry:
			err = l.reject(ctx, b, e)
		case schemaEntry:
			l.atomic = l.atomic || s.shape.Identity != nil
			err = l.followShape(ctx, s)
		case activateEntry:
			if err = l.flush(ctx, b); err == nil {
				err = l.activate(ctx, s, e.version)
			}
		case stateEntry:
			if i != commitAt {
				break
			}
			l.atomic = l.atomic || isSegueState(b.bytes(e.text))
			if err = l.flush(ctx, b); err == nil {
				err = l.commitState(ctx, b.bytes(e.text))
			}
		}
		if err != nil {
			return err
		}
	}
	return l.flush(ctx, b)
}

func isSegueState(state []byte) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(state, &fields) == nil && fields["segue"] != nil
}
