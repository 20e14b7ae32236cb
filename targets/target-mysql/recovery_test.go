package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	suite "segue/targets/internal/targettest"
)

var changesSomething = regexp.MustCompile("^(?:SET collation_connection[^;]*; )?(?:ALTER|RENAME|CREATE|DROP|UPDATE `\\w+`.`[tu]|INSERT INTO `\\w+`.`[tu])")

var (
	brokenOff = regexp.MustCompile("connection|communication|interrupted")
	timeOfRun = regexp.MustCompile("_sdc_deleted_at = '[^']*'")
)

// cutter stands between the target and its server. It ends one run just before each statement
// that changes a table, and the next just after it, which to the server is what a kill is.
type cutter struct {
	mu   sync.Mutex
	seen map[string]int
}

// start returns the URL by which to reach the server through it.
func (c *cutter) start(t *testing.T, server string) string {
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func(host string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.relay(client, host)
		}
	}(address.Host)
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	return address.String()
}

func (c *cutter) relay(client net.Conn, host string) {
	defer client.Close()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	go func() {
		// The statement in flight is left to end.
		_, _ = io.Copy(client, server)
		_ = server.Close()
	}()
	defer func() { _ = server.(*net.TCPConn).CloseWrite() }()
	for {
		var packet bytes.Buffer
		if _, err := io.CopyN(&packet, client, 4); err != nil {
			return
		}
		if _, err := io.CopyN(&packet, client, int64(binary.LittleEndian.Uint32(packet.Bytes())&0xffffff)); err != nil {
			return
		}
		times := 0
		if statement := packet.String()[min(5, packet.Len()):]; changesSomething.MatchString(statement) {
			statement = timeOfRun.ReplaceAllString(statement, "")
			c.mu.Lock()
			c.seen[statement]++
			times = c.seen[statement]
			c.mu.Unlock()
		}
		if times == 1 {
			return
		}
		if times == 2 {
			_ = client.Close()
		}
		if _, err := server.Write(packet.Bytes()); err != nil || times == 2 {
			return
		}
	}
}

func TestRecoversFromAKillAtEveryStatement(t *testing.T) {
	t.Parallel()
	second := "1 k text; 2 b text(9); 3 a text(9); 4 n json; 6 f int32 = 7; 7 g text = \"filled\""
	stages := []struct {
		sql   string
		input []string
		want  suite.Want
	}{
		{input: []string{suite.Ours(1, "1 id text; 2 a text(9); 3 b text(9); 4 n json; 5 gone int32; 8 ts timestamptz(6)"), suite.Row(`"id":"1","a":"was a","b":"was b","ts":"2026-01-31T08:00:00Z"`)}},
		{
			sql:   "CREATE VIEW v AS SELECT id, a FROM t; CREATE INDEX by_a ON t (a); ALTER TABLE t ADD COLUMN mine int, ADD CONSTRAINT few CHECK (mine < 9); UPDATE t SET mine = 5",
			input: []string{suite.Shape{Number: 2, Table: "u", Key: "k", Columns: second + "; 8 ts timestamptz(6)"}.Line(), suite.RowOf("u", 1, `"k":"2","ts":"infinity"`)},
			want:  suite.Want{"SELECT k, a, b, f, g, ts FROM u ORDER BY k": "1|was b|was a|7|filled|2026-01-31T08:00:00Z; 2|NULL|NULL|NULL|NULL|infinity"},
		},
		{
			sql: "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (5); ALTER TABLE u ADD CONSTRAINT up FOREIGN KEY (mine) REFERENCES other (id)",
			input: []string{
				suite.Shape{Number: 3, Table: "u", Key: "k", Columns: second + "; 8 ts bool"}.Line(), suite.RowOf("u", 2, `"k":"1","b":"copied"`),
				strings.Replace(suite.Activate(2), "public-t", "public-u", 1),
			},
			want: suite.Want{
				"SELECT * FROM v": "1|copied", "SELECT mine FROM u": "5", "tables": "other u u_backup", "SELECT count(*) FROM _segue_journal": "0",
				"SELECT constraint_name FROM information_schema.table_constraints WHERE table_schema = database() AND table_name = 'u' AND constraint_name IN ('few', 'up') ORDER BY 1": "few; up",
				"history": "rename_table; drop_column gone; rename_column k; rename_column b; rename_column a; add_column f; add_column g; widen_type ts; change_type ts; swap_table",
			},
		},
	}
	inTurn(t, func(t *testing.T, d suite.Destination) {
		target, c := suite.NewTarget(t, d), &cutter{seen: map[string]int{}}
		through := c.start(t, target.URL)
		for i, stage := range stages {
			if stage.sql != "" {
				target.Exec(t, stage.sql)
			}
			for runs := 1; ; runs++ {
				p := target.Start(t, suite.Settings{"url": through, "on_drop": "drop"})
				p.Send(suite.Closed(stage.input...)...)
				exit, _, stderr := p.Finish(t)
				if exit == 0 && runs > 4 {
					break
				}
				if exit != 1 || !brokenOff.MatchString(stderr) || runs > 200 {
					t.Fatalf("stage %d, run %d: exit %d: %s", i+1, runs, exit, stderr)
				}
			}
			target.Check(t, stage.want)
		}
	})
}

