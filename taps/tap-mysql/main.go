// Command tap-mysql reads a MySQL or MariaDB server and writes Singer messages.
package main

import "segue/taps/internal/capture"

func main() {
	capture.Main(capture.Tap{System: "mysql", Usage: "read a MySQL or MariaDB database", Connect: connect})
}
