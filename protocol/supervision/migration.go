package supervision

import (
	"fmt"
	"os"
	"strings"
	"time"

	"segue/protocol"
	"segue/schemas"
)

// Change is one row of a destination's schema history, as a target's changes subcommand prints it.
type Change struct {
	Time   time.Time `json:"time,omitzero"`
	Table  string    `json:"table"`
	Change string    `json:"change"`
	Column string    `json:"column"`
	From   string    `json:"from"`
	To     string    `json:"to"`
	// Risk is green, orange or red.
	Risk   string `json:"risk"`
	Action string `json:"action"`
}

// At returns the change with its time.
func (c Change) At(when time.Time) Change {
	c.Time = when
	return c
}

// Summary says what changed, without the action taken.
func (c Change) Summary() string {
	text := c.Table + ": " + c.Change
	if c.Column != "" {
		text += " " + c.Column
	}
	if c.From != "" {
		text += " from " + c.From
	}
	if c.To != "" {
		text += " to " + c.To
	}
	return text
}

// Migration is one table's window under schema_changes: staged.
type Migration struct {
	// ID is never used again within its pipeline.
	ID int64 `json:"id"`
	// Table is the name that queries used when the window opened.
	Table    string          `json:"table"`
	Status   MigrationStatus `json:"status"`
	OpenedAt time.Time       `json:"opened_at"`
	Deadline time.Time       `json:"deadline"`
	// ClosedAt is set once the status is done or undone.
	ClosedAt time.Time `json:"closed_at,omitzero"`
	// Changes are those that wait for phase 2, or that it applied.
	Changes []Change `json:"changes"`
	// Incoming is nil unless the table is being rebuilt.
	Incoming *Incoming `json:"incoming,omitempty"`
	// Breaks says, a sentence each, what phase 2 does to queries.
	Breaks []string `json:"breaks"`
	// Views are the destination's views that phase 2 breaks or leaves without new data.
	Views []string `json:"views"`
	// Notified lists the notices that were delivered, as the runner named them.
	Notified []string `json:"notified"`
}

// MigrationStatus is how far a migration has come.
type MigrationStatus string

// The statuses.
const (
	MigrationOpen MigrationStatus = "open"
	// MigrationDue waits for the next run, or for its incoming table to be complete.
	MigrationDue  MigrationStatus = "due"
	MigrationDone MigrationStatus = "done"
	// MigrationUndone ended because the source took its changes back.
	MigrationUndone MigrationStatus = "undone"
)

// Incoming is the progress of a rebuild.
type Incoming struct {
	Table    string `json:"table"`
	Rows     int64  `json:"rows"`
	Complete bool   `json:"complete"`
	// OldRows are those of the table that queries still read.
	OldRows int64 `json:"old_rows"`
	// Unfit counts the records that the old table could not take.
	Unfit int64 `json:"unfit"`
	// Stale is set if the old table is frozen, because its key is gone.
	Stale bool `json:"stale"`
}

// TableStatus is one table of a destination, as a target's tables subcommand prints it.
type TableStatus struct {
	Stream string `json:"stream"`
	// Status is live, rebuilding, migrating, stale, parked or dropped.
	Status string `json:"status"`
	// Parked says why, if that is its status.
	Parked *Parked `json:"parked,omitempty"`
	// Table is its name in the destination, if it has one yet.
	Table string `json:"table,omitempty"`
	// Rows counts the live rows, and may be an estimate.
	Rows int64 `json:"rows"`
	// Before is what queries relied on before any open window, and After what phase 2
	// leaves in use. Without a window they are equal. Either is nil where there is no such table.
	Before *Outline `json:"before"`
	After  *Outline `json:"after"`
}

// Outline is a table as a diagram shows it, by its names in the destination.
type Outline struct {
	Name    string          `json:"name"`
	Columns []OutlineColumn `json:"columns"`
	Key     []string        `json:"key"`
	// ForeignKeys name their table by its Outline's Name, and leave Schema empty.
	ForeignKeys []schemas.ForeignKey `json:"foreign_keys"`
}

// OutlineColumn is a column of an Outline.
type OutlineColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// ClockVariable names a file that holds an RFC 3339 time. While it is set, windows and notices go by that time.
const ClockVariable = "SEGUE_CLOCK_FILE"

// Now is the time for windows and notices. It reads the clock file at each call, so that a test can move it.
func Now() (time.Time, error) {
	path := os.Getenv(ClockVariable)
	if path == "" {
		return time.Now().UTC(), nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		var now time.Time
		if now, err = time.Parse(time.RFC3339, strings.TrimSpace(string(text))); err == nil {
			return now.UTC(), nil
		}
	}
	return time.Time{}, &protocol.Error{Code: protocol.ExitUsage, Err: fmt.Errorf("%s: %w", ClockVariable, err)}
}
