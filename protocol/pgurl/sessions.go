package pgurl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"segue/protocol/transport"
)

const (
	sessionNames = `SELECT concat(pid, ' ', extract(epoch FROM backend_start)) FROM pg_stat_get_activity`
	isBusy       = `coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')`
)

// watch has each new connection find out whether it is Pooled, and the route tell a stalled connection from a slow statement.
func watch(config *pgconn.Config, route *transport.Route, limit time.Duration) {
	if limit > 0 {
		config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
			return pgproto3.NewFrontend(transport.Foreground(r, w), w)
		}
	}
	w := &witness{config: config.Copy(), limit: limit}
	delete(w.config.RuntimeParams, "application_name") // see NameSessions
	w.direct = &transport.Sessions{
		All:  sessionNames + `(NULL)`,
		Busy: sessionNames + `(NULL) WHERE ` + isBusy,
		End:  `SELECT pg_terminate_backend(%d)`,
		Ask:  w.ask,
	}
	config.AfterConnect = w.admit
	route.Watch(limit, w)
}

// witness knows a direct connection's session by its process, and a pooled one's by the mark of its transaction.
type witness struct {
	config *pgconn.Config
	limit  time.Duration
	direct *transport.Sessions
	// pooled is set once a connection has been found to be.
	pooled atomic.Bool
}

// admit tells a pooler by the process id that it gave at login, which is not that of the server's session.
// A session that sends the log is never shared.
func (w *witness) admit(ctx context.Context, conn *pgconn.PgConn) error {
	names, err := firstColumn(ctx, conn, fmt.Sprintf(`%s(pg_backend_pid()) WHERE pid = %d OR backend_type = 'walsender'`, sessionNames, conn.PID()))
	if err == nil && len(names) == 0 {
		conn.CustomData()[pooledKey] = true
		w.pooled.Store(true)
	}
	for _, name := range names {
		w.direct.Add(name)
	}
	return err
}

// Working implements transport.Witness.
func (w *witness) Working(ctx context.Context, address string) (bool, error) {
	if working, err := w.direct.Working(ctx, address); working || err != nil || !w.pooled.Load() {
		return working, err
	}
	busy, err := w.ask(ctx, "SELECT pid "+MarkedSessions()+" AND "+isBusy)
	return len(busy) > 0, err
}

// Dismiss implements transport.Witness. One statement finds and ends the marked sessions, and only those
// that have long been waiting for us, so none can have gone to another client in between.
func (w *witness) Dismiss(ctx context.Context) {
	if w.direct.Dismiss(ctx); w.pooled.Load() {
		_, _ = w.ask(ctx, fmt.Sprintf("SELECT pg_terminate_backend(pid) %s AND wait_event_type = 'Client' AND state_change < now() - interval '%d ms'",
			MarkedSessions(), (w.limit/2).Milliseconds()))
	}
}

func (w *witness) ask(ctx context.Context, statement string) (column []string, err error) {
	conn, err := pgconn.ConnectConfig(ctx, w.config)
	queued := false
	if err == nil {
		column, err = firstColumn(ctx, conn, statement)
		// A pooler answers a login by itself, and then keeps the statement waiting while all its sessions are busy.
		queued = w.pooled.Load() && pgconn.Timeout(err)
		_ = conn.Close(ctx)
	}
	if _, refused := errors.AsType[*pgconn.PgError](err); refused || queued {
		err = errors.Join(transport.ErrRefused, err)
	}
	return column, err
}

func firstColumn(ctx context.Context, conn *pgconn.PgConn, statement string) (column []string, err error) {
	results, err := conn.Exec(ctx, statement).ReadAll()
	for _, result := range results {
		for _, row := range result.Rows {
			column = append(column, string(row[0]))
		}
	}
	return column, err
}
