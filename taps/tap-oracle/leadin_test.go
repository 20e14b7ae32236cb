package main

import "testing"

func TestMiningStartsBeforeAWindowThatCutsATransaction(t *testing.T) {
	logs := inventory{
		threads: []thread{{number: 1, open: true, enabled: true}},
		files:   []logFile{{thread: 1, sequence: 7, first: 100, next: 200}, {thread: 1, sequence: 8, first: 200, next: endless}},
	}
	for _, c := range [][3]uint64{{250, 250, 250}, {220, 250, 220}, {150, 200, 150}, {50, 200, 100}, {50, 250, 100}} {
		if got := logs.leadIn(c[0], c[1], 300); got != c[2] {
			t.Errorf("open since %d, window from %d: got %d, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestAWindowGrowsWithItsLeadIn(t *testing.T) {
	var logs inventory
	for first := uint64(0); first < 1000; first += 10 {
		logs.files = append(logs.files, logFile{first: first, next: first + 10})
	}
	windows := 0
	for from := uint64(5); from < 1000; from = logs.windowEnd(5, from, 1000) + 1 {
		windows++
	}
	if windows != 7 {
		t.Errorf("100 logs under one open transaction took %d windows", windows)
	}
}
