package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"segue/protocol"
	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
)

// source is an open database file.
type source struct {
	db      *sql.DB
	path    string
	readers int
	options capture.Options

	// file is what Recognize last found the file to be.
	file fileTraits

	// mu guards surveys and their traits.
	mu      sync.Mutex
	surveys map[string]*survey
}

func connect(ctx context.Context, options capture.Options) (capture.Source, error) {
	path, err := options.SQLitePath()
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot open the database: %w", err).
			WithRemedy("Set url to sqlite:PATH, with the path of an existing file.")
	}
	location := url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(30000)"}
	db, err := sql.Open("sqlite", location.String())
	if err != nil {
		return nil, err
	}
	s := &source{db: db, path: path, readers: options.Readers(), options: options, surveys: map[string]*survey{}}
	if _, err := db.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema"); err != nil {
		s.Close()
		if resultCode(err) == sqlite3.SQLITE_BUSY {
			return nil, err
		}
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot read %s: %w", path, err).
			WithRemedy("Check that it is a SQLite database, not encrypted, and that this user may read it.")
	}
	return s, nil
}

// resultCode returns SQLite's primary result code, or 0 for any other error.
func resultCode(err error) int {
	var failure *sqlite.Error
	if errors.As(err, &failure) {
		return failure.Code() & 0xff
	}
	return 0
}

func (s *source) Server() string { return s.path }

// reopen closes the idle connections, which would go on reading a file that another has replaced.
func (s *source) reopen() {
	s.db.SetMaxIdleConns(0)
	s.db.SetMaxIdleConns(s.readers)
}

func (s *source) Close() { _ = s.db.Close() }

// inSnapshot runs read in one transaction, which sees one state of the file.
func (s *source) inSnapshot(ctx context.Context, read func(*sql.Tx) error) error {
	return sqlrows.InTransaction(ctx, s.db, sql.LevelDefault, read)
}
