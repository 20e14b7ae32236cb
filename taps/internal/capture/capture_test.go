package capture

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/schemas"
)

func TestLookBackKeepsTheSpelling(t *testing.T) {
	for value, want := range map[string]string{
		"2026-01-01T00:00:30.1234567Z": "2025-12-31T23:59:30.1234567Z",
		"2026-01-01 10:00:00":          "2026-01-01 09:59:00",
		"2026-01-01":                   "2025-12-31",
		"0001-01-01":                   "0001-01-01",
		"9007199254740993":             "9007199254740993",
	} {
		if got := lookBack(value, time.Minute); got != want {
			t.Errorf("lookBack(%s) = %s, want %s", value, got, want)
		}
	}
}

func TestUnusableStatesAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`{"segue":{"format":3,"tables":"another layout"}}`:   "format 3",
		`{"segue":{"format":1}}`:                             "epoch",
		`{"segue":{"format":1,"epoch":"e","tables":[null]}}`: "incomplete",
		`{"bookmarks":[]}`:                                   "cannot be read",
	} {
		_, err := parseState(json.RawMessage(value))
		if protocol.CodeOf(err) != protocol.ExitUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want exit 2 and %q", value, err, want)
		}
	}
}

func TestAPartsRangeMustFitTheKey(t *testing.T) {
	s := &Stream{tracked: &tracked{Source: &Table{Key: []string{"a", "b"}}}}
	for spelled, fits := range map[string]bool{
		`{}`: true, `{"after":["1","2"]}`: true, `{"after":["1"]}`: false, `{"through":[]}`: false, `[]`: false,
	} {
		_, err := s.rangesOf(supervision.Share{Stream: "t", Ranges: []json.RawMessage{json.RawMessage(spelled)}})
		if (err == nil) != fits || !fits && protocol.CodeOf(err) != protocol.ExitUsage {
			t.Errorf("%s: got %v, want it taken: %v", spelled, err, fits)
		}
	}
}

type textSource struct{ Source }

func (textSource) Encoder(schemas.Type) Encoder { return EncodeText }

func TestChangesAreWrittenWithoutAllocating(t *testing.T) {
	e := &engine{source: textSource{}, checkpoint: newCheckpoint(), writer: protocol.NewWriter(io.Discard)}
	e.sink.engine = e
	s := &Stream{engine: e, tracked: &tracked{Stream: "s-t", layout: layout{Key: []string{"1"}}, Source: &Table{Columns: []schemas.Column{
		{ID: "1", Name: "id", Type: schemas.Type{Kind: schemas.Text}},
		{ID: "2", Name: "at", Type: schemas.Type{Kind: schemas.Timestamp}},
	}}}}
	change := Change{Old: Row{[]byte("a"), nil}, New: Row{[]byte("b\n"), []byte("2026-01-01T00:00:00")}}
	allocations := testing.AllocsPerRun(10000, func() {
		if err := e.sink.Apply(t.Context(), s, change); err != nil {
			t.Fatal(err)
		}
		e.sink.Commit()
	})
	if allocations > 0 {
		t.Errorf("a change takes %v allocations", allocations)
	}
}

// The read can wait for a later round, behind other tables or after DDL, while the log goes on.
func TestAKeylessTableTakesNoChangesUntilItIsRead(t *testing.T) {
	e := &engine{source: textSource{}, checkpoint: newCheckpoint(), writer: protocol.NewWriter(io.Discard)}
	e.sink.engine = e
	s := &Stream{engine: e, tracked: &tracked{Stream: "s-t", Pass: &pass{Ranges: []Range{{}}}, Source: &Table{Columns: []schemas.Column{
		{ID: "1", Name: "a", Type: schemas.Type{Kind: schemas.Text}},
	}}}}
	for _, value := range []string{"in the snapshot", "after it"} {
		if err := e.sink.Apply(t.Context(), s, Change{New: Row{[]byte(value)}}); err != nil {
			t.Fatal(err)
		}
		e.sink.Commit()
		s.Pass.Ranges = nil
	}
	if sent := string(e.out); strings.Contains(sent, "in the snapshot") || !strings.Contains(sent, "after it") {
		t.Errorf("the log sent:\n%s", sent)
	}
}
