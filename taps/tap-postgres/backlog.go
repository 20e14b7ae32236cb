package main

import (
	"context"
	"errors"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The bounds, in bytes of log, of a backlog that is read in bulk. The upper one
// limits the temporary file that the server gathers the changes in.
const (
	leastBacklog = 8 << 20
	mostBacklog  = 512 << 20
)

// backlog is the start of the log, read by a query. That takes the server a quarter of
// the work of streaming, where it makes a system call for each change.
type backlog struct {
	conn   *pgxpool.Conn
	result *pgconn.ResultReader
	// waiting is set while the result is at a row that has not been returned.
	waiting bool
	// It holds every commit that starts before end, and may hold some that were already read.
	end pglogrepl.LSN
}

// readBacklog returns nil if the backlog is small, or the server will not give it in bulk.
// The slot must be free, and is again on return: the server gathers all rows before it sends one.
func (s *source) readBacklog(ctx context.Context, from, confirmed pglogrepl.LSN) (*backlog, error) {
	// A pooler's session could not keep the tap's settings for the query.
	pool, direct := s.pool.(*pgxpool.Pool)
	if !direct {
		return nil, nil
	}
	// The query stops where the log is flushed, and the stream would skip what lies between that and a later end.
	flushed, err := s.flushed(ctx)
	end := min(flushed, confirmed+mostBacklog)
	// The query starts where the slot is, which in a plain pipe is a whole run behind.
	if err != nil || end < from+leastBacklog || from-confirmed > 2*(end-from) {
		return nil, err
	}
	b := &backlog{end: end}
	if b.conn, err = pool.Acquire(ctx); err != nil {
		return nil, err
	}
	b.result = b.conn.Conn().PgConn().ExecParams(ctx,
		`SELECT data FROM pg_logical_slot_peek_binary_changes($1::text::name, $2, NULL, 'proto_version', '1', 'publication_names', $1)`,
		[][]byte{[]byte(s.name), []byte(end.String())}, nil, nil, []int16{pgtype.BinaryFormatCode})
	if b.waiting = b.result.NextRow(); b.waiting {
		return b, nil
	}
	if _, err := b.result.Close(); err != nil {
		s.options.Log.Info("streaming the backlog, since it cannot be read in bulk", "cause", err.Error())
		b.conn.Release()
		return nil, ctx.Err()
	}
	return b, nil
}

func (s *source) flushed(ctx context.Context) (pglogrepl.LSN, error) {
	if s.standby {
		return s.replayed(ctx)
	}
	var flushed string
	if err := s.pool.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn()::text`).Scan(&flushed); err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(flushed)
}

var errBacklogRead = errors.New("the backlog has been read")

// next returns a pgoutput message, which is valid until the following call.
func (b *backlog) next() ([]byte, error) {
	if b.waiting || b.result.NextRow() {
		b.waiting = false
		return b.result.Values()[0], nil
	}
	if _, err := b.result.Close(); err != nil {
		return nil, err
	}
	b.conn.Release()
	return nil, errBacklogRead
}

// abandon ends a backlog that has not been read to its end.
func (b *backlog) abandon() {
	// Closing the result first would read all the remaining rows.
	_ = b.conn.Conn().PgConn().Conn().Close()
	_, _ = b.result.Close()
	b.conn.Release()
}
