package schemas

import (
	"encoding/json"
	"slices"
)

// Table is the shape of one stream.
type Table struct {
	// Identity is nil when the tap is not one of Segue's.
	Identity *Identity
	// Columns are in the source's order, without the marker fields.
	Columns []Column
	// Key names the key columns; it is empty for a keyless table.
	Key []string
}

// Identity is what x-segue says at the root of a schema.
type Identity struct {
	// Epoch scopes all ids and shape numbers: those of two epochs are unrelated.
	Epoch string `json:"epoch"`
	// Lineage is the first epoch of the tap's state. It stays through a full refresh, a restore of the source,
	// and a change of source that the user has accepted. Where it is empty, Epoch stands for it.
	Lineage string `json:"lineage,omitempty"`
	TableID string `json:"table_id"`
	// Shape rises, not always by one, whenever the table's shape changes.
	Shape int64 `json:"shape"`
	// Named is the shape number from which Schema and Table date, or 0 for the first.
	// A replay can give new numbers to shapes from before a rename, but keeps this one.
	Named int64 `json:"named,omitempty"`
	// Tentative is set if the shape may be older than the destination's in spite of its number, and no copy is due for it.
	Tentative bool `json:"tentative,omitempty"`
	// System names the kind of server that Native types belong to: "postgres", "mysql", "sqlite".
	System string `json:"system"`
	// Server tells the source database from any other, so that a target can refuse to overwrite it.
	Server      string       `json:"server,omitempty"`
	Schema      string       `json:"schema"`
	Table       string       `json:"table"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// DefaultSchema is the one that the source means when a user names none, if it has several.
	DefaultSchema string `json:"default_schema,omitempty"`
	// Shadowed is set if DefaultSchema has another selected table called Table.
	// Where both go to one schema of the destination, that one gets the name.
	Shadowed bool `json:"shadowed,omitempty"`
	// CopyOf is set if one of Segue's targets fills the source table, and the tap can see from where.
	CopyOf *Original `json:"copy_of,omitempty"`
	// Withheld names the source's columns that exclude_columns keeps back.
	Withheld []string `json:"withheld,omitempty"`
	// Guards are all that the settings keep back, for a target that erases what it stored earlier.
	Guards []Guard `json:"guards,omitempty"`
	// Filter is a short digest of the table's where and of the key of its hashed columns, or empty if it has neither.
	// Pipelines with the same settings have the same Filter.
	Filter string `json:"filter,omitempty"`
	// Infers is set when columns appear as their fields are seen, so that an Inferred one that is missing may be yet to come.
	Infers bool `json:"infers,omitempty"`
	// Dropped is set when the table was dropped or deselected.
	Dropped bool `json:"dropped,omitempty"`
	// Spared is set beside Dropped if only an inherited guard keeps the table out, so that a target must keep what it stored.
	Spared bool `json:"spared,omitempty"`
	// VersionReason is why the version last rose: ReasonCopy or ReasonTruncate.
	VersionReason string `json:"version_reason,omitempty"`
	// Distinct, if not 0, is the stream's version, and promises that until its next
	// SCHEMA no record is a delete or has the key of another.
	Distinct int64 `json:"distinct,omitempty"`
}

// Original is the table that another is a copy of. Server is as in Identity.
type Original struct {
	Server string `json:"server"`
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// Why a stream's version rose.
const (
	ReasonCopy     = "copy"
	ReasonTruncate = "truncate"
)

// ForeignKey is recorded and never enforced.
type ForeignKey struct {
	Columns    []string `json:"columns"`
	Schema     string   `json:"schema"`
	Table      string   `json:"table"`
	References []string `json:"references"`
}

// Column is one property of a stream.
type Column struct {
	// ID survives a rename. It is empty when the tap gives none.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Fill is the value, as on the wire, of rows that predate the column; nil is NULL.
	Fill json.RawMessage `json:"fill,omitempty"`
	// Special is set once the column has held a value that its JSON type or
	// format cannot spell, such as "NaN" or "infinity". The schema then allows strings.
	Special bool `json:"special,omitempty"`
	// Hashed is set on a column whose values are sent as keyed hashes.
	Hashed bool `json:"hashed,omitempty"`
	// Inferred is set on a column whose type comes from the values seen so far. A destination
	// widens it in place and never narrows it, and rows from before it appeared have NULL in it.
	Inferred bool `json:"inferred,omitempty"`
	// Dropped is set on a column that the source no longer has, while rows from before the drop are sent.
	Dropped bool `json:"dropped,omitempty"`
}

// Marker fields of a record. They describe the row, and are not among Table.Columns.
const (
	// DeletedAt, when not null, makes the record a delete.
	DeletedAt = "_sdc_deleted_at"
	// Replaced is true on a keyless delete that is the first half of an update.
	Replaced = "_sdc_replaced"
	// JSONNulls lists the JSON columns whose null is the JSON value, not SQL's NULL.
	JSONNulls = "_sdc_json_nulls"
)

// ColumnIndex returns the position of the named column, or -1.
func (t *Table) ColumnIndex(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}
