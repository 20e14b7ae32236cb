package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// flavor is all in which starting MySQL and starting MariaDB differ.
type flavor struct {
	kind, title string
	// program is the server's file name, and remedy says how to get it.
	program, remedy string
	options         []string
	// initialize makes the directory "data".
	initialize func(home *scratch, program string) error
	// session is what a test's connection sets, so that a recursive query can make many rows.
	session string
	// follow takes a port and a password. position selects what has been logged, and await
	// takes that and selects 0 once it has been applied.
	follow, position, await string

	// path is the server's, or "" if there is none.
	path     func() string
	template func() (*scratch, error)
	shared   func() (*MySQLServer, error)
}

// storageOptions trade durability in a power cut for speed. A killed server loses nothing.
var storageOptions = strings.Fields(`--innodb-buffer-pool-size=128M --innodb-doublewrite=0 --innodb-flush-log-at-trx-commit=2
	--innodb-use-native-aio=0 --innodb-flush-method=fsync --innodb-stats-persistent=0`)

// The time zone is awkward on purpose: code must pin its own. Row metadata and GTID keep their defaults.
var serverOptions = strings.Fields(`--socket=socket --pid-file=server.pid --bind-address=127.0.0.1 --skip-name-resolve
	--log-bin=binlog --relay-log=relay --sync-binlog=0 --log-bin-trust-function-creators --max-connections=500
	--default-time-zone=+05:45 --character-set-server=utf8mb4
	--innodb-buffer-pool-dump-at-shutdown=0 --innodb-buffer-pool-load-at-startup=0`)

var mysqlStorage = append(strings.Fields(`--loose-innodb-redo-log-capacity=64M --loose-innodb-log-writer-threads=0`), storageOptions...)

var mysqlFlavor = newFlavor(&flavor{
	kind: "mysql", title: "MySQL", program: "mysqld", remedy: "install MySQL 8.0 or later",
	options: slices.Concat(mysqlStorage, strings.Fields(`--mysqlx=0 --secure-file-priv=NULL
		--performance-schema-digests-size=0 --performance-schema-error-size=0`)),
	initialize: func(home *scratch, program string) error {
		err := home.run(program, append([]string{"--no-defaults", "--initialize-insecure", "--datadir=" + home.dir + "/data"}, mysqlStorage...)...)
		if err != nil {
			return err
		}
		// Each copy must make a server UUID of its own.
		return os.Remove(filepath.Join(home.dir, "data", "auto.cnf"))
	},
	session: "cte_max_recursion_depth",
	follow: `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = 'admin', SOURCE_PASSWORD = '%s',
		SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1, SOURCE_CONNECT_RETRY = 1`,
	position: "SELECT @@global.gtid_executed",
	await:    "SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 60)",
})

var mariadbStorage = append([]string{"--innodb-log-file-size=32M"}, storageOptions...)

var mariadbFlavor = newFlavor(&flavor{
	kind: "mariadb", title: "MariaDB", program: "mariadbd", remedy: "install MariaDB 10.11 or later",
	options: append(strings.Fields(`--binlog-format=ROW --log-slave-updates`), mariadbStorage...),
	initialize: func(home *scratch, program string) error {
		base := filepath.Dir(filepath.Dir(program))
		installer := filepath.Join(base, "bin", "mariadb-install-db")
		if !isProgram(installer) {
			installer = filepath.Join(base, "scripts", "mariadb-install-db")
		}
		return home.run(installer, append([]string{
			"--no-defaults", "--basedir=" + base, "--datadir=" + home.dir + "/data", "--skip-test-db", "--skip-name-resolve",
		}, mariadbStorage...)...)
	},
	session: "max_recursive_iterations",
	follow: `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'admin', MASTER_PASSWORD = '%s',
		MASTER_USE_GTID = current_pos, MASTER_CONNECT_RETRY = 1`,
	position: "SELECT @@global.gtid_binlog_pos",
	await:    "SELECT MASTER_GTID_WAIT(?, 60)",
})

func newFlavor(f *flavor) *flavor {
	f.path = sync.OnceValue(f.find)
	// Initializing takes seconds, and copying the result does not.
	f.template = sync.OnceValues(func() (*scratch, error) {
		home, err := newServerScratch(f.kind + "-template")
		if err != nil {
			return nil, err
		}
		atExit(home.remove)
		return home, f.initialize(home, f.path())
	})
	f.shared = sync.OnceValues(func() (*MySQLServer, error) {
		server, err := f.start(strings.Fields(os.Getenv(f.variable("OPTIONS"))))
		if err == nil {
			server.isShared = true
			atExit(server.remove)
		}
		return server, err
	})
	return f
}

func (f *flavor) variable(suffix string) string {
	return "SEGUE_TEST_" + strings.ToUpper(f.kind) + "_" + suffix
}

// find looks in the same places as install.sh.
func (f *flavor) find() string {
	if dir := os.Getenv(f.variable("BIN")); dir != "" {
		return filepath.Join(dir, f.program)
	}
	for _, candidate := range []string{filepath.Join(installDir(f.kind), "bin", f.program), f.program, "/usr/sbin/" + f.program} {
		path, err := exec.LookPath(candidate)
		if err != nil {
			continue
		}
		// MariaDB installs a mysqld too.
		version, err := exec.Command(path, "--version").Output()
		if err == nil && strings.Contains(string(version), "MariaDB") == (f.kind == "mariadb") {
			return path
		}
	}
	return ""
}

func (f *flavor) require(t testing.TB) {
	t.Helper()
	if f.path() == "" {
		unavailable(t, f.title, f.remedy+" (`make test` tries to), or set "+f.variable("BIN")+" to the directory that holds "+f.program)
	}
}

// Sysbench returns the path of the sysbench program.
func Sysbench(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("sysbench")
	if err != nil {
		unavailable(t, "sysbench", "install sysbench on PATH (`make test` tries to)")
	}
	return path
}
