//go:build !linux

package connector

import "syscall"

// dieWithParent leaves the job to the watchdog: only Linux has a parent-death signal.
func dieWithParent(*syscall.SysProcAttr) {}
