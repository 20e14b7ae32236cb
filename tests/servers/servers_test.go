package servers

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"reflect"
	"testing"
	"time"
)

func TestMain(m *testing.M) { os.Exit(Run(m)) }

func wantRows(t *testing.T, got [][]string, want ...[]string) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRowsAreTheDatabasesOwnText(t *testing.T) {
	for kind, open := range map[string]func(testing.TB) *Database{"postgres": Postgres, "sqlite": SQLite} {
		t.Run(kind, func(t *testing.T) {
			db := open(t)
			db.Exec(t, `CREATE TABLE t (id int, s text, at timestamp);
				INSERT INTO t VALUES (1, '', '2026-01-31 08:00:00'), (2, NULL, NULL)`)
			wantRows(t, db.Rows(t, "SELECT * FROM t WHERE id < $1 ORDER BY id DESC", 3),
				[]string{"2", "NULL", "NULL"}, []string{"1", "", "2026-01-31 08:00:00"})
		})
	}
}

func TestPostgresCleansUpAfterAnOrdinaryRole(t *testing.T) {
	var name string
	t.Run("use", func(t *testing.T) {
		db := Postgres(t)
		name = db.Rows(t, "SELECT current_database()")[0][0]
		db.Exec(t, "SELECT pg_create_logical_replication_slot('left_behind', 'pgoutput')")
		wantRows(t, db.Rows(t, "SELECT rolsuper FROM pg_roles WHERE rolname = current_user"), []string{"f"})
	})
	wantRows(t, Postgres(t).Rows(t, `SELECT (SELECT count(*) FROM pg_replication_slots),
		(SELECT count(*) FROM pg_database WHERE datname = $1)`, name), []string{"0", "0"})
}

func TestPrivateServerKeepsSettingsOverARestart(t *testing.T) {
	server := NewPostgres(t, "wal_level = replica")
	db := server.Database(t)
	started := db.Rows(t, "SELECT pg_postmaster_start_time()")[0][0]
	server.Restart(t)
	wantRows(t, db.Rows(t, "SELECT current_setting('wal_level'), pg_postmaster_start_time() > $1", started),
		[]string{"replica", "t"})
}

func TestServerDiesWithAKilledTestProcess(t *testing.T) {
	if os.Getenv("SEGUE_TEST_VICTIM") != "" {
		server := NewPostgres(t)
		fmt.Println(server.port, server.dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	requirePostgres(t)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "SEGUE_TEST_VICTIM=1")
	_, _ = victim.StdinPipe()
	stdout, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	var port, dir string
	_, err := fmt.Fscanln(bufio.NewReader(stdout), &port, &dir)
	_ = victim.Process.Kill()
	_ = victim.Wait()
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
	if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
		_ = conn.Close()
		t.Error("the server still listens")
	}
}
