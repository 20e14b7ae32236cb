//go:build !linux

package capture

import (
	"context"
	"os"
)

// readerQuits cannot watch a pipe here, so only a failed write shows that the reader has gone.
func readerQuits(context.Context, *os.File, <-chan struct{}) bool { return false }
