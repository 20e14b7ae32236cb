package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"segue/taps/internal/capture"
	"segue/taps/internal/wait"
)

// walLog reads the pipeline's slot.
type walLog struct {
	source *source
	// backlog, while it is not nil, comes before stream.
	backlog *backlog
	stream  *walStream
	// at is the end of the last whole transaction.
	at position
	// forked is set if the saved position was on an earlier timeline.
	forked    bool
	relations map[uint32]*loggedRelation
	// announced is the relation that the last message described, if it described one.
	announced uint32
	open      transaction
	// unseen are transactions that were passed on, but may not be visible to reads yet.
	unseen []uint32
	tuples [2]tuple
}

// transaction is the one being read; its xid is 0 between transactions.
type transaction struct {
	xid       uint32
	committed time.Time
	// repeated is set if it is from before the position.
	repeated bool
}

func (s *source) OpenLog(ctx context.Context, saved string, _ bool) (_ capture.Log, err error) {
	if err := s.checkRouteToLog(ctx); err != nil {
		return nil, err
	}
	if err := s.checkStandby(ctx); err != nil {
		return nil, err
	}
	if err := s.checkLogPrerequisites(ctx); err != nil {
		return nil, err
	}
	if err := s.warnOfAbandonedSlots(ctx); err != nil {
		return nil, err
	}
	if err := s.mentionIdleSlots(ctx); err != nil {
		return nil, err
	}
	conn, err := s.connectForLog(ctx)
	if err != nil {
		return nil, fmt.Errorf("opening a replication connection: %w", err)
	}
	defer func() {
		if err != nil {
			_ = conn.Close(ctx)
		}
		// Another reader took the slot after it was found free.
		if hasState(err, codeObjectInUse) {
			err = capture.Ousted(err).WithRemedy("Wait for the other run to end, or stop it.")
		}
	}()
	if err := conn.Exec(ctx, sessionSetup).Close(); err != nil {
		return nil, err
	}
	existing, err := s.awaitFreeSlot(ctx, slotPatience)
	if err != nil {
		return nil, err
	}
	start, err := s.startingPoint(ctx, conn, saved, existing)
	if err != nil {
		return nil, err
	}
	l := &walLog{source: s, at: start, relations: map[uint32]*loggedRelation{}}
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	streamFrom := start.lsn
	if saved != "" {
		was, _ := parsePosition(saved) // startingPoint has checked it
		l.forked = was.timeline != start.timeline
		if l.backlog, err = s.readBacklog(ctx, start.lsn, existing.confirmed); err != nil {
			return nil, err
		}
		if l.backlog != nil {
			streamFrom = l.backlog.end
		}
	}
	l.stream, err = startWALStream(ctx, conn, s.name, streamFrom, s.options.StallLimit())
	if err != nil {
		return nil, fmt.Errorf("reading slot %s: %w", s.name, err)
	}
	go l.stream.yieldToShutdown(&s.pool.Config().ConnConfig.Config)
	// Only now that the slot is held can nobody else move it.
	held, err := s.findSlot(ctx)
	if err == nil {
		err = s.checkSlot(start, publication{oid: start.publication}, held)
	}
	if err == nil {
		err = s.recordOwner(ctx)
	}
	if err != nil {
		return nil, err
	}
	l.stream.slotWas = held.confirmed
	return l, nil
}

func (l *walLog) Forked() bool { return l.forked }

// startingPoint checks a saved position, or prepares to start from now if there is none.
func (s *source) startingPoint(ctx context.Context, conn *pgconn.PgConn, saved string, existing slot) (start position, err error) {
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return start, err
	}
	p, err := s.findPublication(ctx)
	if err != nil {
		return start, err
	}
	if p.oid != 0 && !p.complete {
		if err := s.administer(ctx, fmt.Sprintf("ALTER PUBLICATION %s SET %s", quoteName(s.name), publicationOptions)); err != nil {
			return start, err
		}
	}
	if saved != "" {
		if start, err = parsePosition(saved); err != nil {
			return start, err
		}
		if err := s.checkHistory(ctx, conn, start, system.Timeline); err != nil {
			return start, err
		}
		start.timeline = system.Timeline
		return start, s.checkSlot(start, p, existing)
	}
	if err := s.provision(ctx, p, existing); err != nil {
		return start, err
	}
	if p, err = s.findPublication(ctx); err != nil {
		return start, err
	}
	head, err := s.head(ctx)
	return position{lsn: head, timeline: system.Timeline, publication: p.oid}, err
}

func (l *walLog) Head(ctx context.Context) (string, error) {
	head, err := l.source.head(ctx)
	return head.String(), err
}

func (l *walLog) Position() string { return l.at.String() }

func (l *walLog) Confirm(committed string) {
	if p, err := parsePosition(committed); err == nil && p.publication == l.at.publication {
		l.stream.confirm(p.lsn)
	}
}

func (l *walLog) Close() {
	if l.backlog != nil {
		l.backlog.abandon()
	}
	if l.stream != nil {
		l.stream.close()
	}
}

// next returns a pgoutput message, or else how far the log has been read.
func (l *walLog) next() (change []byte, sent pglogrepl.LSN, err error) {
	if l.backlog == nil {
		return l.stream.next()
	}
	if change, err = l.backlog.next(); errors.Is(err, errBacklogRead) {
		sent, l.backlog, err = l.backlog.end, nil, nil
	}
	return change, sent, err
}

func (l *walLog) Drain(ctx context.Context, head string, deadline time.Time, sink *capture.Sink) (reached bool, err error) {
	var until pglogrepl.LSN
	if head != "" {
		if until, err = pglogrepl.ParseLSN(head); err != nil {
			return false, err
		}
	}
	defer context.AfterFunc(ctx, l.stream.abort)()
	for {
		if l.open.xid == 0 {
			if reached = head != "" && l.at.lsn >= until; reached || time.Now().After(deadline) {
				return reached, nil
			}
		}
		change, sent, err := l.next()
		switch {
		case errors.Is(err, errQuiet):
			if err = nil; head != "" {
				// The answer says how far the server has read.
				err = l.stream.report(true)
			}
		case err != nil:
			return false, fmt.Errorf("reading slot %s: %w", l.source.name, errors.Join(ctx.Err(), err))
		case change != nil:
			err = l.decode(ctx, change, sink)
		case l.open.xid == 0:
			l.at.lsn = max(l.at.lsn, sent)
		}
		if err != nil {
			return false, err
		}
	}
}

// AwaitVisible covers the moment in which a commit is in the log but its
// transaction still counts as running, as while it waits for a synchronous standby.
func (l *walLog) AwaitVisible(ctx context.Context) error {
	for len(l.unseen) > 0 {
		var now snapshot
		if err := l.source.pool.QueryRow(ctx, snapshotQuery).Scan(&now); err != nil {
			return err
		}
		if l.unseen = slices.DeleteFunc(l.unseen, now.sees); len(l.unseen) == 0 {
			break
		}
		if err := wait.Sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
