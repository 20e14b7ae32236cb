package capture

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pacedOutput takes pause over each write, and nothing at all until opened is closed.
type pacedOutput struct {
	bytes.Buffer
	opened chan struct{}
	pause  time.Duration
}

func (p *pacedOutput) Write(piece []byte) (int, error) {
	if p.opened != nil {
		<-p.opened
	}
	time.Sleep(p.pause)
	return p.Buffer.Write(piece)
}

// writeRows writes that many batches of rows, of uneven sizes, and returns them.
func writeRows(o *outbox, batches int) (all []byte, err error) {
	sizes := rand.New(rand.NewPCG(1, 2))
	for i := 0; i < batches && err == nil; i++ {
		batch := append(bytes.Repeat([]byte("a plain value"), sizes.IntN(pieceBytes/10)), byte(i))
		all = append(all, batch...)
		_, err = o.Write(batch)
	}
	return all, err
}

func TestAReadEndsWhileTheOutputIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &pacedOutput{opened: make(chan struct{})}
		o := &outbox{out: out}
		read := o.beginRead()
		want, err := writeRows(o, 20)
		if waited := time.Since(read.began); err != nil || waited != blockedAfter {
			t.Fatalf("the read waited for %v: %v", waited, err)
		}
		onDisk, err := io.ReadAll(o.spool.file)
		if err != nil || len(onDisk) < len(want)-pieceBytes || bytes.Contains(onDisk, []byte("plain")) {
			t.Errorf("the spool has %d of %d bytes, or shows them: %v", len(onDisk), len(want), err)
		}
		close(out.opened)
		more, err := writeRows(o, 3)
		if o.endRead(read); err != nil || !bytes.Equal(out.Bytes(), append(want, more...)) || o.spool.file != nil {
			t.Errorf("the output differs from what was written, or the spool is left: %v", err)
		}
	})
}

func TestASlowOutputHoldsUpOnlyALargeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &pacedOutput{pause: blockedAfter / 2}
		o := &outbox{out: out}
		read := o.beginRead()
		chunk, err := writeRows(o, 30)
		if waited := time.Since(read.began); err != nil || waited != slowReadAfter {
			t.Errorf("a chunk waited for %v: %v", waited, err)
		}
		rest, err := writeRows(o, 200)
		if err != nil || o.spool.file != nil {
			t.Errorf("the end of a whole table is spooled: %v", err)
		}
		if o.endRead(read); !bytes.Equal(out.Bytes(), append(chunk, rest...)) {
			t.Error("the output differs from what was written")
		}
	})
}

func TestWithNoRoomToSpool(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	synctest.Test(t, func(t *testing.T) {
		out := &pacedOutput{pause: noSpoolPatience / 2}
		o := &outbox{out: out}
		read := o.beginRead()
		want, err := writeRows(o, 5)
		if o.endRead(read); err != nil || !bytes.Equal(out.Bytes(), want) {
			t.Errorf("a brief block was not waited out: %v", err)
		}

		out.opened, out.pause = make(chan struct{}), 0
		defer close(out.opened)
		defer o.endRead(o.beginRead())
		if _, err := writeRows(o, 5); err == nil || !strings.Contains(err.Error(), "cannot be spooled") {
			t.Errorf("a lasting block gave %v", err)
		}
	})
}

func TestAWriteOutsideAReadReportsItsOwnFailure(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.Close()
	if _, err := (&outbox{out: writer}).Write([]byte("a STATE")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
