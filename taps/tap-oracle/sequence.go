package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// endless is the next SCN of a log that is still being written.
const endless = math.MaxUint64

// logFile is one copy of one redo log. It holds the SCNs from first up to, and without, next.
type logFile struct {
	name             string
	thread, sequence uint64
	first, next      uint64
	bytes            int64
	online           bool
}

// thread is one instance's stream of redo.
type thread struct {
	number        uint64
	open, enabled bool
	// enabledAt and disabledAt are the latest such SCNs, or 0.
	enabledAt, disabledAt uint64
	// written is the SCN of the last redo that has reached a log.
	written uint64
	// checkpoint is the SCN of the last checkpoint. Closing a thread takes one after all of its redo.
	checkpoint uint64
	// passed is the sequence number of the last log that ended by the inventory's first SCN, or 0 if that is unknown.
	passed uint64
}

// inventory is the redo that can be read, all of one incarnation.
type inventory struct {
	threads []thread
	files   []logFile
}

// holeError says which redo is missing.
type holeError struct{ thread, scn uint64 }

func (e *holeError) Error() string {
	return fmt.Sprintf("the redo of thread %d at SCN %d is in no online or archived log", e.thread, e.scn)
}

// flushed is the SCN through which every open thread has written its redo. More may yet come at the last one written.
func (v inventory) flushed() uint64 {
	through := uint64(endless)
	for _, t := range v.threads {
		if t.open {
			through = min(through, max(t.written, 1)-1)
		}
	}
	return through
}

// windowEnd keeps a window within one log of each thread, however far SCNs jump. For each whole log that
// its lead-in from oldest reads again it takes one more, so that a backlog does not cost the square of its size.
func (v inventory) windowEnd(oldest, from, limit uint64) uint64 {
	var ends []uint64
	for _, f := range v.files {
		if f.next > oldest && f.next != endless {
			ends = append(ends, f.next)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	reread, _ := slices.BinarySearch(ends, from+1)
	if ahead := ends[reread:]; reread < len(ahead) {
		return min(limit, ahead[reread]-1)
	}
	return limit
}

// leadIn is where LogMiner starts for a window. It may fail to decode the changes of a transaction whose
// earlier redo it has not seen. So it goes back to the oldest open transaction, or as far as the logs are whole.
func (v inventory) leadIn(oldest, from, through uint64) uint64 {
	var starts []uint64
	for _, f := range v.files {
		if at := max(f.first, oldest); at < from {
			starts = append(starts, at)
		}
	}
	slices.Sort(starts)
	for _, at := range slices.Compact(starts) {
		if _, hole := v.cover(at, through); hole == nil {
			return at
		}
	}
	return from
}

// cover returns one copy of each log that has redo from one SCN through another, or a *holeError.
func (v inventory) cover(from, through uint64) (files []logFile, err error) {
	for _, t := range v.threads {
		chain, err := t.chain(v.logsOf(t.number), from, through)
		if err != nil {
			return nil, err
		}
		files = append(files, chain...)
	}
	if len(files) == 0 {
		return nil, &holeError{1, from}
	}
	return files, nil
}

// logsOf returns a thread's logs in order. An archived copy is preferred, since it cannot be overwritten.
func (v inventory) logsOf(number uint64) []logFile {
	logs := slices.DeleteFunc(slices.Clone(v.files), func(f logFile) bool { return f.thread != number })
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(logs, func(a, b logFile) int {
		return cmp.Or(cmp.Compare(a.sequence, b.sequence), rank[a.online]-rank[b.online])
	})
	return slices.CompactFunc(logs, func(a, b logFile) bool { return a.sequence == b.sequence })
}

// chain proves that every SCN of the range is in one of the logs, or at a time when the thread wrote nothing.
func (t thread) chain(logs []logFile, from, through uint64) (chain []logFile, err error) {
	at := from
	for i, f := range logs {
		if f.next <= from {
			continue
		}
		// Between consecutive sequence numbers there is no redo, whatever their SCNs.
		follows := i > 0 && logs[i-1].sequence+1 == f.sequence || t.passed > 0 && t.passed+1 == f.sequence
		if !follows && f.first > at && !t.silent(at, min(f.first-1, through)) {
			return nil, &holeError{t.number, at}
		}
		if f.first > through {
			return chain, nil
		}
		if chain, at = append(chain, f), f.next; at > through {
			return chain, nil
		}
	}
	if !t.silent(at, through) {
		return nil, &holeError{t.number, at}
	}
	return chain, nil
}

// silent reports whether the thread was closed or disabled all through a range of SCNs.
func (t thread) silent(from, through uint64) bool {
	closed := !t.open && t.checkpoint > 0 && from >= max(t.checkpoint, t.written)
	return closed || from >= t.disabledAt && (!t.enabled || through < t.enabledAt)
}

// stillHolds reports whether no online log among those that were mined has been reused since.
func (v inventory) stillHolds(mined []logFile) bool {
	return !slices.ContainsFunc(mined, func(was logFile) bool {
		return was.online && !slices.ContainsFunc(v.files, func(is logFile) bool {
			return is.name == was.name && is.thread == was.thread && is.sequence == was.sequence
		})
	})
}
