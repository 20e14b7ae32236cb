package capture

import (
	"context"
	"io"
	"sync"
	"time"

	"segue/protocol"
)

const (
	// blockedAfter is how long the output may take over one write before it counts as blocked.
	blockedAfter = time.Second
	// A read that has been open for slowReadAfter no longer waits for an output that is only slow,
	// unless it is larger than a chunk can be. A whole table would then go through the spool.
	slowReadAfter = 3 * time.Second
	slowReadBytes = 2 * chunkBytes
	// noSpoolPatience replaces blockedAfter once the spool can take no more. The run then fails, which frees the source too.
	noSpoolPatience = 10 * time.Second
	// pieceBytes is the most that is held in memory. An ordinary write fits in one piece.
	pieceBytes = 2 * flushBytes
)

// read is Source.Read for an emit that writes to the output. The source's locks are freed even if the output
// is blocked. It returns once the rows have gone out, so each reader has at most one read in the spool.
func (e *engine) read(ctx context.Context, scan Scan, emit func(Row) error) (snapshot string, err error) {
	// Waiting for the output inside WhileLocked would keep that transaction's locks.
	if !e.logHoldsLocks {
		defer e.outbox.endRead(e.outbox.beginRead())
	}
	return e.source.Read(ctx, scan, emit)
}

// WhileLocked is for a Log that reads changes from the tables themselves, and so holds locks
// on them. A blocked output does not hold up read, which is where it passes them to the sink.
func (k *Sink) WhileLocked(read func() error) error {
	e := k.engine
	defer e.outbox.endRead(e.outbox.beginRead())
	e.logHoldsLocks = true
	defer func() { e.logHoldsLocks = false }()
	return read()
}

// outbox passes bytes to the tap's output, in order. While a read of the source is open, and so holds
// locks, what the output does not take in time goes to a spool. Otherwise Write waits as a pipe's would.
// Only one goroutine may call Write at a time.
type outbox struct {
	out io.Writer

	mu sync.Mutex
	// changed, if not nil, is closed at the next change of the fields below.
	changed chan struct{}
	reads   map[*openRead]struct{}
	// accepted and sent count bytes. While they differ, a goroutine is in send, and owns piece.
	accepted, sent int64
	piece          []byte
	// moved is when the output was handed the present piece.
	moved time.Time
	spool spool
	// spoolErr says why the spool could take no more, until it has been emptied.
	spoolErr error
	// err ends the output for good.
	err error
}

// openRead is a read of the source that has not ended.
type openRead struct {
	began time.Time
	// offset is how many bytes the outbox had accepted by then.
	offset int64
}

func (o *outbox) beginRead() *openRead {
	o.mu.Lock()
	defer o.mu.Unlock()
	read := &openRead{began: time.Now(), offset: o.accepted}
	if o.reads == nil {
		o.reads = map[*openRead]struct{}{}
	}
	o.reads[read] = struct{}{}
	o.notify()
	return read
}

// endRead waits until all that was written so far has gone out. If the output fails, the next Write says so.
func (o *outbox) endRead(read *openRead) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.reads, read)
	o.notify()
	for end := o.accepted; o.sent < end && o.err == nil; {
		o.wait(nil)
	}
}

func (o *outbox) Write(p []byte) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for n < len(p) && o.err == nil {
		n += o.offer(p[n:min(len(p), n+pieceBytes)])
	}
	for len(o.reads) == 0 && o.sent < o.accepted && o.err == nil {
		o.wait(nil)
	}
	return n, o.err
}

// offer accepts a piece and returns its length, or else waits for a change and returns 0.
func (o *outbox) offer(piece []byte) int {
	if o.sent == o.accepted {
		o.piece, o.moved, o.spoolErr = append(o.piece[:0], piece...), time.Now(), nil
		o.accepted += int64(len(piece))
		go o.send()
		return len(piece)
	}
	if len(o.reads) == 0 {
		o.wait(nil)
		return 0
	}
	if left := time.Until(o.deadline()); left > 0 {
		o.wait(time.After(left))
		return 0
	}
	if o.spoolErr != nil {
		o.fail(protocol.Errorf(protocol.ExitFailed, "it has taken nothing for %v, and the rows cannot be spooled to free the source's locks: %w", noSpoolPatience, o.spoolErr).
			WithRemedy("Find what holds up the destination, or set TMPDIR to a directory with room for twice the largest table that has no key."))
		return 0
	}
	if o.spoolErr = o.spool.add(piece); o.spoolErr != nil {
		return 0
	}
	o.accepted += int64(len(piece))
	return len(piece)
}

// deadline is the time after which the open reads wait no longer for the output.
func (o *outbox) deadline() time.Time {
	if o.spoolErr != nil {
		return o.moved.Add(noSpoolPatience)
	}
	deadline := o.moved.Add(blockedAfter)
	for read := range o.reads {
		// The readers share the output, so the bytes of all of them have been counted.
		small := o.accepted-read.offset < int64(len(o.reads))*slowReadBytes
		if slow := read.began.Add(slowReadAfter); small && slow.Before(deadline) {
			deadline = slow
		}
	}
	return deadline
}

// send writes the piece, and then the spool, until nothing is left.
func (o *outbox) send() {
	for more := true; more; {
		_, err := o.out.Write(o.piece)
		o.mu.Lock()
		if err == nil {
			o.sent, o.moved = o.sent+int64(len(o.piece)), time.Now()
			o.piece, err = o.spool.take(o.piece, flushBytes)
		}
		if err != nil {
			o.fail(err)
		}
		more = o.sent < o.accepted && o.err == nil
		o.notify()
		o.mu.Unlock()
	}
}

func (o *outbox) fail(err error) {
	if o.err == nil {
		o.err = err
	}
	o.spool.close()
	o.notify()
}

// wait gives up the mutex until something has changed, or until timeout, which may be nil.
func (o *outbox) wait(timeout <-chan time.Time) {
	if o.changed == nil {
		o.changed = make(chan struct{})
	}
	changed := o.changed
	o.mu.Unlock()
	defer o.mu.Lock()
	select {
	case <-changed:
	case <-timeout:
	}
}

func (o *outbox) notify() {
	if o.changed != nil {
		close(o.changed)
		o.changed = nil
	}
}
