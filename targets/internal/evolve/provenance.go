package evolve

import (
	"maps"
	"slices"
	"strings"

	"segue/schemas"
)

// The actions of the history that leave the same values under two names.
const (
	oldNameKept    = "copied; the old name is kept"
	leftUnfinished = "left unfinished, because the source no longer sends the table"
)

// Provenance says where the values of a table's columns are stored: in which tables, and under which names there.
// A backup keeps the names of its day, and a name may have belonged to several columns, so it is read from the history.
type Provenance struct {
	table  *Table
	naming Naming
	// Holders are the tables that have had the rows, the one being written first. Some may have been dropped.
	Holders []Holder
	// EarlierNames are those that the table itself has had.
	EarlierNames []string
	// AlwaysKeyed is set if the history shows that every retained holder was left with a primary key.
	AlwaysKeyed bool
	strands     []*strand
}

// Holder is one table that has had the rows.
type Holder struct {
	Name Name
	// Retained is set on a backup, or an old name that the additive policy left.
	Retained bool
	columns  map[string]*strand
}

// strand is one physical column through all its renames.
type strand struct {
	// source is its name in the source, or else the last that it had here. names are all that it has had here.
	source string
	names  []string
	// column is its index in the table's columns, or -1 if it is not among them.
	column int
	// original leads to the column that stands for all which were copied from one another.
	original *strand
}

func (s *strand) root() *strand {
	for s.original != nil {
		s = s.original
	}
	return s
}

func (s *strand) join(other *strand) {
	if a, b := s.root(), other.root(); a != b {
		a.original = b
	}
}

// Trace reads a table's provenance from the pipeline's history, which is oldest first.
func (p *Planner) Trace(t *Table, history []Change) *Provenance {
	r := &rewinder{
		Provenance: &Provenance{table: t, naming: p.Naming}, name: t.Name.String(), named: map[string][]*strand{},
		retained: slices.Clone(t.Retained), stopped: map[string]Name{},
	}
	for j, c := range t.Columns {
		s := r.strandAt(c.Name)
		s.source, s.column = c.Source, j
	}
	for _, c := range t.Columns {
		if c.Mirrors != "" {
			r.strandAt(c.Name).join(r.strandAt(c.Mirrors))
		}
	}
	for _, name := range t.Unclaimed {
		r.strandAt(name)
	}
	for _, name := range append([]Name{t.Written()}, t.Served()...) {
		r.note(name, false)
	}
	for _, f := range t.Formers {
		if f.Stopped {
			r.stopped[f.Name.String()] = f.Name
		}
	}
	r.AlwaysKeyed = len(t.Key) > 0
	for _, change := range slices.Backward(history) {
		if !r.undo(change) {
			break
		}
	}
	// The history says nothing of these, so they are taken to have the earliest names that it knows.
	for _, name := range r.retained {
		r.note(name, true)
		r.AlwaysKeyed = false
	}
	for _, name := range slices.Sorted(maps.Keys(r.stopped)) {
		r.note(r.stopped[name], false)
	}
	return r.Provenance
}

// rewinder takes a table back through its history.
type rewinder struct {
	*Provenance
	// name is the table's at the point reached.
	name string
	// named has more than one column under a name only amid renames that were made together. The first had it longest.
	named map[string][]*strand
	// retained and stopped are the holders whose origin is still to come; the latter go by their names at the point reached.
	retained []Name
	stopped  map[string]Name
}

func (r *rewinder) strandAt(name string) *strand {
	if len(r.named[name]) == 0 {
		s := &strand{source: name, names: []string{name}, column: -1}
		r.named[name], r.strands = []*strand{s}, append(r.strands, s)
	}
	return r.named[name][0]
}

// note adds a holder with the columns of this point in time. A name that was used twice belongs to its later table.
func (r *rewinder) note(name Name, retained bool) {
	if slices.ContainsFunc(r.Holders, func(h Holder) bool { return h.Name == name }) {
		return
	}
	holder := Holder{Name: name, Retained: retained, columns: map[string]*strand{}}
	for column, strands := range r.named {
		if len(strands) > 0 {
			holder.columns[column] = strands[0]
		}
	}
	r.Holders = append(r.Holders, holder)
}

// noteRetained goes by the order of Table.Retained, since the names in it can change without a word in the history.
func (r *rewinder) noteRetained() {
	if last := len(r.retained) - 1; last >= 0 {
		r.note(r.retained[last], true)
		r.retained = r.retained[:last]
	}
}

