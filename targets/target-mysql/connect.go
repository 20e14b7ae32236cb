package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/mysqlurl"
	"segue/protocol/sqlrows"
	"segue/protocol/transport"
	"segue/targets/internal/load"
)

const connectTimeout = 15 * time.Second

// sqlMode is strict, and lets through the zero dates that a MySQL source may hold.
const sqlMode = "STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"

// server is what differs from one server to the next.
type server struct {
	mariadb bool
	version [3]int
	// foldsNames is set where the names of tables and databases are not case-sensitive.
	foldsNames  bool
	localInfile bool
	maxPacket   int
}

// collation tells apart all text that differs, even by case or a trailing space.
func (s server) collation() string {
	if s.mariadb {
		return "utf8mb4_nopad_bin"
	}
	return "utf8mb4_0900_bin"
}

// isMySQL reports whether this is MySQL 8.0.patch or later.
func (s server) isMySQL(patch int) bool {
	return !s.mariadb && (s.version[0] > 8 || s.version[1] > 0 || s.version[2] >= patch)
}

func (s server) sameName(a, b string) bool { return a == b || s.foldsNames && strings.EqualFold(a, b) }

// spelling restores the settings under which statements are read.
func (s server) spelling() string {
	return fmt.Sprintf("SET sql_mode = '%s', collation_connection = %s", sqlMode, s.collation())
}

func open(ctx context.Context, settings load.Settings, _ bool) (*load.Destination, error) {
	address, err := mysqlurl.Resolve(settings.Endpoint)
	if err != nil {
		return nil, err
	}
	database := cmp.Or(settings.Schema, strings.TrimPrefix(address.Path, "/"))
	if database == "" {
		return nil, protocol.Errorf(protocol.ExitUsage, "the settings name no database to load into").WithRemedy("Put it in url, or set schema.")
	}
	s, err := connect(ctx, settings.Access, address)
	if err != nil {
		return nil, err
	}
	destination, err := s.inspect(ctx, database, settings.Schema == "")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the destination's session: %w", err), s.Close())
	}
	return destination, nil
}

// connect chooses no default database, so that the server spells every name in a view in full.
func connect(ctx context.Context, access command.Access, address *url.URL) (*session, error) {
	config := mysql.NewConfig()
	config.Timeout, config.Logger, config.ConnectionAttributes = connectTimeout, &mysql.NopLogger{}, "program_name:segue target-mysql"
	config.ClientFoundRows, config.MultiStatements, config.ParseTime = true, true, true
	config.MaxAllowedPacket = 0 // the server's
	if err := configure(config, access, address); err != nil {
		return nil, err
	}
	route, err := transport.NewRoute(access.Tunnel)
	if err != nil {
		return nil, err
	}
	config.DialFunc = route.Dial
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "url: %w", err)
	}
	s := &session{db: sql.OpenDB(connector), route: route}
	s.db.SetMaxIdleConns(0) // so that askApart never gets one that has stalled
	s.sessions = mysqlurl.Sessions(s.askApart)
	route.Watch(access.StallLimit(), s.sessions)
	if s.conn, err = s.openConn(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to the destination: %w", explainConnect(err)), s.Close())
	}
	return s, nil
}

// sessionSettings pin what values mean, and keep the server's timeouts off a session that is waiting for the tap.
const sessionSettings = `SET time_zone = '+00:00', autocommit = 1, completion_type = 0, sql_safe_updates = 0, sql_notes = 1, sql_big_selects = 1,
	sql_select_limit = 18446744073709551615, sql_quote_show_create = 1, explicit_defaults_for_timestamp = 1, unique_checks = 1,
	innodb_lock_wait_timeout = 120, net_read_timeout = 600, ` + neverIdle

const neverIdle = "wait_timeout = 2147483"

func (s *session) inspect(ctx context.Context, database string, mustExist bool) (*load.Destination, error) {
	var version, logFormat string
	var folding int
	err := s.conn.QueryRowContext(ctx, "SELECT version(), @@lower_case_table_names, @@local_infile, @@max_allowed_packet, @@binlog_format").
		Scan(&version, &folding, &s.localInfile, &s.maxPacket, &logFormat)
	if err != nil {
		return nil, err
	}
	s.mariadb, s.foldsNames = strings.Contains(version, "MariaDB"), folding != 0
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &s.version[0], &s.version[1], &s.version[2]); err != nil {
		return nil, fmt.Errorf("read the version %q: %w", version, err)
	}
	if s.mariadb && s.version[0]*100+s.version[1] < 1011 || !s.mariadb && (s.version[0] < 8 || !s.isMySQL(17)) {
		return nil, protocol.Errorf(protocol.ExitUsage, "the server's version is %s; MySQL 8.0.17 or MariaDB 10.11, or later, is needed", version)
	}
	statements := "SET NAMES utf8mb4; " + s.spelling() + "; " + sessionSettings
	if logFormat != "STATEMENT" {
		// No gap locks, so pipelines that share the control tables do not wait for each other.
		statements += "; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
	}
	if s.mariadb {
		statements += "; SET max_statement_time = 0"
	} else {
		statements += "; SET max_execution_time = 0"
	}
	if _, err := s.conn.ExecContext(ctx, statements); err != nil {
		return nil, err
	}
	// InnoDB's strict mode refuses a table whose rows might be too long, however short they are. A row
	// that is too long is refused either way. MySQL asks for a privilege, which only wide tables then need.
	if _, err := s.conn.ExecContext(ctx, "SET innodb_strict_mode = OFF"); err != nil && errorCode(err) != codeNeedsPrivilege {
		return nil, err
	}
	variables := map[string]string{}
	if err := sqlrows.Values(ctx, s.conn, mysqlurl.ServerVariables, nil, func(row []string) error {
		variables[row[0]] = row[1]
		return nil
	}); err != nil {
		return nil, err
	}
	if folding == 1 {
		database = strings.ToLower(database)
	}
	s.scope = database
	d := &dialect{conn: s.conn, server: s.server}
	if exists, err := d.hasDatabase(ctx, database); err != nil {
		return nil, err
	} else if mustExist && !exists {
		return nil, protocol.Errorf(protocol.ExitUsage, "the database %s does not exist, or the user has no privilege on it", database).
			WithRemedy("Check its name in url, or create it.")
	}
	s.writer = newWriter(d)
	d.destination = &load.Destination{
		Conn: s.conn, Session: s, Dialect: d, Views: d, Autocommit: d, Writer: s.writer, Types: types{mariadb: s.mariadb}, Naming: naming(database),
		ControlSchema: database, Server: mysqlurl.Server(variables, s.mariadb), StoresNUL: true, TimeLayout: "2006-01-02 15:04:05.999999",
	}
	return d.destination, nil
}
