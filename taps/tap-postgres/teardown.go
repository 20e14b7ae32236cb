package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
)

// dropPatience is how long DropSlot waits for a reader that is just leaving.
const dropPatience = time.Second

// objects picks among a pipeline's slot and its publication.
type objects struct{ slot, publication bool }

// Teardown drops the pipeline's slot and publication, and names the slots that stay.
func (s *source) Teardown(ctx context.Context) error {
	p, err := s.findPublication(ctx)
	if err != nil {
		return err
	}
	existing, err := s.findSlot(ctx)
	if err != nil {
		return err
	}
	if s.belongsToAnother(p, existing) {
		return protocol.Errorf(protocol.ExitUsage, "slot %s belongs to another pipeline called %s, which loads %s, so nothing was dropped", s.name, s.options.Name, p.owner().loads()).
			WithRemedy("To drop it all the same, run: %s", dropCommand(s.name))
	}
	if err := s.drop(ctx, objects{slot: true, publication: true}, slotPatience); err != nil {
		return err
	}
	others, err := s.otherSlots(ctx)
	if err != nil {
		return err
	}
	for _, other := range others {
		f := other.finding()
		s.options.Log.Warn(f.Problem + ". " + f.Remedy)
	}
	if existing.exists || p.oid != 0 {
		return nil
	}
	if i := slices.IndexFunc(others, s.mayHaveBeenMeant); i >= 0 {
		return protocol.Errorf(protocol.ExitUsage, "pipeline %s has no slot, so nothing was dropped, and %s still holds the server's log", s.options.Name, others[i].Name).
			WithRemedy("If that is the one, give teardown the arguments that made it, --table too, or run: %s", dropCommand(others[i].Name))
	}
	s.options.Log.Info("there is no slot or publication to drop", "name", s.name)
	return nil
}

// mayHaveBeenMeant reports whether a teardown that found nothing of its own may have been mistyped for another slot.
func (s *source) mayHaveBeenMeant(other listedSlot) bool {
	claim := s.options.Claim
	return claim.FirstRun || claim.Unnamed && (other.owner.Marks == nil || claim.Matches(other.owner.Marks))
}

func (s *source) Provisioned() bool { return s.made != objects{} }

func (s *source) Unprovision(ctx context.Context) error { return s.drop(ctx, s.made, slotPatience) }

// DropSlot refuses what is not Segue's, and a slot that is being read.
func (s *source) DropSlot(ctx context.Context, name string, keepPublication bool) error {
	all, err := s.inventory(ctx)
	if err != nil {
		return err
	}
	// A publication here may share its name with another database's slot, which is then left alone.
	i := slices.IndexFunc(all, func(l listedSlot) bool { return l.Name == name && l.Database == s.database })
	if i < 0 {
		i = slices.IndexFunc(all, func(l listedSlot) bool { return l.Name == name })
	}
	if i < 0 {
		return protocol.Errorf(protocol.ExitUsage, "%q is not one of Segue's slots or publications", name).
			WithRemedy("Take a name from the list that segue slots SOURCE_URL prints.")
	}
	return s.inDatabase(ctx, all[i].Database, func(there *source) error {
		there.name = name
		return there.drop(ctx, objects{slot: all[i].Status != supervision.SlotMissing, publication: !keepPublication}, dropPatience)
	})
}

// drop removes those of the objects that exist. It leaves both if the slot stays in use.
func (s *source) drop(ctx context.Context, which objects, patience time.Duration) error {
	if which.slot {
		existing, err := s.awaitFreeSlot(ctx, patience)
		if err != nil {
			return err
		}
		if existing.exists {
			if err := s.dropSlot(ctx); err != nil {
				return fmt.Errorf("dropping slot %s: %w", s.name, err)
			}
			s.options.Log.Info("dropped the replication slot", "slot", s.name)
		}
	}
	p, err := s.findPublication(ctx)
	if err != nil || p.oid == 0 || !which.publication {
		return err
	}
	if err := s.administer(ctx, "DROP PUBLICATION "+quoteName(s.name)); err != nil {
		return err
	}
	s.options.Log.Info("dropped the publication", "publication", s.name)
	return nil
}
