package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestCover(t *testing.T) {
	log := func(thread, sequence, first, next uint64) logFile {
		return logFile{name: fmt.Sprintf("%d.%d", thread, sequence), thread: thread, sequence: sequence, first: first, next: next}
	}
	a, b, c := log(1, 1, 10, 20), log(1, 2, 20, 30), log(1, 3, 30, endless)
	online := b
	online.name, online.online = "online", true
	for name, test := range map[string]struct {
		files []logFile
		// second is another thread, if it has a number.
		second        thread
		from, through uint64
		want          string
	}{
		"all":                     {files: []logFile{c, a, b}, from: 10, through: 99, want: "1.1 1.2 1.3"},
		"exactly one":             {files: []logFile{a, b, c}, from: 20, through: 29, want: "1.2"},
		"one SCN into the next":   {files: []logFile{a, b, c}, from: 19, through: 20, want: "1.1 1.2"},
		"archived before online":  {files: []logFile{online, b}, from: 20, through: 25, want: "1.2"},
		"start missing":           {files: []logFile{b, c}, from: 19, through: 40, want: "hole 1 19"},
		"middle missing":          {files: []logFile{a, c}, from: 15, through: 40, want: "hole 1 20"},
		"end missing":             {files: []logFile{a, b}, from: 15, through: 30, want: "hole 1 30"},
		"missing beyond the end":  {files: []logFile{a, c}, from: 15, through: 19, want: "1.1"},
		"no logs":                 {from: 15, through: 19, want: "hole 1 15"},
		"two threads":             {[]logFile{c, log(2, 8, 5, endless)}, thread{number: 2, enabled: true}, 30, 40, "1.3 2.8"},
		"a thread left out":       {[]logFile{c}, thread{number: 2, enabled: true, enabledAt: 5}, 30, 40, "hole 2 30"},
		"disabled before":         {[]logFile{c}, thread{number: 2, disabledAt: 30}, 30, 40, "1.3"},
		"disabled within":         {[]logFile{c, log(2, 8, 5, 35)}, thread{number: 2, disabledAt: 35}, 30, 40, "1.3 2.8"},
		"disabled, last log gone": {[]logFile{c}, thread{number: 2, disabledAt: 35}, 30, 40, "hole 2 30"},
		"enabled within":          {[]logFile{c, log(2, 1, 35, endless)}, thread{number: 2, enabled: true, enabledAt: 35}, 30, 40, "1.3 2.1"},
		"enabled, first log gone": {[]logFile{c, log(2, 2, 38, endless)}, thread{number: 2, enabled: true, enabledAt: 35}, 30, 40, "hole 2 30"},
		"closed before":           {[]logFile{c}, thread{number: 2, enabled: true, checkpoint: 25, written: 24}, 30, 40, "1.3"},
		"closed within":           {[]logFile{c, log(2, 8, 5, 35)}, thread{number: 2, enabled: true, checkpoint: 35}, 30, 40, "1.3 2.8"},
		"closed, last log gone":   {[]logFile{c}, thread{number: 2, enabled: true, checkpoint: 35}, 30, 40, "hole 2 30"},
		"opened again":            {[]logFile{c, log(2, 9, 35, endless)}, thread{number: 2, open: true, enabled: true, passed: 8}, 30, 40, "1.3 2.9"},
		"opened again, log gone":  {[]logFile{c, log(2, 10, 35, endless)}, thread{number: 2, open: true, enabled: true, passed: 8}, 30, 40, "hole 2 30"},
		"enabled later":           {[]logFile{c, log(2, 1, 50, endless)}, thread{number: 2, enabled: true, enabledAt: 50}, 30, 40, "1.3"},
	} {
		v := inventory{threads: []thread{{number: 1, enabled: true, enabledAt: 1}}, files: test.files}
		if test.second.number > 0 {
			v.threads = append(v.threads, test.second)
		}
		files, err := v.cover(test.from, test.through)
		var got []string
		for _, f := range files {
			got = append(got, f.name)
		}
		if hole, ok := errors.AsType[*holeError](err); ok {
			got = []string{fmt.Sprint("hole ", hole.thread, hole.scn)}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAWindowEndsWithTheSlowestThreadOrTheFirstLog(t *testing.T) {
	v := inventory{
		threads: []thread{{open: true, written: 90}, {open: true, written: 70}, {written: 5}},
		files:   []logFile{{first: 1, next: 10}, {first: 10, next: 50}, {first: 50, next: endless}},
	}
	if got := fmt.Sprint(v.flushed(), v.windowEnd(10, 10, 69), v.windowEnd(49, 49, 69), v.windowEnd(50, 50, 69)); got != "69 49 49 69" {
		t.Fatal(got)
	}
}
