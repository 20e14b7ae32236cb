package supervise

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// pipe carries rows from the tap to the target. The runner keeps the read end open, and
// does not read it while the target lives. What it finds there once the target has gone
// tells which side stopped first, with no race between the two exits.
type pipe struct{ r, w *os.File }

func newPipe() (*pipe, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	enlarge(w)
	return &pipe{r, w}, nil
}

// inspect reports whether the tap could still write, and whether it wrote bytes that nobody read.
// It may consume one.
func (p *pipe) inspect() (hasWriter, unread bool) {
	events := p.poll()
	if events&unix.POLLIN != 0 {
		n, _ := p.r.Read(make([]byte, 1))
		unread = n > 0
	}
	return events&unix.POLLHUP == 0, unread
}

func (p *pipe) hasWriter() bool { return p.poll()&unix.POLLHUP == 0 }

func (p *pipe) poll() int16 {
	request := []unix.PollFd{{Fd: int32(p.r.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(request, 0); !errors.Is(err, unix.EINTR) {
			return request[0].Revents
		}
	}
}

// close may be called twice.
func (p *pipe) close() { _, _ = p.r.Close(), p.w.Close() }
