package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sijms/go-ora/v2/network"

	"segue/protocol/sqlrows"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
	"segue/taps/tap-oracle/redo"
)

// The numbers of ORA- errors.
const (
	codeCannotOpenArchive = 308
	codeWrongSequence     = 310
	codeArchivedLog       = 334
	codeNoSuchTable       = 942
	codeBadLogin          = 1017
	codeNoPrivilege       = 1031
	codeNoCreateSession   = 1045
	codeCannotOpenLog     = 1284
	codeDuplicateLog      = 1289
	codeMissingLog        = 1291
	codeDefinitionChanged = 1466
	codeSnapshotTooOld    = 1555
	codeBadUserenv        = 2003
	codeCompilation       = 6550
	codeNoSnapshotAtTime  = 8180
	codeUnknownSID        = 12505
	codeUnknownService    = 12514
	codeAccountLocked     = 28000
	codePasswordExpired   = 28001
	codeMissingPrivilege  = 41900
)

// source is a connection to one database, which may be a pluggable one.
type source struct {
	db      *sql.DB
	route   *transport.Route
	options capture.Options
	server  string
	user    string
	// container is the pluggable database's name, or "".
	container string
	// origin is the container whose redo is wanted, which may be the root, or "" if the database has none.
	origin string
	// mining is set once a log is open. Reads then name their SCN.
	mining atomic.Bool
	// retryPause is the wait before the second attempt at a window.
	retryPause time.Duration
}

// open takes over db, and closes it if it fails.
func open(ctx context.Context, db *sql.DB, options capture.Options) (capture.Source, error) {
	db.SetMaxIdleConns(2*options.Readers() + 1)
	row, err := queryRow(ctx, db, namesQuery)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &source{db: db, options: options, user: row[3], retryPause: firstRetryPause}
	// Container 0 is a database that has none, and 1 is the root.
	if number(row[2]) > 0 {
		s.origin = row[1]
	}
	if number(row[2]) > 1 {
		s.container = row[1]
	}
	return s, nil
}

func (s *source) Server() string { return s.server }

func (s *source) Close() {
	_ = s.db.Close()
	if s.route != nil {
		s.route.Close()
	}
}

func sessionSetup() []string {
	return append([]string{"ALTER SESSION SET NLS_SORT = BINARY NLS_COMP = BINARY"}, redo.Session()...)
}

// rootSession is a session that sees the redo of the whole database.
type rootSession struct{ *sql.Conn }

func (s *source) openRoot(ctx context.Context) (rootSession, error) {
	conn, err := s.db.Conn(ctx)
	root := rootSession{conn}
	if err != nil || s.container == "" {
		return root, err
	}
	for _, statement := range append([]string{"ALTER SESSION SET CONTAINER = CDB$ROOT"}, sessionSetup()...) {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			root.discard()
			return root, s.explainDenial(err, "enter CDB$ROOT, where the redo is mined", "SET CONTAINER")
		}
	}
	return root, nil
}

// discard keeps the session, which may be in another container, out of the pool.
func (r rootSession) discard() { _ = r.Raw(func(any) error { return driver.ErrBadConn }) }

// queryRow returns values as text, and NULL as "". The driver gives a NUMBER as its digits.
func queryRow(ctx context.Context, from sqlrows.Querier, query string) ([]string, error) {
	rows, err := sqlrows.Text(ctx, from, query)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, fmt.Errorf("%d rows, and not one, came from %s", len(rows), query)
	}
	return rows[0], nil
}

func (s *source) currentSCN(ctx context.Context) (uint64, error) {
	row, err := queryRow(ctx, s.db, "SELECT CURRENT_SCN FROM V$DATABASE")
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(row[0], 10, 64)
}

// number reads a count or an SCN of the data dictionary. NULL is 0.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

// errorCode returns the server's number for an error, or 0.
func errorCode(err error) int {
	if failure, ok := errors.AsType[*network.OracleError](err); ok {
		return failure.ErrCode
	}
	return 0
}

func denied(err error) bool {
	code := errorCode(err)
	return code == codeNoSuchTable || code == codeNoPrivilege || code == codeMissingPrivilege
}

// quoteName needs no escapes, since no identifier can hold a double quote.
func quoteName(parts ...string) string { return `"` + strings.Join(parts, `"."`) + `"` }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
