package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	mssql "github.com/microsoft/go-mssqldb"

	"segue/protocol"
	"segue/protocol/sqlrows"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
)

// The server's numbers for errors.
const (
	errorInvalidObject      = 208
	errorObjectDenied       = 229
	errorColumnDenied       = 230
	errorSnapshotNotAllowed = 3952
	errorChangedInSnapshot  = 3961
	errorCannotOpenDatabase = 4060
	errorLoginFailed        = 18456
	errorMemoryOptimized    = 41332
)

// source is a pool of sessions in one database.
type source struct {
	db      *sql.DB
	route   *transport.Route
	options capture.Options

	database, user string
	// snapshots is set if the database allows snapshot isolation.
	snapshots bool
	// fork is the database's recovery fork, or "" if it cannot be seen.
	fork   string
	server string
	// replacements has the columns that a warning has named.
	replacements sync.Map
	// counted has, by object_id, the time at which a table's security policy was last found to hide no rows.
	counted sync.Map
}

const (
	databaseQuery = `SELECT name, USER_NAME(), COALESCE(@@SERVERNAME, N''), CONVERT(nvarchar(30), create_date, 126), snapshot_isolation_state
FROM sys.databases WHERE name = DB_NAME()`
	forkQuery = `SELECT CONVERT(nvarchar(36), recovery_fork_guid) FROM sys.database_recovery_status WHERE database_id = DB_ID()`
)

// open takes over db, and closes it on failure.
func open(ctx context.Context, db *sql.DB, options capture.Options) (capture.Source, error) {
	db.SetMaxIdleConns(options.Readers() + 1)
	s := &source{db: db, options: options}
	var instance, created string
	var isolation int
	err := db.QueryRowContext(ctx, databaseQuery).Scan(&s.database, &s.user, &instance, &created, &isolation)
	if err == nil {
		s.fork, err = s.readFork(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("identifying the database: %w", err)
	}
	if s.snapshots, s.server = isolation == 1, s.fork; s.fork == "" {
		s.server = instance + "/" + s.database + "/" + created
	}
	return s, nil
}

func (s *source) readFork(ctx context.Context) (string, error) {
	var fork sql.NullString
	err := s.db.QueryRowContext(ctx, forkQuery).Scan(&fork)
	if errors.Is(err, sql.ErrNoRows) || hasNumber(err, errorInvalidObject, errorObjectDenied) {
		return "", nil
	}
	return fork.String, err
}

var errRestored = errors.New("the database was restored during this run")

// confirmFork is needed because the pool replaces the sessions that a restore ends, and says nothing.
func (s *source) confirmFork(ctx context.Context) error {
	if s.fork == "" {
		return nil
	}
	fork, err := s.readFork(ctx)
	if err == nil && fork != s.fork {
		return errRestored
	}
	return err
}

// Server differs after a restore, which takes versions, rowversions and ids back in time.
func (s *source) Server() string { return s.server }

func (s *source) Close() {
	_ = s.db.Close()
	if s.route != nil {
		s.route.Close()
	}
}

// inTransaction runs read on one snapshot.
func (s *source) inTransaction(ctx context.Context, read func(*sql.Tx) error) error {
	return explainDenial(sqlrows.InTransaction(ctx, s.db, sql.LevelSnapshot, read))
}

// inStatement runs a read of one statement, on a snapshot if its table allows that. Otherwise it
// opens no transaction, since only then can a memory-optimized table be read at READ COMMITTED.
func (s *source) inStatement(ctx context.Context, read func(sqlrows.Querier) error) error {
	if s.snapshots {
		err := s.inTransaction(ctx, func(tx *sql.Tx) error { return read(tx) })
		if !hasNumber(err, errorMemoryOptimized, errorSnapshotNotAllowed) {
			return err
		}
	}
	return explainDenial(read(s.db))
}

func explainDenial(err error) error {
	if hasNumber(err, errorObjectDenied, errorColumnDenied) {
		return protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("segue check prints the GRANT that is missing.")
	}
	return err
}

// hasNumber reports whether the server raised one of the errors.
func hasNumber(err error, numbers ...int32) bool {
	failure, ok := errors.AsType[mssql.Error](err)
	listed := func(e mssql.Error) bool { return slices.Contains(numbers, e.Number) }
	return ok && (listed(failure) || slices.ContainsFunc(failure.All, listed))
}

// refused tells the server's answer to a statement from a failure to reach it or to write.
func refused(err error) bool {
	_, ok := errors.AsType[mssql.Error](err)
	return ok
}
