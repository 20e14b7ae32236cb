package capture

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
)

const (
	maxIncompleteBytes = 8 << 20
	// keysPerFetch stays under the 1000 items that Oracle allows in an IN list.
	keysPerFetch = 500
	// rowOverhead stands for the memory that a held value takes beyond its bytes.
	rowOverhead = 48
)

// incompleteRow is a row from the log that waits for some of its values.
type incompleteRow struct {
	row      Row
	missing  []int
	inserted bool
}

func (c *changeTracker) forgetIncomplete() { c.incomplete = nil }

func appendKeyPart(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// keyOf returns a row's key. It is valid until the next call.
func (s *Stream) keyOf(row Row) []byte {
	key := s.changes.keyScratch[:0]
	for _, f := range s.encoder.logged.key {
		key = appendKeyPart(key, row[f.position])
	}
	s.changes.keyScratch = key
	return key
}

// supersede drops a waiting row that a later change of the same key makes obsolete.
func (s *Stream) supersede(row Row) {
	if len(s.changes.incomplete) > 0 {
		delete(s.changes.incomplete, string(s.keyOf(row)))
	}
}

// hold keeps the new row until its missing values are fetched, unless none of them is sent.
func (s *Stream) hold(change Change) bool {
	held := &incompleteRow{inserted: change.Inserted}
	// Only the source can hold a row against a filter, and only as the row is now.
	for _, position := range s.readColumns() {
		if s.Filter != "" || slices.Contains(change.Missing, position) {
			held.missing = append(held.missing, position)
		}
	}
	if held.missing == nil {
		return false
	}
	for _, value := range change.New {
		held.row = append(held.row, bytes.Clone(value))
		s.engine.incompleteBytes += len(value) + rowOverhead
	}
	if s.changes.incomplete == nil {
		s.changes.incomplete = map[string]*incompleteRow{}
	}
	s.changes.incomplete[string(s.keyOf(change.New))] = held
	return true
}

func (e *engine) completeAll(ctx context.Context) error {
	for _, s := range e.streams {
		if err := e.completeRows(ctx, s); err != nil {
			return err
		}
	}
	e.incompleteBytes = 0
	return nil
}

// completeRows fetches what the stream's waiting rows lack, and writes them. A
// row that is no longer there is dropped: the log that removed it is still to come.
// One that has left the filter is deleted, and so is one that a cascade may have taken, which no log will name.
func (e *engine) completeRows(ctx context.Context, s *Stream) error {
	if len(s.changes.incomplete) == 0 {
		return nil
	}
	if err := e.log.AwaitVisible(ctx); err != nil {
		return err
	}
	s.noteRead()
	for keys := range slices.Chunk(slices.Collect(maps.Keys(s.changes.incomplete)), keysPerFetch) {
		err := e.fetch(ctx, s, keys)
		if errors.Is(err, ErrChanged) {
			s.Recopy("it changed before values that the log left out could be fetched")
			return nil
		}
		if err != nil {
			return err
		}
	}
	deletes := s.Filter != "" || s.takesCascades()
	for _, held := range s.changes.incomplete {
		if deletes && !held.inserted {
			var err error
			if e.out, err = s.encoder.appendDelete(e.out, &s.encoder.logged, held.row); err != nil {
				return err
			}
		}
	}
	s.changes.forgetIncomplete()
	return nil
}

func (e *engine) fetch(ctx context.Context, s *Stream, keys []string) error {
	match := &Match{}
	for _, f := range s.encoder.logged.key {
		match.Columns = append(match.Columns, f.position)
	}
	columns := slices.Clone(match.Columns)
	for _, key := range keys {
		held := s.changes.incomplete[key]
		var values Row
		for _, position := range match.Columns {
			values = append(values, held.row[position])
		}
		match.Keys = append(match.Keys, values)
		for _, position := range held.missing {
			if !slices.Contains(columns, position) {
				columns = append(columns, position)
			}
		}
	}

	var key []byte
	_, err := e.read(ctx, Scan{Table: s.Source, Columns: columns, Match: match, Filters: s.filters()}, func(fetched Row) (err error) {
		key = key[:0]
		for _, value := range fetched[:len(match.Columns)] {
			key = appendKeyPart(key, value)
		}
		held := s.changes.incomplete[string(key)]
		if held == nil {
			return nil
		}
		delete(s.changes.incomplete, string(key))
		for _, position := range held.missing {
			held.row[position] = fetched[slices.Index(columns, position)]
		}
		if err = s.writeLogged(held.row); err != nil || len(e.out) < flushBytes {
			return err
		}
		return e.flush()
	})
	return err
}
