package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"segue/taps/internal/capture"
	"segue/taps/internal/wait"
)

// maxSpoiled is how many reads in a row DDL may spoil before the run gives up.
const maxSpoiled = 20

// changeLog polls Change Tracking. All tables share one version, and each is checked against it alone.
type changeLog struct {
	source *source
	at     position
	// spoiled counts the latest reads that met DDL.
	spoiled int
	// nextPoll keeps a run that follows from spending more than half of its time in queries.
	nextPoll time.Time
}

func (s *source) OpenLog(ctx context.Context, saved string, moved bool) (capture.Log, error) {
	found, err := s.checkDatabase(ctx)
	if err == nil {
		err = found.Err("LOG_BASED cannot run")
	}
	if err != nil {
		return nil, err
	}
	if s.fork == "" {
		s.options.Log.Warn(hiddenFork)
	}
	head, err := s.head(ctx, s.db)
	if err != nil {
		return nil, err
	}
	if saved == "" {
		return &changeLog{source: s, at: head}, nil
	}
	at, err := parsePosition(saved)
	if err != nil {
		return nil, err
	}
	if lost := at.lostAt(head, moved); lost != nil {
		return nil, lost
	}
	return &changeLog{source: s, at: at}, nil
}

// Head need not ask: every drain reads a new snapshot to its end, and so passes any earlier head.
func (l *changeLog) Head(context.Context) (string, error) { return "present", nil }

func (l *changeLog) Position() string { return l.at.String() }

// AwaitVisible has nothing to wait for, since changes come from ordinary reads.
func (l *changeLog) AwaitVisible(context.Context) error { return nil }

// Confirm has nothing to release: the server cleans up by age alone.
func (l *changeLog) Confirm(string) {}

func (l *changeLog) Close() {}

// Drain treats a snapshot as one transaction, however long it takes to read.
func (l *changeLog) Drain(ctx context.Context, head string, deadline time.Time, sink *capture.Sink) (bool, error) {
	if head == "" || l.spoiled > 0 {
		if err := wait.Sleep(ctx, time.Until(deadline)); err != nil {
			return false, err
		}
	}
	if head == "" {
		if time.Now().Before(l.nextPoll) {
			return false, nil
		}
		if now, err := l.source.head(ctx, l.source.db); err != nil || now == l.at {
			return false, err
		}
	}
	started := time.Now()
	// A read that is repeated gives other rows, so the sink must never skip as many as it has seen.
	defer sink.Commit()
	whole, err := l.advance(ctx, sink)
	l.nextPoll = time.Now().Add(min(time.Since(started), 5*time.Second))
	if l.spoiled++; whole || err != nil {
		l.spoiled = 0
	}
	if l.spoiled >= maxSpoiled {
		err = errors.New("tables keep being altered while their changes are read")
	}
	return whole, err
}

// advance sends what changed up to a new snapshot. If DDL meets that, the position stays, and
// the next read overwrites every row that was sent.
func (l *changeLog) advance(ctx context.Context, sink *capture.Sink) (whole bool, err error) {
	s := l.source
	streams := slices.DeleteFunc(slices.Collect(sink.Streams()), func(stream *capture.Stream) bool { return !stream.Live() })
	slices.SortFunc(streams, func(a, b *capture.Stream) int { return byName(a.Table(), b.Table()) })
	var ids []string
	for _, stream := range streams {
		ids = append(ids, stream.Table().ID)
	}
	if err := s.confirmFork(ctx); err != nil {
		return false, err
	}
	if err := s.requirePrimary(ctx, s.db, changeTracking); err != nil {
		return false, err
	}
	var definitions map[string]*definition
	if len(ids) > 0 {
		if definitions, err = s.describe(ctx, ids...); err != nil {
			return false, err
		}
	}
	window := window{source: l.source, sink: sink, after: l.at.version}
	send := func(tx *sql.Tx) error {
		minValid, err := minValidVersions(ctx, tx)
		if err != nil {
			return err
		}
		head, err := s.head(ctx, tx)
		if err != nil {
			return err
		}
		if head.version < l.at.version {
			return errRestored
		}
		window.tx, window.through = tx, head.version
		for i, stream := range streams {
			if err := window.send(ctx, stream, definitions[ids[i]], minValid[ids[i]]); err != nil {
				return fmt.Errorf("reading the changes of %s: %w", stream.Table().QualifiedName(), err)
			}
		}
		return nil
	}
	err = sink.WhileLocked(func() error { return s.inTransaction(ctx, send) })
	changed, err := s.changedSince(ctx, definitions, ids, err)
	if changed || err != nil {
		return false, err
	}
	l.at.version = window.through
	return true, nil
}
