package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"segue/tests/servers"
)

// pythonDivisor says how much less work a Python pair is given.
const pythonDivisor = 10

// pair is a Python tap and target for PostgreSQL, from one maker.
type pair struct{ maker, tap, target string }

func (b *bench) pair(t testing.TB, maker string) pair {
	return pair{
		maker:  maker,
		tap:    b.fromPyPI(t, maker+"-tap-postgres", "bin/tap-postgres"),
		target: b.fromPyPI(t, maker+"-target-postgres", "bin/target-postgres"),
	}
}

// pythonPipe is a pair between two databases.
type pythonPipe struct {
	pair
	tapArgs      []string
	targetConfig string
}

// connect runs discovery, which is not timed, and selects orders.
func (b *bench) connect(t testing.TB, p pair, source, destination *servers.Database, method string) pythonPipe {
	// Each maker ignores the other's names for a setting.
	config := func(db *servers.Database, more map[string]any) string {
		at := parseAddress(t, db.URL)
		port, err := strconv.Atoi(at.port)
		must(t, err)
		all := map[string]any{"host": at.host, "port": port, "user": at.user, "password": at.password, "dbname": db.Name, "database": db.Name}
		maps.Copy(all, more)
		return writeJSON(t, "config.json", all)
	}
	tapConfig := config(source, nil)
	var found bytes.Buffer
	discover := b.peer(t, p.tap, "--config", tapConfig, "--discover")
	discover.Stdout = &found
	start(t, discover).wait(t)
	var catalog struct{ Streams []map[string]any }
	must(t, json.Unmarshal(found.Bytes(), &catalog))
	var selected []map[string]any
	for _, stream := range catalog.Streams {
		if stream["tap_stream_id"] != "public-orders" {
			continue
		}
		for _, item := range stream["metadata"].([]any) {
			if entry := item.(map[string]any); len(entry["breadcrumb"].([]any)) == 0 {
				maps.Copy(entry["metadata"].(map[string]any), map[string]any{"selected": true, "replication-method": method})
			}
		}
		selected = append(selected, stream)
	}
	return pythonPipe{
		pair:         p,
		tapArgs:      []string{"--config", tapConfig, "--catalog", writeJSON(t, "catalog.json", map[string]any{"streams": selected})},
		targetConfig: config(destination, map[string]any{"default_target_schema": "public", "add_metadata_columns": method == "LOG_BASED"}),
	}
}

// runPython times the pipe from a state, and returns the next state.
func (b *bench) runPython(t testing.TB, p pythonPipe, state string) (usage, string) {
	var states bytes.Buffer
	target := b.peer(t, p.target, "--config", p.targetConfig)
	target.Stdout = &states
	used := b.timed(t, b.peer(t, p.tap, append([]string{"--state", writeFile(t, "state.json", []byte(state))}, p.tapArgs...)...), target)
	return used, lastLine(strings.TrimSpace(states.String()))
}

func pipelinewiseCopy(t *testing.T, b *bench) { pythonCopy(t, b, b.pair(t, "pipelinewise")) }

func meltanolabsCopy(t *testing.T, b *bench) { pythonCopy(t, b, b.pair(t, "meltanolabs")) }

func pythonCopy(t *testing.T, b *bench, p pair) {
	source, want := b.fixture(t, "postgres")
	rows := b.rows / pythonDivisor
	small := fill(t, b.source(t), rows)
	b.compare(t, contest{
		work: "PostgreSQL → PostgreSQL, first copy", baseline: fmt.Sprintf("The %s pair, on %d rows", p.maker, rows),
		must: 10, aim: 25, share: float64(rows) / float64(b.rows),
		ours: b.segueCopy(source, want),
		theirs: func(t *testing.T) usage {
			destination := b.destination(t)
			used, _ := b.runPython(t, b.connect(t, p, small, destination, "FULL_TABLE"), "{}")
			digestOf(t, small, "orders").mustEqual(t, digestOf(t, destination, "orders"))
			return used
		},
	})
}

func pipelinewiseBacklog(t *testing.T, b *bench) {
	p := b.pair(t, "pipelinewise")
	// If a copy ends exactly at the target's batch size, its last state still says that the copy is under way.
	rows := max(b.rows/pythonDivisor, 1000) + 2
	small, destination := &backlog{db: fill(t, b.source(t), rows), rows: rows}, b.destination(t)
	_, err := small.db.DB.Exec("SELECT pg_create_logical_replication_slot('pipelinewise_' || current_database(), 'wal2json')")
	if err != nil && strings.Contains(err.Error(), "wal2json") {
		b.missing(t, "wal2json ("+err.Error()+")", "Debian's postgresql-<version>-wal2json")
	}
	must(t, err)
	small.db.Exec(t, "CREATE TABLE pulse ()")
	pipe := b.connect(t, p, small.db, destination, "LOG_BASED")
	state := "{}"
	run := func(t *testing.T) (used usage) {
		defer pulse(t, small.db)()
		used, state = b.runPython(t, pipe, state)
		return used
	}
	run(t)
	f := b.newFollower(t)
	b.compare(t, contest{
		work: fmt.Sprintf("Catching up on %d changes", f.changes()), baseline: fmt.Sprintf("The pipelinewise pair, on %d changes", small.changes()),
		must: 10, aim: 25, share: float64(small.changes()) / float64(f.changes()),
		// Each backlog is written just before its run, so that neither reader has to pass over the other's.
		ours: func(t *testing.T) usage {
			start(t, f.pipeline.Segue(t, "run")).wait(t)
			f.fallBehind(t)
			return b.sync(t, f.pipeline, f.want)
		},
		theirs: func(t *testing.T) usage {
			small.db.Exec(t, "SELECT pg_replication_slot_advance('pipelinewise_' || current_database(), pg_current_wal_flush_lsn())")
			small.write(t)
			used := run(t)
			digestOf(t, small.db, "orders").mustEqual(t, digestOf(t, destination, "orders"+live))
			return used
		},
	})
}

// pulse commits to another table until it is stopped, because the PipelineWise tap ends only at a commit later than its start.
func pulse(t testing.TB, db *servers.Database) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	failure := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			_, err = db.DB.Exec("INSERT INTO pulse DEFAULT VALUES")
		}
		failure <- err
	}()
	return func() { cancel(); must(t, <-failure) }
}
