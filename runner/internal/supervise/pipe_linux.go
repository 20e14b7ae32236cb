package supervise

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlarge raises the buffer from 64 KiB to the most that Linux allows by default, so that
// the two sides wake each other less often. A refusal costs only speed.
func enlarge(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
