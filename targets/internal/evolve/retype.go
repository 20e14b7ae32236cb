package evolve

import "segue/schemas"

// breaks reports whether column i of the shape has a type that is no widening of c's.
func (d *draft) breaks(c *Column, i int) bool {
	to := d.shape.Columns[i].Type
	return !c.Unlisted && !d.shape.isUnlisted(i) && to.Kind != schemas.Unknown && !schemas.Widens(c.Type, to)
}

// followType brings c to the type of column i. If a rebuild is starting, the new table will have it.
func (d *draft) followType(c *Column, i int, rebuild bool) {
	from, to := c.Type, d.shape.Columns[i].Type
	if d.shape.isUnlisted(i) {
		to = schemas.Widen(from, to)
	}
	if from == to || to.Kind == schemas.Unknown {
		return
	}
	change := Change{Change: "widen_type", Column: c.Name, From: from.String(), To: to.String(), Risk: Green, Action: "altered"}
	if d.breaks(c, i) {
		change.Change, change.Risk, change.Action = "change_type", Red, "widened in place"
	}
	switch {
	case rebuild:
		c.Physical, change.Action = d.store(to), "rebuilt"
	case to.Kind == schemas.Decimal && to.Size == 0 && d.store(to).Size > 0:
		// The destination has no decimal without bounds, and its stand-in may not hold what the column does.
		d.retype(c, d.join(c.Physical, d.store(to)))
	case schemas.Widens(from, to) && c.Physical == d.store(from):
		d.retype(c, d.store(to))
	case c.Physical == d.store(from):
		d.retype(c, d.join(d.store(schemas.Widen(from, to)), d.store(to)))
	default:
		d.retype(c, d.join(c.Physical, d.store(to)))
	}
	c.Type = to
	d.note(change)
}

// join returns a physical type that holds the values of two others.
func (d *draft) join(a, b schemas.Type) schemas.Type {
	if wider := schemas.Widen(a, b); wider != a {
		return d.store(wider)
	}
	return a
}

func (d *draft) retype(c *Column, to schemas.Type) {
	if c.Physical != to {
		d.run(RetypeColumn{d.Table.Written(), c.Name, c.Physical, to})
		c.Physical = to
	}
}
