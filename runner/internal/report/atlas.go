package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// One picture of hundreds of tables cannot be read, so they are dealt out to small sheets, related ones together.
const (
	changedPerSheet = 6
	tablesPerSheet  = 10
	openSheets      = 2
	namesInTitle    = 3
)

type atlas struct {
	// Changed are drawn before and after, with their neighbours. Unchanged are drawn once.
	Changed, Unchanged []sheet
	UnchangedTables    int
}

type sheet struct {
	Title    string
	Unfolded bool
	Figures  []figure
	// LeftOut are the neighbours that had no room.
	LeftOut []string
}

// figure is one side of a sheet, laid out for both kinds of screen.
type figure struct {
	Caption      string
	Wide, Narrow drawing
}

func atlasOf(entities []*entity) (a atlas) {
	var changed, unchanged []*entity
	for _, e := range entities {
		switch {
		case e.Before == nil && e.After == nil:
		case e.changed:
			changed = append(changed, e)
		default:
			unchanged = append(unchanged, e)
		}
	}
	for i, members := range deal(changed, changedPerSheet) {
		s := sheet{Title: titleOf(members), Unfolded: i < openSheets}
		subjects := len(members)
		members, s.LeftOut = withNeighbours(members)
		s.Figures = figuresOf(members, subjects, sides)
		a.Changed = append(a.Changed, s)
	}
	for i, members := range deal(unchanged, tablesPerSheet) {
		a.Unchanged = append(a.Unchanged, sheet{
			Title: titleOf(members), Unfolded: len(changed) == 0 && i < openSheets,
			Figures: figuresOf(members, len(members), []side{after}),
		})
	}
	a.UnchangedTables = len(unchanged)
	return a
}

// deal grows each group along foreign keys, and lets small groups share a sheet.
func deal(entities []*entity, most int) (sheets [][]*entity) {
	left := map[*entity]bool{}
	for _, e := range entities {
		left[e] = true
	}
	for _, seed := range entities {
		if !left[seed] {
			continue
		}
		group := []*entity{seed}
		delete(left, seed)
		for i := 0; i < len(group); i++ {
			for _, next := range group[i].neighbours {
				if left[next] && len(group) < most {
					group = append(group, next)
					delete(left, next)
				}
			}
		}
		if last := len(sheets) - 1; last >= 0 && len(sheets[last])+len(group) <= most {
			sheets[last] = append(sheets[last], group...)
		} else {
			sheets = append(sheets, group)
		}
	}
	return sheets
}

// withNeighbours fills a sheet up. It takes each member's first neighbour before any second, so that a hub cannot crowd the others out.
func withNeighbours(members []*entity) (all []*entity, leftOut []string) {
	var candidates []*entity
	turn := map[*entity]int{}
	for _, e := range members {
		for i, next := range e.neighbours {
			if _, seen := turn[next]; !seen && !slices.Contains(members, next) {
				turn[next], candidates = i, append(candidates, next)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *entity) int { return cmp.Compare(turn[a], turn[b]) })
	room := min(len(candidates), tablesPerSheet-len(members))
	for _, e := range candidates[room:] {
		leftOut = append(leftOut, e.name())
	}
	return slices.Concat(members, candidates[:room]), leftOut
}

func titleOf(members []*entity) string {
	var names []string
	for _, e := range members[:min(len(members), namesInTitle)] {
		names = append(names, shorten(e.name(), 40))
	}
	title := strings.Join(names, ", ")
	if more := len(members) - len(names); more > 0 {
		title += fmt.Sprintf(" and %d more", more)
	}
	return title
}
