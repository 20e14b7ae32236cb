package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const lockNotAvailable = "55P03"

// advisoryLocks is a connection that holds locks until it is closed.
type advisoryLocks interface {
	lock(ctx context.Context, key int64) (bool, error)
	unlock(ctx context.Context, key int64) error
}

func (s *session) lockKey(name string) int64 {
	hash := sha256.Sum256([]byte("segue\x00" + s.scope + "\x00" + name))
	return int64(binary.BigEndian.Uint64(hash[:]))
}

func (s *session) TryLock(ctx context.Context, name string) (locked bool, err error) {
	err = s.withLocks(func(locks advisoryLocks) error {
		locked, err = locks.lock(ctx, s.lockKey(name))
		return err
	})
	return locked, err
}

func (s *session) Unlock(ctx context.Context, name string) error {
	return s.withLocks(func(locks advisoryLocks) error { return locks.unlock(ctx, s.lockKey(name)) })
}

func (s *session) withLocks(use func(advisoryLocks) error) error {
	return s.conn.Raw(func(conn any) error {
		if pinned, ok := conn.(*pinnedConn); ok {
			return use(pinned)
		}
		return use(sessionLocks{conn.(*stdlib.Conn).Conn()})
	})
}

// sessionLocks are those of a direct connection.
type sessionLocks struct{ conn *pgx.Conn }

func (l sessionLocks) lock(ctx context.Context, key int64) (bool, error) {
	return takeLock(ctx, l.conn, "pg_try_advisory_lock", key, fmt.Sprintf("SELECT pg_advisory_unlock(%d)", key))
}

func (l sessionLocks) unlock(ctx context.Context, key int64) error {
	_, err := l.conn.Exec(ctx, "SELECT pg_advisory_unlock($1)", key)
	return err
}

// A run behind a pooler loses its locks at the end of each transaction, and takes them again in the same
// query. That query begins with a comment that lists them. Whoever gets a lock in the moment between
// finds the comment in pg_stat_activity, and gives the lock back.
const renewalPrefix = "/* segue keeps"

// takeLock calls the function try, and runs the statement undo if the lock was only free for its renewal.
func takeLock(ctx context.Context, conn *pgx.Conn, try string, key int64, undo string) (locked bool, err error) {
	if err := conn.QueryRow(ctx, "SELECT "+try+"($1::int8), pg_stat_clear_snapshot()::text", key).Scan(&locked, nil); err != nil || !locked {
		return false, err
	}
	var renewing bool
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_get_activity(NULL)
		WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND query LIKE $1
			AND (state = 'active' OR state_change > clock_timestamp() - interval '1 s'))`, fmt.Sprintf("%s%% %d %%", renewalPrefix, key)).Scan(&renewing)
	if err == nil && renewing {
		_, err = conn.Exec(ctx, undo)
	}
	return err == nil && !renewing, err
}

func renewalComment(keys []int64) string {
	if len(keys) == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s */ ", renewalPrefix, strings.Trim(fmt.Sprint(keys), "[]"))
}

// retakeLocks returns the statements that end a renewal. They wait for a lock to be given back, but not for a whole run.
func retakeLocks(keys []int64) (statements string) {
	if len(keys) == 0 {
		return ""
	}
	for _, key := range keys {
		statements += fmt.Sprintf("; SELECT pg_advisory_xact_lock(%d)", key)
	}
	return "; SET LOCAL lock_timeout = '10s'" + statements + "; SET LOCAL lock_timeout TO DEFAULT"
}
