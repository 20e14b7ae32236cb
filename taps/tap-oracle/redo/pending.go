package redo

import (
	"maps"
	"slices"
)

// undoReach is how many events an undo looks back. Oracle undoes the newest change first,
// so only the rows of one array operation should lie between an undo and its change.
const undoReach = 1024

// pending is an open transaction.
type pending struct {
	xid    XID
	began  uint64
	events stack
	// doubts has an Opaque event for each object whose changes cannot be trusted.
	doubts map[uint64]Event
	// located has the objects in which a LOB was selected.
	located map[uint64]bool
}

func (t *pending) empty() bool { return t.events.size() == 0 && len(t.doubts) == 0 }

func (t *pending) add(e Event) {
	switch {
	case e.Operation == OpSelectLOB && t.located == nil:
		t.located = map[uint64]bool{e.Object: true}
	case e.Operation == OpSelectLOB:
		t.located[e.Object] = true
	case e.Kind == LOB && !t.located[e.Object]:
		t.doubt(e.Row, unknownLOBRow)
	}
	t.events.push(e)
}

func (t *pending) doubt(r Row, reason string) {
	if t.doubts == nil {
		t.doubts = map[uint64]Event{}
	}
	if _, known := t.doubts[r.Object]; !known {
		t.doubts[r.Object] = opaque(r, reason)
	}
}

func (t *pending) doubtAll(reason string) error {
	for e, err := range t.events.all {
		if err != nil {
			return err
		}
		t.doubt(e.Row, reason)
	}
	return nil
}

// undo cancels the change that r takes back, or doubts the table if it cannot tell which that is.
func (t *pending) undo(r Row) error {
	if _, doubted := t.doubts[r.Object]; doubted {
		return nil
	}
	end := t.events.size()
	for n := 0; n < undoReach && end > 0 && r.HasRowID(); n++ {
		e, start, err := t.events.before(end)
		if err != nil {
			return err
		}
		if end = start; e.Kind == cancelled || e.Object != r.Object {
			continue
		}
		if inverse(e.Operation) == OpInternal || !e.HasRowID() {
			break // This may be the one, so an older match would be a guess.
		}
		if e.RowID != r.RowID {
			continue
		}
		if inverse(e.Operation) == r.Operation && !contradicts(r, e.Row) {
			return t.events.cancel(start)
		}
		break
	}
	t.doubt(r, "a rollback to a savepoint could not be matched with its change")
	return nil
}

// contradicts reports whether an undo restores other values than an update replaced.
// It then belongs to a change that LogMiner has not shown, and must not cancel this one.
func contradicts(undo, change Row) bool {
	if change.Operation != OpUpdate {
		return false
	}
	back, backErr := Parse(undo.SQL)
	forth, forthErr := Parse(change.SQL)
	if backErr != nil || forthErr != nil {
		return false
	}
	for name, restored := range back.New {
		_, set := forth.New[name]
		if old, known := forth.Old[name]; !set || known && old != restored {
			return true
		}
	}
	return false
}

// all yields the doubts, and then the events that they leave standing.
func (t *pending) all(yield func(Event, error) bool) {
	for _, object := range slices.Sorted(maps.Keys(t.doubts)) {
		if !yield(t.doubts[object], nil) {
			return
		}
	}
	for e, err := range t.events.all {
		if _, doubted := t.doubts[e.Object]; doubted && err == nil && (e.Kind == Change || e.Kind == LOB) {
			continue
		}
		if !yield(e, err) {
			return
		}
	}
}
