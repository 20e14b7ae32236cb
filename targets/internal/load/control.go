package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"segue/protocol"
	"segue/schemas"
	"segue/targets/internal/evolve"
)

// controlFormat is the version of the control tables. docs/destinations.md describes them.
const controlFormat = 1

// lockWait is long enough for a server to notice that the previous run was killed.
const lockWait = 3 * time.Second

// controlTable lists its columns as "name type".
type controlTable struct {
	name         string
	columns, key []string
}

var (
	formatTable    = controlTable{"format", []string{"version int64"}, nil}
	pipelinesTable = controlTable{"pipelines", []string{"pipeline text", "run int64", "state text", "committed_at timestamptz(6)"}, []string{"pipeline"}}
	tablesTable    = controlTable{"tables", []string{"pipeline text", "number int64", "stream text", "definition text"}, []string{"pipeline", "number"}}
	historyTable   = controlTable{"schema_history", []string{
		"pipeline text", "number int64", "changed_at timestamptz(6)", "table_name text", "change text",
		"column_name text", "from_value text", "to_value text", "risk text", "action text",
	}, []string{"pipeline", "number"}}
	rejectedTable   = controlTable{"rejected", []string{"pipeline text", "rejected_at timestamptz(6)", "stream text", "line int64", "reason text", "record text"}, nil}
	migrationsTable = controlTable{"migrations", []string{"pipeline text", "number int64", "definition text"}, []string{"pipeline", "number"}}
	requestsTable   = controlTable{"migration_requests", []string{"pipeline text", "request text"}, nil}
	journalTable    = controlTable{"journal", []string{"pipeline text", "plan text", "progress text"}, []string{"pipeline"}}
)

// control is one pipeline's rows in the control tables.
type control struct {
	*Destination
	pipeline string
	// exists is false for a destination that was never loaded and is only being read.
	exists bool
}

// readControl looks at the control tables without making them.
func readControl(ctx context.Context, d *Destination, pipeline string) (*control, error) {
	c := &control{Destination: d, pipeline: pipeline}
	found, err := d.Dialect.Describe(ctx, c.name(formatTable))
	if err != nil || found == nil {
		return c, err
	}
	var format int
	if err := d.Conn.QueryRowContext(ctx, c.spell(formatTable, "SELECT coalesce(max(version), 0) FROM @")).Scan(&format); err != nil {
		return nil, fmt.Errorf("read %s: %w", c.name(formatTable), err)
	}
	if format > controlFormat {
		return nil, protocol.Errorf(protocol.ExitUsage, "the destination's control tables have format %d, and this version of Segue knows format %d", format, controlFormat).
			WithRemedy("Upgrade Segue.")
	}
	c.exists = format > 0
	return c, nil
}

// lockControl takes the pipeline's lock, and makes the control tables if there are none.
func lockControl(ctx context.Context, d *Destination, pipeline string) (*control, error) {
	if err := waitForLock(ctx, d, pipelineLock(pipeline)); err != nil {
		return nil, err
	}
	c, err := readControl(ctx, d, pipeline)
	if err != nil || c.exists {
		return c, err
	}
	if err := waitForLock(ctx, d, setupLock); err != nil {
		return nil, err
	}
	if c, err = readControl(ctx, d, pipeline); err == nil && !c.exists {
		err = c.inTransaction(ctx, func() error { return c.create(ctx) })
	}
	if err != nil {
		return nil, err
	}
	return c, d.Session.Unlock(ctx, setupLock)
}

// setupLock is held while control tables are made, which all pipelines share.
const setupLock = "the control tables"

func pipelineLock(pipeline string) string { return "pipeline " + pipeline }

func waitForLock(ctx context.Context, d *Destination, name string) error {
	for deadline := time.Now().Add(lockWait); ; time.Sleep(25 * time.Millisecond) {
		if locked, err := d.Session.TryLock(ctx, name); locked || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return errHeld(ctx, d.Session, name)
		}
	}
}

// create ends with the row that says that the tables exist. Where DDL commits by
// itself, a run that was killed may have left some of them.
func (c *control) create(ctx context.Context) error {
	tables := []controlTable{pipelinesTable, tablesTable, historyTable, rejectedTable, migrationsTable, requestsTable, backfillsTable, parkedTable, formatTable}
	if c.Autocommit != nil {
		tables = append(tables, journalTable)
	}
	for _, table := range tables {
		if err := c.createTable(ctx, table); err != nil {
			return err
		}
	}
	c.exists = true
	return c.insert(ctx, formatTable, controlFormat)
}

func (c *control) createTable(ctx context.Context, table controlTable) error {
	step := evolve.CreateTable{Table: c.name(table), Key: table.key}
	for _, column := range table.columns {
		name, spelled, _ := strings.Cut(column, " ")
		var t schemas.Type
		if err := t.UnmarshalText([]byte(spelled)); err != nil {
			return err
		}
		step.Columns = append(step.Columns, evolve.Definition{Name: name, Type: c.Types.Store(t, "")})
	}
	if err := c.alter(ctx, step); err != nil && (c.Autocommit == nil || !c.Autocommit.Repeated(err)) {
		return fmt.Errorf("create %s: %w", step.Table, err)
	}
	return nil
}

