package main

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"segue/protocol"
	"segue/protocol/pgurl"
)

// connections runs statements and transactions under sessionSetup.
type connections interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	BeginTx(ctx context.Context, options pgx.TxOptions) (pgx.Tx, error)
	Config() *pgxpool.Config
	Close()
}

var errPooled = errors.New("the connection leads to a pooler")

// openConnections returns a *pgxpool.Pool if the sessions are the tap's own, and otherwise a *pooledConnections.
func openConnections(ctx context.Context, config *pgxpool.Config, name string) (connections, error) {
	mark := pgurl.NameSessions(config.ConnConfig, name)
	own := config.Copy()
	own.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if pgurl.Pooled(conn.PgConn()) {
			return errPooled
		}
		return conn.PgConn().Exec(ctx, sessionSetup).Close()
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), own)
	if err != nil {
		return nil, err
	}
	if err = pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return nil }); err == nil {
		return pool, nil
	}
	if pool.Close(); !errors.Is(err, errPooled) {
		return nil, err
	}
	pgurl.AdaptToPooler(config.ConnConfig)
	if pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	setup := strings.ReplaceAll(sessionSetup, "SET ", "SET LOCAL ") + "; " + mark
	return &pooledConnections{pool: pool, setup: setup}, nil
}

// pooledConnections lead to a pooler, whose sessions the source's application shares.
// Every statement runs in a transaction, and the tap's settings last only as long as that.
type pooledConnections struct {
	pool  *pgxpool.Pool
	setup string
}

func (p *pooledConnections) Config() *pgxpool.Config { return p.pool.Config() }

func (p *pooledConnections) Close() { p.pool.Close() }

// BeginTx makes the settings right after BEGIN, before any other statement of options.BeginQuery. They take no snapshot.
func (p *pooledConnections) BeginTx(ctx context.Context, options pgx.TxOptions) (pgx.Tx, error) {
	var rest string
	options.BeginQuery, rest, _ = strings.Cut(options.BeginQuery, ";")
	tx, err := p.pool.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	if _, err := tx.Exec(ctx, p.setup+";"+rest); err != nil {
		_ = tx.Rollback(ctx) // if it fails, the connection is closed
		return nil, err
	}
	return tx, nil
}

func (p *pooledConnections) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = pgx.BeginTxFunc(ctx, p, pgx.TxOptions{}, func(tx pgx.Tx) error {
		tag, err = tx.Exec(ctx, sql, args...)
		return err
	})
	return tag, err
}

func (p *pooledConnections) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanFunc(func(dest ...any) error {
		return pgx.BeginTxFunc(ctx, p, pgx.TxOptions{}, func(tx pgx.Tx) error { return tx.QueryRow(ctx, sql, args...).Scan(dest...) })
	})
}

type scanFunc func(dest ...any) error

func (f scanFunc) Scan(dest ...any) error { return f(dest...) }

// Query always returns rows, which also report its error, as pgx's do.
func (p *pooledConnections) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	tx, err := p.BeginTx(ctx, pgx.TxOptions{})
	if err != nil {
		return &transactionRows{err: err}, err
	}
	rows := &transactionRows{commit: func() error { return tx.Commit(ctx) }}
	if rows.Rows, err = tx.Query(ctx, sql, args...); err != nil {
		rows.Close()
	}
	return rows, err
}

// transactionRows end their transaction when they are closed.
type transactionRows struct {
	pgx.Rows
	// commit is nil once the transaction has ended, or if it never began.
	commit func() error
	err    error
}

func (r *transactionRows) Next() bool {
	if r.commit != nil && r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *transactionRows) Close() {
	if r.commit == nil {
		return
	}
	r.Rows.Close()
	r.err = r.Rows.Err()
	// After an error, a commit rolls back.
	if err := r.commit(); r.err == nil {
		r.err = err
	}
	r.commit = nil
}

func (r *transactionRows) Err() error { return r.err }

// connectForLog opens a replication connection. Some poolers pass one through, and the others are refused.
func (s *source) connectForLog(ctx context.Context) (*pgconn.PgConn, error) {
	config := s.pool.Config().ConnConfig.Config.Copy()
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil && pgurl.Pooled(conn) {
		_ = conn.Close(ctx)
		return nil, errLogThroughPooler
	}
	if s.pooled() && hasState(err, codeBadProtocol, codeNotSupported) {
		return nil, errLogThroughPooler
	}
	return conn, err
}

var errLogThroughPooler = protocol.Errorf(protocol.ExitUsage, "LOG_BASED needs a direct connection, and url leads to a connection pooler").
	WithRemedy("Set url to the server's own host and port. FULL_TABLE and INCREMENTAL work through the pooler.")

func (s *source) pooled() bool {
	_, pooled := s.pool.(*pooledConnections)
	return pooled
}

// checkRouteToLog returns errLogThroughPooler or nil. Any other obstacle is left to the checks that can name it.
func (s *source) checkRouteToLog(ctx context.Context) error {
	if !s.pooled() {
		return nil
	}
	conn, err := s.connectForLog(ctx)
	if err == nil {
		_ = conn.Close(ctx)
	} else if errors.Is(err, errLogThroughPooler) {
		return err
	}
	return nil
}
