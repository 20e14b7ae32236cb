package servers

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

// All that is not set here has PgBouncer's default.
const pgBouncerSettings = `
[databases]
* = host=%s port=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = %d
`

// PgBouncer puts a pooler in transaction mode, with poolSize server connections, in front of a PostgreSQL
// database. It returns the database with the pooler's URL; its DB and AdminURL stay direct.
func PgBouncer(t testing.TB, db *Database, poolSize int) *Database {
	t.Helper()
	program := Installed(t, "pgbouncer", "pgbouncer", "pgbouncer", "/usr/sbin/pgbouncer")
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	files, err := newServerScratch("pgbouncer-settings")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(files.remove)
	users, settings := filepath.Join(files.dir, "users"), filepath.Join(files.dir, "pgbouncer.ini")
	password, _ := address.User.Password()
	// The directory is private; the files must be readable by its owner, who may not be us.
	written := os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", address.User.Username(), password), 0o644)
	daemon, err := StartDaemon("pgbouncer", func(port int) []string {
		content := fmt.Appendf(nil, pgBouncerSettings, address.Hostname(), address.Port(), port, users, poolSize)
		written = errors.Join(written, os.WriteFile(settings, content, 0o644))
		return []string{program, settings}
	})
	if err = errors.Join(written, err); err != nil {
		t.Fatalf("starting PgBouncer: %v", err)
	}
	t.Cleanup(daemon.Remove)
	pooled := *db
	address.Host = daemon.Address()
	pooled.URL = address.String()
	return &pooled
}

// PooledClient connects to the URL of a database from PgBouncer, as an application would.
func PooledClient(t testing.TB, db *Database) *sql.DB {
	t.Helper()
	client, err := sql.Open("pgx", db.URL+"&default_query_exec_mode=simple_protocol")
	if err != nil {
		t.Fatal(err)
	}
	return connect(t, client)
}
