package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"segue/protocol"
	"segue/schemas"
)

// Successor is a LogSource that can continue from the bookmarks of another maker's tap.
type Successor interface {
	// HoldsPosition reports whether a bookmark says that its table is complete up to a place in the log.
	HoldsPosition(bookmark json.RawMessage) bool
	// LocateBookmarks returns a position from which none of them misses a change, or a *LostError.
	LocateBookmarks(ctx context.Context, bookmarks []json.RawMessage) (string, error)
	// MislabelsZones reports whether those taps write local times as if they were UTC.
	MislabelsZones() bool
}

// inheritance is the state of another maker's tap.
type inheritance struct {
	Bookmarks        map[string]json.RawMessage `json:"bookmarks"`
	CurrentlySyncing any                        `json:"currently_syncing"`
}

// inheritedBookmark leaves out the SDK's progress_markers, which say nothing of the rows before them.
type inheritedBookmark struct {
	bookmark
	// Method is written by PipelineWise's tap-postgres alone.
	Method string `json:"last_replication_method"`
	Copied bool   `json:"initial_full_table_complete"`
}

// byPipelineWise tells its taps from the SDK's, which save none of these.
func (b inheritedBookmark) byPipelineWise() bool { return b.Version > 0 || b.Method != "" || b.Copied }

// takeOver makes the streams of another tap's state live where their bookmarks allow it, and
// sets the log position for them. Like joinPastLog, it goes by today's shapes. It writes nothing.
func (e *engine) takeOver(ctx context.Context) error {
	from := e.inherited
	if e.inherited = nil; from == nil || len(from.Bookmarks) == 0 || e.settings.StartFrom != "" || e.survey.active() {
		return nil
	}
	catalog, err := e.source.Tables(ctx)
	if err == nil {
		e.noteSentBefore(from, catalog)
		err = e.settle(ctx, catalog)
	}
	// Rows will flow from the log before the first round could check this.
	if err == nil && !e.dryRun {
		err, e.checked = e.checkSelection(catalog), true
	}
	if err != nil {
		return err
	}
	e.checkInherited(from, catalog)
	var logged []json.RawMessage
	for _, s := range e.streams {
		id := e.selection.streamID(nameOf(s.Source))
		text, marked := from.Bookmarks[id]
		if !marked {
			continue
		}
		var mark inheritedBookmark
		if err := json.Unmarshal(text, &mark); err != nil {
			return unreadableState(fmt.Errorf("%s: %w", id, err))
		}
		// Some targets hold back the rows of a new version until it is activated, so theirs is kept.
		s.Version, s.VersionReason = max(mark.Version, 0), schemas.ReasonCopy
		if mark.byPipelineWise() && !e.exactlyOnce {
			s.keepMidnights()
		}
		if s.Stale = s.inherit(mark, text, from.CurrentlySyncing == id); !s.Live() {
			continue
		}
		if s.Version == 0 {
			s.Version = nextNumber(0)
		}
		if s.Method == LogBased {
			s.Unproven, logged = true, append(logged, text)
		}
	}
	e.resumed, e.tookOver = true, true
	if logged == nil || e.dryRun {
		return nil
	}
	e.checkpoint.Position, err = insist(e, func() (string, error) { return e.source.(Successor).LocateBookmarks(ctx, logged) })
	if lost := (*LostError)(nil); errors.As(err, &lost) {
		if e.settings.OnLogLost == "fail" {
			return protocol.Errorf(protocol.ExitLogLost, "%w", lost).WithRemedy(lostLogRemedy)
		}
		return e.recoverFrom(lost)
	}
	return err
}

// inherit takes what it can from a bookmark, and returns why the table needs a copy, or "".
func (s *Stream) inherit(mark inheritedBookmark, text json.RawMessage, interrupted bool) string {
	successor, succeeds := s.engine.source.(Successor)
	switch {
	case s.Method == FullTable:
		return "it is FULL_TABLE"
	case len(s.Key) == 0:
		return "it has no key, so the rows that the last tap sent cannot be told from others"
	case len(s.Hashed) > 0 || s.Deleted != "":
		return "the last tap had no hash_columns or deleted_key"
	case s.Method == LogBased && !succeeds:
		return "the last tap's place in the log cannot be continued"
	case s.Method == LogBased && !successor.HoldsPosition(text):
		return "the last tap did not finish its copy"
	}
	for _, name := range s.columnNames(s.sentColumns()) {
		if s.settings.listed != nil && !slices.Contains(s.settings.listed, name) {
			return fmt.Sprintf("the catalog lacks column %q, so the last tap did not send it", name)
		}
	}
	if name := s.describedOtherwise(); name != "" && mark.byPipelineWise() && !s.engine.exactlyOnce {
		return fmt.Sprintf("the last tap gave column %q another type", name)
	}
	if s.Method == LogBased {
		return ""
	}
	column := s.Source.Columns[s.positions(s.Cursors)[0]]
	switch {
	case mark.ReplicationKey != column.Name, mark.Method != "" && mark.Method != Incremental:
		return "the last tap has no bookmark for its replication key"
	case interrupted && mark.Method != "":
		// Its first reading is in no order, yet moves the bookmark with each row.
		return "the last tap was stopped while it read the table"
	}
	s.cursorValues[0] = inheritedValue(mark.ReplicationKeyValue, column.Type, succeeds && successor.MislabelsZones(), time.Now())
	if s.cursorValues[0] == nil {
		return "the last tap's bookmark has no value that can be continued from"
	}
	return ""
}

// announceHeirs sends the SCHEMA of each table that is continued, even if it turns out to have no new rows.
func (e *engine) announceHeirs() error {
	if !e.tookOver {
		return nil
	}
	for _, s := range e.streams {
		if !s.Live() {
			continue
		}
		e.logger.Info("continuing from the last tap's bookmark", "stream", s.Stream)
		if err := s.announce(); err != nil {
			return err
		}
	}
	return nil
}

// noteSentBefore records the tables that the other tap has sent, so that none is changed for merely resembling a guarded one.
func (e *engine) noteSentBefore(from *inheritance, catalog []*Table) {
	for _, table := range catalog {
		if _, marked := from.Bookmarks[e.selection.streamID(nameOf(table))]; marked {
			record := newGuardRecord(table)
			record.Sent = true
			e.checkpoint.Guarded = append(e.checkpoint.Guarded, record)
		}
	}
}
