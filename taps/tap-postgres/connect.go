package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"segue/protocol"
	"segue/protocol/pgurl"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
)

// sessionSetup makes the copy and the log spell values alike, whatever the
// server's defaults. With row_security off, a policy that would hide rows is an error.
const sessionSetup = `SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres';
	SET extra_float_digits = 3; SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET client_encoding = 'UTF8';
	SET standard_conforming_strings = on; SET row_security = off; SET synchronous_commit = local; SET jit = off;
	SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0`

const oldestVersion = 130000

// SQLSTATE codes.
const (
	codeNoPrivilege     = "42501"
	codeUndefinedTable  = "42P01"
	codeUndefinedSchema = "3F000"
	codeUndefinedObject = "42704"
	codeDeadlock        = "40P01"
	codeLockTimeout     = "55P03"
	codeWrongState      = "55000"
	codeObjectInUse     = "55006"
	codeNotUTF8         = "22021"
	codeLimitExceeded   = "53400"
	codeBadProtocol     = "08P01"
	codeNotSupported    = "0A000"
)

// source is a connection to one database.
type source struct {
	options capture.Options
	pool    connections
	route   *transport.Route
	// name is that of both the slot and the publication.
	name           string
	server         string
	user, database string
	version        int
	standby        bool
	// made is what this run has created.
	made objects
	// elements gives the element type of each built-in array type.
	elements map[uint32]uint32

	mu sync.Mutex
	// latest holds the newest description that the catalog gave of each table.
	latest map[uint32]*relation
	// admissions are the tables that wait for older transactions to end.
	admissions map[uint32]*admission
}

func connect(ctx context.Context, options capture.Options) (capture.Source, error) {
	config, route, err := pgurl.Configure(options.Endpoint)
	if err != nil {
		return nil, err
	}
	s := &source{options: options, route: route, name: objectName(options.Name), latest: map[uint32]*relation{}, admissions: map[uint32]*admission{}}
	config.MaxConns = int32(min(options.Readers(), 256)) + 1
	own := config.ConnConfig
	if own.ConnectTimeout == 0 {
		own.ConnectTimeout = 15 * time.Second
	}
	if s.pool, err = openConnections(ctx, config, s.name); err != nil {
		route.Close()
		return nil, cmp.Or(pgurl.Explain(err), transport.Unreachable(err, ""))
	}
	if err := s.identify(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) identify(ctx context.Context) error {
	err := s.pool.QueryRow(ctx, `
		SELECT (SELECT system_identifier FROM pg_control_system()) || '/' || oid, current_user, datname,
			current_setting('server_version_num')::int, pg_is_in_recovery()
		FROM pg_database WHERE datname = current_database()`).Scan(&s.server, &s.user, &s.database, &s.version, &s.standby)
	if err != nil {
		return cmp.Or(pgurl.Explain(err), transport.Unreachable(err, ""))
	}
	if s.version < oldestVersion {
		return protocol.Errorf(protocol.ExitUsage, "the server is PostgreSQL %d; 13 or later is needed", s.version/10000)
	}
	s.elements = map[uint32]uint32{}
	var array, element uint32
	rows, _ := s.pool.Query(ctx, `SELECT typarray, oid FROM pg_type WHERE oid < $1 AND typarray <> 0`, firstCustomOID)
	_, err = pgx.ForEachRow(rows, []any{&array, &element}, func() error {
		s.elements[array] = element
		return nil
	})
	return err
}

func (s *source) Server() string { return s.server }

func (s *source) Close() {
	s.pool.Close()
	s.route.Close()
}

// namePrefix starts the name of each slot and publication that Segue makes.
const namePrefix = "segue_"

var notInSlotName = regexp.MustCompile(`[^a-z0-9_]+`)

// objectName turns any pipeline name into a slot name, keeping different names apart.
func objectName(pipeline string) string {
	const longest = 63 - len(namePrefix)
	name := notInSlotName.ReplaceAllString(strings.ToLower(pipeline), "_")
	if name != pipeline || len(name) > longest {
		name = fmt.Sprintf("%.*s_%08x", longest-9, name, crc32.ChecksumIEEE([]byte(pipeline)))
	}
	return namePrefix + name
}

func sqlState(err error) string {
	if failure := (*pgconn.PgError)(nil); errors.As(err, &failure) {
		return failure.Code
	}
	return ""
}

func hasState(err error, codes ...string) bool { return slices.Contains(codes, sqlState(err)) }

func quoteName(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// quoteText relies on standard_conforming_strings, which sessionSetup sets.
func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
