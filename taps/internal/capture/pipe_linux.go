package capture

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// readerPatience outlasts a target's attempt to connect.
	readerPatience = 20 * time.Second
	// readerGrace is how long a target has to refuse what it has read.
	readerGrace = 500 * time.Millisecond
)

// readerQuits waits for the reader of a pipe to take all that is in it, and a moment longer.
// It reports whether the reader closed the pipe meanwhile, and is false for any other file.
func readerQuits(ctx context.Context, pipe *os.File, stop <-chan struct{}) (quit bool) {
	info, err := pipe.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	started := time.Now()
	for lastUnread := started; time.Since(lastUnread) < readerGrace && time.Since(started) < readerPatience; {
		err := raw.Control(func(fd uintptr) {
			events := []unix.PollFd{{Fd: int32(fd)}}
			_, err := unix.Poll(events, 0)
			quit = err == nil && events[0].Revents&unix.POLLERR != 0
			if unread, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ); err == nil && unread > 0 {
				lastUnread = time.Now()
			}
		})
		if quit || err != nil {
			return quit
		}
		select {
		case <-ctx.Done():
			return false
		case <-stop:
			return false
		case <-time.After(10 * time.Millisecond):
		}
	}
	return false
}
