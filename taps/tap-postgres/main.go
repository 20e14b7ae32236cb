// Command tap-postgres reads a PostgreSQL database and writes Singer messages.
package main

import "segue/taps/internal/capture"

func main() {
	capture.Main(capture.Tap{System: "postgres", Usage: "read a PostgreSQL database", Connect: connect})
}
