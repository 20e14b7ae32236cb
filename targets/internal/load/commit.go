package load

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// transaction is what has been written since the last commit.
type transaction struct {
	// opened is zero when there is no transaction.
	opened        time.Time
	bytes         int
	loaded        map[string]*supervision.Loaded
	changes       []evolve.Change
	parkedChanged bool
}

func (l *loader) begin(ctx context.Context) error {
	if !l.opened.IsZero() {
		return nil
	}
	l.transaction = transaction{opened: time.Now(), loaded: map[string]*supervision.Loaded{}}
	return l.Session.Begin(ctx)
}

func (t *transaction) count(s *stream) *supervision.Loaded {
	name := s.shape.Stream
	if t.loaded[name] == nil {
		t.loaded[name] = &supervision.Loaded{Stream: name}
	}
	return t.loaded[name]
}

// commitState makes state durable, with all that came before it, and then prints it.
func (l *loader) commitState(ctx context.Context, state []byte) error {
	l.unsettled = false
	if l.rehearsal != nil {
		return nil
	}
	if err := l.entrustCopies(ctx); err != nil {
		return err
	}
	if err := l.rememberSync(ctx, state); err != nil {
		return err
	}
	if !bytes.Equal(state, l.state) {
		if err := l.begin(ctx); err != nil {
			return err
		}
		l.state = append(l.state[:0], state...)
	}
	if err := l.commit(ctx); err != nil {
		return err
	}
	if err := l.settle(ctx); err != nil {
		return err
	}
	l.warnOfRebuilds()
	_, err := fmt.Fprintf(l.out, "%s\n", state)
	return err
}

// commit ends the open transaction, if there is one, unless a later run has begun.
func (l *loader) commit(ctx context.Context) error {
	if l.opened.IsZero() {
		return nil
	}
	if err := l.saveCheckpoint(ctx); err != nil {
		return err
	}
	if _, err := l.Conn.ExecContext(ctx, "COMMIT"); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	l.report()
	l.transaction = transaction{}
	return nil
}

func (l *loader) saveCheckpoint(ctx context.Context) error {
	if l.part != nil {
		return l.savePart(ctx)
	}
	return l.saveState(ctx, l.run, l.state)
}

// rollBack ends the open transaction, and forgets what it had changed.
func (l *loader) rollBack(ctx context.Context) (err error) {
	if _, err := l.Conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		return fmt.Errorf("roll back: %w", err)
	}
	l.transaction = transaction{}
	if l.tables, err = l.control.tables(ctx); err == nil && l.parks {
		l.parked, err = l.parkings(ctx)
	}
	return err
}

func (l *loader) report() {
	for _, change := range l.changes {
		if change.Change == "create_table" {
			l.log.Debug(change.Summary())
		} else {
			l.log.Info(change.Summary(), "action", change.Action)
		}
	}
	var event supervision.Event
	for _, name := range slices.Sorted(maps.Keys(l.loaded)) {
		loaded := l.loaded[name]
		event.Loaded = append(event.Loaded, *loaded)
		if loaded.Rejected > 0 {
			l.log.Warn("invalid records were set aside", "stream", name, "records", loaded.Rejected, "table", l.name(rejectedTable).String())
		}
	}
	if l.parkedChanged {
		event.Parked = listParked(l.parked)
	}
	if len(event.Loaded)+len(event.Parked) > 0 {
		l.emit(event)
	}
	if n := l.intake.replacedNULs.Swap(0); n > 0 {
		l.log.Warn("the destination cannot store NUL, so it was replaced by U+FFFD; on_nul: fail stops instead", "values", n)
	}
}
