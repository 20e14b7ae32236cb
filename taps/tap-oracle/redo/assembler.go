package redo

import (
	"errors"
	"fmt"
	"slices"
)

// ErrOrder is wrapped by the error for rows that do not come as their window
// promised. Mining again will not mend it: the position should count as lost.
var ErrOrder = errors.New("LogMiner's rows are out of order")

// Assembler gathers rows into transactions. Its user mines a window from Next to an SCN
// of its choice, both included, without COMMITTED_DATA_ONLY; passes the rows to Add in
// LogMiner's order; and calls EndWindow. The rows must be of one container, and include
// every OpStart, OpCommit, OpRollback and OpMissingSCN, and all rows of the wanted tables.
//
// After an error, a window left unfinished, or a change in the wanted tables,
// close it and make another from its Position.
type Assembler struct {
	position position
	// resumed is the first position, less the commits in its Done that have come again.
	resumed position
	// next starts the window; highest and lastCommit are the greatest SCNs seen.
	next, highest, lastCommit uint64
	// An undo slot holds one transaction at a time, so it identifies one whose sequence is unknown.
	open map[slot]*pending
	// first and text are a statement that is still being continued.
	first Row
	text  []byte
	store store
}

type slot struct{ segment, slot uint32 }

// NewAssembler continues from a position. Open transactions that together
// need more than memory bytes are moved to a temporary file.
func NewAssembler(position string, memory int) (*Assembler, error) {
	p, err := parsePosition(position)
	if err != nil {
		return nil, err
	}
	a := &Assembler{position: p, resumed: p, next: p.Restart, open: map[slot]*pending{}, store: store{limit: memory}}
	a.resumed.Done = slices.Clone(p.Done)
	return a, nil
}

// Next is the first SCN of the window to mine.
func (a *Assembler) Next() uint64 { return a.next }

// Restart is the first SCN of the oldest transaction that was open when the last window ended, or Next.
func (a *Assembler) Restart() uint64 { return a.position.Restart }

// Position follows the last transaction that emit accepted. It stays valid after an error.
func (a *Assembler) Position() string { return a.position.String() }

// Reached reports whether every commit up to and including scn was handed over.
func (a *Assembler) Reached(scn uint64) bool { return a.position.Commit > scn }

// Close frees the temporary file.
func (a *Assembler) Close() { a.store.close() }

// Add takes the next row, and calls emit if it completes a transaction that is after the position.
func (a *Assembler) Add(r Row, emit func(Transaction) error) error {
	if r.SCN < a.next && classify(r).Kind != Gap {
		return fmt.Errorf("%w: SCN %d is in a window from %d", ErrOrder, r.SCN, a.next)
	}
	r.SCN = max(r.SCN, a.next)
	a.highest = max(a.highest, r.SCN)
	if a.first.Continued {
		if r.XID != a.first.XID || r.Operation != a.first.Operation || r.Object != a.first.Object {
			return a.unfinished()
		}
		if a.first.Status == 0 {
			a.first.Status = r.Status
		}
		if !a.first.HasRowID() {
			a.first.RowID = r.RowID
		}
		if a.text = append(a.text, r.SQL...); r.Continued {
			return nil
		}
		r, a.first = a.first, Row{}
		r.SQL, r.Continued, a.text = string(a.text), false, nil
	} else if r.Continued {
		a.first, a.text = r, []byte(r.SQL)
		return nil
	}
	return a.take(classify(r), emit)
}

func (a *Assembler) unfinished() error {
	return fmt.Errorf("%w: the statement at SCN %d lacks its end", ErrOrder, a.first.SCN)
}

// EndWindow says that every row up to and including that SCN was added.
func (a *Assembler) EndWindow(through uint64) error {
	if a.first.Continued {
		return a.unfinished()
	}
	if through < a.highest || through+1 < a.next {
		return fmt.Errorf("%w: SCN %d is past a window that ends at %d", ErrOrder, max(a.highest, a.next), through)
	}
	a.next = through + 1
	a.position.Restart = a.next
	for _, t := range a.open {
		a.position.Restart = min(a.position.Restart, t.began)
	}
	if a.next > a.position.Commit {
		a.position.Commit, a.position.Done = a.next, nil
	}
	return nil
}