// undo takes back one change, and reports whether earlier ones can still be this table's.
func (r *rewinder) undo(c Change) bool {
	former, isFormer := r.stopped[c.To]
	switch {
	case c.Change == "replace_table" && c.Action == movedAside && isFormer:
		delete(r.stopped, c.To)
		r.stopped[c.From] = former
	case c.Change == "retire_table" && c.To == r.name:
		if former, isFormer = r.stopped[c.From]; isFormer {
			r.note(former, false)
			delete(r.stopped, c.From)
		}
	case (c.Change == "rename_table" || c.Change == "replace_table") && c.To == r.name && c.Action != nameWaits:
		if c.Action == oldNameKept {
			r.noteRetained()
		}
		r.name, r.EarlierNames = c.From, append(r.EarlierNames, c.From)
	case c.Table != r.name:
	case c.Change == "create_table" || c.Change == "adopt_table":
		// A table that was lost and made again still has the backups of its first life.
		r.AlwaysKeyed = r.AlwaysKeyed && len(r.retained) == 0
		return len(r.retained) > 0
	case c.Change == "change_key":
		r.AlwaysKeyed = r.AlwaysKeyed && c.From != spellKey(nil)
	case c.Change == "swap_table" || c.Action == leftUnfinished:
		r.noteRetained()
	default:
		r.undoColumn(c)
	}
	return true
}

func (r *rewinder) undoColumn(c Change) {
	switch {
	case c.Change == "add_column":
		delete(r.named, c.Column)
	case c.Change == "drop_column":
		r.strandAt(c.Column)
	case c.Change != "rename_column" && c.Change != "replace_column", c.Action == nameWaits, c.Action == takenBack:
	case c.Action == oldNameKept || c.Action == bothWritten:
		// Here From is the source's name.
		from := c.From
		if len(r.named[from]) == 0 {
			from = r.naming.plainColumn(from)
		}
		r.strandAt(c.To).join(r.strandAt(from))
	default:
		s := r.strandAt(c.To)
		s.names, r.named[c.To] = append(s.names, c.From), r.named[c.To][1:]
		r.named[c.From] = append(r.named[c.From], s)
	}
}

// Origin is a set of columns that hold the values of one column of the source.
type Origin struct {
	roots map[*strand]bool
	// guarded is the source's name for them, if a backup's column that the history does not explain may go by that.
	guarded string
	naming  Naming
	// Fields are the names that records have given them, the present one first.
	Fields []string
}

// Has reports whether a column of one of the holders is in the set.
func (o Origin) Has(h Holder, column string) bool {
	if s := h.columns[column]; s != nil {
		return o.roots[s.root()]
	}
	return h.Retained && o.guarded != "" && o.naming.plainColumn(o.guarded) == column
}

// Sent returns the columns that hold the values of column i of the shape.
func (p *Provenance) Sent(shape Shape, i int) Origin {
	origin := Origin{roots: map[*strand]bool{}, Fields: []string{shape.Columns[i].Name}}
	if j := match(p.table, shape)[i]; j >= 0 {
		origin.roots[p.strands[j].root()] = true
	}
	return p.withFields(origin)
}

// Guarded returns the columns that may hold plain values under a guard. shape is the
// table's present one, and has no columns for a table that the source no longer sends.
func (p *Provenance) Guarded(g Guard, shape Shape) Origin {
	origin := Origin{roots: map[*strand]bool{}, guarded: g.Name, naming: p.naming, Fields: []string{g.Name}}
	for _, s := range p.strands {
		if p.isGuarded(s, g, shape) {
			origin.roots[s.root()] = true
		}
	}
	// A name that was once the guarded column's may now be that of one which the tap sends.
	for i, j := range match(p.table, shape) {
		if j >= 0 && shape.Columns[i].Name != g.Name {
			delete(origin.roots, p.strands[j].root())
		}
	}
	return p.withFields(origin)
}

func (p *Provenance) withFields(origin Origin) Origin {
	for _, s := range p.strands {
		if origin.roots[s.root()] {
			origin.Fields = append(append(origin.Fields, s.source), s.names...)
		}
	}
	return origin
}

func (p *Provenance) isGuarded(s *strand, g Guard, shape Shape) bool {
	names := []string{g.Name}
	if g.Former != "" {
		names = append(names, g.Former)
	}
	if s.column >= 0 {
		c := p.table.Columns[s.column]
		isSame := slices.Contains(names, c.Source) || c.ID != "" && c.ID == g.ID && shape.continues(p.table)
		return isSame && (g.Kind != schemas.GuardHash || !c.Hashed)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		// Other targets put names in lower case, and flatten an object into columns of its own.
		lower := strings.ToLower(name)
		return s.source == p.naming.plainColumn(name) ||
			slices.Contains(p.table.Unclaimed, s.source) && (s.source == lower || strings.HasPrefix(s.source, lower+"__"))
	})
}
