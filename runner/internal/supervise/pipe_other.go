//go:build !linux

package supervise

import "os"

// enlarge does nothing: only Linux lets a pipe's size be set.
func enlarge(*os.File) {}
