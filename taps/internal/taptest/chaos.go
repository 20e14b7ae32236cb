package taptest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"segue/tests/replica"
)

const (
	quickSeeds  = 3
	chaosRounds = 5
)

// Converges mixes random DML and DDL with runs, stops and kills, and requires that a last run
// leaves the destination equal to the source. SEGUE_SEEDS, "N" or "FIRST-LAST", picks the seeds.
// One seed in four has schema_changes: staged, and completes its migrations at random.
func (s Source) Converges(t *testing.T) {
	destinations := replica.Destinations()
	kinds := s.destinationKinds()
	for _, seed := range s.seeds(t, quickSeeds) {
		kind, policy := kinds[seed%len(kinds)], "follow"
		if seed%4 == 2 {
			policy = "staged"
		}
		t.Run(fmt.Sprintf("seed %d into %s under %s", seed, kind, policy), func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, s.Open(t), destinations[kind](t))
			p.Target["schema_changes"] = policy
			chaos := s.chaos
			if s.Documents {
				chaos = s.chaosOfDocuments
			}
			chaos(t, p, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}

// seeds returns those that SEGUE_SEEDS picks, or else so many quick ones that are this source's turn.
func (s Source) seeds(t *testing.T, quick int) (seeds []int) {
	first, last := 1, quick*max(s.Turns, 1)
	if chosen := os.Getenv("SEGUE_SEEDS"); chosen != "" {
		from, to, isRange := strings.Cut(chosen, "-")
		if !isRange {
			from, to = "1", from
		}
		first, _ = strconv.Atoi(from)
		if last, _ = strconv.Atoi(to); first < 1 || last < first {
			t.Fatalf("SEGUE_SEEDS is %q, want N or FIRST-LAST", chosen)
		}
	}
	for seed := first; seed <= last; seed++ {
		if os.Getenv("SEGUE_SEEDS") != "" || seed%max(s.Turns, 1) == s.Turn {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

func (s Source) chaos(t *testing.T, p *replica.Pipeline, random *rand.Rand) {
	keep, staged := random.IntN(2) == 0, p.Target["schema_changes"] == "staged"
	p.Tap["replication_method"], p.Target["hard_delete"], p.Bare = s.bestMethod(), random.IntN(2) == 0, random.IntN(4) == 0
	if !keep {
		p.Target["on_drop"] = "drop"
	}
	model := &database{random: random, spelling: s.Spelling}
	story, related := newStory(t, p), newFamily(t)
	act := func(statements ...string) {
		for _, statement := range statements {
			story.tell(statement)
			if p.Source.Respell != nil {
				p.Source.Exec(t, statement)
			} else if _, err := p.Source.DB.Exec(statement); err != nil && !isVacuumFlaw(statement, err) {
				t.Fatalf("%s: %v", statement, err)
			}
		}
	}
	// promised has, by table, the columns that queries can rely on until a migration is completed.
	promised := map[string][]string{}
	complete := func() {
		clear(promised)
		story.tell("-- migrations complete")
		p.Complete(t)
	}
	changeSource := func(pause time.Duration) {
		for range 1 + random.IntN(6) {
			if act(model.change()...); staged && random.IntN(10) == 0 {
				complete()
			}
			if s.Spelling.Cascades {
				act(related.change(), related.change())
			}
			time.Sleep(time.Duration(random.Int64N(int64(pause) + 1)))
		}
	}
	converge := func() {
		story.ended(t, "a whole run", p.Start(t).Wait(t), 0)
		if staged {
			keepsColumns(t, p, promised)
			complete()
			story.ended(t, "the run of phase 2", p.Start(t).Wait(t), 0)
			if open := slices.DeleteFunc(p.Migrations(t), isClosed); len(open) > 0 {
				t.Fatalf("phase 2 left %+v", open)
			}
		}
		for _, table := range model.tables {
			columns, _ := p.Columns(table.name)
			promised[table.name] = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return !table.has(name) })
			if p.Ignore[table.name] = nil; keep || staged {
				p.Ignore[table.name] = slices.DeleteFunc(columns, table.has)
			}
		}
		p.Equal(t)
	}

	act(slices.Concat(model.create(), model.create())...)
	if s.Spelling.Cascades {
		act(related.create()...)
	}
	story.upset(t, random, changeSource, converge)
}
