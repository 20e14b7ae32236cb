package capture

import (
	"context"
	"encoding/json"
	"os"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
)

// SlotSource is a Provisioner that keeps a slot for each pipeline, which holds the server's log until it is dropped.
type SlotSource interface {
	// CheckClaim refuses Options.Claim if the slot is another pipeline's. It changes nothing.
	CheckClaim(ctx context.Context) error
	// MentionUnusedSlots warns of the slots that were made for this destination, in a run that reads no log.
	MentionUnusedSlots(ctx context.Context)
	// Provisioned reports whether this connection has made a slot or what goes with it, and Unprovision removes just that.
	Provisioned() bool
	Unprovision(ctx context.Context) error
	// Slots lists those of all pipelines on the server.
	Slots(ctx context.Context) ([]supervision.Slot, error)
	// DropSlot removes one that Slots lists, with its publication unless that is to be kept.
	DropSlot(ctx context.Context, name string, keepPublication bool) error
}

// Claim is all that tells this pipeline from another of the same name.
type Claim struct {
	supervision.Claimant
	// Lineage is the state's, or the one that a run with no state begins.
	Lineage string
	// Resumed is set if the run was given a state, and Position is the one in it.
	Resumed  bool
	Position string
	// Handover is set for a first run whose start_from names a place in the log. That is the user's word that the slot is now this pipeline's.
	Handover bool
}

// meltanoEnvironment is set by Meltano, which keeps a state for each of its environments.
const meltanoEnvironment = "MELTANO_ENVIRONMENT"

// readClaim follows restore. It returns nil for a survey, which only looks.
func (e *engine) readClaim(in *command.Invocation, saved state) (*Claim, error) {
	if e.survey.active() {
		return nil, nil
	}
	claim := &Claim{Lineage: e.checkpoint.Lineage, Handover: e.startsInThePast()}
	for _, given := range []*checkpoint{saved.Segue, saved.replaced} {
		if given != nil {
			claim.Resumed, claim.Position = true, given.Position
		}
	}
	if in.IsSet("claimant") {
		if err := json.Unmarshal([]byte(in.String("claimant")), &claim.Claimant); err != nil {
			return nil, protocol.Errorf(protocol.ExitUsage, "--claimant: %w", err)
		}
	} else if environment := os.Getenv(meltanoEnvironment); environment != "" {
		claim.Destination = "Meltano's environment " + environment
		claim.Mark(meltanoEnvironment, environment)
	}
	return claim, nil
}

func (e *engine) checkClaim(ctx context.Context) error {
	if source, ok := e.source.(SlotSource); ok {
		return source.CheckClaim(ctx)
	}
	return nil
}

func (e *engine) mentionUnusedSlots(ctx context.Context) {
	if source, ok := e.source.(SlotSource); ok {
		source.MentionUnusedSlots(ctx)
	}
}

func (t Tap) teardown(ctx context.Context, in *command.Invocation) error {
	e, err := t.newEngine(in)
	if err != nil {
		return err
	}
	source, err := e.connect(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	if provisioner, ok := source.(Provisioner); ok {
		return provisioner.Teardown(ctx)
	}
	in.Log.Info("this source keeps nothing for a pipeline")
	return nil
}

func (t Tap) slotsCommand() command.Subcommand {
	return command.Subcommand{
		Name: "slots", Usage: "print as JSON the slots and publications that Segue keeps on the server",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "drop", Usage: "remove the slot and the publication called `NAME` instead"},
			&cli.BoolFlag{Name: "keep-publication", Hidden: true},
		},
		Run: func(ctx context.Context, in *command.Invocation) error {
			return t.withSource(ctx, in, func(source Source, _ Options) error { return manageSlots(ctx, in, source) })
		},
	}
}

func manageSlots(ctx context.Context, in *command.Invocation, source Source) error {
	keeper, keepsSlots := source.(SlotSource)
	switch {
	case !keepsSlots && in.IsSet("drop"):
		return protocol.Errorf(protocol.ExitUsage, "Segue keeps no slots on this kind of source")
	case !keepsSlots:
		return json.NewEncoder(in.Stdout).Encode([]supervision.Slot{})
	case in.IsSet("drop"):
		return keeper.DropSlot(ctx, in.String("drop"), in.Bool("keep-publication"))
	}
	slots, err := keeper.Slots(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(in.Stdout).Encode(slots)
}
