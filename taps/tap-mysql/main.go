// Command tap-mysql reads a MySQL or MariaDB server and writes Singer messages.
package main

import (
	"runtime/debug"

	"segue/taps/internal/capture"
)

func main() {
	// go-mysql allocates for each logged value, and little of it lives long.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(128 << 20)
	capture.Main(capture.Tap{System: "mysql", Usage: "read a MySQL or MariaDB database", Connect: connect})
}
