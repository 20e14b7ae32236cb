package main

import (
	"encoding/json"
	"slices"
	"strings"

	"segue/taps/internal/capture"
)

// definition is a table's layout at one point of the log. It is saved in the
// state as the table's stamp, and kept up by reading DDL.
type definition struct {
	// Schema and Name are what the table is called at that point. Name is empty once it is dropped.
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Charset is what a new text column gets if it names none.
	Charset string `json:"charset,omitempty"`
	// Columns are in the table's order, as are those of the capture.Table.
	Columns []column `json:"columns"`
	// KeyIndex names the index that serves as the key, such as PRIMARY.
	KeyIndex string `json:"key_index,omitempty"`
	// Cascades is a digest of the foreign keys through which a change can reach the table. Only the catalog sets it.
	Cascades string `json:"cascades,omitempty"`
}

// column is a column as information_schema gives it, in the same form for every server.
type column struct {
	Name string `json:"name"`
	// Type is DATA_TYPE in lower case, such as "int", "varchar" or "mediumblob".
	Type     string `json:"type"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Length is the characters of char and varchar, the bytes of binary and varbinary,
	// the bits of bit, or the digits of decimal. It is 0 for every other type.
	Length int `json:"length,omitempty"`
	// Scale is the digits after the point of decimal, time, datetime and timestamp,
	// and of a float or double that declares them.
	Scale int `json:"scale,omitempty"`
	// Charset is set for char, varchar and the text types. "utf8" is spelled "utf8mb3".
	Charset string `json:"charset,omitempty"`
	// Labels are those of an enum or set, in order.
	Labels  []string `json:"labels,omitempty"`
	NotNull bool     `json:"not_null,omitempty"`
	// Generated is "virtual", "stored" or empty.
	Generated string `json:"generated,omitempty"`
}

// definitionOf returns a table's stamp. A damaged one comes back empty, and so matches nothing.
func definitionOf(table *capture.Table) definition {
	var d definition
	if json.Unmarshal(table.Stamp, &d) != nil || len(d.Columns) != len(table.Columns) {
		return definition{}
	}
	return d
}

func (d definition) encode() json.RawMessage {
	encoded, _ := json.Marshal(d) // Numbers and strings always encode.
	return encoded
}

// find returns the position of a column, whose name is not case-sensitive, or -1.
func (d definition) find(name string) int {
	return slices.IndexFunc(d.Columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}

// sameType reports whether two columns store their values alike.
func (c column) sameType(other column) bool {
	return c.Type == other.Type && c.Unsigned == other.Unsigned && c.Length == other.Length && c.Scale == other.Scale &&
		c.Charset == other.Charset && c.Generated == other.Generated && slices.Equal(c.Labels, other.Labels)
}
