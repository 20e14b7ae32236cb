package servers

import (
	"hash/crc32"
	"os"
	"testing"
)

// FullMatrix reports whether each case runs on every server, as under `make test-all`.
func FullMatrix() bool { return os.Getenv("SEGUE_TEST_MATRIX") == "full" }

// Slot spreads cases over servers. It hangs on the name alone, so a new case moves no old one.
func Slot(name string) int { return int(crc32.ChecksumIEEE([]byte(name)) >> 8) }

// OnlyInMatrix leaves a costly test to `make test-all`.
func OnlyInMatrix(t testing.TB) {
	t.Helper()
	if !FullMatrix() {
		t.Skip("make test-all runs this")
	}
}

// InTurn returns the choices that a test runs on: one, which its name picks, or all of them in the full matrix.
func InTurn[T any](t testing.TB, choices ...T) []T {
	if FullMatrix() {
		return choices
	}
	return choices[Slot(t.Name())%len(choices):][:1]
}
