package load

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// partsTable has the progress of each part of the latest plan. The first plan makes it.
var partsTable = controlTable{"parts", []string{"pipeline text", "number int64", "run int64", "progress text"}, []string{"pipeline", "number"}}

// partsGrace is how long a run waits for the parts that it has fenced out to roll back.
const partsGrace = 15 * time.Second

func partsCommands(open Opener) command.Subcommand {
	return command.Subcommand{Name: "parts", Usage: "read or open the plan of a copy that is split into parts", Commands: []command.Subcommand{
		{Name: "show", Usage: "print the latest plan, and how far each part has got, as JSON", Run: connected(open, reading, printPlan)},
		{
			Name: "open", Usage: "let the parts that the stored state lists run, and print the plan", Run: connected(open, owning, openPlan),
			Flags: []cli.Flag{&cli.Int64Flag{Name: "planned-in", Usage: "the run, `N`, that stored the state"}},
		},
	}}
}

func printPlan(ctx context.Context, c call) error {
	plan, err := c.control.latestPlan(ctx)
	if err != nil {
		return err
	}
	return c.print(plan)
}

func (c *control) latestPlan(ctx context.Context) (plan supervision.Plan, err error) {
	plan.Parts = []supervision.Part{}
	if found, err := c.Dialect.Describe(ctx, c.name(partsTable)); found == nil || err != nil {
		return plan, err
	}
	err = c.query(ctx, partsTable, "SELECT run, progress FROM @ WHERE pipeline = ? ORDER BY number", func(rows *sql.Rows) error {
		var progress []byte
		if err := rows.Scan(&plan.Run, &progress); err != nil {
			return err
		}
		plan.Parts = append(plan.Parts, supervision.Part{})
		return json.Unmarshal(progress, &plan.Parts[len(plan.Parts)-1])
	})
	if err != nil {
		return plan, err
	}
	run, state, err := c.checkpoint(ctx)
	if plan.Open = len(plan.Parts) > 0 && run == plan.Run; plan.Open {
		plan.State = state
	}
	return plan, err
}

// openPlan comes after the run that planned has ended, so no change from the log is written beside a part.
func openPlan(ctx context.Context, c call) error {
	run, state, err := c.control.checkpoint(ctx)
	if err != nil {
		return err
	}
	if run != c.Int64("planned-in") {
		return errFenced
	}
	if parts := supervision.PartsOf(state); len(parts) > 0 {
		if err := c.control.createOnDemand(ctx, partsTable); err != nil {
			return err
		}
		if err := c.control.inTransaction(ctx, func() error { return c.storeParts(ctx, run, parts) }); err != nil {
			return err
		}
	}
	return printPlan(ctx, c)
}

// createOnDemand makes a control table that only some pipelines need, unless it exists.
func (c *control) createOnDemand(ctx context.Context, table controlTable) error {
	if err := waitForLock(ctx, c.Destination, setupLock); err != nil {
		return err
	}
	found, err := c.Dialect.Describe(ctx, c.name(table))
	if err == nil && found == nil {
		err = c.inTransaction(ctx, func() error { return c.createTable(ctx, table) })
	}
	if err != nil {
		return err
	}
	return c.Session.Unlock(ctx, setupLock)
}

// storeParts replaces the last plan. It leaves to the plain run the tables whose rows may need more than writing.
func (c call) storeParts(ctx context.Context, run int64, parts []supervision.Part) error {
	tables, parked, err := c.control.inventory(ctx)
	if err != nil {
		return err
	}
	if _, err := c.control.exec(ctx, partsTable, "DELETE FROM @ WHERE pipeline = ?", c.control.pipeline); err != nil {
		return err
	}
	for _, part := range parts {
		for i, share := range part.Shares {
			if !slices.ContainsFunc(tables, func(t *evolve.Table) bool {
				return t.Stream == share.Stream && !t.Aside && !t.Muted && t.Rebuild == nil && parkingOf(parked, t.Number) == nil
			}) {
				part.Shares[i].Left = "its table is parked, deprecated or being rebuilt"
				c.Log.Info("left to the plain run", "stream", share.Stream, "part", part.Number, "reason", part.Shares[i].Left)
			}
		}
		progress, err := json.Marshal(part)
		if err != nil {
			return err
		}
		if err := c.control.insert(ctx, partsTable, c.control.pipeline, part.Number, run, string(progress)); err != nil {
			return err
		}
	}
	return nil
}

// closePlan fences out the parts of the stored state's plan, if it has one, and returns their final progress.
func (c *control) closePlan(ctx context.Context) ([]supervision.Part, error) {
	_, state, err := c.checkpoint(ctx)
	planned := supervision.PartsOf(state)
	if err != nil {
		return nil, err
	}
	if len(planned) == 0 {
		return nil, c.forgetRanges(ctx)
	}
	c.takeTurns()
	if err := c.inTransaction(ctx, func() error { return c.beginRun(ctx) }); err != nil {
		return nil, err
	}
	// A part that is still running can commit nothing now, but its row locks would be in the way.
	brief, cancel := context.WithTimeout(ctx, partsGrace)
	defer cancel()
	for _, part := range planned {
		name := partLock(c.pipeline, part.Number)
		locked, err := awaitLock(ctx, c.Session, name, brief.Done())
		if locked {
			err = c.Session.Unlock(ctx, name)
		}
		if err != nil {
			return nil, err
		}
	}
	plan, err := c.latestPlan(ctx)
	return plan.Parts, err
}

// forgetRanges takes the key ranges out of a plan that the state has gone beyond. The keys may have been hashed since.
func (c *control) forgetRanges(ctx context.Context) error {
	plan, err := c.latestPlan(ctx)
	if err != nil {
		return err
	}
	for _, part := range plan.Parts {
		if !slices.ContainsFunc(part.Shares, func(share supervision.Share) bool { return len(share.Ranges) > 0 }) {
			continue
		}
		// Without its id, the part cannot pass for finished if the plan's state is ever restored.
		part.Plan = ""
		for i := range part.Shares {
			part.Shares[i].Ranges = nil
		}
		progress, err := json.Marshal(part)
		if err != nil {
			return err
		}
		const update = "UPDATE @ SET progress = ? WHERE pipeline = ? AND number = ?"
		if _, err := c.exec(ctx, partsTable, update, string(progress), c.pipeline, part.Number); err != nil {
			return err
		}
	}
	return nil
}

func partLock(pipeline string, number int) string {
	return fmt.Sprintf("part %d of %s", number, pipelineLock(pipeline))
}

// awaitLock tries for a lock until giveUp is closed.
func awaitLock(ctx context.Context, s Session, name string, giveUp <-chan struct{}) (bool, error) {
	for {
		if locked, err := s.TryLock(ctx, name); locked || err != nil {
			return locked, err
		}
		select {
		case <-giveUp:
			return false, ctx.Err()
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// takeTurns keeps a busy part from starving the others where only one can write at a time.
func (c *control) takeTurns() {
	if c.Mailbox != "" {
		c.Session = turnTaker{c.Session}
	}
}

// turnTaker holds a lock while it waits to begin, so that one who has just committed cannot begin again first.
type turnTaker struct{ Session }

func (t turnTaker) Begin(ctx context.Context) error {
	const turn = "the next turn"
	if _, err := awaitLock(ctx, t.Session, turn, ctx.Done()); err != nil {
		return err
	}
	if err := t.Session.Begin(ctx); err != nil {
		return err
	}
	return t.Unlock(ctx, turn)
}