func await(t *testing.T, target *suite.Target, query string) {
	t.Helper()
	for len(target.Rows(t, query)) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

const running = "SELECT 1 FROM information_schema.processlist WHERE user = substring_index(user(), '@', 1) AND info LIKE "

func TestWaitsForTheStatementOfAKilledRun(t *testing.T) {
	t.Parallel()
	inTurn(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		const rows = 40_000
		finish(t, target.Start(t, nil), suite.Ours(1, "1 id int32; 2 a text"), numbered(0, rows, `"id":#,"a":"`+strings.Repeat("x", 200)+`"`))
		widened := suite.Ours(2, "1 id int64; 2 a text")
		p := target.Start(t, nil)
		p.Send(widened)
		await(t, target, running+"'ALTER%' UNION SELECT 1 FROM _segue_schema_history WHERE number = 2")
		p.Signal(t, syscall.SIGKILL)
		p.Wait(t)
		finish(t, target.Start(t, nil), widened, suite.Row(`"id":5000000000`))
		target.Check(t, suite.Want{"SELECT count(*) FROM t": fmt.Sprint(rows + 1), "history": "widen_type id"})
	})
}

func TestDDLLetsReadersPassWhileItWaits(t *testing.T) {
	t.Parallel()
	inTurn(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		finish(t, target.Start(t, nil), suite.Ours(1, "1 id int64"))
		reader, err := target.DB.Begin()
		if err == nil {
			_, err = reader.Exec("SELECT * FROM t")
		}
		if err != nil {
			t.Fatal(err)
		}
		p := target.Start(t, nil)
		p.Send(suite.Ours(2, "1 id int64; 2 a text"))
		await(t, target, running+"'ALTER%' AND state LIKE '%metadata lock'")
		// This queues behind the ALTER, and so returns only once that has given way.
		target.Check(t, suite.Want{"SELECT count(*) FROM t": "0"})
		if err := reader.Commit(); err != nil {
			t.Fatal(err)
		}
		finish(t, p)
		target.Check(t, suite.Want{"columns t": "id a"})
	})
}

// TestDDLCommitsNoRows puts each cause of DDL in a keyless transaction that is larger than the target's buffers.
func TestDDLCommitsNoRows(t *testing.T) {
	t.Parallel()
	keyless := func(number int64, columns string) string {
		return suite.Shape{Number: number, Columns: columns, Key: "none"}.Line()
	}
	first, bulk := keyless(1, "1 id int32; 2 a text"), numbered(1, 1001, `"id":#,"a":"`+strings.Repeat("x", 10_000)+`"`)
	other := suite.Shape{ID: "200", Table: "u", Columns: "1 id int64"}
	dropped := other
	dropped.Number, dropped.Dropped = 2, true
	retyped := keyless(2, "1 id int32; 2 a bytes")
	for name, c := range map[string]struct {
		input []string
		want  suite.Want
	}{
		"a SCHEMA": {
			[]string{first, bulk, other.Line(), suite.RowOf("u", 1, `"id":1`), dropped.Line(), suite.Shape{ID: "300", Table: "w", Columns: "1 id int64"}.Line(),
				keyless(2, "1 id int32; 2 b text; 3 c int32 = 1"), strings.ReplaceAll(bulk, `"a"`, `"b"`)},
			suite.Want{"SELECT count(*), count(b), sum(c) FROM t": "2001|2000|1001", "tables": "t w", "SELECT count(*) FROM w": "0"},
		},
		"a value": {
			[]string{keyless(2, "1 id int32; 2 a text; 3 d date"), bulk, suite.Row(`"d":"infinity"`), bulk},
			suite.Want{"SELECT count(*), max(d) FROM t": "2002|infinity", "history": "add_column d; widen_type d"},
		},
		"a swap": {
			[]string{retyped, strings.ReplaceAll(strings.ReplaceAll(bulk, "x", "a"), `"version":1`, `"version":2`), suite.Activate(2), strings.ReplaceAll(bulk, "x", "a")},
			suite.Want{"SELECT count(*) FROM t": "2000", "history": "change_type a; swap_table"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inTurn(t, func(t *testing.T, d suite.Destination) {
				target, drop := suite.NewTarget(t, d), suite.Settings{"on_drop": "drop"}
				finish(t, target.Start(t, nil), first, suite.Row(`"id":0`))
				p := target.Start(t, drop)
				p.Send(c.input...)
				if exit, _, stderr := p.Finish(t); exit != 1 {
					t.Fatalf("with no STATE: exit %d: %s", exit, stderr)
				}
				target.Check(t, suite.Want{"SELECT id FROM t": "0"})
				finish(t, target.Start(t, drop), c.input...)
				target.Check(t, c.want)
			})
		})
	}
}
