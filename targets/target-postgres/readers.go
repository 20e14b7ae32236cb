package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"segue/protocol/pgurl"
	"segue/targets/internal/load"
)

const (
	glancePause = 400 * time.Millisecond
	// glancesBorne is how often we may be seen waiting while a reader waits for us.
	glancesBorne = 3
)

// queue says whether a session has locks that keep readers out, whether one waits for those, and whether it waits itself.
const queue = `SELECT count(*) > 0,
		coalesce(bool_or(EXISTS (SELECT FROM pg_locks r WHERE (r.database, r.relation) = (l.database, l.relation) AND r.mode = 'AccessShareLock' AND NOT r.granted)), false),
		cardinality(pg_blocking_pids(%[1]s)) > 0
	FROM pg_locks l WHERE pid = %[1]s AND locktype = 'relation' AND mode = 'AccessExclusiveLock' AND granted`

// courteous is a session that ends itself if it has changed one table, and so keeps its readers out, and then waits for a lock on another.
type courteous struct {
	*session
	// pid is an SQL expression for the session's server process.
	pid string
	// altered is signalled after DDL.
	altered chan struct{}
	stop    context.CancelFunc
	gaveWay atomic.Bool
}

func openCourteously(ctx context.Context, settings load.Settings, readOnly bool) (*load.Destination, error) {
	d, err := open(ctx, settings, readOnly)
	if err != nil {
		return nil, err
	}
	s := &courteous{session: d.Session.(*session), altered: make(chan struct{}, 1)}
	if s.pinned != nil {
		s.pid = "(SELECT pid " + pgurl.MarkedSessions() + " LIMIT 1)"
	} else if err := s.conn.QueryRowContext(ctx, "SELECT pg_backend_pid()::text").Scan(&s.pid); err != nil {
		return nil, errors.Join(err, d.Session.Close())
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.altered:
				s.watchQueue(ctx)
			}
		}
	}()
	d.Session = s
	return d, nil
}

func (s *courteous) Alter(ctx context.Context, step func() error) error {
	err := s.session.Alter(ctx, step)
	select {
	case s.altered <- struct{}{}:
	default:
	}
	return err
}

// GaveWay reports whether the session was ended for the sake of readers.
func (s *courteous) GaveWay() bool { return s.gaveWay.Load() }

func (s *courteous) Close() error {
	s.stop()
	return s.session.Close()
}

// watchQueue looks on from another connection, for as long as the locks of the last DDL are held.
func (s *courteous) watchQueue(ctx context.Context) {
	for glances := 0; glances < glancesBorne; {
		time.Sleep(glancePause)
		var excludes, wanted, waits bool
		// Without a second connection, the load goes on unwatched.
		if err := s.db.QueryRowContext(ctx, fmt.Sprintf(queue, s.pid)).Scan(&excludes, &wanted, &waits); err != nil || !excludes {
			return
		}
		if !wanted {
			glances = 0
		} else if waits {
			glances++
		}
	}
	s.gaveWay.Store(true)
	if _, err := s.db.ExecContext(ctx, "SELECT pg_terminate_backend("+s.pid+")"); err != nil {
		s.gaveWay.Store(false)
	}
}
