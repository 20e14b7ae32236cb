package load

import (
	"context"
	"errors"
	"io"
	"slices"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

func vetCommand(open Opener) command.Subcommand {
	return command.Subcommand{
		Name: "vet", Usage: "print as JSON each table that the input's SCHEMA messages may not load into; nothing is changed",
		Run: connected(open, reading, vetInput),
	}
}

// vetting plans shapes as a run would, to find all the tables that are someone else's before any is touched.
type vetting struct {
	planner  evolve.Planner
	catalog  *rehearsal
	tables   []*evolve.Table
	findings supervision.Findings
	// seen has the streams that have been planned.
	seen map[string]bool
}

func vetInput(ctx context.Context, c call) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	defer input.Close()
	v := vetting{catalog: newRehearsal(c.control.Dialect, io.Discard), seen: map[string]bool{}}
	v.planner = c.control.planner(ctx, c.settings, v.catalog.describe)
	if v.tables, _, err = c.control.ownedTables(ctx); err != nil {
		return err
	}
	for reader := protocol.NewReader(input, c.settings.MaxLineBytes); ; {
		m, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && m.Type == protocol.SchemaMessage {
			err = v.vet(evolve.Shape{Stream: m.Stream, Table: m.Table})
		}
		if err != nil {
			return err
		}
	}
	if err := v.vetIdle(ctx, c); err != nil {
		return err
	}
	return c.print(supervision.Checked{Findings: v.findings})
}

// vet passes over the refusal of a schema change, which parks one table and harms none.
func (v *vetting) vet(shape evolve.Shape) error {
	v.seen[shape.Stream] = true
	plan, err := v.planner.Plan(v.tables, shape)
	if _, notOwned := errors.AsType[evolve.NotOwned](err); notOwned {
		v.findings.Fail(err)
	}
	if protocol.CodeOf(err) == protocol.ExitDecision {
		return nil
	}
	v.catalog.imagine(plan.Steps...)
	for _, table := range []*evolve.Table{plan.Displaced, plan.Table} {
		if table != nil {
			v.tables = append(slices.DeleteFunc(v.tables, func(t *evolve.Table) bool { return t.Number == table.Number }), table)
		}
	}
	return err
}

// vetIdle covers the streams that a tap has no reason to announce: the parked ones, and those whose tables were taken over.
func (v *vetting) vetIdle(ctx context.Context, c call) error {
	_, state, err := c.control.checkpoint(ctx)
	if err != nil {
		return err
	}
	parked, err := c.control.parkings(ctx)
	for i := 0; i < len(parked) && err == nil; i++ {
		if p := parked[i]; p.Shape != nil && !v.seen[p.Stream] {
			err = v.vet(evolve.Shape{Stream: p.Stream, Table: p.Shape})
		}
	}
	if err != nil {
		return err
	}
	taken, err := c.control.takenTables(ctx, state, v.tables, parked)
	for _, claim := range taken {
		if !v.seen[claim.Table.Stream] {
			v.findings.Fail(v.planner.Adoption.RefuseTaken(claim))
		}
	}
	return err
}
