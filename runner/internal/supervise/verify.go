package supervise

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/state"
)

// A live run gets a short while to deliver the rows that differ, and then longer than a following tap rests between
// two INCREMENTAL reads.
const (
	firstWait = time.Second
	laterWait = 7 * time.Second
)

// Verify compares the tables, or all if none is named, with their sources. It changes nothing.
func (s *Session) Verify(ctx context.Context, tables []string) ([]supervision.Compared, error) {
	tap, target, err := s.findBoth(ctx)
	if err != nil {
		return nil, err
	}
	if !target.Ours {
		return nil, protocol.Errorf(protocol.ExitUsage, "verify needs one of Segue's targets, and %s is not one", target.Name)
	}
	saved, err := s.storeOf(target).read(ctx)
	if err != nil {
		return nil, err
	}
	tables = streamsOf(tables, saved)
	c, err := startComparer(tap.Quiet(), target, s.Pipeline.Catalog, tables)
	if err != nil {
		return nil, err
	}
	defer c.close()
	s.Log.Info("reading every row of the source")
	found, err := c.survey(ctx, supervision.SurveyRows, saved, tables)
	for wait := firstWait; err == nil && wrongRows(found) > 0; wait = laterWait {
		// With no run since before the rows were read, the changes after that state are all that the destination may lack.
		if found.Held && sameState(found.State, saved) {
			if saved != nil {
				s.Log.Info("reading what has changed since the last run")
				found, err = c.survey(ctx, supervision.SurveyChanges, saved, Differing(found.Tables))
			}
			break
		}
		before, live := wrongRows(found), !found.Held
		if live {
			s.Log.Info("waiting for the live run, to read the source again", "unequal_rows", before)
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		if saved, err = s.storeOf(target).read(ctx); err != nil {
			return nil, err
		}
		found, err = c.survey(ctx, supervision.SurveyRows, saved, Differing(found.Tables))
		if !found.Held && wait == laterWait && wrongRows(found) == before {
			break
		}
	}
	// A source that is another database has this exit code too, and keeps its own remedy.
	if protocol.CodeOf(err) == protocol.ExitLogLost && !strings.Contains(err.Error(), supervision.SourceChanged) {
		err = protocol.Errorf(protocol.ExitLogLost, "%w", err).WithRemedy("What has changed since the last run cannot be told. Run the pipeline, and verify again.")
	}
	return found.Tables, err
}

// streamsOf puts their streams in the place of the tables that the state knows.
func streamsOf(tables []string, saved []byte) (streams []string) {
	selection := supervision.ReadState(saved)
	for _, table := range tables {
		known := selection.Streams(table)
		if known == nil {
			known = []string{table}
		}
		streams = append(streams, known...)
	}
	return streams
}

func sameState(a, b []byte) bool {
	var x, y bytes.Buffer
	_, _ = json.Compact(&x, a), json.Compact(&y, b) // no state leaves its buffer empty
	return x.String() == y.String()
}

func wrongRows(found supervision.Comparison) (rows int64) {
	for _, table := range found.Tables {
		rows += table.Count()
	}
	return rows
}

// Differing returns the streams that need a repair.
func Differing(tables []supervision.Compared) (streams []string) {
	for _, table := range tables {
		if table.Differs() {
			streams = append(streams, table.Stream)
		}
	}
	return streams
}

// Repair copies the tables that differ again, in an ordinary run, so that no newer change is overwritten.
// It marks those that then compare equal as repaired.
func (s *Session) Repair(ctx context.Context, tables []supervision.Compared) error {
	streams := Differing(tables)
	s.Log.Info("copying the tables that differ again", "tables", len(streams))
	if err := s.copyAgain(ctx, streams); err != nil {
		return err
	}
	after, err := s.Verify(ctx, streams)
	for i, table := range tables {
		tables[i].Repaired = table.Differs() && slices.ContainsFunc(after, func(now supervision.Compared) bool {
			return now.Stream == table.Stream && !now.Differs() && now.Skipped == ""
		})
	}
	return err
}

func (s *Session) copyAgain(ctx context.Context, streams []string) error {
	err := s.withLockedStore(ctx, func(st *store) error {
		value, err := st.read(ctx)
		if err != nil {
			return err
		}
		for _, stream := range streams {
			// A stream with no bookmark is copied by every run.
			if without, err := state.WithBookmark(value, stream, nil); err == nil {
				value = without
			}
		}
		return st.replace(ctx, value)
	})
	if err == nil {
		delete(s.Pipeline.Tap.Config, "follow")
		_, err = s.Run(ctx, Options{})
	}
	if protocol.CodeOf(err) != protocol.ExitLocked {
		return err
	}
	// The run that holds the pipeline makes the copies.
	for _, stream := range streams {
		if _, err := s.Backfill(ctx, stream, ""); err != nil {
			return err
		}
	}
	return nil
}
