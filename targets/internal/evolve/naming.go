package evolve

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"segue/protocol/bookkeeping"
)

// ControlPrefix starts the name of every control table.
const ControlPrefix = bookkeeping.ControlPrefix

// Naming is a destination's rules for names.
type Naming struct {
	// MaxBytes is the longest identifier.
	MaxBytes int
	// FitsColumn and FitsTable, if set, are further limits on length.
	FitsColumn, FitsTable func(string) bool
	// Mend, if set, replaces what a name may not have.
	Mend func(string) string
	// IgnoresCase is set where "Id" and "id" are one name.
	IgnoresCase bool
	// ReservedColumns and ReservedTablePrefix are what the database keeps for itself.
	ReservedColumns     []string
	ReservedTablePrefix string
	// Schema takes every table, unless KeepsSchemas is set; then it takes those whose source has none.
	Schema       string
	KeepsSchemas bool
	// Mapping overrides both, for some of the source's schemas.
	Mapping map[string]string
}

func (n Naming) fold(name string) string {
	if n.IgnoresCase {
		return strings.ToLower(name)
	}
	return name
}

func (n Naming) same(a, b Name) bool {
	return a.Schema == b.Schema && n.fold(a.Table) == n.fold(b.Table)
}

func (n Naming) fits(name string) bool {
	return len(name) <= n.MaxBytes && (n.FitsColumn == nil || n.FitsColumn(name))
}

// forTables returns the rules that the names of tables follow.
func (n Naming) forTables() Naming {
	n.FitsColumn = n.FitsTable
	return n
}

// suffixed shortens name, at a character boundary, so that the suffix fits.
func (n Naming) suffixed(name, suffix string) string {
	end := min(len(name), n.MaxBytes-len(suffix))
	for end > 0 && (end < len(name) && !utf8.RuneStart(name[end]) || !n.fits(name[:end]+suffix)) {
		end--
	}
	return name[:end] + suffix
}

// numbered returns the first of name+suffix, name+suffix_2, ... that is not taken.
func (n Naming) numbered(name, suffix string, taken func(string) bool) string {
	candidate := n.suffixed(name, suffix)
	for i := 2; taken(candidate); i++ {
		candidate = n.suffixed(name, suffix+"_"+strconv.Itoa(i))
	}
	return candidate
}

// choose returns name if it is legal and free. Otherwise it adds a hash of
// seed, so that the same source gets the same name in any destination.
func (n Naming) choose(name, seed string, taken func(string) bool) string {
	mended := strings.ReplaceAll(name, "\x00", "_")
	if n.Mend != nil {
		mended = n.Mend(mended)
	}
	if name != "" && name == mended && n.fits(name) && !taken(name) {
		return name
	}
	hash := sha256.Sum256([]byte(seed))
	return n.numbered(mended, fmt.Sprintf("_%x", hash[:4]), taken)
}

// nameSet holds the column names in use in one table.
type nameSet struct {
	naming Naming
	names  map[string]bool
}

func (n Naming) newColumnSet() nameSet {
	set := nameSet{n, map[string]bool{}}
	for _, name := range append([]string{DeletedAt.Name, Version.Name}, n.ReservedColumns...) {
		set.add(name)
	}
	return set
}

func (s nameSet) add(name string)      { s.names[s.naming.fold(name)] = true }
func (s nameSet) remove(name string)   { delete(s.names, s.naming.fold(name)) }
func (s nameSet) has(name string) bool { return s.names[s.naming.fold(name)] }

func (s nameSet) claim(source string) string {
	name := s.naming.choose(source, source, s.has)
	s.add(name)
	return name
}

// holder returns the other remembered table that uses name for anything.
func (d *draft) holder(name Name) *Table {
	same := func(n Name) bool { return d.Naming.same(n, name) }
	for _, t := range d.known {
		if t.Number == d.Table.Number {
			continue
		}
		if d.Displaced != nil && t.Number == d.Displaced.Number {
			t = d.Displaced
		}
		if same(t.Name) || t.Rebuild != nil && same(t.Rebuild.Name) || slices.ContainsFunc(t.Retained, same) || d.former(t, name) >= 0 {
			return t
		}
	}
	return nil
}

// plainName is the name that a source table gets if no other has it.
func (d *draft) plainName(source Name) Name { return d.Naming.plainTable(source) }

func (n Naming) plainTable(source Name) Name {
	return n.table(source, func(Name) bool { return false })
}

func (n Naming) plainColumn(source string) string { return n.newColumnSet().claim(source) }

func (n Naming) table(source Name, taken func(Name) bool) Name {
	schema := n.Schema
	if n.KeepsSchemas {
		own := cmp.Or(source.Schema, schema)
		schema = n.choose(own, own, func(string) bool { return false })
	}
	schema = cmp.Or(n.schemaFor(source), schema)
	table := source.Table
	for _, prefix := range []string{ControlPrefix, n.ReservedTablePrefix} {
		if prefix != "" && strings.HasPrefix(n.fold(table), prefix) {
			table = "_" + table
		}
	}
	return Name{schema, n.forTables().choose(table, source.String(), func(table string) bool { return taken(Name{schema, table}) })}
}

// spareName returns a name beside base that nothing in the destination has.
func (d *draft) spareName(base Name, suffix string) Name {
	return Name{base.Schema, d.Naming.forTables().numbered(base.Table, suffix, func(table string) bool {
		name := Name{base.Schema, table}
		return d.describe(name) != nil || d.holder(name) != nil
	})}
}
