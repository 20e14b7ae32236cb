// Package evolve plans schema changes: from the stored shape of a table, a new
// shape and a policy, to the steps that a dialect runs. It changes nothing itself.
package evolve

import (
	"encoding/json"
	"slices"
	"strings"

	"segue/protocol/bookkeeping"
	"segue/schemas"
)

// The bookkeeping columns of every table.
var (
	DeletedAt = Definition{Name: schemas.DeletedAt, Type: schemas.Type{Kind: schemas.TimestampTZ, Scale: 6}}
	Version   = Definition{Name: bookkeeping.VersionColumn, Type: schemas.Type{Kind: schemas.Int64}}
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
	// Owner is never modified by a plan, only replaced. TakenFrom are the pipelines that had the table before this one.
	Owner     *Owner     `json:"owner,omitempty"`
	TakenFrom []Pipeline `json:"taken_from,omitempty"`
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
	// Incomplete is set from when a table is parked, or a lost table or column is made again, until
	// a full copy ends or the tap's state promises one.
	Incomplete bool `json:"incomplete,omitempty"`
	// RequestedIn is the last run that began by asking the tap to copy the table again, until that copy ends.
	RequestedIn int64 `json:"requested_in,omitempty"`
	Phase
	Window  *Window  `json:"window,omitempty"`
	Formers []Former `json:"formers,omitempty"`
	// Applied lists the declarations that have taken effect.
	Applied []string `json:"applied,omitempty"`
	// Inherited is set on an adopted table, and Mark if its _sdc_deleted_at has another type than ours. Neither is ever modified.
	Inherited *Inherited    `json:"inherited,omitempty"`
	Mark      *schemas.Type `json:"mark,omitempty"`
	Stamps    []Stamp       `json:"stamps,omitempty"`
	// Guards are those of the latest shape, and are never modified. KnowsGuards is false in a record from before they were kept.
	Guards      []Guard `json:"guards,omitempty"`
	KnowsGuards bool    `json:"knows_guards,omitempty"`
	// Unscrubbed is set from an erasure until its traces outside the table's rows are gone.
	Unscrubbed bool `json:"unscrubbed,omitempty"`
	// Unclaimed are the columns that the table had when it was adopted, and that the stream has not named since.
	Unclaimed []string `json:"unclaimed,omitempty"`
}

// Phase is where a table or a column stands in a staged migration.
type Phase struct {
	// Staged is set until phase 2 on what the source has renamed or dropped.
	Staged bool `json:"staged,omitempty"`
	// Interim is set on a name that the open window gave, which no query from before it uses.
	Interim bool `json:"interim,omitempty"`
	// Waits is set while the source's name for it is held by another, which phase 2 moves aside.
	Waits bool `json:"waits,omitempty"`
	// Deprecated things are written until phase 2. Muted ones no longer are, even if the tap sends them.
	Deprecated bool `json:"deprecated,omitempty"`
	Muted      bool `json:"muted,omitempty"`
}

// holds reports whether it keeps a window open.
func (p Phase) holds() bool { return p.Staged || p.Waits || p.Deprecated }

// Former is an old name of a renamed table. Until it is stopped, it has the columns, key and rows of the new one.
type Former struct {
	Name   Name   `json:"name"`
	Stream string `json:"stream"`
	// Staged is as in Phase.
	Staged  bool `json:"staged,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
}

// Rebuild is a table being filled to take another's place. Both have the same column names throughout.
type Rebuild struct {
	Name Name `json:"name"`
	// Shape asked for the rebuild; an ACTIVATE_VERSION replayed from before it does not end it.
	Shape  int64    `json:"shape,omitempty"`
	OldKey []string `json:"old_key,omitempty"`
	// Complete is set once the copy has ended, if the swap is left for later.
	Complete bool `json:"complete,omitempty"`
	// Staged is set if the swap waits for phase 2. The old table is written until then, unless it is Stale.
	Staged bool `json:"staged,omitempty"`
	Stale  bool `json:"stale,omitempty"`
	// Unfit counts the records that the old table could not take.
	Unfit int64 `json:"unfit,omitempty"`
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
	// Inferred is as in schemas.Column.
	Inferred bool `json:"inferred,omitempty"`
	// Unlisted columns came from a record's field that no SCHEMA lists.
	Unlisted bool `json:"unlisted,omitempty"`
	// Hashed is set while the column has only ever been given hashes.
	Hashed bool `json:"hashed,omitempty"`
	// Adopted columns have a physical type that was not chosen for Type.
	Adopted bool `json:"adopted,omitempty"`
	// Kept columns are no longer written.
	Kept bool `json:"kept,omitempty"`
	// Aside is set on a kept column once another has taken its name.
	Aside bool `json:"aside,omitempty"`
	// Doomed kept columns are dropped when the rebuild ends.
	Doomed bool `json:"doomed,omitempty"`
	// Mirrors names the column whose values a kept column still gets, as its old name.
	Mirrors string `json:"mirrors,omitempty"`
	// Old is set during a staged rebuild if the old table keeps another type.
	Old *OldType `json:"old,omitempty"`
	Phase
}

// OldType is a column's Type and Physical before a staged change. It is never modified.
type OldType struct {
	Type     schemas.Type `json:"type"`
	Physical schemas.Type `json:"physical"`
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

// Served returns the tables that queries read: its own, and then the old names that are still written.
func (t *Table) Served() []Name {
	names := []Name{t.Name}
	for _, f := range t.Formers {
		if !f.Stopped {
			names = append(names, f.Name)
		}
	}
	return names
}

// alike returns all the tables that have t's column names.
func (t *Table) alike() []Name { return append(t.Names(), t.Served()[1:]...) }

// Fed returns the tables whose values are kept up: all but an old one that stands still for a rebuild.
func (t *Table) Fed() []Name {
	if t.Rebuild != nil && !t.Rebuild.Staged {
		return []Name{t.Rebuild.Name}
	}
	return t.alike()
}

func (t *Table) clone() *Table {
	c := *t
	c.Formers, c.Applied, c.Unclaimed = slices.Clone(t.Formers), slices.Clone(t.Applied), slices.Clone(t.Unclaimed)
	if t.Window != nil {
		window := *t.Window
		window.Names, window.Changes = slices.Clip(window.Names), slices.Clip(window.Changes)
		c.Window = &window
	}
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

// awaits reports whether c, which s lacks, is a field that the tap has yet to see, as after it lost its state.
func (s Shape) awaits(c Column) bool {
	return c.Inferred && s.Identity != nil && s.Identity.Infers && !slices.Contains(s.Identity.Withheld, c.Source)
}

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
