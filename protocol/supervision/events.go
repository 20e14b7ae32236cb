// Package supervision is what the runner and Segue's own taps and targets say to each other.
// Its JSON is versioned by segue_protocol; its Go names are not a stable API.
package supervision

import (
	"encoding/json"
	"time"

	"segue/protocol"
)

// Control is one line that the runner writes to a supervised tap's stdin.
type Control struct {
	// Committed is a state that the destination has made durable.
	Committed json.RawMessage `json:"committed,omitempty"`
	// Requests have come since the tap started.
	Requests []Request `json:"requests,omitempty"`
}

// Begun is what a target's begin subcommand prints.
type Begun struct {
	// Run fences out every earlier run. Pass it to the target as --run.
	Run int64 `json:"run"`
	// State is the destination's last committed state, if it has one.
	State json.RawMessage `json:"state,omitempty"`
	// Requests go to the tap as --requests.
	Requests []Request `json:"requests,omitempty"`
	// Parts are how far those of the state's plan got. They go to the tap as --parts.
	Parts []Part `json:"parts,omitempty"`
	// Ahead is set if a table has a later shape or name than State knows of. The tap then gets --reaffirm.
	Ahead bool `json:"ahead,omitempty"`
}

// Request asks a tap to copy a table again.
type Request struct {
	// ID, if not 0, rises from one request to the next. The tap passes over those that its state says it has taken.
	ID     int64  `json:"id,omitempty"`
	Stream string `json:"stream"`
	Reason string `json:"reason"`
	// Where, in the source's language, limits it to some rows.
	Where string `json:"where,omitempty"`
}

// Refusal says why a tap will not act on a Request.
type Refusal struct {
	ID     int64  `json:"id"`
	Reason string `json:"reason"`
}

// Event is one line of a supervised program's stderr.
type Event struct {
	Time time.Time `json:"time"`
	// Level is DEBUG, INFO, WARN or ERROR.
	Level   string `json:"level"`
	Message string `json:"msg,omitempty"`
	// Attrs are the log record's attributes.
	Attrs map[string]string `json:"attrs,omitempty"`
	// Progress comes from a tap while it copies.
	Progress *Progress `json:"progress,omitempty"`
	// Loaded comes from a target after each commit, with the counts of that commit alone.
	Loaded []Loaded `json:"loaded,omitempty"`
	// Failure is the last event of a program that fails. Message says what happened.
	Failure *Failure `json:"failure,omitempty"`
	// SlotCreated names what a tap made on the source that teardown removes.
	SlotCreated string `json:"slot_created,omitempty"`
	// PublicationCreated comes with SlotCreated, unless the publication was there before the run.
	PublicationCreated bool     `json:"publication_created,omitempty"`
	Refused            *Refusal `json:"refused,omitempty"`
	// Parked comes from a target as it starts and after each commit that changes it, and lists them all.
	Parked []Parked `json:"parked,omitempty"`
	// Finished is set by a tap that has closed its stdout. A wrapper script may still hold it open.
	Finished bool `json:"finished,omitempty"`
	// GaveWay is set by a target that fails only to let readers pass, so that the run may begin again.
	GaveWay bool `json:"gave_way,omitempty"`
	// Behind is set by a tap that stops before it has caught up.
	Behind bool `json:"behind,omitempty"`
}

// Progress is how far the copy of one table has come.
type Progress struct {
	Stream string `json:"stream"`
	Rows   int64  `json:"rows"`
	// Total is an estimate, or 0 when there is none.
	Total int64 `json:"total"`
	Done  bool  `json:"done,omitempty"`
}

// Loaded counts what was committed for one stream.
type Loaded struct {
	Stream        string `json:"stream"`
	Upserted      int64  `json:"upserted"`
	Deleted       int64  `json:"deleted"`
	Rejected      int64  `json:"rejected"`
	SchemaChanges int64  `json:"schema_changes"`
}

// Failure is the exit code and remedy of an Error.
type Failure struct {
	Code   protocol.ExitCode `json:"code"`
	Remedy string            `json:"remedy,omitempty"`
}
