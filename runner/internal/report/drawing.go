package report

import (
	"fmt"
	"slices"
	"strings"
)

// Boxes stand in one or two columns beside a gutter. Every line runs in the gutter, in a lane for
// each column that is referred to, so none crosses a box, whatever cycles the keys form.
const (
	margin    = 2
	boxGap    = 24
	laneWidth = 10
	// clearance is the room between a box and the nearest lane.
	clearance = 22
	// stagger lowers the second column. Heights are multiples of twice this, so lines from the two never coincide.
	stagger = 6
	bend    = 6
	arrow   = 7
)

type drawing struct {
	Width, Height int
	Description   string
	Boxes         []box
	Lines         []line
}

// line is a foreign key, from a dot at X, Y to an arrow's Head.
type line struct {
	Path, Head, Title string
	X, Y              int
	Changed           bool
}

// lane is a table and its columns, by their names after phase 2.
type lane struct {
	to      *entity
	columns string
}

func laneOf(l link, s side) lane {
	columns := slices.Clone(l.references)
	if s == before {
		for i, column := range columns {
			columns[i] = l.to.counterpart(s, column)
		}
	}
	return lane{l.to, strings.Join(columns, "\x00")}
}

// layout gives a table the same place on each side, so that the eye can compare them.
type layout struct {
	members []*entity
	boxes   [2][]box
	lanes   []lane
}

// figuresOf draws members, of which those after the first subjects are only neighbours.
func figuresOf(members []*entity, subjects int, shown []side) (figures []figure) {
	l := layout{members: members}
	for _, s := range sides {
		for i, e := range members {
			l.boxes[s] = append(l.boxes[s], boxOf(e, s, members, i < subjects))
			for _, key := range l.drawable(e, s) {
				if next := laneOf(key, s); !slices.Contains(l.lanes, next) {
					l.lanes = append(l.lanes, next)
				}
			}
		}
	}
	for _, s := range shown {
		f := figure{Wide: l.draw(s, min(2, len(members))), Narrow: l.draw(s, 1)}
		if len(shown) > 1 {
			f.Caption = s.pick("Before the window", "After phase 2")
		}
		figures = append(figures, f)
	}
	return figures
}

func (l layout) drawable(e *entity, s side) []link {
	return slices.DeleteFunc(slices.Clone(e.links[s]), func(key link) bool {
		return !slices.Contains(l.members, key.to) || key.to.outline(s) == nil
	})
}

func (l layout) draw(s side, columns int) drawing {
	gutter := 2*clearance + laneWidth*max(len(l.lanes)-1, 0)
	d := drawing{Width: 2*margin + columns*boxWidth + gutter, Boxes: slices.Clone(l.boxes[s])}
	if columns == 1 {
		d.Width -= clearance
	}
	bottoms := []int{margin, margin + stagger}[:columns]
	var names []string
	for i := range d.Boxes {
		b, column := &d.Boxes[i], slices.Index(bottoms, slices.Min(bottoms))
		b.X, b.Y = margin+column*(boxWidth+gutter), bottoms[column]
		bottoms[column] += max(l.boxes[before][i].Height, l.boxes[after][i].Height) + boxGap
		names = append(names, b.Title.Full)
	}
	d.Height = slices.Max(bottoms) - boxGap + margin
	d.Description = "Diagram of " + strings.Join(names, ", ")
	for i, e := range l.members {
		for _, key := range l.drawable(e, s) {
			x := margin + boxWidth + clearance + laneWidth*slices.Index(l.lanes, laneOf(key, s))
			next := route(d.Boxes[i], d.Boxes[slices.Index(l.members, key.to)], key, x)
			next.Changed = e.linkChanges(s, key)
			d.Lines = append(d.Lines, next)
		}
	}
	// Changed lines go on top of those that share their lane.
	slices.SortStableFunc(d.Lines, func(a, b line) int { return firstIf(!a.Changed, !b.Changed) })
	return d
}

// route joins two boxes through the lane at x.
func route(from, to box, key link, x int) line {
	x1, out := from.gutterEdge()
	x2, back := to.gutterEdge()
	y1, y2 := from.anchor(key.columns), to.anchor(key.references)
	turn := max(-bend, min(bend, (y2-y1)/2))
	return line{
		X: x1, Y: y1,
		Path: fmt.Sprintf("M%d %dH%dQ%d %d %d %dV%dQ%d %d %d %dH%d",
			x1, y1, x-out*bend, x, y1, x, y1+turn, y2-turn, x, y2, x-back*bend, y2, x2+back*arrow),
		Head: fmt.Sprintf("M%d %dl%d -4v8z", x2, y2, back*(arrow+1)),
		Title: fmt.Sprintf("%s (%s) refers to %s (%s)",
			from.Title.Full, strings.Join(key.columns, ", "), to.Title.Full, strings.Join(key.references, ", ")),
	}
}

// gutterEdge returns the side of the box that faces the gutter, and the direction of the gutter from there.
func (b box) gutterEdge() (x, direction int) {
	if b.X == margin {
		return b.X + boxWidth, 1
	}
	return b.X, -1
}
