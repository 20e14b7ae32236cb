package supervision

import "cmp"

// Parked is a table whose messages are passed over until its schema change has been decided on.
type Parked struct {
	Stream string `json:"stream"`
	Reason string `json:"reason"`
	// PublicReason stands in for a Reason that has the server's own words, which may quote a row.
	PublicReason string `json:"public_reason,omitempty"`
	Remedy       string `json:"remedy,omitempty"`
	// Retry is set once the source has changed the table in a way that a new begin may accept.
	Retry bool `json:"retry,omitempty"`
}

// Cause is the reason in a form that quotes no row, for readers who may have no right to the data.
func (p Parked) Cause() string { return cmp.Or(p.PublicReason, p.Reason) }

// Pending is what a target's pending subcommand prints.
type Pending struct {
	// Requests are those that the stored state has not handled, oldest first.
	Requests []Request `json:"requests,omitempty"`
	Parked   []Parked  `json:"parked,omitempty"`
	// Lost names the streams that a new begin would have copied again. It is filled only under --lost.
	Lost []string `json:"lost,omitempty"`
}
