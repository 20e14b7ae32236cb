// Package evolve plans schema changes: from the stored shape of a table, a new
// shape and a policy, to the steps that a dialect runs. It changes nothing itself.
package evolve

import (
	"encoding/json"
	"slices"
	"strings"

	"segue/schemas"
)

// The bookkeeping columns of every table.
var (
	DeletedAt = Definition{Name: schemas.DeletedAt, Type: schemas.Type{Kind: schemas.TimestampTZ, Scale: 6}}
	Version   = Definition{Name: "_sdc_table_version", Type: schemas.Type{Kind: schemas.Int64}}
)

// Name is a table's name. Schema is empty where there are no schemas.
type Name struct {
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table"`
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

// Table is what the destination remembers of one source table. Its JSON is part of the control tables' format.
type Table struct {
	// Number identifies the table within its pipeline.
	Number int64  `json:"-"`
	Stream string `json:"stream"`
	Epoch  string `json:"epoch,omitempty"`
	ID     string `json:"id,omitempty"`
	Shape  int64  `json:"shape,omitempty"`
	Named  int64  `json:"named,omitempty"`
	Source Name   `json:"source"`
	Name   Name   `json:"name"`
	// Columns and Key describe the table being written: the incoming one during a rebuild.
	Columns     []Column             `json:"columns"`
	Key         []string             `json:"key,omitempty"`
	ForeignKeys []schemas.ForeignKey `json:"foreign_keys,omitempty"`
	Rebuild     *Rebuild             `json:"rebuild,omitempty"`
	// Retained are backups and former names, which no other stream may adopt.
	Retained []Name `json:"retained,omitempty"`
	// Dropped is set while the source no longer sends the table.
	Dropped bool `json:"dropped,omitempty"`
	// Aside is set once another table has taken its name.
	Aside bool `json:"aside,omitempty"`
	// Incomplete is set from when a lost table or column is made again until a full copy ends.
	Incomplete bool `json:"incomplete,omitempty"`
	// RequestedIn is the last run that began by asking the tap to copy the table again.
	RequestedIn int64 `json:"requested_in,omitempty"`
}

// Rebuild is a table being filled to take another's place. Both have the same column names throughout.
type Rebuild struct {
	Name Name `json:"name"`
	// Shape asked for the rebuild; an ACTIVATE_VERSION replayed from before it does not end it.
	Shape  int64    `json:"shape,omitempty"`
	OldKey []string `json:"old_key,omitempty"`
	// Complete is set once the copy has ended, if the swap is left for later.
	Complete bool `json:"complete,omitempty"`
}

// Column is what the destination remembers of one source column.
type Column struct {
	ID     string `json:"id,omitempty"`
	Source string `json:"source"`
	Name   string `json:"name"`
	// Type is the source's; Physical is the column's own, which values may have widened.
	Type     schemas.Type    `json:"type"`
	Physical schemas.Type    `json:"physical"`
	Fill     json.RawMessage `json:"fill,omitempty"`
	// Unlisted columns came from a record's field that no SCHEMA lists.
	Unlisted bool `json:"unlisted,omitempty"`
	// Kept columns are no longer written.
	Kept bool `json:"kept,omitempty"`
	// Aside is set on a kept column once another has taken its name.
	Aside bool `json:"aside,omitempty"`
	// Doomed kept columns are dropped when the rebuild ends.
	Doomed bool `json:"doomed,omitempty"`
	// Mirrors names the column whose values a kept column still gets, because it is part of the key.
	Mirrors string `json:"mirrors,omitempty"`
}

// Written returns the table that rows go to.
func (t *Table) Written() Name {
	if t.Rebuild != nil {
		return t.Rebuild.Name
	}
	return t.Name
}

// Names returns the tables that t needs: its own, and the incoming one during a rebuild.
func (t *Table) Names() []Name {
	if t.Rebuild != nil {
		return []Name{t.Name, t.Rebuild.Name}
	}
	return []Name{t.Name}
}

func (t *Table) clone() *Table {
	c := *t
	c.Columns, c.Key, c.Retained = slices.Clone(t.Columns), slices.Clone(t.Key), slices.Clone(t.Retained)
	if t.Rebuild != nil {
		rebuild := *t.Rebuild
		rebuild.OldKey = slices.Clone(rebuild.OldKey)
		c.Rebuild = &rebuild
	}
	return &c
}

func (t *Table) column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// Shape is a stream as its tap describes it now.
type Shape struct {
	Stream string
	*schemas.Table
	// Unlisted counts the last columns, which were seen in records and not in the SCHEMA.
	Unlisted int
}

// identity returns the zero Identity for another tap's stream.
func (s Shape) identity() schemas.Identity {
	if s.Identity == nil {
		return schemas.Identity{}
	}
	return *s.Identity
}

// origin returns the source table's name and id. A stream that a mapper renamed
// may be one of several copies of its table, so it goes by its name alone.
func (s Shape) origin() (name Name, id string) {
	if i := s.Identity; i != nil && (s.Stream == i.Schema+"-"+i.Table || s.Stream == i.Table) {
		return Name{i.Schema, i.Table}, i.TableID
	}
	if schema, table, _ := strings.Cut(s.Stream, "-"); schema != "" && table != "" {
		return Name{schema, table}, ""
	}
	return Name{Table: s.Stream}, ""
}

// continues reports whether s numbers its shapes and columns as t does.
func (s Shape) continues(t *Table) bool {
	return s.Identity != nil && s.Identity.Epoch == t.Epoch
}

// Replays reports whether s is older than the shape that t has.
func (s Shape) Replays(t *Table) bool { return s.continues(t) && s.Identity.Shape < t.Shape }

func (s Shape) isUnlisted(column int) bool { return column >= len(s.Columns)-s.Unlisted }

// Existing is a table as the destination's catalog describes it.
type Existing struct {
	// IsTable is false for a view, an index or anything else that only takes the name.
	IsTable bool
	Columns []ExistingColumn
	Key     []string
}

// ExistingColumn is a column of an Existing table.
type ExistingColumn struct {
	// Definition.SQL is empty where the dialect cannot repeat the column's definition.
	Definition
	Generated bool
}

func (e *Existing) column(name string) *ExistingColumn {
	if i := slices.IndexFunc(e.Columns, func(c ExistingColumn) bool { return c.Name == name }); i >= 0 {
		return &e.Columns[i]
	}
	return nil
}

func sameSet[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x T) bool { return !slices.Contains(b, x) })
}
