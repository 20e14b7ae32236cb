// Package load is the engine of every target: it reads a Singer stream, folds
// records by key, evolves tables, and commits rows together with the STATE after them.
package load

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"segue/protocol/command"
	"segue/protocol/sqlrows"
	"segue/targets/internal/evolve"
	"segue/targets/internal/value"
)

// Settings are a target's settings, with their defaults filled in.
type Settings struct {
	command.Endpoint
	Schema          string        `json:"schema"`
	Name            string        `json:"name"`
	HardDelete      bool          `json:"hard_delete"`
	DeleteMarker    string        `json:"delete_marker"`
	SchemaChanges   evolve.Policy `json:"schema_changes"`
	OnDrop          string        `json:"on_drop"`
	OnTruncate      string        `json:"on_truncate"`
	OnInvalidRecord string        `json:"on_invalid_record"`
	OnNUL           string        `json:"on_nul"`
	MaxLineBytes    int           `json:"max_line_bytes"`

	WindowDays int                 `json:"migration_window_days"`
	Migrations evolve.Declarations `json:"migrations"`

	AdoptTables map[string]bool `json:"adopt_tables"`
	Variants
}

// Opener connects to a destination. When readOnly is set it must create nothing.
type Opener func(ctx context.Context, settings Settings, readOnly bool) (*Destination, error)

// Destination is one connection to a database. The engine uses it from one goroutine.
type Destination struct {
	// Conn runs the statements that all databases spell alike.
	Conn    *sql.Conn
	Session Session
	Dialect Dialect
	Views   Views
	Writer  Writer
	Types   value.Types
	Naming  evolve.Naming
	// ControlSchema holds the control tables.
	ControlSchema string
	// Server is spelled as schemas.Identity.Server.
	Server string
	// MaxColumns, if set, is the most that a table can have.
	MaxColumns int
	// StoresNUL is set if text may hold U+0000.
	StoresNUL bool
	// DefersKeys is set if a new table's key is best built after its first copy.
	DefersKeys bool
	// HasVariants is set if MeltanoLabs and PipelineWise have targets for this database, whose tables are adopted.
	HasVariants bool
	// TimeLayout spells a time in UTC as the server reads it. It is RFC 3339 if empty.
	TimeLayout string
	// Mailbox is set where a run's transaction keeps out all other writers. It is a directory for their requests.
	Mailbox string
	// Autocommit is nil where DDL takes part in the open transaction.
	Autocommit Autocommit
}

// Autocommit is what the engine needs of a destination whose DDL commits by itself.
type Autocommit interface {
	// Vet refuses, before any of them runs, steps that could not be finished.
	Vet(ctx context.Context, steps []evolve.Step) error
	// Repeated reports whether err is how a statement fails that has already taken effect.
	// Every DDL statement must either fail in that way or do no harm when it runs twice.
	Repeated(err error) bool
}

// Session is locks and transactions.
type Session interface {
	// TryLock takes a named lock if it is free. The lock must not outlive the process.
	TryLock(ctx context.Context, name string) (bool, error)
	Unlock(ctx context.Context, name string) error
	// Begin opens the transaction that the engine ends with COMMIT.
	Begin(ctx context.Context) error
	// Alter runs the DDL of one step, and may undo it and run it again if it cannot get its locks.
	Alter(ctx context.Context, step func() error) error
	// Close rolls back what is not committed, then gives up the locks.
	Close() error
}

// Dialect spells SQL and reads the catalog.
type Dialect interface {
	Comparer
	Eraser
	// Quote spells an identifier, and Placeholder a statement's nth parameter, from 1.
	Quote(identifier string) string
	Placeholder(n int) string
	// Describe returns nil if nothing has the name.
	Describe(ctx context.Context, name evolve.Name) (*evolve.Existing, error)
	// HasTables reports whether there is any table or view where the pipeline could load.
	HasTables(ctx context.Context) (bool, error)
	// Statements is called just before a step runs, so it sees what earlier steps did.
	Statements(ctx context.Context, step evolve.Step) ([]Statement, error)
	// Refusal explains an error that no retry would mend, and is empty for any other.
	Refusal(err error) string
}

// Views finds views in the catalog.
type Views interface {
	// Readers returns the views whose own query has a use.
	Readers(ctx context.Context, use evolve.Use) ([]evolve.Name, error)
	// Marked returns the views that are named as previews are, and have mark in their query.
	Marked(ctx context.Context, mark string) ([]evolve.Name, error)
}

// Statement is one statement of a step.
type Statement struct {
	SQL string `json:"sql"`
	// Purpose completes "cannot ...", as in "carry over the view v". If it is
	// set, a refusal is the user's to decide on.
	Purpose string `json:"purpose,omitempty"`
}

// Writer moves rows in bulk. No two of the rows have the same key.
type Writer interface {
	// Upsert inserts or replaces rows by key, or appends them where there is no key.
	Upsert(ctx context.Context, rows *Rows) error
	// Delete removes rows by key. Where there is no key, each row takes one equal
	// live row, of the newest version. If mark is set the rows stay, and the last
	// of rows.Columns is the value for their _sdc_deleted_at.
	Delete(ctx context.Context, rows *Rows, mark bool) error
	// Join runs an UPDATE or DELETE in which source, once, stands for a table of the rows, and
	// returns how many rows it changed. These rows may share a key.
	Join(ctx context.Context, rows *Rows, statement func(source string) string) (int64, error)
}

func (d *Destination) quoteTable(name evolve.Name) string {
	if name.Schema == "" {
		return d.Dialect.Quote(name.Table)
	}
	return d.Dialect.Quote(name.Schema) + "." + d.Dialect.Quote(name.Table)
}

// now is the time as a statement gives it to the server.
func (d *Destination) now() string {
	return time.Now().UTC().Truncate(time.Microsecond).Format(cmp.Or(d.TimeLayout, time.RFC3339Nano))
}

// Query calls scan for each row of a query's result.
func Query(ctx context.Context, conn *sql.Conn, scan func(*sql.Rows) error, query string, args ...any) error {
	return sqlrows.Each(ctx, conn, query, args, scan)
}
