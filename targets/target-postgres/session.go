package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"segue/protocol"
	"segue/protocol/pgurl"
	"segue/protocol/transport"
	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

const connectTimeout = 15 * time.Second

// settingsQuery returns the statement that makes the settings, for the session or for the open transaction.
// They pin what values mean as text, and keep the server's timeouts off a transaction that is waiting
// for the tap. With row_security off, a policy that would hide rows from an update or a delete is an error.
// The last ones let the server notice a dead client, and so free its lock.
func settingsQuery(local bool) string { return fmt.Sprintf(settingsFormat, local) }

const settingsFormat = `SELECT set_config(name, value, %t) FROM (VALUES
	('TimeZone', 'UTC'), ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
	('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'), ('array_nulls', 'on'), ('jit', 'off'),
	('row_security', 'off'), ('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'), ('transaction_timeout', '0'),
	('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
	('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3')
) AS wanted (name, value) WHERE current_setting(name, true) IS NOT NULL`

// noticeDeadClient is lacking before version 14 and on some platforms. There a killed run's lock lasts until its statement ends.
const noticeDeadClient = "client_connection_check_interval = '500ms'"

type session struct {
	// db is for looking on from other connections than conn.
	db   *sql.DB
	conn *sql.Conn
	// pinned is where conn comes from behind a pooler, and is otherwise nil.
	pinned *sql.DB
	route  *transport.Route
	// scope keeps apart the locks of pipelines whose control tables differ.
	scope string
}

func open(ctx context.Context, settings load.Settings, _ bool) (*load.Destination, error) {
	s, err := connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	destination, err := s.inspect(ctx, settings)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the destination's session: %w", err), s.Close())
	}
	return destination, nil
}

func connect(ctx context.Context, settings load.Settings) (*session, error) {
	pooled, route, err := pgurl.Configure(settings.Endpoint)
	if err != nil {
		return nil, err
	}
	config := pooled.ConnConfig
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["client_encoding"] = "UTF8"
	s := &session{route: route, scope: cmp.Or(settings.Schema, "_segue")}
	if err := s.dial(ctx, config); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to the destination: %w", cmp.Or(pgurl.Explain(err), err)), s.Close())
	}
	return s, nil
}

// dial connects and makes the settings. If it finds a pooler, it first connects again in the way that suits one.
func (s *session) dial(ctx context.Context, config *pgx.ConnConfig) (err error) {
	mark := pgurl.NameSessions(config, "segue target-postgres")
	s.db = stdlib.OpenDB(*config)
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return err
	}
	var pooled bool
	err = s.conn.Raw(func(conn any) error {
		pooled = pgurl.Pooled(conn.(*stdlib.Conn).Conn().PgConn())
		return nil
	})
	if err != nil {
		return err
	}
	if !pooled {
		return s.setUpDirect(ctx)
	}
	if err := errors.Join(s.conn.Close(), s.db.Close()); err != nil {
		return err
	}
	pgurl.AdaptToPooler(config)
	s.db, s.pinned = stdlib.OpenDB(*config), sql.OpenDB(pinningConnector{stdlib.GetConnector(*config), mark})
	s.conn, err = s.pinned.Conn(ctx)
	return err
}

func (s *session) setUpDirect(ctx context.Context) error {
	if _, err := s.conn.ExecContext(ctx, settingsQuery(false)); err != nil {
		return err
	}
	if _, err := s.conn.ExecContext(ctx, "SET "+noticeDeadClient); sqlState(err) == "" {
		return err
	}
	return nil
}

func (s *session) inspect(ctx context.Context, settings load.Settings) (*load.Destination, error) {
	types, err := readTypes(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	d := &load.Destination{
		Conn: s.conn, Session: s, Dialect: dialect{s.conn}, Views: dialect{s.conn}, Writer: newWriter(s.conn), Types: types, ControlSchema: s.scope, DefersKeys: true, HasVariants: true,
		MaxColumns: 1600,
		Naming:     evolve.Naming{KeepsSchemas: settings.Schema == "", ReservedColumns: []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}},
	}
	err = s.conn.QueryRowContext(ctx, "SELECT coalesce(current_schema(), 'public'), current_setting('max_identifier_length')::int").
		Scan(&d.Naming.Schema, &d.Naming.MaxBytes)
	if err != nil {
		return nil, err
	}
	d.Naming.Schema, d.Naming.Mapping = cmp.Or(settings.Schema, d.Naming.Schema), settings.Mapping()
	err = s.conn.QueryRowContext(ctx, "SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database WHERE datname = current_database()").Scan(&d.Server)
	if sqlState(err) != "" {
		err = nil // a server that hides its identifier hides it from the tap too
	}
	return d, err
}

func (s *session) Begin(ctx context.Context) error {
	_, err := s.conn.ExecContext(ctx, "BEGIN")
	return err
}

func (s *session) Alter(ctx context.Context, step func() error) error {
	err := stdsql.Persist(ctx, func() error {
		if _, err := s.conn.ExecContext(ctx, fmt.Sprintf("SAVEPOINT step; SET LOCAL lock_timeout = %d", stdsql.LockTimeout.Milliseconds())); err != nil {
			return err
		}
		err := step()
		switch {
		case err == nil:
			_, err = s.conn.ExecContext(ctx, "SET LOCAL lock_timeout TO DEFAULT; RELEASE step")
		case isContention(err):
			if _, err := s.conn.ExecContext(ctx, "ROLLBACK TO step; RELEASE step"); err != nil {
				return err
			}
		}
		return err
	}, isContention)
	switch {
	case isRowSecurity(err):
		return explainRowSecurity(err)
	case sqlState(err) == "42501":
		return protocol.Errorf(protocol.ExitUsage, "%w", err).
			WithRemedy("The target's user needs CREATE on the database or on the schemas that it loads into, and must own their tables.")
	case isContention(err):
		return stdsql.KeptLocked(err, "pg_stat_activity")
	default:
		return err
	}
}

func (s *session) Close() (err error) {
	defer s.route.Close()
	if s.conn != nil {
		err = s.conn.Close()
	}
	if s.pinned != nil {
		err = errors.Join(err, s.pinned.Close())
	}
	return errors.Join(err, s.db.Close())
}

// isContention is true of a lock timeout, a deadlock, and a race with another session to create something.
func isContention(err error) bool {
	var failure *pgconn.PgError
	if !errors.As(err, &failure) {
		return false
	}
	return failure.Code == lockNotAvailable || failure.Code == "40P01" || failure.Code == uniqueViolation && failure.SchemaName == "pg_catalog"
}

const uniqueViolation = "23505"

// sqlState returns the code of an error that the server reported, or nothing.
func sqlState(err error) string {
	var failure *pgconn.PgError
	if errors.As(err, &failure) {
		return failure.Code
	}
	return ""
}
