package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/supervision"
)

// ownerPrefix starts the line of a publication's comment that holds its owner. A slot can have no comment.
const ownerPrefix = "Segue: "

// maxFormerMarks bounds the comment of a pipeline whose destination keeps moving.
const maxFormerMarks = 16

// owner says whose a slot and its publication are. A pipeline's name is not enough, since two may have the same.
type owner struct {
	Pipeline string `json:"pipeline"`
	// Destination and Marks are a supervision.Claimant's. A bare pipe knows neither.
	Destination string   `json:"destination,omitempty"`
	Marks       []string `json:"marks,omitempty"`
	// Lineage identifies the pipeline by its state, which moves with a destination that is restored elsewhere.
	Lineage string `json:"lineage,omitempty"`
	// Former are the latest marks of destinations that the slot has left for a copy of theirs.
	Former []string `json:"former,omitempty"`
}

// parseOwner returns the zero owner if a comment names none.
func parseOwner(comment string) owner {
	for line := range strings.Lines(comment) {
		var found owner
		if text, ours := strings.CutPrefix(line, ownerPrefix); ours && json.Unmarshal([]byte(text), &found) == nil {
			return found
		}
	}
	return owner{}
}

// addTo returns comment with this owner in place of any other. What an administrator wrote there stays.
func (o owner) addTo(comment string) string {
	lines := slices.DeleteFunc(strings.Split(comment, "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, ownerPrefix) })
	text, _ := json.Marshal(o) // only strings
	return strings.Join(append(lines, ownerPrefix+string(text)), "\n")
}

// claimedOwner is this pipeline, without its lineage.
func (s *source) claimedOwner() owner {
	claimed := owner{Pipeline: s.options.Name}
	if claim := s.options.Claim; claim != nil {
		claimed.Destination, claimed.Marks = claim.Destination, claim.Marks
	}
	return claimed
}

func (s *source) commentOnPublication(comment string) string {
	return fmt.Sprintf("COMMENT ON PUBLICATION %s IS %s", quoteName(s.name), quoteText(comment))
}

// recordOwner follows a claim that was accepted. A bare pipe leaves a known destination on record.
func (s *source) recordOwner(ctx context.Context) error {
	p, err := s.findPublication(ctx)
	claimed := s.claimedOwner()
	if err != nil || s.options.Claim == nil || !p.alterable || claimed.Marks == nil && p.owner().Marks != nil {
		return err
	}
	if claimed.Marks != nil {
		claimed.Lineage = s.options.Claim.Lineage
		recorded := p.owner()
		if recorded.Marks != nil && !s.options.Claim.Matches(recorded.Marks) {
			recorded.Former = append(recorded.Former, recorded.Marks...)
			s.options.Log.Warn(fmt.Sprintf("this destination took over slot %s from %s, which can no longer use it. If both are needed, give one a name of its own", s.name, recorded.loads()))
		}
		former := slices.DeleteFunc(recorded.Former, func(mark string) bool { return slices.Contains(claimed.Marks, mark) })
		claimed.Former = former[max(0, len(former)-maxFormerMarks):]
	}
	if comment := claimed.addTo(p.comment); comment != p.comment {
		return s.administer(ctx, s.commentOnPublication(comment))
	}
	return nil
}

// CheckClaim refuses a slot that feeds another destination, and a second slot for a sync that was typed differently.
func (s *source) CheckClaim(ctx context.Context) error {
	if s.options.Claim == nil || s.options.Claim.Handover {
		return nil
	}
	p, err := s.findPublication(ctx)
	if err != nil {
		return err
	}
	existing, err := s.findSlot(ctx)
	if err != nil {
		return err
	}
	if s.belongsToAnother(p, existing) {
		return protocol.Errorf(protocol.ExitUsage, "slot %s belongs to another pipeline called %s, which loads %s", s.name, s.options.Name, p.owner().loads()).
			WithRemedy("Give this pipeline a name of its own, with name in its file or --name. Or, if the other one is no longer needed, run: %s", dropCommand(s.name))
	}
	if existing.exists || !s.options.Claim.Unnamed || s.options.Claim.Position != "" {
		return nil
	}
	others, err := s.otherSlots(ctx)
	for _, other := range others {
		if other.Status != supervision.SlotMissing && s.options.Claim.Matches(other.owner.Marks) {
			return protocol.Errorf(protocol.ExitUsage, "pipeline %s already has slot %s for this source and destination, and these arguments would make a second", other.Pipeline, other.Name).
				WithRemedy("To continue it with these arguments, add --name %s. For a second pipeline beside it, give --name a new name.", other.Pipeline)
		}
	}
	return err
}

func (o owner) loads() string { return cmp.Or(o.Destination, "another destination") }

func (s *source) belongsToAnother(p publication, existing slot) bool {
	claim, recorded := s.options.Claim, p.owner()
	switch {
	case recorded.Marks == nil:
		// No destination is on record, as after a bare pipe. Yet the slot has served some run, and none of this pipeline's.
		// A derived name needs no such proof, since the destination is part of it.
		return claim.FirstRun && !claim.Unnamed && existing.exists && p.alterable && p.hasTables
	case claim.Matches(recorded.Marks):
		return false
	case !claim.Resumed:
		// With no state and no known destination this may be a full refresh. It confirms nothing, so it costs the owner nothing.
		return claim.Marks != nil
	case recorded.Lineage != "":
		return claim.Lineage != recorded.Lineage || s.isLeftBehind(p, existing)
	default:
		// An administrator wrote the record. Only a run that was let in has a position under this publication.
		at, err := parsePosition(claim.Position)
		return err != nil || at.publication != p.oid
	}
}

// isLeftBehind tells a second copy of the owner's destination from the owner at a new address, which has the same lineage.
// The copy is one that the slot has left and moved past, or one that last read a slot which has since been made again for another.
func (s *source) isLeftBehind(p publication, existing slot) bool {
	claim := s.options.Claim
	if claim.Marks == nil || !existing.exists {
		return false
	}
	former := claim.Matches(p.owner().Former)
	at, err := parsePosition(claim.Position)
	if err != nil {
		return former
	}
	return at.publication != p.oid || former && at.lsn < existing.confirmed
}
