package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
)

// maxSummaryTables is how many of the busiest tables a person is shown.
const maxSummaryTables = 20

// Summary is how a run went. Only Segue's own targets report counts.
type Summary struct {
	Pipeline string `json:"pipeline"`
	// Status is "ok", "failed" or "interrupted".
	Status   string            `json:"status"`
	ExitCode protocol.ExitCode `json:"exit_code"`
	Error    string            `json:"error,omitempty"`
	// Rows counts the upserts and deletes that were committed.
	Rows          int64             `json:"rows"`
	Streams       map[string]Counts `json:"streams"`
	SchemaChanges int64             `json:"schema_changes"`
	Seconds       float64           `json:"seconds"`
	// Behind is set when the tap stopped before it had caught up.
	Behind bool `json:"behind"`
	// Parked are the tables that got no rows, because they wait for a decision.
	Parked []supervision.Parked `json:"parked,omitempty"`
	// Migrations are the open ones, nearest deadline first.
	Migrations []Window `json:"migrations"`
	// Parts are those still to run. Only a plan that succeeded has the list.
	Parts []int `json:"parts,omitzero"`
}

// Counts is what was committed for one stream.
type Counts struct {
	Upserted      int64 `json:"upserted"`
	Deleted       int64 `json:"deleted"`
	Rejected      int64 `json:"rejected"`
	SchemaChanges int64 `json:"schema_changes"`
}

func (s *Summary) add(event supervision.Event) {
	s.Behind = s.Behind || event.Behind
	if event.Parked != nil {
		s.Parked = event.Parked
	}
	for _, l := range event.Loaded {
		c := s.Streams[l.Stream]
		s.Streams[l.Stream] = Counts{c.Upserted + l.Upserted, c.Deleted + l.Deleted, c.Rejected + l.Rejected, c.SchemaChanges + l.SchemaChanges}
		s.Rows += l.Upserted + l.Deleted
		s.SchemaChanges += l.SchemaChanges
	}
}

func (s *Summary) conclude(pipeline string, elapsed time.Duration, err error) {
	s.Pipeline, s.ExitCode, s.Seconds = pipeline, protocol.CodeOf(err), float64(elapsed.Milliseconds())/1000
	s.Parked = slices.Clone(s.Parked)
	for i, p := range s.Parked {
		s.Parked[i].Reason = new(command.Scrubber).Scrub(p.Reason)
	}
	switch s.ExitCode {
	case protocol.ExitOK:
		s.Status = "ok"
	case protocol.ExitInterrupted, protocol.ExitTerminated:
		s.Status = "interrupted"
	default:
		s.Status, s.Error = "failed", errorText(err)
	}
}

// errorText is for stdout, which the logger does not scrub.
func errorText(err error) string { return new(command.Scrubber).Scrub(err.Error()) }

// WriteJSON writes the summary as one line.
func (s Summary) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(s)
}

// WriteText writes the summary for a person.
func (s Summary) WriteText(w io.Writer) error {
	streams := slices.SortedFunc(maps.Keys(s.Streams), func(a, b string) int {
		x, y := s.Streams[a], s.Streams[b]
		return cmp.Or(cmp.Compare(y.Upserted+y.Deleted, x.Upserted+x.Deleted), cmp.Compare(a, b))
	})
	var text string
	if len(streams) > 0 {
		rows := [][]string{{"TABLE", "UPSERTED", "DELETED", "REJECTED", "SCHEMA CHANGES"}}
		for _, stream := range streams[:min(len(streams), maxSummaryTables)] {
			c := s.Streams[stream]
			rows = append(rows, []string{stream, humanize.Comma(c.Upserted), humanize.Comma(c.Deleted),
				humanize.Comma(c.Rejected), humanize.Comma(c.SchemaChanges)})
		}
		text = strings.Join(align(rows), "\n") + "\n"
	}
	if more := len(streams) - maxSummaryTables; more > 0 {
		text += fmt.Sprintf("and %d more\n", more)
	}
	switch {
	case len(streams) > 0:
		text += fmt.Sprintf("Committed %s and %s in %.1f s.\n", count(s.Rows, "row"), count(s.SchemaChanges, "schema change"), s.Seconds)
	case s.Status == "ok":
		text += fmt.Sprintf("Done in %.1f s.\n", s.Seconds)
	}
	if s.Behind {
		text += "The run stopped before it had caught up with the source.\n"
	}
	for _, p := range s.Parked {
		text += command.Printable(p.Stream+" is parked: "+p.Reason) + "\n  " + command.Printable(p.Remedy) + "\n"
	}
	if len(s.Parts) > 0 {
		text += fmt.Sprintf("Run `segue run --part K` for each K in %v, and then a plain run.\n", s.Parts)
	} else if s.Parts != nil {
		text += "No part is left to run. A plain run does the rest.\n"
	}
	_, err := io.WriteString(w, text+describeWindows(s.Migrations))
	return err
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
