package bench

import (
	"cmp"
	"slices"
	"testing"
)

// contest is one piece of work, done in turn by Segue and by a baseline.
type contest struct {
	work, baseline string
	// must and aim are the goals for Segue's time over the baseline's, or 0 if there is none.
	must, aim float64
	// share is the part of the work that a slow baseline is given, or 0 for all of it.
	// Such a contest compares rates, and its goals say how many times faster Segue is.
	share float64
	// before, if not nil, starts each round.
	before func(*testing.T)
	// ours and theirs prepare, time and check one run.
	ours, theirs func(*testing.T) usage
}

func (b *bench) compare(t *testing.T, c contest) {
	var ours, theirs []usage
	for round := range b.repeats {
		if c.before != nil {
			c.before(t)
		}
		turns := []func(){
			func() { ours = append(ours, trial(t, "segue", c.ours)) },
			func() { theirs = append(theirs, trial(t, "baseline", c.theirs)) },
		}
		// Whoever goes second finds warmer caches.
		if round%2 == 1 {
			slices.Reverse(turns)
		}
		for _, turn := range turns {
			turn()
		}
	}
	b.addContest(c, ours, theirs)
}

// trial is a subtest, so that its databases are gone before the next one starts.
func trial(t *testing.T, name string, run func(*testing.T) usage) (used usage) {
	if !t.Run(name, func(t *testing.T) { used = run(t); t.Log(seconds(used.wall)) }) {
		t.FailNow()
	}
	// A run that lacked a server has no time.
	if used.wall == 0 {
		t.SkipNow()
	}
	return used
}

// median returns the run of median time; of an even number, the slower of the middle two.
func median(runs []usage) usage {
	return slices.SortedFunc(slices.Values(runs), byTime)[len(runs)/2]
}

func byTime(a, b usage) int { return cmp.Compare(a.wall, b.wall) }
