package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"segue/tests/replica"
)

// streaming returns a pipeline that has copied the tables a and b, and read some of a's stream.
func streaming(t *testing.T, view string) (*scripted, *replica.Pipeline) {
	t.Helper()
	s := newScripted(t)
	for _, name := range []string{"a", "b"} {
		s.create(name, view)
	}
	s.write("a", 0, 12, 1)
	s.write("b", 0, 5, 1)
	p := s.pipeline(t)
	p.Run(t)
	return s, p
}

// expectScanned runs the pipeline, which must make the copy equal by scanning just so many items.
func expectScanned(t *testing.T, s *scripted, p *replica.Pipeline, items int) replica.Result {
	t.Helper()
	before := s.itemsScanned()
	result := p.Run(t)
	p.Equal(t)
	if scanned := s.itemsScanned() - before; scanned != items {
		t.Fatalf("the run scanned %d items, want %d\n%s", scanned, items, result.Log)
	}
	return result
}

func TestShardsAreReadWholeAndParentsFirst(t *testing.T) {
	t.Parallel()
	s, p := streaming(t, "NEW_IMAGE")
	for v := 2; v < 7; v++ {
		s.write("a", 0, 14-v, v)
		s.write("a", v, v+1, -1)
		s.roll("a", v, uint32(1+v%2))
	}
	s.write("a", 0, 2, 9)
	s.do(func() {
		s.gaps = 2
		s.fault = func(operation string, n int) string {
			if operation == "GetRecords" && n%23 == 0 {
				clear(s.iterators)
			}
			if operation == "GetRecords" && n%31 == 0 {
				return "LimitExceededException"
			}
			return ""
		}
	})
	if rows := expectScanned(t, s, p, 0).Summary(t).Rows; rows == 0 {
		t.Fatal("no change was loaded")
	}
	if rows := expectScanned(t, s, p, 0).Summary(t).Rows; rows != 0 {
		t.Fatalf("a run with nothing new loaded %d rows", rows)
	}
}

func TestALostStreamCostsOnlyItsTableACopy(t *testing.T) {
	t.Parallel()
	dropShard := func(s *scripted, n int) {
		s.do(func() { s.tables["a"].shards = slices.Delete(s.tables["a"].shards, n, n+1) })
	}
	for name, c := range map[string]struct {
		lose   func(s *scripted)
		reason string
	}{
		"trimmed records": {func(s *scripted) { s.do(func() { s.tables["a"].shards[0].trimmed = 14 }) }, "trimmed from its stream"},
		"a trimmed shard": {func(s *scripted) { s.roll("a", 0, 1); dropShard(s, 0) }, "before it was read to its end"},
		"a shard never seen": {func(s *scripted) {
			s.roll("a", 0, 1)
			s.write("a", 5, 6, 3)
			s.roll("a", 0, 1)
			dropShard(s, 1)
		}, "trimmed before it was read"},
		"a gap that cannot be disproved": {func(s *scripted) {
			s.roll("a", 0, 1)
			s.do(func() { s.ahead = 25 * time.Hour })
		}, "last read 25 hours ago"},
		"off and on": {func(s *scripted) { s.switchStream("a", "NEW_IMAGE") }, "switched off and on"},
		"off":        {func(s *scripted) { s.switchStream("a", "") }, "switched off"},
		"made again": {func(s *scripted) { s.create("a", "NEW_IMAGE"); s.write("a", 20, 30, 4) }, "deleted and made again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, p := streaming(t, "NEW_IMAGE")
			s.write("a", 0, 2, -1)
			s.write("b", 0, 2, 2)
			c.lose(s)
			status := replica.Start(t, p.TapCommand(t, "status", "--state", p.StatePath)).Wait(t).MustExit(t, 0).Stdout
			if !strings.Contains(status, c.reason) || strings.Contains(status, "dynamodb.b") {
				t.Errorf("the status does not say %q of table a alone: %s", c.reason, status)
			}
			p.Tap["on_log_lost"] = "fail"
			p.Start(t).Wait(t).MustExit(t, 5, "dynamodb.a", c.reason)
			p.Tap["on_log_lost"] = "recopy"
			expectScanned(t, s, p, 10)
			if s.write("a", 3, 4, 7); name != "off" {
				expectScanned(t, s, p, 0)
			}
		})
	}
}

func TestADeletedTableKeepsItsLastChanges(t *testing.T) {
	t.Parallel()
	s, p := streaming(t, "NEW_IMAGE")
	s.write("a", 0, 10, -1)
	s.roll("a", 0, 2)
	s.write("a", 12, 13, 2)
	s.drop("a")
	p.Run(t)
	ids := p.Destination.Rows(t, "SELECT id FROM a WHERE _sdc_deleted_at IS NULL ORDER BY id")
	if !slices.Equal(slices.Concat(ids...), []string{"k10", "k11", "k12"}) {
		t.Fatalf("the destination has %v", ids)
	}
}

