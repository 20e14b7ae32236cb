package load

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// Checker is a Session that can tell what a run would lack. It changes nothing.
type Checker interface {
	// Check takes the schemas that a run would create tables in, and the tables that earlier runs made.
	Check(ctx context.Context, schemas []string, tables []evolve.Name) (supervision.Findings, error)
}

func checkCommand(open Opener) command.Subcommand {
	return command.Subcommand{
		Name: "check", Usage: "print as JSON what a run would lack; nothing is changed",
		Flags: []cli.Flag{&cli.StringSliceFlag{Name: "source-schema", Usage: "expect tables from the source's `SCHEMA`", KeepSpace: true}},
		Run:   connected(open, reading, printFindings),
	}
}

func printFindings(ctx context.Context, c call) error {
	var checked supervision.Checked
	checker, ok := c.control.Session.(Checker)
	if !ok {
		return c.print(checked)
	}
	schemas := []string{c.control.Naming.Schema}
	if c.control.Naming.KeepsSchemas {
		schemas = c.StringSlice("source-schema")
	}
	for _, source := range c.StringSlice("source-schema") {
		if mapped := c.control.Naming.Mapping[source]; mapped != "" {
			schemas = append(slices.DeleteFunc(slices.Clone(schemas), func(s string) bool { return s == source && c.control.Naming.KeepsSchemas }), mapped)
		}
	}
	if !c.control.exists {
		schemas = append(schemas, c.control.ControlSchema)
	}
	tables, err := c.control.tables(ctx)
	if err != nil {
		return err
	}
	var names []evolve.Name
	for _, table := range tables {
		if !table.Dropped && !table.Aside {
			names = append(names, table.Names()...)
		}
	}
	if checked.Findings, err = checker.Check(ctx, slices.Compact(slices.Sorted(slices.Values(schemas))), names); err != nil {
		return err
	}
	return c.print(checked)
}

func printLastCommit(ctx context.Context, c call) (err error) {
	var last supervision.LastCommit
	if _, last.State, err = c.control.checkpoint(ctx); err != nil {
		return err
	}
	parked, err := c.control.parkings(ctx)
	if err != nil {
		return err
	}
	last.Parked = listParked(parked)
	err = c.control.query(ctx, pipelinesTable, "SELECT committed_at FROM @ WHERE pipeline = ? AND committed_at IS NOT NULL", func(rows *sql.Rows) error {
		// A driver's time is scanned into text as RFC 3339, which is how SQLite stores it.
		var text string
		if err := rows.Scan(&text); err != nil {
			return err
		}
		at, err := time.Parse(time.RFC3339Nano, text)
		last.Time = at.UTC()
		return err
	})
	if err != nil {
		return err
	}
	return c.print(last)
}
