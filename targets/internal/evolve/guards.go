package evolve

import (
	"bytes"
	"slices"

	"segue/schemas"
)

// Guard is what the destination remembers of something that the tap keeps back from a table.
type Guard struct {
	schemas.Guard
	// Former is the source name under which the table knew the column, if that is not Name.
	Former string `json:"former,omitempty"`
	Stored Stored `json:"stored,omitempty"`
	// KeepsHashes is set if the column may hold hashes that no copy would bring back, beside the plain values to erase.
	KeepsHashes bool `json:"keeps_hashes,omitempty"`
}

// Stored says what has become of the values that were loaded before a guard.
type Stored string

// The values of Stored.
const (
	// Settled: there were none, or they were erased. For a where, the user may also have been told of them.
	Settled Stored = ""
	// Due: they are to be erased before the stream's next row is written.
	Due Stored = "due"
	// Spared: any that there are stay until the user erases them.
	Spared Stored = "spared"
)

// HashType is the type of a hashed column on the wire.
var HashType = schemas.Type{Kind: schemas.Text, Size: 64}

// guards returns what the shape keeps back. An older tap only names the columns, and asks for no erasure.
func (s Shape) guards() []schemas.Guard {
	identity := s.identity()
	if len(identity.Guards) > 0 {
		return identity.Guards
	}
	var guards []schemas.Guard
	for _, name := range identity.Withheld {
		guards = append(guards, schemas.Guard{Kind: schemas.GuardExclude, Name: name})
	}
	for _, c := range s.Columns {
		if c.Hashed {
			guards = append(guards, schemas.Guard{Kind: schemas.GuardHash, ID: c.ID, Name: c.Name})
		}
	}
	return guards
}

// Has reports whether a guard is in force for the rows that follow the shape.
func (s Shape) Has(g Guard) bool { return slices.Contains(s.guards(), g.Guard) }

// followGuards notes the shape's guards. before is the table as the plan found it, or nil.
//
// A replayed shape counts too. Its rows may bring plain values back, so a guard that it lacks is new again afterwards.
func (d *draft) followGuards(before *Table) {
	if d.Table == nil {
		return
	}
	if before == nil && d.Displaced != nil && d.Displaced.Precedes(d.Table) {
		before = d.Displaced
	}
	d.Table.Guards, d.Table.KnowsGuards = nil, true
	for _, g := range d.shape.guards() {
		switch {
		case before != nil:
			d.Table.Guards = append(d.Table.Guards, before.follow(g, d.shape))
		case d.Created:
			d.Table.Guards = append(d.Table.Guards, Guard{Guard: g})
		default:
			// The rows of an adopted table were loaded by someone else, before this pipeline had any setting.
			d.Table.Guards = append(d.Table.Guards, Guard{Guard: g, Stored: Spared})
		}
	}
}

// WithGuards returns a table whose other changes are refused, with the guards of a shape.
func (t *Table) WithGuards(shape Shape) *Table {
	d := &draft{Plan: Plan{Table: t.clone()}, shape: shape}
	d.followGuards(t)
	return d.Table
}

// Precedes reports whether t holds the rows of a dropped source table whose name later has since taken.
func (t *Table) Precedes(later *Table) bool {
	return t.Number != later.Number && t.Source == later.Source && (t.Dropped || t.Aside && t.Epoch != later.Epoch)
}

// follow decides what becomes of the values that t has stored, under one of a shape's guards.
func (t *Table) follow(g schemas.Guard, shape Shape) Guard {
	// A tap that has lost its state takes every guard for a new one.
	byID := shape.continues(t)
	remembers := byID || shape.Identity.Lineage != "" && (shape.Identity.Lineage == t.Epoch || t.Owner != nil && shape.Identity.Lineage == t.Owner.Lineage)
	next, column := Guard{Guard: g}, t.guardedColumn(g, byID)
	if column != nil && column.Source != g.Name {
		next.Former = column.Source
	}
	known := t.findGuard(g, byID)
	switch {
	case g.Kind == schemas.GuardWhere && g.Erase:
		// The tap names the rows.
	case known != nil && byID && known.ID != g.ID && known.Stored == Settled && column != nil && !column.Hashed:
		next.Stored = Spared // The source gave a guarded name to a column that was loaded.
	case known != nil && known.Stored == Spared && !known.Erase && g.Erase && remembers:
		next.Stored, next.Former, next.KeepsHashes = Due, known.Former, true
	case known != nil:
		next.Stored, next.Former, next.KeepsHashes = known.Stored, known.Former, known.KeepsHashes
	case !g.Erase:
		next.Stored = Spared
	case t.KnowsGuards || !looksGuarded(column, g):
		next.Stored = Due
	case remembers:
		next.Stored, next.KeepsHashes = Due, true
	default:
		next.Stored = Spared
	}
	return next
}

// findGuard returns the guard of t that g continues, or nil.
func (t *Table) findGuard(g schemas.Guard, byID bool) *Guard {
	var byName *Guard
	for i, known := range t.Guards {
		switch {
		case known.Kind != g.Kind:
		case known.ID == g.ID && g.ID != "" && (byID || g.Kind == schemas.GuardWhere):
			return &t.Guards[i]
		case known.Name == g.Name && g.Kind != schemas.GuardWhere:
			byName = &t.Guards[i]
		}
	}
	return byName
}

// guardedColumn returns the column of t that g is about, or nil.
func (t *Table) guardedColumn(g schemas.Guard, byID bool) *Column {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return byID && c.ID == g.ID && c.ID != "" })
	if i < 0 {
		i = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Source == g.Name && !c.Aside && (!byID || c.ID == "") })
	}
	if i < 0 || g.Kind == schemas.GuardWhere {
		return nil
	}
	return &t.Columns[i]
}

// looksGuarded reports whether a guard may have been in force for a table that has no record of its guards.
func looksGuarded(c *Column, g schemas.Guard) bool {
	return c == nil || c.Kept || g.Kind == schemas.GuardHash && c.Type == HashType
}

// Settle returns t with its guard g no longer due or spared.
func (t *Table) Settle(g Guard) *Table {
	settled := t.clone()
	settled.Guards = slices.Clone(t.Guards)
	for i, known := range t.Guards {
		if known.Guard == g.Guard {
			settled.Guards[i] = Guard{Guard: g.Guard}
		}
	}
	return settled
}

// WithoutFills returns t with no plain fill for the named columns. The hashed fills of the shape stay.
func (t *Table) WithoutFills(columns []string, shape Shape) *Table {
	cleared := t.clone()
	for j, c := range t.Columns {
		isHashed := func(sent schemas.Column) bool { return sent.Hashed && bytes.Equal(sent.Fill, c.Fill) }
		if slices.Contains(columns, c.Name) && !slices.ContainsFunc(shape.Columns, isHashed) {
			cleared.Columns[j].Fill = nil
		}
	}
	if w := cleared.Window; w != nil && w.Before != nil {
		w.Before = w.Before.clone()
		for j := range w.Before.Columns {
			w.Before.Columns[j].Fill = nil // It only serves to show the table's earlier outline.
		}
	}
	return cleared
}