// inTransaction leaves a failed transaction for Session.Close to roll back.
func (c *control) inTransaction(ctx context.Context, work func() error) error {
	if err := c.Session.Begin(ctx); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err := c.Conn.ExecContext(ctx, "COMMIT")
	return err
}

func (c *control) name(table controlTable) evolve.Name {
	return evolve.Name{Schema: c.ControlSchema, Table: evolve.ControlPrefix + table.name}
}

// spell puts the table in place of @, and the dialect's placeholders in place of ?.
func (c *control) spell(table controlTable, query string) string {
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = c.Dialect.Placeholder(i) + parts[i]
	}
	return strings.Replace(strings.Join(parts, ""), "@", c.quoteTable(c.name(table)), 1)
}

func (c *control) exec(ctx context.Context, table controlTable, query string, args ...any) (changed int64, err error) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
	result, err := c.Conn.ExecContext(ctx, c.spell(table, query), args...)
	if err != nil {
		return 0, fmt.Errorf("write %s: %w", c.name(table), err)
	}
	return result.RowsAffected()
}

func (c *control) insert(ctx context.Context, table controlTable, values ...any) error {
	var names []string
	for _, column := range table.columns {
		name, _, _ := strings.Cut(column, " ")
		names = append(names, c.Dialect.Quote(name))
	}
	_, err := c.exec(ctx, table, "INSERT INTO @ ("+strings.Join(names, ", ")+") VALUES (?"+strings.Repeat(", ?", len(values)-1)+")", values...)
	return err
}

// query reads the pipeline's rows; its one parameter is the pipeline's name.
func (c *control) query(ctx context.Context, table controlTable, query string, scan func(*sql.Rows) error) error {
	if !c.exists {
		return nil
	}
	if err := Query(ctx, c.Conn, scan, c.spell(table, query), c.pipeline); err != nil {
		return fmt.Errorf("read %s: %w", c.name(table), err)
	}
	return nil
}

// checkpoint returns the latest run's number, or 0, and the committed state, or nil.
func (c *control) checkpoint(ctx context.Context) (run int64, state []byte, err error) {
	err = c.query(ctx, pipelinesTable, "SELECT run, state FROM @ WHERE pipeline = ?", func(rows *sql.Rows) error {
		return rows.Scan(&run, &state)
	})
	if err == nil && state != nil && !json.Valid(state) {
		err = protocol.Errorf(protocol.ExitUsage, "the state in %s is not JSON", c.name(pipelinesTable)).
			WithRemedy("Replace it with the state set command, or remove it with state reset.")
	}
	return run, state, err
}

// beginRun fences out every earlier run. The caller holds the lock and a transaction.
func (c *control) beginRun(ctx context.Context) error {
	changed, err := c.exec(ctx, pipelinesTable, "UPDATE @ SET run = run + 1 WHERE pipeline = ?", c.pipeline)
	if err != nil {
		return err
	}
	if changed > 0 {
		return c.recordOwners(ctx)
	}
	return c.insert(ctx, pipelinesTable, c.pipeline, 1, nil, nil)
}

var errFenced = protocol.Errorf(protocol.ExitLocked, "a later run of this pipeline has begun, or another pipeline has taken over one of its tables").
	WithRemedy("This run wrote nothing after that. Leave the pipeline to the later one.")

// saveState stores state, which may be nil, provided that run is still the latest.
func (c *control) saveState(ctx context.Context, run int64, state []byte) error {
	changed, err := c.exec(ctx, pipelinesTable, "UPDATE @ SET state = ?, committed_at = ? WHERE pipeline = ? AND run = ?", nullable(state), c.now(), c.pipeline, run)
	if err == nil && changed == 0 {
		return errFenced
	}
	return err
}

// replaceState stores a state that no tap sent, and fences out the runs that started from the old one.
func (c *control) replaceState(ctx context.Context, state []byte) error {
	return c.inTransaction(ctx, func() error {
		if err := c.beginRun(ctx); err != nil {
			return err
		}
		_, err := c.exec(ctx, pipelinesTable, "UPDATE @ SET state = ? WHERE pipeline = ?", nullable(state), c.pipeline)
		return err
	})
}

func nullable(text []byte) any {
	if text == nil {
		return nil
	}
	return string(text)
}

func (c *control) tables(ctx context.Context) (tables []*evolve.Table, err error) {
	err = c.query(ctx, tablesTable, "SELECT number, definition FROM @ WHERE pipeline = ? ORDER BY number", func(rows *sql.Rows) error {
		table, definition := new(evolve.Table), []byte(nil)
		if err := rows.Scan(&table.Number, &definition); err != nil {
			return err
		}
		tables = append(tables, table)
		return json.Unmarshal(definition, table)
	})
	return tables, err
}

func (c *control) saveTable(ctx context.Context, table *evolve.Table) error {
	definition, err := json.Marshal(table)
	if err = errors.Join(err, c.forgetTable(ctx, table.Number)); err != nil {
		return err
	}
	return c.insert(ctx, tablesTable, c.pipeline, table.Number, table.Stream, string(definition))
}

func (c *control) forgetTable(ctx context.Context, number int64) error {
	_, err := c.exec(ctx, tablesTable, "DELETE FROM @ WHERE pipeline = ? AND number = ?", c.pipeline, number)
	return err
}