func TestADeletedTableWhoseLastChangesAreLostGoesByOnLogLost(t *testing.T) {
	t.Parallel()
	for view, drop := range map[string]func(*scripted){
		"NEW_IMAGE": func(s *scripted) { s.do(func() { delete(s.tables, "a") }) },
		"KEYS_ONLY": func(s *scripted) { s.drop("a") },
	} {
		t.Run(view, func(t *testing.T) {
			t.Parallel()
			s, p := streaming(t, view)
			s.write("a", 0, 1, 2)
			drop(s)
			p.Tap["on_log_lost"] = "fail"
			p.Start(t).Wait(t).MustExit(t, 5, "dynamodb.a", "its last changes cannot be read")
			p.Tap["on_log_lost"] = "recopy"
			p.Start(t).Wait(t).MustExit(t, 0, "its last changes cannot be read")
		})
	}
}

func TestARecordOlderThanTheScanIsNotTheLastWord(t *testing.T) {
	t.Parallel()
	s := newScripted(t)
	s.create("a", "NEW_IMAGE")
	s.write("a", 0, 1, 1)
	s.write("a", 0, 1, 2)
	withhold := func(n int) { s.do(func() { s.tables["a"].shards[0].withheld = n }) }
	p := s.pipeline(t)
	withhold(2)
	expectScanned(t, s, p, 1)
	withhold(1)
	if p.Run(t); p.Compare() == nil {
		t.Fatal("the older record did not arrive after the scan")
	}
	withhold(0)
	expectScanned(t, s, p, 0)
}

func TestKeysAreCompletedThoughSomeAreLeftUnprocessed(t *testing.T) {
	t.Parallel()
	s, p := streaming(t, "KEYS_ONLY")
	s.do(func() { s.pageSize = 60 })
	s.write("a", 5, 150, 2)
	s.write("a", 8, 10, -1)
	expectScanned(t, s, p, 0)
}

func TestNoScanBeginsBeforeTheStreamIsEnabled(t *testing.T) {
	t.Parallel()
	s := newScripted(t)
	s.create("a", "NEW_IMAGE")
	s.write("a", 0, 4, 1)
	s.do(func() {
		s.tables["a"].enabling = 2
		s.fault = func(operation string, _ int) string {
			if operation == "Scan" && s.calls["GetRecords"] == 0 {
				t.Error("the table was scanned before its stream was read")
			}
			return ""
		}
	})
	expectScanned(t, s, s.pipeline(t), 4)
}

func TestFollowingCrossesRolloversAndLosses(t *testing.T) {
	t.Parallel()
	s, p := streaming(t, "NEW_IMAGE")
	run := p.Start(t, "--follow")
	for v, event := range []func(){
		func() {},
		func() { s.roll("a", 0, 2) },
		func() { s.do(func() { clear(s.iterators) }) },
		func() { s.switchStream("a", "KEYS_ONLY") },
		func() { s.create("a", "NEW_IMAGE") },
	} {
		s.write("a", 0, 9, 10+v)
		event()
		s.write("a", 3, 6, 20+v)
		run.Await(t, func() error { return p.Compare() })
	}
	run.Terminate(t).MustExit(t, 0)
}

func TestABusyShardDoesNotKeepARunGoing(t *testing.T) {
	t.Parallel()
	stamped := polling{newest: time.Unix(101, 0)}
	if !stamped.reached(head{server: time.Unix(100, 0)}, false) || stamped.reached(head{server: time.Unix(101, 0)}, false) {
		t.Fatal("only a record from after the head should show that a shard has reached it")
	}
	if stamped.closed = true; stamped.reached(head{server: time.Unix(100, 0)}, false) {
		t.Fatal("a closed shard must be read to its end")
	}
}

func TestStartFromNowSkipsWhatTheStreamHolds(t *testing.T) {
	t.Parallel()
	s := newScripted(t)
	s.create("a", "NEW_IMAGE")
	s.write("a", 0, 4, 1)
	s.roll("a", 0, 2)
	s.write("a", 4, 8, 1)
	p := s.pipeline(t)
	p.Tap["start_from"] = "now"
	p.Run(t)
	s.write("a", 7, 9, 2)
	p.Run(t)
	if ids := p.Destination.Rows(t, "SELECT id FROM a ORDER BY id"); !slices.Equal(slices.Concat(ids...), []string{"k7", "k8"}) || s.itemsScanned() > 0 {
		t.Fatalf("the destination has %v, and %d items were scanned", ids, s.itemsScanned())
	}
}
