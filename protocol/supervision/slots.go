package supervision

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Claimant tells a tap where its rows go, so that two pipelines of one name cannot share a slot.
type Claimant struct {
	// Destination is for people to read. It has no user name or password.
	Destination string `json:"destination,omitempty"`
	// Marks each identify the destination in one way, such as by its address or by its server's id.
	// One may change, as with a new host name, while another stays. There are none if the destination is not known.
	Marks []string `json:"marks,omitempty"`
	// FirstRun is set if the pipeline is known never to have committed a state to this destination.
	FirstRun bool `json:"first_run,omitempty"`
	// Unnamed is set if the pipeline's name was derived from the arguments of sync.
	Unnamed bool `json:"unnamed,omitempty"`
}

// Mark adds a digest of facts that together identify the destination.
func (c *Claimant) Mark(facts ...string) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", facts))
	c.Marks = append(c.Marks, fmt.Sprintf("%x", digest[:8]))
}

// Matches reports whether any of the marks is one of the claimant's.
func (c Claimant) Matches(marks []string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return slices.Contains(c.Marks, mark) })
}

// Slot is what one pipeline keeps on a source: a replication slot, a publication of the same name, or both.
// A tap's slots subcommand prints an array of them.
type Slot struct {
	Name     string `json:"name"`
	Database string `json:"database"`
	Pipeline string `json:"pipeline"`
	// Destination is empty unless a run has recorded it.
	Destination string     `json:"destination,omitempty"`
	Status      SlotStatus `json:"status"`
	// Publication is nil if the database cannot be looked into.
	Publication *bool `json:"publication,omitempty"`
	// LagBytes is the log that the pipeline has yet to confirm, and RetainedBytes all that the server keeps for the slot.
	LagBytes      *int64 `json:"lag_bytes,omitempty"`
	RetainedBytes *int64 `json:"retained_bytes,omitempty"`
}

// SlotStatus says whether a slot holds log, and whether it is being read.
type SlotStatus string

// The statuses.
const (
	SlotActive SlotStatus = "active"
	SlotIdle   SlotStatus = "idle"
	// SlotLost is a slot that the server has invalidated.
	SlotLost SlotStatus = "lost"
	// SlotMissing is the status of a publication that has no slot.
	SlotMissing SlotStatus = "missing"
)
