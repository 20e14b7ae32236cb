package main

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"segue/protocol"
)

const (
	// statisticsPause is as often as a server reports a session's counts of changed rows.
	statisticsPause = time.Second
	releaseTimeout  = 5 * time.Second
	beginPinned     = "BEGIN ISOLATION LEVEL READ COMMITTED"
)

// pinnedConn is a connection through a transaction pooler that behaves as a direct one does.
//
// A pooler lends a server session for one transaction, so this connection is always in one: each ends by
// beginning the next, which makes the settings and takes the locks again. None of these outlast the
// transaction, however the process ends. While it is idle the transaction has no snapshot, no id and
// no lock on a table, so it holds back neither VACUUM nor DDL.
//
// The caller's transactions are the statements BEGIN, COMMIT and ROLLBACK, each by itself.
// Any other statement outside them is committed at once.
type pinnedConn struct {
	inner *stdlib.Conn
	// setup makes the settings of a transaction, and keys are the advisory locks that are held.
	setup string
	keys  []int64
	// inCallersTransaction is set from the caller's BEGIN to its COMMIT or ROLLBACK.
	inCallersTransaction bool
	// hasTemporary is set once the session may have temporary tables, and so must not be exchanged for another.
	hasTemporary bool
	reported     time.Time
	// lost says why the connection was closed.
	lost error
}

// pinningConnector makes pinnedConns.
type pinningConnector struct {
	driver.Connector
	// mark is the statement from pgurl.NameSessions.
	mark string
}

func (p pinningConnector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &pinnedConn{inner: inner.(*stdlib.Conn), setup: settingsQuery(true) + "; " + p.mark}
	if err = c.exchange(ctx, beginPinned+"; "+c.setup); err != nil {
		return nil, err
	}
	if _, err := c.Conn().Exec(ctx, "SET LOCAL "+noticeDeadClient, nil); err == nil {
		c.setup += "; SET LOCAL " + noticeDeadClient
	}
	if err = c.chain(ctx, "COMMIT"); err != nil {
		return nil, err
	}
	return c, nil
}

// Conn is for work inside the caller's transaction.
func (c *pinnedConn) Conn() *pgx.Conn { return c.inner.Conn() }

// CheckNamedValue leaves every argument to pgx.
func (c *pinnedConn) CheckNamedValue(*driver.NamedValue) error { return nil }

