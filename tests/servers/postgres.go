package servers

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// The time zone and DateStyle are awkward on purpose: code must pin its own.
const postgresSettings = `
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
wal_level = logical
max_replication_slots = 100
max_wal_senders = 100
max_connections = 300
fsync = off
full_page_writes = off
timezone = 'Asia/Kathmandu'
datestyle = 'SQL, DMY'
`

// PostgresServer is a throw-away PostgreSQL server on a loopback port.
type PostgresServer struct {
	*scratch
	bin       string
	port      int
	password  string
	databases atomic.Int64
}

var sharedPostgres = sync.OnceValues(func() (*PostgresServer, error) {
	server, err := startPostgres(postgresBin(), nil)
	if err == nil {
		atExit(server.remove)
	}
	return server, err
})

// Postgres returns a new database on the server that this process's tests share.
func Postgres(t testing.TB) *Database {
	t.Helper()
	requirePostgres(t)
	server, err := sharedPostgres()
	if err != nil {
		t.Fatalf("starting PostgreSQL: %v", err)
	}
	return server.Database(t)
}

// NewPostgres starts a server for one test. Each setting is a line of
// postgresql.conf, such as "wal_level = replica".
func NewPostgres(t testing.TB, settings ...string) *PostgresServer {
	t.Helper()
	server, err := startPostgres(requirePostgres(t), settings)
	if err != nil {
		t.Fatalf("starting PostgreSQL: %v", err)
	}
	t.Cleanup(server.remove)
	return server
}

func startPostgres(bin string, settings []string) (*PostgresServer, error) {
	home, err := newServerScratch("postgres", filepath.Join(bin, "pg_ctl"), "stop", "-D", "data", "-m", "immediate")
	if err != nil {
		return nil, err
	}
	s := &PostgresServer{scratch: home, bin: bin, password: rand.Text()}
	if err = s.initialize(settings); err == nil {
		err = onFreePort(func(port int) error {
			s.port = port
			return s.control("start")
		})
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *PostgresServer) initialize(settings []string) error {
	// The directory is private; the file must be readable by its owner, who may not be us.
	if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.password), 0o644); err != nil {
		return err
	}
	err := s.run(filepath.Join(s.bin, "initdb"), "-D", "data", "--username=postgres", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return err
	}
	conf, err := os.OpenFile(filepath.Join(s.dir, "data", "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString(postgresSettings + strings.Join(settings, "\n") + "\n")
	return errors.Join(err, conf.Close())
}

func (s *PostgresServer) control(args ...string) error {
	args = append(args, "-D", "data", "-l", "log", "-w", "-o", fmt.Sprint("-p ", s.port))
	if err := s.run(filepath.Join(s.bin, "pg_ctl"), args...); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%w\n%s", err, log)
	}
	return nil
}

// Restart cuts every connection, and returns when the server is back on the same port.
func (s *PostgresServer) Restart(t testing.TB) {
	t.Helper()
	if err := s.control("restart", "-m", "fast"); err != nil {
		t.Fatalf("restarting PostgreSQL: %v", err)
	}
}

// Database returns a new database. Its owner has LOGIN and REPLICATION, and is no superuser.
// The sessions of its DB use UTC and ISO dates.
func (s *PostgresServer) Database(t testing.TB) *Database {
	t.Helper()
	name := fmt.Sprint("test_", s.databases.Add(1))
	err := s.administer("postgres",
		fmt.Sprintf("CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s'", name, s.password),
		fmt.Sprintf("CREATE DATABASE %s OWNER %[1]s", name))
	if err != nil {
		t.Fatalf("creating a database: %v", err)
	}
	t.Cleanup(func() {
		if err := s.drop(name); err != nil {
			t.Errorf("dropping database %s: %v", name, err)
		}
	})
	// Before PostgreSQL 15, schema public belongs to the superuser.
	if err := s.administer(name, "ALTER SCHEMA public OWNER TO "+name); err != nil {
		t.Fatalf("preparing a database: %v", err)
	}
	url := s.url(name, name)
	// The simple protocol takes several statements at once, and caches no plan that DDL could spoil.
	config, err := pgx.ParseConfig(url + "&timezone=UTC&datestyle=ISO,MDY&default_query_exec_mode=simple_protocol")
	if err != nil {
		t.Fatal(err)
	}
	// An idle connection may have been cut by Restart.
	always := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true })
	db := connect(t, stdlib.OpenDB(*config, always))
	adminURL := s.url("postgres", name)
	return &Database{
		Kind: "postgres", Name: name, URL: url, AdminURL: adminURL, DB: db,
		openAdmin: func() (*sql.DB, error) { return sql.Open("pgx", adminURL) }, readText: readPostgresText,
	}
}

func (s *PostgresServer) url(user, database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", user, s.password, s.port, database)
}

// drop retries, because a slot stays active for a moment after its reader is told to end.
func (s *PostgresServer) drop(name string) error {
	slots := fmt.Sprintf(" FROM pg_replication_slots WHERE database = '%s'", name)
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		err := s.administer("postgres",
			"SELECT pg_terminate_backend(active_pid)"+slots,
			"SELECT pg_drop_replication_slot(slot_name)"+slots,
			fmt.Sprintf("DROP DATABASE IF EXISTS %s WITH (FORCE)", name))
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *PostgresServer) administer(database string, statements ...string) error {
	ctx := context.Background()
	// A test may have named a synchronous standby that will never answer.
	conn, err := pgx.Connect(ctx, s.url("postgres", database)+"&synchronous_commit=local")
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func readPostgresText(db *sql.DB, query string, args []any) (result [][]string, err error) {
	ctx := context.Background()
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	err = conn.Raw(func(driverConn any) error {
		rows, err := driverConn.(*stdlib.Conn).Conn().Query(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			row := make([]string, len(rows.RawValues()))
			for i, value := range rows.RawValues() {
				if row[i] = string(value); value == nil {
					row[i] = null
				}
			}
			result = append(result, row)
		}
		return rows.Err()
	})
	return result, err
}