func (a *Assembler) take(e Event, emit func(Transaction) error) error {
	ends := e.Operation == OpCommit || e.Operation == OpRollback
	switch {
	case e.Kind == Gap:
		return a.alone(e, emit)
	case e.Operation == OpMarker:
		// GoldenGate's marker is in a transaction that never ends, which would hold the restart point back for good.
		if t := a.open[slot{e.XID.Segment, e.XID.Slot}]; t != nil && t.empty() {
			a.forget(t)
		}
		return nil
	case e.Operation == OpInternal, e.Operation == OpLock, e.XID == XID{} && (ends || e.Operation == OpStart):
		return nil
	case e.XID == XID{} && e.Kind == DDL:
		return a.alone(e, emit)
	case e.XID == XID{}:
		return a.alone(opaque(e.Row, "the log has a change to it outside any transaction"), emit)
	}
	t, err := a.transactionOf(e.Row, emit)
	switch {
	case err != nil || e.Operation == OpStart:
		return err
	case e.Operation == OpCommit:
		return a.commit(t, e.Row, emit)
	case e.Operation == OpRollback:
		a.forget(t)
		return nil
	case e.Undo:
		return t.undo(e.Row)
	}
	t.add(e)
	return a.relieve()
}

func (a *Assembler) transactionOf(r Row, emit func(Transaction) error) (*pending, error) {
	at := slot{r.XID.Segment, r.XID.Slot}
	if t := a.open[at]; t != nil {
		if t.xid.Sequence == unknownSequence && r.Operation != OpStart {
			t.xid = r.XID
		}
		if t.xid == r.XID || r.XID.Sequence == unknownSequence {
			return t, nil
		}
		// The slot has a new owner, so the last one has ended, and nothing says how.
		if err := t.doubtAll("the log does not tell whether a change to it was committed"); err != nil {
			return nil, err
		}
		if err := a.commit(t, r, emit); err != nil {
			return nil, err
		}
	}
	t := &pending{xid: r.XID, began: r.SCN, events: stack{store: &a.store}}
	a.open[at] = t
	return t, nil
}

func (a *Assembler) forget(t *pending) {
	t.events.release()
	delete(a.open, slot{t.xid.Segment, t.xid.Slot})
}

func (a *Assembler) commit(t *pending, end Row, emit func(Transaction) error) error {
	defer a.forget(t)
	if t.empty() {
		return nil
	}
	// The sequence is left out of the id, since it may be known in one mining session and not in another.
	id := fmt.Sprintf("%d.%d", t.xid.Segment, t.xid.Slot)
	return a.handOver(id, Transaction{t.xid, end.SCN, end.Time, t.all}, emit)
}

func (a *Assembler) alone(e Event, emit func(Transaction) error) error {
	events := func(yield func(Event, error) bool) { yield(e, nil) }
	return a.handOver("none", Transaction{e.XID, max(e.SCN, a.lastCommit), e.Time, events}, emit)
}

func (a *Assembler) handOver(id string, t Transaction, emit func(Transaction) error) error {
	if t.SCN < a.lastCommit {
		return fmt.Errorf("%w: a commit at SCN %d follows one at %d", ErrOrder, t.SCN, a.lastCommit)
	}
	a.lastCommit = t.SCN
	if t.SCN < a.resumed.Commit {
		return nil
	}
	if i := slices.Index(a.resumed.Done, id); i >= 0 && t.SCN == a.resumed.Commit {
		a.resumed.Done = slices.Delete(a.resumed.Done, i, i+1)
		return nil
	}
	if err := emit(t); err != nil {
		return err
	}
	if t.SCN > a.position.Commit {
		a.position.Commit, a.position.Done = t.SCN, nil
	}
	a.position.Done = append(a.position.Done, id)
	return nil
}

// relieve spills the larger transactions once memory is full, which frees at least half of it.
func (a *Assembler) relieve() error {
	if a.store.held <= a.store.limit {
		return nil
	}
	for _, t := range a.open {
		if cap(t.events.tail) > a.store.limit/(2*len(a.open)) {
			if err := t.events.spill(); err != nil {
				return err
			}
		}
	}
	return nil
}
