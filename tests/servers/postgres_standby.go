package servers

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Standby starts a streaming standby of the server, with hot_standby_feedback on. It returns
// that, and its read-only copy of one of the server's databases.
func (s *PostgresServer) Standby(t testing.TB, original *Database) (*PostgresServer, *Database) {
	t.Helper()
	home, err := newServerScratch("standby", filepath.Join(s.bin, "pg_ctl"), "stop", "-D", "data", "-m", "immediate")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(home.remove)
	standby := &PostgresServer{scratch: home, bin: s.bin, password: s.password}
	err = home.run(PostgresTool(t, "pg_basebackup"), "-D", "data", "-d", s.url("postgres", "postgres"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if err == nil {
		err = onFreePort(func(port int) error {
			standby.port = port
			return standby.control("start", "-o", "-c hot_standby_feedback=on")
		})
	}
	if err != nil {
		t.Fatalf("starting a standby: %v", err)
	}
	moved := strings.NewReplacer(fmt.Sprintf(":%d/", s.port), fmt.Sprintf(":%d/", standby.port)).Replace
	copied := *original
	copied.URL, copied.AdminURL = moved(original.URL), moved(original.AdminURL)
	copied.openAdmin = func() (*sql.DB, error) { return sql.Open("pgx", copied.AdminURL) }
	db, err := sql.Open("pgx", copied.URL+"&timezone=UTC&datestyle=ISO,MDY&default_query_exec_mode=simple_protocol")
	if err != nil {
		t.Fatal(err)
	}
	copied.DB = connect(t, db)
	return standby, &copied
}

// AwaitReplay returns once a standby's copy of a database has all that was committed to the original.
func AwaitReplay(t testing.TB, copied, original *Database) {
	t.Helper()
	flushed := original.Rows(t, "SELECT pg_current_wal_flush_lsn()")[0][0]
	for deadline := time.Now().Add(time.Minute); copied.Rows(t, "SELECT pg_last_wal_replay_lsn() >= $1::pg_lsn", flushed)[0][0] != "t"; {
		if time.Now().After(deadline) {
			t.Fatalf("the standby has not reached %s", flushed)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Promote makes a standby a primary. Its connections stay open.
func (s *PostgresServer) Promote(t testing.TB) {
	t.Helper()
	if err := s.administer("postgres", "SELECT pg_promote()"); err != nil {
		t.Fatalf("promoting the standby: %v", err)
	}
}
