package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// fileID returns the file's inode, with its time of birth where that is known, since a
// new file often gets the inode of one that was just removed. The device may differ after a reboot.
func fileID(file *os.File) (string, error) {
	var extended unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_BTIME, &extended) == nil {
		return fmt.Sprintf("%d@%d.%09d", extended.Ino, extended.Btime.Sec, extended.Btime.Nsec), nil
	}
	var plain unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &plain)
	return fmt.Sprint(plain.Ino), err
}
