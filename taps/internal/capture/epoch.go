package capture

import (
	"crypto/rand"
	"encoding/json"
	"strings"

	"segue/protocol"
	"segue/protocol/command"
)

// newCheckpoint returns the checkpoint of a pipeline's first run.
func newCheckpoint() *checkpoint {
	epoch := strings.ToLower(rand.Text()[:12])
	return &checkpoint{Format: stateFormat, Epoch: epoch, Lineage: epoch, Tables: []*tracked{}, Guarded: []guardRecord{}}
}

// nextEpoch returns the checkpoint that replaces c when its ids and its position can no longer be
// used: after --full-refresh, a restore of the source, or an accepted change of source. It keeps
// only what must outlive all three. c is nil on a first run.
func (c *checkpoint) nextEpoch() *checkpoint {
	next := newCheckpoint()
	if c != nil {
		next.Former = c.formerStreams()
		next.Lineage, next.Guarded = c.Lineage, append(next.Guarded, c.guardsForNextEpoch()...)
		next.Erasures = c.erasures()
	}
	return next
}

// readState returns the state that a run starts from. Under --full-refresh that is an empty one,
// which replaces the state that was given.
func readState(in *command.Invocation) (state, error) {
	var saved state
	value, err := readFlagFile(in, "state", protocol.LastState)
	if err == nil {
		saved, err = parseState(value)
	}
	if saved.Segue != nil {
		saved.Segue.upgrade()
	}
	if err == nil && saved.Segue == nil && saved.Reset != nil {
		saved.Reset.upgrade()
		return state{replaced: saved.Reset}, nil
	}
	if !in.Bool("full-refresh") {
		return saved, err
	}
	if err != nil {
		// A full refresh is the way out of a corrupt state.
		in.Log.Warn("starting over without the old state", "cause", err.Error())
		return state{replaced: salvageLineage(value)}, nil
	}
	return state{replaced: saved.Segue}, nil
}

// salvageLineage returns a checkpoint that has only the lineage of an unusable state, or nil.
func salvageLineage(value json.RawMessage) *checkpoint {
	var head struct {
		Segue struct{ Epoch, Lineage string }
	}
	_ = json.Unmarshal(value, &head) // a field that cannot be read stays empty
	found := &checkpoint{Epoch: head.Segue.Epoch, Lineage: head.Segue.Lineage}
	if found.upgrade(); found.Lineage == "" {
		return nil
	}
	return found
}
