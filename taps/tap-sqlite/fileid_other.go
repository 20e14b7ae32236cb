//go:build !linux

package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// fileID returns the file's inode. The device may differ after a reboot.
func fileID(file *os.File) (string, error) {
	var status unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &status)
	return fmt.Sprint(status.Ino), err
}
