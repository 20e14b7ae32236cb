package evolve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"segue/protocol"
)

// Declaration is one item of the migrations setting: a change that a tap without ids cannot tell.
type Declaration struct {
	Stream          string  `json:"stream"`
	RenameColumn    *Rename `json:"rename_column"`
	RenameTable     *Rename `json:"rename_table"`
	DeprecateColumn string  `json:"deprecate_column"`
	DeprecateTable  bool    `json:"deprecate_table"`
}

// Rename holds two names of the source's.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// UnmarshalJSON also takes the new name alone.
func (r *Rename) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &r.To) == nil {
		return nil
	}
	type plain Rename
	return json.Unmarshal(text, (*plain)(r))
}

// Declarations is the migrations setting.
type Declarations []Declaration

// Check refuses the mistakes that show without a look at any table, and fills in the old names of tables.
func (all Declarations) Check() error {
	for i, m := range all {
		if fault := m.fault(all[:i]); fault != "" {
			return protocol.Errorf(protocol.ExitUsage, "setting \"migrations.%d\": %s", i, fault).
				WithRemedy("Each item has a stream, and one of rename_column: {from, to}, rename_table: {from, to}, deprecate_column: NAME and deprecate_table: true.")
		}
	}
	return nil
}

func (m Declaration) fault(earlier Declarations) string {
	changes := slices.DeleteFunc([]bool{m.RenameColumn != nil, m.RenameTable != nil, m.DeprecateColumn != "", m.DeprecateTable}, func(set bool) bool { return !set })
	if m.RenameTable != nil {
		m.RenameTable.From = cmp.Or(m.RenameTable.From, m.Stream)
	}
	switch r := cmp.Or(m.RenameColumn, m.RenameTable); {
	case m.Stream == "":
		return "it names no stream"
	case len(changes) != 1:
		return fmt.Sprintf("it declares %d changes of %s", len(changes), m.Stream)
	case r == nil:
		return ""
	case r.From == "" || r.To == "":
		return "the rename needs both from and to"
	case r.From == r.To:
		return fmt.Sprintf("it renames %q to itself", r.From)
	case m.RenameTable != nil && !slices.Contains([]string{r.From, r.To, m.qualified(r.From), m.qualified(r.To)}, m.Stream):
		return fmt.Sprintf("the stream %q is neither from nor to", m.Stream)
	}
	for _, other := range earlier {
		a, b := m.RenameTable, other.RenameTable
		if a == nil && other.Stream == m.Stream {
			a, b = m.RenameColumn, other.RenameColumn
		}
		if a != nil && b != nil && (a.From == b.From) != (a.To == b.To) && !earlier.renamesTo(a.From) {
			return fmt.Sprintf("it renames %q to %q, and an earlier item %q to %q", a.From, a.To, b.From, b.To)
		}
	}
	return ""
}

// qualified gives a table's bare name the schema of the stream.
func (m Declaration) qualified(name string) string {
	if schema, _, found := strings.Cut(m.Stream, "-"); found && !strings.HasPrefix(name, schema+"-") {
		return schema + "-" + name
	}
	return name
}

func (all Declarations) renamesTo(name string) bool {
	return slices.ContainsFunc(all, func(m Declaration) bool {
		r := cmp.Or(m.RenameColumn, m.RenameTable)
		return r != nil && r.To == name
	})
}

// renames is a set of renames, which may form chains.
type renames []Rename

// earlier returns name and all that lead to it, nearest first.
func (rs renames) earlier(name string) []string {
	return rs.reach(name, func(r Rename) (string, string) { return r.To, r.From })
}

// later returns name and all that it leads to.
func (rs renames) later(name string) []string {
	return rs.reach(name, func(r Rename) (string, string) { return r.From, r.To })
}

func (rs renames) reach(name string, ends func(Rename) (near, far string)) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		for _, r := range rs {
			if near, far := ends(r); near == names[i] && !slices.Contains(names, far) {
				names = append(names, far)
			}
		}
	}
	return names
}

func (all Declarations) tableRenames() (rs renames) {
	for _, m := range all {
		if r := m.RenameTable; r != nil {
			rs = append(rs, *r)
			if m.Stream == m.qualified(r.From) || m.Stream == m.qualified(r.To) {
				rs = append(rs, Rename{m.qualified(r.From), m.qualified(r.To)})
			}
		}
	}
	return rs
}

// Of returns the declarations of a stream, under any of its names.
func (all Declarations) Of(stream string) Declarations {
	if len(all) == 0 {
		return nil
	}
	rs := all.tableRenames()
	names := append(rs.earlier(stream), rs.later(stream)...)
	return slices.DeleteFunc(slices.Clone(all), func(m Declaration) bool { return !slices.Contains(names, m.Stream) })
}

// label is how a table remembers that a declaration has been applied to it.
func (m Declaration) label() string {
	switch {
	case m.RenameColumn != nil:
		return fmt.Sprintf("rename_column %q %q", m.RenameColumn.From, m.RenameColumn.To)
	case m.RenameTable != nil:
		return fmt.Sprintf("rename_table %q %q", m.RenameTable.From, m.RenameTable.To)
	case m.DeprecateTable:
		return "deprecate_table"
	default:
		return fmt.Sprintf("deprecate_column %q", m.DeprecateColumn)
	}
}
