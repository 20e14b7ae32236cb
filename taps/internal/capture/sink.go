package capture

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"time"

	"segue/schemas"
)

// Sink takes what a Log decodes.
type Sink struct {
	engine *engine
	byID   map[string]*Stream
	// touched are the streams that the open transaction has changed.
	touched []*Stream
	markers []byte
}

// Change is one changed row. Both rows follow Stream.Table.
type Change struct {
	// Old is nil for an insert, and may be for an update that kept the key. It
	// holds at least the key, and every value in a keyless table.
	Old Row
	// New is nil for a delete.
	New Row
	// Missing lists the positions in New that the log did not give. They are fetched by key.
	Missing []int
	// Inserted is set if the row is known not to have existed before.
	Inserted bool
	Time     time.Time
}

// changeTracker is a stream's part in the log being drained.
type changeTracker struct {
	// seen counts the stream's events in the open transaction, and sent those of them
	// that were written. After a reconnect, seen starts again and skips up to sent.
	seen, sent int64
	incomplete map[string]*incompleteRow
	keyScratch []byte
}

// Find returns the stream that takes the log of the table with that id, or nil.
func (k *Sink) Find(tableID string) *Stream { return k.byID[tableID] }

// Streams returns all that take the log.
func (k *Sink) Streams() iter.Seq[*Stream] { return maps.Values(k.byID) }

// Unsettle says that the log has changed the table, so that a catalog read before now does not count for it.
func (s *Stream) Unsettle() {
	s.Reshaped = s.MayBeAhead()
	if s.unsettled = true; s.Unproven {
		s.Recopy("it has changed since start_from")
	}
}

// Live reports whether the stream wants rows. One that waits for a copy does not.
func (s *Stream) Live() bool { return s.Stale == "" }

// Snapshot names the snapshot that a keyless table was just copied from, or is
// empty. The log must leave out the transactions that it holds.
func (s *Stream) Snapshot() string {
	if s.Pass == nil {
		return ""
	}
	return s.Pass.Snapshot
}

// Reshape gives the stream the shape that its next rows have. A new name that
// another stream holds, or that is not selected, is left for the catalog to settle.
func (k *Sink) Reshape(ctx context.Context, s *Stream, now *Table) error {
	if nameOf(now) != nameOf(s.Source) && !k.engine.mayTakeName(s, now) {
		unnamed := *now
		unnamed.Schema, unnamed.Name = s.Source.Schema, s.Source.Name
		now = &unnamed
	}
	if now = s.withFields(now); sameDescription(s.Source, now) {
		return nil
	}
	if err := k.engine.sendCascades(ctx); err != nil {
		return err
	}
	l, err := s.resolve(now)
	if err != nil {
		return err
	}
	l.Method = s.Method
	if err := k.engine.completeRows(ctx, s); err != nil {
		return err
	}
	s.Unsettle()
	return s.adopt(now, l)
}

// Apply writes a change of a Live stream.
func (k *Sink) Apply(ctx context.Context, s *Stream, change Change) error {
	if err := k.engine.sendCascadesBefore(ctx, s, change); err != nil {
		return err
	}
	if k.alreadySent(s) || !s.Live() {
		return nil
	}
	if s.endDistinct(); s.encoder == nil {
		if err := s.announce(); err != nil {
			return err
		}
	}
	e := k.engine
	e.dirty = true
	var err error
	if len(s.Key) == 0 {
		err = k.applyKeyless(s, change)
	} else {
		err = k.applyKeyed(s, change)
	}
	switch {
	case err != nil:
		return err
	case e.incompleteBytes > maxIncompleteBytes:
		return e.completeAll(ctx)
	case len(e.out) >= flushBytes:
		return e.flush()
	}
	return nil
}

func (k *Sink) applyKeyed(s *Stream, change Change) (err error) {
	if change.Old != nil && (change.New == nil || keyChanged(s, change)) {
		s.supersede(change.Old)
		k.markers = appendDeleteMarker(k.markers[:0], change.Time, false)
		if err := k.write(s, s.encoder.logged.key, change.Old, k.markers); err != nil {
			return err
		}
	}
	if change.New == nil {
		return nil
	}
	s.supersede(change.New)
	if (len(change.Missing) > 0 || s.Filter != "") && s.hold(change) {
		return nil
	}
	return s.writeLogged(change.New)
}

func keyChanged(s *Stream, change Change) bool {
	for _, f := range s.encoder.logged.key {
		if !bytes.Equal(change.Old[f.position], change.New[f.position]) {
			return true
		}
	}
	return false
}

func (k *Sink) applyKeyless(s *Stream, change Change) error {
	if s.Pass != nil && len(s.Pass.Ranges) > 0 {
		return nil // the snapshot is yet to be taken, and will hold this change
	}
	if len(change.Missing) > 0 {
		s.Recopy("the log left out values of a row that has no key")
		return nil
	}
	if change.Old != nil {
		k.markers = appendDeleteMarker(k.markers[:0], change.Time, change.New != nil)
		if err := k.write(s, s.encoder.logged.all, change.Old, k.markers); err != nil {
			return err
		}
	}
	if change.New == nil {
		return nil
	}
	return k.write(s, s.encoder.logged.all, change.New, nil)
}

func (k *Sink) write(s *Stream, fields []field, row Row, markers []byte) (err error) {
	k.engine.out, err = s.encoder.appendRecord(k.engine.out, fields, row, markers)
	return err
}

// Truncate empties the stream's table. A stream that is not Live takes it too,
// so that a target that ignores truncation keeps its rows through the copy.
func (k *Sink) Truncate(ctx context.Context, s *Stream) error {
	if err := k.engine.sendCascades(ctx); err != nil {
		return err
	}
	if s.Version == 0 || k.alreadySent(s) {
		return nil
	}
	if err := k.engine.completeRows(ctx, s); err != nil {
		return err
	}
	s.endDistinct()
	if err := s.raiseVersion(schemas.ReasonTruncate); err != nil {
		return err
	}
	s.activate()
	if s.Pass != nil {
		// From here on the log holds every row of the table.
		s.Pass.Ranges = nil
	}
	return nil
}

// Commit ends a source transaction.
func (k *Sink) Commit() {
	for _, s := range k.touched {
		s.changes.seen, s.changes.sent = 0, 0
	}
	k.touched = k.touched[:0]
}

// alreadySent counts an event, and reports whether it was written before the connection was cut.
func (k *Sink) alreadySent(s *Stream) bool {
	c := &s.changes
	if c.sent == 0 {
		k.touched = append(k.touched, s)
	}
	c.seen++
	if c.seen <= c.sent {
		return true
	}
	c.sent = c.seen
	return false
}

// rewind prepares for the open transaction to arrive again from its start.
func (k *Sink) rewind() {
	for _, s := range k.touched {
		s.changes.seen = 0
	}
}

func (k *Sink) inTransaction() bool { return len(k.touched) > 0 }

// KeyColumns returns the positions in Table of the columns that identify a row on the wire.
func (s *Stream) KeyColumns() []int { return s.positions(s.Key) }
