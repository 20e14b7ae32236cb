package supervise

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/connector"
	"segue/runner/internal/state"
)

// keepsSlots reports whether a tap keeps a slot on its source for each pipeline.
func keepsSlots(tap *connector.Program) bool { return tap.Ours && tap.Name == "tap-postgres" }

// claiming returns the tap with the argument that tells it whose slot it may use. If the
// destination cannot be asked, it returns the error, and a tap that knows only its address.
func (s *Session) claiming(ctx context.Context, tap, target *connector.Program) (*connector.Program, error) {
	if !keepsSlots(tap) {
		return tap, nil
	}
	claimant, err := s.claimant(ctx, target)
	text, _ := json.Marshal(claimant) // only strings and booleans
	return tap.With("--claimant=" + string(text)), err
}

// claimant identifies the destination. Another maker's target cannot be asked, so the place of its state stands for it.
func (s *Session) claimant(ctx context.Context, target *connector.Program) (c supervision.Claimant, err error) {
	c.Unnamed = s.Pipeline.Unnamed
	holder, err := s.storeOf(target).holder(ctx)
	if err != nil {
		return c, err
	}
	if holder == nil {
		c.Destination, c.FirstRun = target.Name+" with its state in "+s.Pipeline.StatePath, !state.EverWritten(s.Pipeline.StatePath)
		c.Mark("file", s.Pipeline.StatePath)
		return c, nil
	}
	settings := s.Pipeline.Target
	if !target.Ours {
		settings = *s.Pipeline.StateKeeper
	}
	if c.Destination = settings.Address(); c.Destination != "" {
		if schema := settings.Config["schema"]; schema != nil {
			c.Destination += fmt.Sprintf(", schema %v", schema)
		}
		c.Mark("address", c.Destination)
	}
	stored, err := s.askPipelines(ctx, holder)
	if err != nil {
		return c, err
	}
	c.Mark("server", stored.Server, stored.ControlSchema)
	c.FirstRun = stored.Find(fmt.Sprint(holder.Config["name"])) == nil
	return c, nil
}

// CheckSource returns the tables that a first run would read, and the source's identity. The tap must be ours.
func (s *Session) CheckSource(ctx context.Context) (checked supervision.Checked, err error) {
	tap, err := s.find(ctx, s.Pipeline.Tap)
	if err == nil {
		err = inquire(ctx, tap, nil, []string{"check", "--exactly-once"}, &checked, &supervision.Findings{})
	}
	return checked, err
}

// Slots lists what Segue keeps on the source's server, for all pipelines. The tap must be ours.
func (s *Session) Slots(ctx context.Context) (slots []supervision.Slot, err error) {
	tap, err := s.find(ctx, s.Pipeline.Tap)
	if err != nil {
		return nil, err
	}
	answer, err := tap.Call(ctx, nil, "slots")
	if err == nil {
		err = json.Unmarshal(answer, &slots)
	}
	return slots, err
}

// HasSlot reports whether the source is known to keep a slot for this pipeline and this destination.
func (s *Session) HasSlot(ctx context.Context) bool {
	tap, err := s.find(ctx, s.Pipeline.Tap)
	if err != nil || !keepsSlots(tap) {
		return false
	}
	// A source that cannot list its slots may still be copied, and the run reports one that is down.
	var slots []supervision.Slot
	err = inquire(ctx, tap, nil, []string{"slots"}, &slots, &supervision.Findings{})
	return err == nil && slices.ContainsFunc(slots, func(slot supervision.Slot) bool {
		// A derived name has the destination in it.
		return slot.Pipeline == s.Pipeline.Name && slot.Status != supervision.SlotMissing &&
			(s.Pipeline.Unnamed || slot.Destination == s.Pipeline.Target.Address())
	})
}

// DropSlot removes one of Slots, with its publication.
func (s *Session) DropSlot(ctx context.Context, name string) error {
	tap, err := s.find(ctx, s.Pipeline.Tap)
	if err == nil {
		_, err = tap.Call(ctx, nil, "slots", "--drop="+name)
	}
	return err
}

// teardownTap returns the tap and the state by which it knows its own slot. A destination
// that is down or gone must not keep a slot from being dropped, so its address then has to do.
func (s *Session) teardownTap(ctx context.Context, tap *connector.Program) (_ *connector.Program, saved []byte, err error) {
	if !keepsSlots(tap) {
		return tap, nil, nil
	}
	target, err := s.find(ctx, s.Pipeline.Target)
	if err != nil {
		return nil, nil, protocol.Errorf(protocol.CodeOf(err), "cannot tell which slot is this pipeline's: %w", err).
			WithRemedy("segue slots SOURCE_URL lists the slots, and its --drop removes one.")
	}
	if tap, err = s.claiming(ctx, tap, target); err == nil {
		saved, err = s.storeOf(target.Quiet()).read(ctx)
	}
	if err != nil {
		s.Log.Info("going on without the pipeline's state", "cause", err.Error())
	}
	return tap, saved, ctx.Err()
}

// slotWatch notes whether a job's tap makes a slot.
type slotWatch struct {
	tap     *connector.Program
	created atomic.Pointer[supervision.Event]
}

// watchForSlot must come before the job starts.
func watchForSlot(j *job) *slotWatch {
	w := &slotWatch{tap: j.tap}
	j.tap = j.tap.With()
	j.tap.Overhear(func(event supervision.Event) {
		if event.SlotCreated != "" {
			w.created.Store(&event)
		}
	})
	return w
}

// hasRows reports whether a state counts on rows that were loaded, which only the slot can keep current.
func hasRows(saved []byte) bool {
	return slices.ContainsFunc(supervision.ReadState(saved).Tables, func(t supervision.TableState) bool {
		return t.Stale == "" && (t.Pass == nil || t.Pass.Rows > 0)
	})
}

// dropIfUnused removes the slot that a failed job made, if nothing that was committed depends on it.
// before is the state that the job started from. After exit 6 the slot may be a later run's.
func (w *slotWatch) dropIfUnused(ctx context.Context, st *store, before []byte, failure error) {
	created := w.created.Load()
	if created == nil || failure == nil || protocol.CodeOf(failure) == protocol.ExitLocked || ctx.Err() != nil {
		return
	}
	if after, err := st.read(ctx); err != nil || !sameState(before, after) && hasRows(after) {
		return
	}
	args := []string{"slots", "--drop=" + created.SlotCreated}
	if !created.PublicationCreated {
		args = append(args, "--keep-publication")
	}
	// The tap has removed the slot itself if it failed before its first state, and then the name is unknown.
	switch _, err := w.tap.Quiet().Call(ctx, nil, args...); {
	case err == nil:
		st.log.Info("nothing was loaded, so the new slot was dropped again", "slot", created.SlotCreated)
	case protocol.CodeOf(err) != protocol.ExitUsage:
		st.log.Warn("cannot remove the slot that this run made; segue teardown removes it", "cause", err.Error())
	}
}
