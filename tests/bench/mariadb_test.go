package bench

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"segue/tests/replica"
)

func mariadbCopy(t *testing.T, b *bench) {
	pgloader := b.tool(t, "pgloader", "pgloader")
	b.versions["pgloader"] = strings.Trim(strings.Fields(output(t, pgloader, "--version"))[2], `"`)
	source, want := b.fixture(t, "mariadb")
	b.compare(t, contest{
		work: "MariaDB → PostgreSQL, first copy", baseline: "pgloader", must: 0.4, aim: 0.3,
		ours: b.segueCopy(source, want),
		theirs: func(t *testing.T) usage {
			destination := b.destination(t)
			used := b.timed(t, b.peer(t, pgloader, "--root-dir", b.directory(t),
				strings.Replace(source.URL, "mariadb:", "mysql:", 1), destination.URL))
			want.mustEqual(t, digestOf(t, destination, source.Name+".orders"))
			return used
		},
	})
}

// binlog is a MariaDB source with a copy by Segue. Reading its backlog uses nothing up, so one serves all rounds.
type binlog struct {
	backlog
	pipeline *replica.Pipeline
	// file and offset are where the backlog starts.
	file, offset string
}

func (b *bench) newBinlog(t testing.TB) *binlog {
	source := fill(t, b.mariadb(t), b.rows)
	// A file of its own spares a reader that starts from a GTID the search through the fixture's rows.
	source.AdminExec(t, "FLUSH BINARY LOGS")
	p := pipeline(t, source, b.destination(t), "LOG_BASED")
	start(t, p.Segue(t, "run")).wait(t)
	position := source.Rows(t, "SHOW MASTER STATUS")[0]
	return &binlog{backlog: backlog{db: source, rows: b.rows}, pipeline: p, file: position[0], offset: position[1]}
}

// decode times a command that prints the backlog, and checks that one line matches for each change.
func (b *bench) decode(t testing.TB, l *binlog, cmd *exec.Cmd, change string) (used usage, path string) {
	file := create(t, filepath.Join(b.directory(t), "changes"))
	cmd.Stdout = file
	used = b.timed(t, cmd)
	_, err := file.Seek(0, 0)
	must(t, err)
	pattern, lines, found := regexp.MustCompile(change), bufio.NewScanner(file), 0
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		if pattern.Match(lines.Bytes()) {
			found++
		}
	}
	must(t, lines.Err())
	if found != l.changes() {
		t.Fatalf("%s printed %d changes, of %d", cmd.Path, found, l.changes())
	}
	return used, file.Name()
}

// tapReading times the tap alone. Its first output is then loaded, to check the values.
func (b *bench) tapReading(l *binlog) func(*testing.T) usage {
	loaded := false
	return func(t *testing.T) usage {
		used, path := b.decode(t, l, l.pipeline.TapCommand(t, "--state", l.pipeline.StatePath), `^\{"type":"RECORD"`)
		if !loaded {
			messages, err := os.Open(path)
			must(t, err)
			defer func() { _ = messages.Close() }()
			target := l.pipeline.TargetCommand(t)
			target.Stdin, loaded = messages, true
			start(t, target).wait(t)
			digestOf(t, l.db, "orders").mustEqual(t, digestOf(t, l.pipeline.Destination, l.pipeline.Table(t, "orders")+live))
		}
		return used
	}
}

func (l *binlog) work() string { return fmt.Sprintf("`tap-mysql` reading %d changes", l.changes()) }

func readBinlog(t *testing.T, b *bench) {
	program := b.tool(t, "mariadb-binlog", "mariadb-client")
	l := b.newBinlog(t)
	l.write(t)
	at := parseAddress(t, l.db.URL)
	b.compare(t, contest{
		work: l.work(), baseline: "`mariadb-binlog -v`", must: 1, aim: 0.5,
		ours: b.tapReading(l),
		theirs: func(t *testing.T) usage {
			used, _ := b.decode(t, l, exec.Command(program, "--no-defaults", "-v", "--read-from-remote-server", "--to-last-log",
				"--host="+at.host, "--port="+at.port, "--user="+at.user, "--password="+at.password, "--start-position="+l.offset, l.file),
				`^### (INSERT|UPDATE|DELETE) `)
			return used
		},
	})
}

// address is a URL in parts, for programs that take no URL.
type address struct{ host, port, user, password string }

func parseAddress(t testing.TB, text string) address {
	parsed, err := url.Parse(text)
	must(t, err)
	password, _ := parsed.User.Password()
	return address{parsed.Hostname(), parsed.Port(), parsed.User.Username(), password}
}
