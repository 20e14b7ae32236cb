package load

import (
	"errors"
	"io"
	"slices"
	"sync"
	"unsafe"

	"segue/schemas"
)

// batchBytes bounds a batch, over all streams. Two exist: one is filled while the other is loaded.
const batchBytes = 8 << 20

type entryKind uint8

const (
	upsertEntry entryKind = iota
	deleteEntry
	schemaEntry
	activateEntry
	stateEntry
	rejectEntry
	// eraseEntry is the key of a row that fails a new where.
	eraseEntry
	// cascadeEntry is one step of a CASCADE.
	cascadeEntry
)

// span is a part of a batch's arena.
type span struct{ start, end uint32 }

// cell is one value of a record.
type cell struct {
	span
	token schemas.Token
}

// entry is one message.
type entry struct {
	stream  *stream
	version int64
	// cells is the index of a record's first cell. A rejection has one cell, its reason.
	cells uint32
	// text is a delete's time, a STATE's value, a CASCADE or a rejected line.
	text span
	// line is the input line of a rejection.
	line       int64
	kind       entryKind
	hasVersion bool
	replaced   bool
}

// batch holds messages in arrival order, with no allocation of their own.
type batch struct {
	entries []entry
	cells   []cell
	arena   []byte
	// outdated counts the columns of the shapes that later ones have replaced, which only the batch keeps in memory.
	outdated int
	// end is why no batch follows: io.EOF, or what is wrong with the input.
	end error
}

func (b *batch) size() int {
	return len(b.arena) + len(b.cells)*int(unsafe.Sizeof(cell{})) + len(b.entries)*int(unsafe.Sizeof(entry{})) +
		b.outdated*int(unsafe.Sizeof(schemas.Column{})+unsafe.Sizeof(field{}))
}

// failed reports whether bad input follows the batch.
func (b *batch) failed() bool { return b.end != nil && !errors.Is(b.end, io.EOF) }

func (b *batch) reset() {
	if cap(b.arena) > 2*batchBytes {
		b.arena = nil
	}
	clear(b.entries)
	*b = batch{entries: b.entries[:0], cells: b.cells[:0], arena: b.arena[:0]}
}

func (b *batch) keep(text []byte) span {
	start := len(b.arena)
	b.arena = append(b.arena, text...)
	return span{uint32(start), uint32(len(b.arena))}
}

func (b *batch) bytes(s span) []byte { return b.arena[s.start:s.end:s.end] }

func (b *batch) value(e *entry, column int) schemas.Value {
	c := b.cells[int(e.cells)+column]
	return schemas.Value{Token: c.token, Bytes: b.bytes(c.span)}
}

// lastState returns the index of the last STATE among entries, or -1.
func lastState(entries []entry) int {
	for i, e := range slices.Backward(entries) {
		if e.kind == stateEntry {
			return i
		}
	}
	return -1
}

// exchange passes batches from the intake to the loader. The loader takes all
// that has arrived whenever it is free, so batches are small while it keeps up
// and grow, sharing one commit, when it falls behind.
type exchange struct {
	mu      sync.Mutex
	emptied sync.Cond
	filling *batch
	closed  bool
	// ready says that the batch is full, or holds a STATE or the end.
	ready chan struct{}
}

func newExchange() *exchange {
	x := &exchange{filling: new(batch), ready: make(chan struct{}, 1)}
	x.emptied.L = &x.mu
	return x
}

// acquire returns the batch to add to, or nil if the loader has stopped. Call release afterwards.
func (x *exchange) acquire() *batch {
	x.mu.Lock()
	for x.filling.size() >= batchBytes && !x.closed {
		x.emptied.Wait()
	}
	if x.closed {
		x.mu.Unlock()
		return nil
	}
	return x.filling
}

func (x *exchange) release(urgent bool) {
	urgent = urgent || x.filling.size() >= batchBytes
	x.mu.Unlock()
	if urgent {
		select {
		case x.ready <- struct{}{}:
		default:
		}
	}
}

// swap takes what has arrived, in return for a batch that has been loaded.
func (x *exchange) swap(spent *batch) *batch {
	spent.reset()
	x.mu.Lock()
	defer x.mu.Unlock()
	taken := x.filling
	x.filling = spent
	x.emptied.Signal()
	return taken
}

// deadEnd returns what is wrong with the input, if the intake has met that and no STATE before it is still to be taken.
func (x *exchange) deadEnd() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.filling.failed() && lastState(x.filling.entries) < 0 {
		return x.filling.end
	}
	return nil
}

func (x *exchange) close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed = true
	x.emptied.Signal()
}