func (c *pinnedConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (c *pinnedConn) Begin() (driver.Tx, error) { return nil, errors.ErrUnsupported }

func (c *pinnedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.lost != nil {
		return nil, c.lost
	}
	switch query {
	case "BEGIN":
		// A new transaction, so that now() in the user's defaults and triggers is the present.
		c.inCallersTransaction = true
		return driver.ResultNoRows, c.chain(ctx, "COMMIT")
	case "COMMIT":
		c.inCallersTransaction = false
		return driver.ResultNoRows, c.commit(ctx)
	case "ROLLBACK":
		c.inCallersTransaction = false
		return driver.ResultNoRows, c.chain(ctx, "ROLLBACK")
	}
	result, err := c.inner.ExecContext(ctx, query, args)
	return result, cmp.Or(err, c.endStatement(ctx))
}

func (c *pinnedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.lost != nil {
		return nil, c.lost
	}
	rows, err := c.inner.QueryContext(ctx, query, args)
	if err != nil {
		return nil, cmp.Or(err, c.endStatement(ctx))
	}
	return pinnedRows{rows.(*stdlib.Rows), func() error { return c.endStatement(ctx) }}, nil
}

// pinnedRows call end once they are closed.
type pinnedRows struct {
	*stdlib.Rows
	end func() error
}

func (r pinnedRows) Close() error { return cmp.Or(r.Rows.Close(), r.end()) }

// endStatement commits a statement that was outside the caller's transactions. If it failed, that rolls it back.
func (c *pinnedConn) endStatement(ctx context.Context) error {
	if c.inCallersTransaction {
		return nil
	}
	return c.commit(ctx)
}

// chain ends the transaction by COMMIT or ROLLBACK, and begins the next in the same statement.
func (c *pinnedConn) chain(ctx context.Context, ending string) error {
	return c.exchange(ctx, renewalComment(c.keys)+ending+" AND CHAIN; "+c.setup+retakeLocks(c.keys))
}

// commit now and then lets the session be in no transaction, since only then does the server report the changed
// rows that start autovacuum. BEGIN is sent along, so PgBouncer does not lend the session to another client.
// Another pooler may, and the locks are then taken again on the new one.
func (c *pinnedConn) commit(ctx context.Context) error {
	if c.hasTemporary || time.Since(c.reported) < statisticsPause {
		return c.chain(ctx, "COMMIT")
	}
	c.reported = time.Now()
	comment := renewalComment(c.keys)
	return c.exchange(ctx, comment+"COMMIT", comment+beginPinned+"; "+c.setup+retakeLocks(c.keys))
}

// exchange sends queries in one packet, and reads their answers. After an error the
// locks or the settings may be missing, so it closes the connection.
func (c *pinnedConn) exchange(ctx context.Context, queries ...string) (err error) {
	if c.lost != nil {
		return c.lost
	}
	conn := c.Conn().PgConn()
	for _, query := range queries {
		conn.Frontend().SendQuery(&pgproto3.Query{String: query})
	}
	err = conn.Frontend().Flush()
	for pending := len(queries); pending > 0 && err == nil; {
		var answer pgproto3.BackendMessage
		answer, err = conn.ReceiveMessage(ctx)
		switch answer := answer.(type) {
		case *pgproto3.ReadyForQuery:
			pending--
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(answer)
		}
	}
	if err == nil {
		return nil
	}
	if c.lost = err; len(c.keys) > 0 && sqlState(err) == lockNotAvailable {
		c.lost = protocol.Errorf(protocol.ExitLocked, "another run has taken this run's lock in the destination").
			WithRemedy("This run wrote nothing after that. Leave the pipeline to the other one.")
	}
	_ = c.inner.Close() // c.lost has the cause
	return c.lost
}

// lock takes an advisory lock if it is free.
func (c *pinnedConn) lock(ctx context.Context, key int64) (locked bool, err error) {
	if c.lost != nil {
		return false, c.lost
	}
	conn := c.Conn()
	// Only a rollback gives up a transaction's lock.
	if _, err := conn.Exec(ctx, "SAVEPOINT locking"); err != nil {
		return false, err
	}
	if locked, err = takeLock(ctx, conn, "pg_try_advisory_xact_lock", key, "ROLLBACK TO locking"); err != nil {
		return false, err
	}
	if _, err := conn.Exec(ctx, "RELEASE locking"); err != nil {
		return false, err
	}
	if locked {
		c.keys = append(c.keys, key)
	}
	return locked, c.endStatement(ctx)
}

// unlock takes effect at once, or else at the end of the caller's transaction.
func (c *pinnedConn) unlock(ctx context.Context, key int64) error {
	if i := slices.Index(c.keys, key); i >= 0 {
		c.keys = slices.Delete(c.keys, i, i+1)
	}
	return c.endStatement(ctx)
}

// allowTemporary keeps the session until Close. PgBouncer discards one whose client is killed, but
// other poolers only roll it back, so it may still have the tables of a comparison that was killed.
func (c *pinnedConn) allowTemporary(ctx context.Context) error {
	c.hasTemporary = true
	return c.dropTemporary(ctx)
}

// dropTemporary spares the temporary tables that other clients have left on the session.
func (c *pinnedConn) dropTemporary(ctx context.Context) error {
	rows, _ := c.Conn().Query(ctx, `SELECT format('DROP TABLE pg_temp.%I', relname) FROM pg_class
		WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r' AND relname ~ '^_segue_'`)
	drops, err := pgx.CollectRows(rows, pgx.RowTo[string])
	// Each has its own transaction, since thousands would need more locks than the server has.
	for i := 0; i < len(drops) && err == nil; i++ {
		_, err = c.ExecContext(ctx, drops[i], nil)
	}
	return cmp.Or(err, c.endStatement(ctx))
}

// Close gives the session back as it was lent. If that fails it is closed inside a transaction, as after a kill.
func (c *pinnedConn) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	c.keys, c.inCallersTransaction = nil, false
	if !c.hasTemporary || c.chain(ctx, "ROLLBACK") == nil && c.dropTemporary(ctx) == nil {
		_ = c.exchange(ctx, "ROLLBACK")
	}
	if err := c.inner.Close(); err != nil {
		return fmt.Errorf("close the connection to the pooler: %w", err)
	}
	return nil
}
