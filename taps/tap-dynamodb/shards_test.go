package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"
	"pgregory.net/rapid"

	"segue/taps/internal/capture"
)

var errCut = errors.New("the run is cut short")

// mirror applies records to a map. Values only rise, so one that does not is a repeat or out of order.
type mirror struct {
	items, latest map[string]int
	// patience is how many more records it takes before it fails.
	patience int
}

func (m *mirror) apply(_ context.Context, _ string, record types.Record) error {
	if m.patience--; m.patience < 0 {
		return errCut
	}
	key := record.Dynamodb.Keys["id"].(*types.AttributeValueMemberS).Value
	if record.EventName == types.OperationTypeRemove {
		delete(m.items, key)
		return nil
	}
	v, _ := strconv.Atoi(record.Dynamodb.NewImage["v"].(*types.AttributeValueMemberN).Value)
	if v <= m.latest[key] {
		return errors.New("a record of " + key + " is repeated or out of order")
	}
	m.items[key], m.latest[key] = v, v
	return nil
}

func (m *mirror) lose(_, reason string) error { return errors.New(reason) }

func (*mirror) wants(string) bool { return true }

// drainFrom is one run of the log alone. It returns its last position.
func drainFrom(s *scripted, position string, seeksByTime bool, to receiver) (string, error) {
	ctx := context.Background()
	raw, _ := json.Marshal(s.settings())
	all := func(_, _ string) bool { return true }
	connected, err := connect(ctx, capture.Options{Raw: raw, Selects: all, Logs: all})
	if err != nil {
		return "", err
	}
	src := connected.(*source)
	opened, err := src.OpenLog(ctx, position, false)
	if err != nil {
		return "", err
	}
	log := opened.(*streamLog)
	src.emulated, src.settings.StreamEmptyPages = !seeksByTime, emulatedEmptyPages
	if _, err := src.Tables(ctx); err != nil {
		return "", err
	}
	if _, err := log.Head(ctx); err != nil {
		return "", err
	}
	reached, err := log.drain(ctx, true, time.Now().Add(time.Minute), to)
	if err == nil && !reached {
		err = errors.New("the head was not reached")
	}
	return log.Position(), err
}

func TestEveryRecordOfAShardTreeComesOnceAndInOrder(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		s, v := newScripted(t), 0
		s.create("a", "NEW_IMAGE")
		s.pageSize, s.gaps = rapid.IntRange(1, 9).Draw(t, "page"), rapid.IntRange(0, 2).Draw(t, "gaps")
		act := func(steps int) {
			for range steps {
				from := rapid.IntRange(0, 7).Draw(t, "key")
				switch v++; rapid.IntRange(0, 3).Draw(t, "step") {
				case 0:
					s.roll("a", from, rapid.Uint32Range(1, 2).Draw(t, "children"))
				case 1:
					s.write("a", from, from+1, -1)
				default:
					s.write("a", from/2, from+1, v)
				}
			}
		}
		act(4)
		s.ahead += time.Hour
		seeksByTime := rapid.Bool().Draw(t, "seeks by time")
		// The first drain stands for the one before a copy, whose records are passed over.
		position, err := drainFrom(s, "", seeksByTime, passOver{})
		if err != nil {
			t.Fatal(err)
		}
		m := &mirror{items: maps.Clone(s.tables["a"].items), latest: maps.Clone(s.tables["a"].items)}
		for _, patience := range append(rapid.SliceOfN(rapid.IntRange(0, 20), 2, 2).Draw(t, "cuts"), 1<<20) {
			act(8)
			s.do(func() { s.ahead += 5 * time.Hour })
			m.patience = patience
			if position, err = drainFrom(s, position, seeksByTime, m); err != nil && !errors.Is(err, errCut) {
				t.Fatal(err)
			}
		}
		if !maps.Equal(m.items, s.tables["a"].items) {
			t.Fatalf("the records give %v, and the table has %v", m.items, s.tables["a"].items)
		}
	})
}

type passOver struct{}

func (passOver) apply(context.Context, string, types.Record) error { return nil }

func (passOver) lose(_, _ string) error { return nil }

func (passOver) wants(string) bool { return false }

// behindEmptyPages returns a position after which there are so many empty pages, and then a record.
func behindEmptyPages(t *testing.T, pages int) (s *scripted, position string, m *mirror) {
	t.Helper()
	s, m = newScripted(t), &mirror{items: map[string]int{"k0": 1}, latest: map[string]int{}, patience: 100}
	s.create("a", "NEW_IMAGE")
	s.write("a", 0, 1, 1)
	position, err := drainFrom(s, "", true, passOver{})
	if err != nil {
		t.Fatal(err)
	}
	s.do(func() { s.gaps, s.ahead = pages, time.Hour; clear(s.iterators) })
	s.write("a", 1, 2, 2)
	return s, position, m
}

func TestARunReadsOnToARecordThatASeekByTimeFinds(t *testing.T) {
	t.Parallel()
	s, position, m := behindEmptyPages(t, 40)
	s.do(func() { s.seeksExactly = true })
	if _, err := drainFrom(s, position, true, m); err != nil || !maps.Equal(m.items, s.tables["a"].items) {
		t.Fatalf("the records give %v, and the table has %v (%v)", m.items, s.tables["a"].items, err)
	}
}

func TestEachRunGetsFurtherThroughEmptyPages(t *testing.T) {
	t.Parallel()
	for _, expire := range []bool{false, true} {
		s, position, m := behindEmptyPages(t, 4*emulatedEmptyPages)
		for range 5 {
			var err error
			if position, err = drainFrom(s, position, true, m); err != nil {
				t.Fatal(err)
			}
			if expire {
				s.do(func() { clear(s.iterators) })
			}
		}
		if !maps.Equal(m.items, s.tables["a"].items) {
			t.Errorf("iterators expire: %v; the records give %v, and the table has %v", expire, m.items, s.tables["a"].items)
		}
	}
}

func TestAnIdleShardIsAskedLessAndLessOften(t *testing.T) {
	s, start, polls := &shard{}, time.Now(), 0
	for now := start; now.Sub(start) < 10*time.Minute; now = s.due() {
		polls++
		s.advance(&dynamodbstreams.GetRecordsOutput{NextShardIterator: new("next")}, head{now, now}, emulatedEmptyPages)
	}
	if polls > 130 || s.Done {
		t.Fatalf("ten idle minutes took %d polls, and the shard is done: %v", polls, s.Done)
	}
	busy := &dynamodbstreams.GetRecordsOutput{NextShardIterator: new("next"), Records: []types.Record{{Dynamodb: &types.StreamRecord{}}}}
	if s.advance(busy, head{start, start}, emulatedEmptyPages); s.due().After(start) {
		t.Fatal("a record did not end the pauses")
	}
}

func TestAClosedShardIsFinishedByTheValueOfItsLastNumber(t *testing.T) {
	for after, done := range map[string]bool{"999999999999999999999": false, "1000000000000000000005": true, "0001000000000000000000005": true} {
		f := &feed{Listed: 1, Shards: []*shard{{ID: "s", After: after}}}
		listed := []types.Shard{{ShardId: new("s"), SequenceNumberRange: &types.SequenceNumberRange{EndingSequenceNumber: new("1000000000000000000005")}}}
		if err := f.merge(listed, time.Now()); err != nil || f.Shards[0].Done != done {
			t.Errorf("after %s the shard is done: %v, want %v (%v)", after, f.Shards[0].Done, done, err)
		}
	}
}
