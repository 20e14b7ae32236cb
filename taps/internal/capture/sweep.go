package capture

import (
	"context"
	"errors"
	"fmt"
	"time"

	"segue/protocol"
)

const (
	sweepChunkRows = 25_000
	// maxSweptBytes keeps a STATE well under the length of line that Meltano accepts.
	maxSweptBytes = 512 << 10
)

// sweep is a reading of the keys that fail a table's new where, so that the target can erase their rows.
// The target cannot find them itself: a row that a copy leaves out may also be one that the source has deleted.
//
// The keys travel beside the value of a STATE, where targets of other makers do not look. That STATE is written
// before any more of the log, so a row that comes to meet the where later is written after its erasure.
type sweep struct {
	// After is the last key that was swept. It is nil at the start.
	After Bound `json:"after,omitempty"`
	// unsaved takes the place of After where the key is guarded.
	unsaved Bound
}

// sweeps reports whether this run is to sweep the table.
func (s *Stream) sweeps() bool {
	return s.Sweep != nil && !s.engine.survey.active()
}

// sweepFilters goes on with the unfinished sweeps, starting no chunk after the deadline.
func (e *engine) sweepFilters(ctx context.Context, deadline time.Time) error {
	for _, s := range e.streams {
		if !s.Live() || s.unsettled || e.survey.active() || !s.sweeps() && !s.unannounced {
			continue
		}
		if err := s.announce(); err != nil {
			return err
		}
		s.unannounced = false
		for s.sweeps() && time.Now().Before(deadline) && !e.stopping() {
			if err := s.sweepChunk(ctx); errors.Is(err, ErrChanged) {
				break // The next round has the table's new shape.
			} else if err != nil {
				return fmt.Errorf("reading the keys of %s that fail its where: %w", s.Source.QualifiedName(), err)
			}
		}
	}
	return nil
}

func (s *Stream) sweepChunk(ctx context.Context) (err error) {
	e, key := s.engine, s.encoder.read.key
	scan := Scan{Table: s.Source, Range: Range{After: s.Sweep.unsaved}, Except: s.settings.Where}
	if scan.After == nil && !s.Source.misfits(Range{After: s.Sweep.After}) {
		scan.After = s.Sweep.After
	}
	for _, f := range key {
		scan.Columns = append(scan.Columns, s.Source.ColumnByID(f.column.ID))
	}
	if len(s.Source.Key) > 0 {
		if scan.Through, err = e.source.Boundary(ctx, scan, sweepChunkRows); err != nil {
			return err
		}
	}
	s.noteRead()
	var keys []byte
	send := func() error {
		defer func() { e.swept, keys = nil, keys[:0] }()
		if len(keys) > 0 {
			e.swept = fmt.Appendf(nil, `{"erase":{"stream":%s,"keys":[%s]}}`, protocol.AppendString(nil, s.Stream), keys[1:])
		}
		return e.save()
	}
	_, err = e.read(ctx, scan, func(row Row) error {
		if keys = appendSweptKey(keys, key, row); len(keys) < maxSweptBytes {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	// The state must not hold the plain form of a hashed key, so such a sweep starts over in the next run.
	switch {
	case scan.Through == nil:
		s.Sweep = nil
	case s.guardsKey():
		s.Sweep = &sweep{unsaved: scan.Through}
	default:
		s.Sweep = &sweep{After: scan.Through}
	}
	return send()
}

// appendSweptKey appends a comma and a key, as a record would have it. A key that cannot be
// put on the wire has never reached the target, and is left out.
func appendSweptKey(dst []byte, key []field, row Row) []byte {
	out := append(dst, ",{"...)
	for i, f := range key {
		if row[i] == nil {
			return dst
		}
		var err error
		if out, err = f.encode(append(out, f.label...), row[i]); err != nil {
			return dst
		}
		out = append(out, ',')
	}
	return append(out[:len(out)-1], '}')
}

// appendState appends a STATE, with the keys that a sweep has just read.
func (e *engine) appendState(dst, value []byte) []byte {
	if dst = protocol.AppendState(dst, value); e.swept == nil {
		return dst
	}
	return fmt.Appendf(dst[:len(dst)-len("}\n")], `,"x-segue":%s}`+"\n", e.swept)
}
