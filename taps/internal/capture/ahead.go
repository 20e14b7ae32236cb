package capture

import "segue/protocol/supervision"

// Chunks, fetched values and the parts of a plan give rows that are newer than the saved position. Until a run
// has drained the log past them, they are right only if that log holds every change that they could have seen.

// Forker is a Log that can be continued on a server that has taken over under the same Server.
type Forker interface {
	// Forked reports whether that has happened since the position that it was opened at.
	Forked() bool
}

// markAhead notes the passes that a plan's parts may have written rows of.
func (e *engine) markAhead(planned []supervision.Part) {
	shared := map[string]bool{}
	for _, part := range planned {
		for _, share := range part.Shares {
			shared[share.Stream] = true
		}
	}
	for _, s := range e.streams {
		if s.Pass != nil && shared[s.Stream] {
			// Parts do not report what text they have seen.
			s.Ahead, s.PlainText = true, nil
		}
	}
}

// noteRead precedes a read of the table's rows.
func (s *Stream) noteRead() {
	if s.Method == LogBased {
		s.Ahead, s.readThisRound = true, true
	}
}

// MayBeAhead reports whether the destination may hold rows that were read later than the log's position.
// In a bare pipe that includes those of a copy whose STATE was committed but never saved.
func (s *Stream) MayBeAhead() bool { return s.Method == LogBased && (s.Ahead || s.Pass != nil) }

// vetAhead copies again the tables whose reads a newly opened log cannot vouch for.
func (e *engine) vetAhead(log Log, moved bool) {
	forker, forks := log.(Forker)
	_, shapesFromLog := e.source.(Identifier)
	for _, s := range e.streams {
		switch {
		case s.Ahead && (moved || forks && forker.Forked()):
			s.Recopy("the source has failed over, and may have lost changes that were read from the table")
		case s.Reshaped && shapesFromLog:
			// Only a log that is read in one go shows a change that was undone, between which a read saw the wrong thing.
			s.Recopy("it changed while it was being read, and the run was then interrupted")
		}
	}
}

// overtakeReads follows a drain to a head that was taken in this round.
func (e *engine) overtakeReads() {
	for _, s := range e.streams {
		if !s.unsettled && (s.Reshaped || s.Ahead != s.readThisRound) {
			s.Ahead, s.Reshaped, e.dirty = s.readThisRound, false, true
		}
	}
}
