// Package capture is the engine behind every tap. A source describes tables,
// reads key ranges and decodes its log; the engine decides what to read when,
// keeps the state and writes the Singer messages.
package capture

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"segue/schemas"
)

// Source is a connected database. Boundary and Read are called concurrently.
type Source interface {
	// Server tells this database from any other. That of a Recognizer is complete after Recognize.
	Server() string
	// Tables describes every table as it is now.
	Tables(ctx context.Context) ([]*Table, error)
	// Rewritten says why rows may have changed between two descriptions of one
	// table without the log or a replication key showing it, or returns "".
	// A new column counts unless its Fill is known to hold for all older rows.
	Rewritten(old, now *Table) string
	// Encoder returns the function that puts values of a type on the wire.
	Encoder(schemas.Type) Encoder
	// Boundary returns the key of the scan's nth row, or nil if it has fewer.
	Boundary(ctx context.Context, scan Scan, n int) (Bound, error)
	// Read passes the scan's rows to emit, from one snapshot, in any order.
	// If the scan is Exact, it returns a name for that snapshot.
	Read(ctx context.Context, scan Scan, emit func(Row) error) (snapshot string, err error)
	Close()
}

// CursorSource is a Source that supports INCREMENTAL.
type CursorSource interface {
	// Watermark returns a value of the column that later writes will not fall
	// under, as far as the source can tell, or nil if it knows of none.
	Watermark(ctx context.Context, table *Table, column int) ([]byte, error)
}

// LogSource is a Source that supports LOG_BASED.
type LogSource interface {
	// OpenLog continues from a position, or returns a *LostError if it cannot
	// prove that nothing is missing. With no position it starts from now.
	// moved says that the source is Descended from the one that the position was saved on.
	OpenLog(ctx context.Context, position string, moved bool) (Log, error)
}

// Identifier is a Source whose catalog has no ids, so that only its log can tell a rename from a drop and an add.
type Identifier interface {
	// Identify gives the catalog the ids that the streams' tables have. It leaves out what the
	// log has changed since the catalog was read, and is complete if nothing selected was.
	Identify(catalog []*Table, streams []*Stream) (identified []*Table, complete bool)
}

// Provisioner is a LogSource that keeps objects of its own in the database.
type Provisioner interface {
	// Admit makes the log cover the tables. It returns, by table id, the Coverage
	// of those that no transaction older than that coverage can still write to.
	Admit(ctx context.Context, tables []*Table) (map[string]string, error)
	// Release undoes Admit.
	Release(ctx context.Context, tables []*Table) error
	// Teardown removes all that the pipeline keeps in the database.
	Teardown(ctx context.Context) error
}

// Log is an open change log. Positions are opaque to the engine.
type Log interface {
	// Head returns a position after every commit that a read could have seen.
	Head(ctx context.Context) (string, error)
	// Drain passes whole transactions to sink until it has reached head or the
	// deadline has passed. With no head, only the deadline counts.
	Drain(ctx context.Context, head string, deadline time.Time, sink *Sink) (reached bool, err error)
	// Position is the end of the last whole transaction. It stays valid after an error.
	Position() string
	// AwaitVisible returns once new reads see all that was passed to the sink.
	AwaitVisible(ctx context.Context) error
	// Confirm lets the source discard its log up to position. Any goroutine may call it.
	Confirm(position string)
	Close()
}

// ErrChanged is returned by a read, before any row, when the table is no longer
// as the scan describes it.
var ErrChanged = errors.New("the table has changed")

// LostError says why the log cannot be continued.
type LostError struct {
	Reason string
	// Restored is set when the database went back in time, so that its ids may be reused.
	Restored bool
}

// ErrOtherDatabase is for a position that shows by itself that it was saved elsewhere. on_source_changed applies to it.
var ErrOtherDatabase = &LostError{Reason: "the state belongs to another database", Restored: true}

func (e *LostError) Error() string { return "the log position is lost: " + e.Reason }

