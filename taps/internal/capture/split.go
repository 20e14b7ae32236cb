package capture

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"segue/protocol/supervision"
)

const (
	// piecesPerPart sets how evenly the parts are sized, and so how many boundaries are looked up.
	piecesPerPart = 16
	minPieceRows  = 100
)

// piece is a key range of about so many rows.
type piece struct {
	stream *Stream
	Range
	rows int64
}

// splittable is true where the ranges of the source's key share no row in the destination, and a row may be sent twice.
func (s *Stream) splittable() bool {
	return len(s.Key) > 0 && slices.Equal(s.Key, sourceKey(s.Source))
}

// awaitsPlainRun reports whether this run is a plan, and starts no pass of the stream.
func (s *Stream) awaitsPlainRun() bool {
	return s.engine.splitInto > 0 && (s.Live() || !s.splittable() && !s.Skips)
}

// split makes a plan: a run that starts the copies that are due, and shares out their ranges instead of reading them.
func (e *engine) split(ctx context.Context) (done bool, err error) {
	if err := e.open(ctx); err != nil {
		return false, err
	}
	if err := e.begin(ctx); err != nil {
		return false, err
	}
	for rounds := 0; !done && !e.stopping(); rounds++ {
		if rounds > 2 {
			e.pause(waitPause)
		}
		drained, err := e.round(ctx)
		if err != nil {
			return false, err
		}
		done = drained && !e.lookAgain && !e.hasRequests() &&
			!slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.due() || s.unsettled })
	}
	// The destination need not hold a transaction open while the keys are walked.
	if err := e.save(); err != nil || !done {
		return false, err
	}
	pieces, err := e.cutCopies(ctx)
	if err != nil || e.stopping() {
		return false, err
	}
	e.checkpoint.Parts = shareOut(pieces, e.splitInto)
	return true, e.save()
}

// cutCopies walks the keys of every unfinished copy. Pieces grow with the rows
// seen, so that an estimate that is missing or too low costs few more queries.
func (e *engine) cutCopies(ctx context.Context) (pieces []piece, err error) {
	var copying []*Stream
	var estimated, seen int64
	for _, s := range e.streams {
		if s.Pass != nil && !s.Pass.Partial && s.splittable() {
			copying, estimated = append(copying, s), estimated+max(0, s.estimate-s.Pass.Rows)
		} else if !s.Live() {
			e.logger.Info("left to the plain run, since it has no primary key to split it by", "stream", s.Stream)
		}
	}
	for _, s := range copying {
		// A table whose key an interrupted copy deferred gets it now.
		if err := s.announce(); err != nil {
			return nil, err
		}
		if err := s.prime(ctx); err != nil {
			return nil, err
		}
		for _, rest := range s.Pass.Ranges {
			for !e.stopping() {
				rows := max(minPieceRows, max(estimated, seen)/int64(piecesPerPart*e.splitInto))
				boundary, err := e.source.Boundary(ctx, Scan{Table: s.Source, Columns: s.readColumns(), Range: rest, Filters: s.filters()}, int(rows))
				if err != nil && !errors.Is(err, ErrChanged) {
					return nil, fmt.Errorf("splitting %s: %w", s.Source.QualifiedName(), err)
				}
				if boundary == nil || err != nil {
					pieces = append(pieces, piece{s, rest, s.tailRows(rest, rows)})
					break
				}
				pieces, seen = append(pieces, piece{s, Range{After: rest.After, Through: boundary}, rows}), seen+rows
				rest.After = boundary
			}
		}
	}
	return pieces, nil
}

// tailRows guesses the size of a range in which no boundary was found after so many rows.
func (s *Stream) tailRows(tail Range, rows int64) int64 {
	if tail.After == nil && tail.Through == nil && s.estimate > 0 {
		return s.estimate
	}
	return rows / 2
}

// shareOut deals neighbouring pieces to each part, so that all get about as many rows.
func shareOut(pieces []piece, count int) []supervision.Part {
	if len(pieces) == 0 {
		return nil
	}
	var total, dealt int64
	for _, p := range pieces {
		total += p.rows
	}
	hands := make([][]piece, count)
	for _, p := range pieces {
		n := (dealt + p.rows/2) * int64(count) / total
		dealt += p.rows
		hand := hands[n]
		if i := len(hand) - 1; i >= 0 && hand[i].stream == p.stream && p.After != nil && slices.Equal(hand[i].Through, p.After) {
			hand[i].Through = p.Through
		} else {
			hands[n] = append(hand, p)
		}
	}
	// Parts with nothing to do come last.
	hands = slices.DeleteFunc(hands, func(hand []piece) bool { return hand == nil })
	parts, id := make([]supervision.Part, count), strings.ToLower(rand.Text()[:12])
	for n := range parts {
		parts[n] = supervision.Part{Plan: id, Number: n, Shares: []supervision.Share{}}
	}
	for n, hand := range hands {
		shares := parts[n].Shares
		for i, p := range hand {
			if i == 0 || hand[i-1].stream != p.stream {
				shares = append(shares, supervision.Share{Stream: p.stream.Stream})
			}
			last := &shares[len(shares)-1]
			last.Ranges = append(last.Ranges, p.stream.spellRanges(p.Range)...)
		}
		parts[n].Shares = shares
	}
	return parts
}

func (s *Stream) spellRanges(ranges ...Range) []json.RawMessage {
	ranges = s.savedRanges(ranges)
	spelled := make([]json.RawMessage, len(ranges))
	for i, r := range ranges {
		spelled[i], _ = json.Marshal(r) // Strings always encode.
	}
	return spelled
}

func (s *Stream) rangesOf(share supervision.Share) ([]Range, error) {
	ranges := make([]Range, len(share.Ranges))
	for i, spelled := range share.Ranges {
		if err := json.Unmarshal(spelled, &ranges[i]); err != nil {
			return nil, unreadableState(fmt.Errorf("a part's range of %s: %w", share.Stream, err))
		}
		if !s.unseal(ranges[i : i+1]) {
			return nil, unreadableState(fmt.Errorf("a part's range of %s was saved under another hash_key", share.Stream))
		}
		if s.Source.misfits(ranges[i]) {
			return nil, unreadableState(fmt.Errorf("a part's range of %s does not fit its key", share.Stream))
		}
	}
	return ranges, nil
}

// gather ends the state's plan, and takes what its parts have read out of the passes. A pass
// lists all its ranges until then, so without the parts' progress they are merely read again.
func (e *engine) gather(parts []supervision.Part) error {
	planned := e.checkpoint.Parts
	e.checkpoint.Parts = nil
	e.markAhead(planned)
	if !slices.EqualFunc(planned, parts, func(a, b supervision.Part) bool { return a.Plan == b.Plan && a.Number == b.Number }) {
		return nil
	}
	shares := map[string][]supervision.Share{}
	for _, part := range parts {
		for _, share := range part.Shares {
			shares[share.Stream] = append(shares[share.Stream], share)
		}
	}
	for _, s := range e.streams {
		if s.Pass == nil || shares[s.Stream] == nil {
			continue
		}
		if s.HashKey != "" && s.HashKey != fingerprint(e.settings.HashKey) {
			s.Recopy(otherHashKey)
			continue
		}
		s.Pass.Ranges = nil
		for _, share := range shares[s.Stream] {
			ranges, err := s.rangesOf(share)
			if err != nil {
				return err
			}
			s.Pass.Ranges, s.Pass.Rows = append(s.Pass.Ranges, ranges...), s.Pass.Rows+share.Rows
		}
	}
	return nil
}
