package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// backfillsTable holds numbered requests. The latest row stays, emptied, so that no number is used twice.
var backfillsTable = controlTable{"backfills", []string{"pipeline text", "number int64", "request text"}, []string{"pipeline", "number"}}

func backfillCommand(open Opener) command.Subcommand {
	return command.Subcommand{
		Name: "backfill", Usage: "store the request on stdin for the runner, and print it with its number", Run: connected(open, beside, addBackfill),
	}
}

func pendingCommand(open Opener) command.Subcommand {
	return command.Subcommand{
		Name: "pending", Usage: "print the backfills that wait and the parked tables as JSON", Run: connected(open, reading, printPending),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "lost", Usage: "also look for tables that are gone", DisableDefaultText: true}},
	}
}

func addBackfill(ctx context.Context, c call) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	defer input.Close()
	var r supervision.Request
	if err := json.NewDecoder(input).Decode(&r); err != nil || r.Stream == "" {
		return protocol.Errorf(protocol.ExitBadInput, `the input is not a request, such as {"stream": "public-orders"}`)
	}
	if !c.control.exists {
		return protocol.Errorf(protocol.ExitUsage, "nothing has been loaded into this destination").WithRemedy("Run the pipeline first.")
	}
	// Numbers must become visible in order, since a tap passes over all below the last that it took.
	if err := waitForLock(ctx, c.control.Destination, "the backfills of "+pipelineLock(c.control.pipeline)); err != nil {
		return err
	}
	err = c.control.inTransaction(ctx, func() error {
		_, state, err := c.control.checkpoint(ctx)
		if err != nil {
			return err
		}
		queue, err := c.control.tidyBackfills(ctx, state)
		if err != nil {
			return err
		}
		r.ID = max(queue.last, queue.handled) + 1
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		return c.control.insert(ctx, backfillsTable, c.control.pipeline, r.ID, string(text))
	})
	if err != nil {
		return err
	}
	return c.print(r)
}

// backfillQueue is the stored requests, as a state divides them.
type backfillQueue struct {
	waiting       []supervision.Request
	last, handled int64
	// spent is set if some are stored that the state has handled.
	spent bool
}

func (c *control) backfills(ctx context.Context, state []byte) (q backfillQueue, err error) {
	q.handled = supervision.ReadState(state).Handled
	err = c.query(ctx, backfillsTable, "SELECT number, request FROM @ WHERE pipeline = ? ORDER BY number", func(rows *sql.Rows) error {
		var text []byte
		if err := rows.Scan(&q.last, &text); err != nil || text == nil {
			return err
		}
		if q.last <= q.handled {
			q.spent = true
			return nil
		}
		q.waiting = append(q.waiting, supervision.Request{})
		return json.Unmarshal(text, &q.waiting[len(q.waiting)-1])
	})
	return q, err
}

// tidyBackfills is backfills, and removes those that are handled. It needs a transaction.
func (c *control) tidyBackfills(ctx context.Context, state []byte) (backfillQueue, error) {
	q, err := c.backfills(ctx, state)
	if err != nil || !q.spent {
		return q, err
	}
	newest := min(q.handled, q.last)
	if _, err = c.exec(ctx, backfillsTable, "DELETE FROM @ WHERE pipeline = ? AND number < ?", c.pipeline, newest); err == nil {
		_, err = c.exec(ctx, backfillsTable, "UPDATE @ SET request = NULL WHERE pipeline = ? AND number = ?", c.pipeline, newest)
	}
	return q, err
}

func printPending(ctx context.Context, c call) error {
	run, state, err := c.control.checkpoint(ctx)
	if err != nil {
		return err
	}
	queue, err := c.control.backfills(ctx, state)
	if err != nil {
		return err
	}
	parked, err := c.control.parkings(ctx)
	if err != nil {
		return err
	}
	pending := supervision.Pending{Requests: queue.waiting, Parked: listParked(parked)}
	if c.Bool("lost") {
		tables, err := c.control.tables(ctx)
		if err != nil {
			return err
		}
		if pending.Lost, err = c.control.surelyLost(ctx, tables, parked, run); err != nil {
			return err
		}
		for _, left := range abandoned(tables, parked, state, false) {
			pending.Lost = append(pending.Lost, left.stream)
		}
	}
	return c.print(pending)
}

// surelyLost looks twice, because a live run may be renaming a table.
func (c *control) surelyLost(ctx context.Context, tables []*evolve.Table, parked []*parking, run int64) (streams []string, err error) {
	first, err := c.lostTables(ctx, tables, parked, run)
	if err != nil || len(first) == 0 {
		return nil, err
	}
	if changing, err := c.hasJournal(ctx); changing || err != nil {
		return nil, err
	}
	if tables, parked, err = c.inventory(ctx); err != nil {
		return nil, err
	}
	second, err := c.lostTables(ctx, tables, parked, run)
	for _, table := range second {
		if slices.ContainsFunc(first, func(t *evolve.Table) bool { return t.Name == table.Name }) {
			streams = append(streams, table.Stream)
		}
	}
	return streams, err
}

// lostTables returns the tables that are gone, or that lack rows which run did not ask for. Parked ones must wait.
func (c *control) lostTables(ctx context.Context, tables []*evolve.Table, parked []*parking, run int64) (lost []*evolve.Table, err error) {
	for _, table := range tables {
		if table.Dropped || table.Aside || parkingOf(parked, table.Number) != nil {
			continue
		}
		isLost := table.Incomplete && table.RequestedIn != run
		for _, name := range table.Names() {
			existing, err := c.Dialect.Describe(ctx, name)
			if err != nil {
				return nil, err
			}
			isLost = isLost || existing == nil || existing.WasReplaced()
		}
		if isLost {
			lost = append(lost, table)
		}
	}
	return lost, nil
}
