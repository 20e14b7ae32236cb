package bench

import (
	"cmp"
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"segue/tests/servers"
)

// These undo what package servers sets for the sake of tests.
var (
	postgresDefaults = []string{
		"fsync = on", "full_page_writes = on", "max_connections = 100", "max_replication_slots = 10", "max_wal_senders = 10",
		"timezone = 'UTC'", "datestyle = 'ISO, MDY'",
	}
	mariadbDefaults = strings.Fields(`--innodb-doublewrite=1 --innodb-flush-log-at-trx-commit=1 --innodb-use-native-aio=1
		--innodb-flush-method=O_DIRECT --innodb-stats-persistent=1 --innodb-log-file-size=96M --max-connections=151
		--innodb-buffer-pool-dump-at-shutdown=1 --innodb-buffer-pool-load-at-startup=1 --default-time-zone=+00:00`)
)

// site holds the servers and the unchanging fixtures. Each is made at its first use, and lasts for the whole run.
type site struct {
	root *testing.T
	// disk holds the servers' data, and the files that are written while the clock runs.
	disk string

	sourceServer, destinationServer *servers.PostgresServer
	mariadbServer                   *servers.MySQLServer
	postgresAdmins                  []*sql.DB
	fixtures                        map[string]*servers.Database
	versions                        map[string]string
}

// lasting reports to one case, and cleans up after all of them.
type lasting struct {
	testing.TB
	root *testing.T
}

func (l lasting) Cleanup(f func()) { l.root.Cleanup(f) }

func newSite(t *testing.T) *site {
	disk, err := os.MkdirTemp(cmp.Or(os.Getenv("SEGUE_BENCH_DIR"), "/var/tmp"), "segue-bench-")
	must(t, err)
	// The kernel closes the pipe however this process ends. The servers then need a moment to stop.
	sweeper := exec.Command("/bin/sh", "-c", `read -r _ || sleep 3; rm -rf "$0"`, disk)
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := sweeper.StdinPipe()
	must(t, err)
	must(t, sweeper.Start())
	t.Cleanup(func() {
		_, err := lifeline.Write([]byte("\n"))
		must(t, err)
		must(t, sweeper.Wait())
	})
	// The servers may run under another account.
	must(t, os.Chmod(disk, 0o711))
	if kind := fileSystem(t, disk); kind == "tmpfs" || kind == "ramfs" {
		t.Fatalf("%s is in memory: set SEGUE_BENCH_DIR to a directory on a disk", disk)
	}
	return &site{root: t, disk: disk, fixtures: map[string]*servers.Database{}, versions: map[string]string{}}
}

func fileSystem(t testing.TB, path string) string {
	return lastLine(output(t, "df", "--output=fstype", path))
}

// source returns an empty database on the PostgreSQL server that is read.
func (s *site) source(t testing.TB) *servers.Database {
	if s.sourceServer == nil {
		s.sourceServer = s.startPostgres(lasting{t, s.root}, "wal_level = logical")
	}
	return s.sourceServer.Database(t)
}

// destination returns an empty database on the PostgreSQL server that is written.
func (s *site) destination(t testing.TB) *servers.Database {
	if s.destinationServer == nil {
		s.destinationServer = s.startPostgres(lasting{t, s.root}, "wal_level = replica")
	}
	return s.destinationServer.Database(t)
}

func (s *site) mariadb(t testing.TB) *servers.Database {
	if s.mariadbServer == nil {
		t := lasting{t, s.root}
		server := servers.NewMariaDB(t, mariadbDefaults...)
		before := server.Database(t)
		facts := before.Rows(t, "SELECT @@datadir, @@version")[0]
		must(t, before.DB.Close())
		server.Stop(t)
		s.moveToDisk(t, filepath.Clean(facts[0]))
		server.Restart(t)
		s.mariadbServer, s.versions["MariaDB"] = server, facts[1]
	}
	return s.mariadbServer.Database(t)
}

func (s *site) startPostgres(t testing.TB, walLevel string) *servers.PostgresServer {
	server := servers.NewPostgres(t, append([]string{walLevel}, postgresDefaults...)...)
	database := server.Database(t)
	var data string
	before := database.Admin(t)
	must(t, before.QueryRow("SHOW data_directory").Scan(&data))
	must(t, before.Close())

	pidFile := filepath.Join(data, "postmaster.pid")
	content, err := os.ReadFile(pidFile)
	must(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(content))[0])
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGINT))
	await(t, "PostgreSQL to stop", time.Minute, func() bool { _, err := os.Stat(pidFile); return err != nil })
	s.moveToDisk(t, data)
	server.Restart(t)

	s.postgresAdmins = append(s.postgresAdmins, database.Admin(t))
	s.versions["PostgreSQL"] = database.Rows(t, "SHOW server_version")[0][0]
	return server
}

// moveToDisk leaves a link in place of a stopped server's data, which package servers keeps in memory if it can.
func (s *site) moveToDisk(t testing.TB, data string) {
	moved := filepath.Join(s.disk, filepath.Base(filepath.Dir(data)))
	output(t, "mv", data, moved)
	must(t, os.Symlink(moved, data))
}

// directory returns a new one on the disk, for one test.
func (s *site) directory(t testing.TB) string {
	dir, err := os.MkdirTemp(s.disk, "files-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

// settle keeps a run from paying for the writes of the last.
func (s *site) settle(t testing.TB) {
	for _, admin := range s.postgresAdmins {
		_, err := admin.Exec("CHECKPOINT")
		must(t, err)
	}
}

func await(t testing.TB, what string, patience time.Duration, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
