package bench

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math/big"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"segue/tests/servers"
)

// The baseline's columns have the affinities of target-sqlite's.
const sqliteTable = `CREATE TABLE orders (id INTEGER PRIMARY KEY, quantity INTEGER, code TEXT, amount TEXT, note TEXT,
	created_at TEXT, updated_at TEXT, active BOOLEAN, attributes TEXT, score REAL)`

func sqliteCopy(t *testing.T, b *bench) {
	sqlite3 := b.tool(t, "sqlite3", "sqlite3")
	b.versions["sqlite3"] = strings.Fields(output(t, sqlite3, "--version"))[0]
	source, want := b.fixture(t, "postgres")
	csv := create(t, filepath.Join(b.directory(t), "orders.csv"))
	export := psql(t, source, `COPY (SELECT id, quantity, code, amount, note, to_json(created_at) #>> '{}', to_json(updated_at) #>> '{}',
		active::int, attributes, score FROM orders) TO STDOUT (FORMAT csv)`)
	export.Stdout = csv
	start(t, export).wait(t)
	must(t, csv.Sync())
	// Package servers makes the file in the temporary directory, which may be in memory.
	open := func(t *testing.T) *servers.Database {
		t.Setenv("TMPDIR", b.disk)
		t.Setenv("GOTMPDIR", b.disk)
		return servers.SQLite(t)
	}
	b.compare(t, contest{
		work: "PostgreSQL → SQLite", baseline: "`sqlite3 .import` of a ready CSV file", must: 1.2, aim: 0.9,
		ours: func(t *testing.T) usage {
			destination := open(t)
			used := b.timed(t, pipeline(t, source, destination, "FULL_TABLE").Segue(t, "run"))
			want.mustEqual(t, sqliteDigest(t, destination, "note", "orders"+live))
			return used
		},
		theirs: func(t *testing.T) usage {
			destination := open(t)
			used := b.timed(t, exec.Command(sqlite3, "-bail", strings.TrimPrefix(destination.URL, "sqlite:"),
				sqliteTable, ".import --csv '"+csv.Name()+"' orders"))
			// .import cannot make a NULL.
			want.mustEqual(t, sqliteDigest(t, destination, "nullif(note, '')", "orders"))
			return used
		},
	})
}

// sqliteDigest is digestOf for a database that has no md5 and no microseconds. It holds one row at a time.
func sqliteDigest(t testing.TB, db *servers.Database, note, from string) digest {
	rows, err := db.DB.Query(`SELECT concat_ws('|', id, quantity, code, amount, coalesce(` + note + `, 'NULL')), created_at, updated_at,
		concat_ws('|', active, replace(replace(json(attributes), ':', ': '), ',', ', '), CAST(score * 1073741824 AS INTEGER)) FROM ` + from)
	must(t, err)
	defer func() { _ = rows.Close() }()
	micros := func(text string) int64 {
		moment, err := time.Parse(time.RFC3339Nano, text)
		if err != nil {
			t.Fatal(err)
		}
		return moment.UnixMicro()
	}
	var count int
	var sum, hash big.Int
	for ; rows.Next(); count++ {
		var head, created, updated, tail string
		if err := rows.Scan(&head, &created, &updated, &tail); err != nil {
			t.Fatal(err)
		}
		hashed := md5.Sum(fmt.Appendf(nil, "%s|%d|%d|%s", head, micros(created), micros(updated), tail))
		sum.Add(&sum, hash.SetUint64(binary.BigEndian.Uint64(hashed[:])>>4))
	}
	must(t, rows.Err())
	return digest{strconv.Itoa(count), sum.String()}
}