// Table is a table as its source describes it. It is never modified once handed over.
type Table struct {
	// ID and the columns' ids survive a rename. A source that has none uses the names.
	ID          string               `json:"id"`
	Schema      string               `json:"schema"`
	Name        string               `json:"name"`
	Columns     []schemas.Column     `json:"columns"`
	Key         []string             `json:"key,omitempty"`
	ForeignKeys []schemas.ForeignKey `json:"foreign_keys,omitempty"`
	// Stamp is whatever else the source needs to compare two descriptions.
	Stamp json.RawMessage `json:"stamp,omitempty"`
	// Documents is set on a DocumentTable.
	Documents bool `json:"documents,omitempty"`

	View bool `json:"-"`
	// Origins is nil for a table that holds only its own values, and for a view whose query the source cannot show.
	// It and Partitions, the ids of the tables that hold its rows, are needed only under Options.HasGuards.
	Origins *Origins `json:"-"`
	// Generated gives, for each generated column, the names of those that it is computed from. Nil names stand for all.
	// It is needed only where Origins is.
	Generated map[string][]string `json:"-"`
	// CopyOf is as in schemas.Identity.
	CopyOf     *schemas.Original `json:"-"`
	Partitions []string          `json:"-"`
	// Parents are the ids of the tables that it inherits from, whose queries show its rows.
	Parents []string `json:"-"`
	// Extension names the server's extension that the table is a part of, if any. Such a table is sent only on request.
	Extension string `json:"-"`
	// Rows is an estimate, or 0.
	Rows int64 `json:"-"`
	// LogObstacle says why the log cannot serve the table, with the remedy.
	LogObstacle string `json:"-"`
	// WholeOldRows is set when the log gives every old value of a changed row.
	WholeOldRows bool `json:"-"`
	// Coverage is empty if a Provisioner's log does not cover the table, and
	// differs after any gap.
	Coverage string `json:"-"`
}

// QualifiedName is schema.table, as users write it.
func (t *Table) QualifiedName() string { return t.Schema + "." + t.Name }

// ColumnIndex returns the position of the named column, or -1.
func (t *Table) ColumnIndex(name string) int {
	return slices.IndexFunc(t.Columns, func(c schemas.Column) bool { return c.Name == name })
}

// ColumnByID returns the position of the column with that id, or -1.
func (t *Table) ColumnByID(id string) int {
	return slices.IndexFunc(t.Columns, func(c schemas.Column) bool { return c.ID == id })
}

// KeyColumns returns the positions of the key's columns.
func (t *Table) KeyColumns() []int {
	positions := make([]int, len(t.Key))
	for i, name := range t.Key {
		positions[i] = t.ColumnIndex(name)
	}
	return positions
}

// Row holds values in the source's own spelling; nil is NULL. It is valid only
// during the call that passes it.
type Row [][]byte

// Encoder appends the wire form of a value that is not NULL.
type Encoder func(dst, value []byte) ([]byte, error)

// Bound is a value of the table's key, in a spelling of the source's choice.
// It must be valid UTF-8, since it is saved in the state.
type Bound []string

// Range is the keys above After and up to Through. A nil bound is open.
type Range struct {
	After   Bound `json:"after,omitempty"`
	Through Bound `json:"through,omitempty"`
	// Sealed holds both bounds, encrypted, in the saved range of a guarded key. A source never sees it.
	Sealed []byte `json:"sealed,omitempty"`
}

// misfits reports whether a saved range has a bound that cannot be one of the table's keys.
func (t *Table) misfits(r Range) bool {
	short := func(bound Bound) bool { return bound != nil && (len(t.Key) == 0 || len(bound) < len(t.Key)) }
	return short(r.After) || short(r.Through)
}

// Scan selects rows of a table. Columns are given by their position in Table.
type Scan struct {
	Table *Table
	// Columns are those to read, in the order of each Row.
	Columns []int
	Range
	Since *Since
	Match *Match
	// Filters are conditions in the source's own language, from the settings or a backfill. Rows must meet them all.
	Filters []string
	// Except, unless empty, is such a condition too. It leaves exactly the rows that it would not keep as a filter.
	Except string
	// Trial asks only whether the source accepts the conditions. No row is wanted.
	Trial bool
	// Exact asks for the snapshot's name, so that the log can continue from exactly there.
	Exact bool
	// Deadline, unless zero, is the time after which the read may stop with *Unfinished.
	Deadline time.Time
}

// Since keeps rows whose column is at least Value, which is spelled as on the wire,
// rows that Or keeps, and rows in which all these columns are NULL. For a field of a document, see Table.Promoted.
type Since struct {
	Column int
	Value  string
	// Any takes every value that is not NULL.
	Any bool
	Or  *Since
}

// Match keeps rows whose columns equal one of Keys.
type Match struct {
	Columns []int
	Keys    []Row
}
