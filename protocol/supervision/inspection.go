package supervision

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"segue/protocol"
)

// Finding is something that a check found wrong.
type Finding struct {
	// Side is "source" or "destination". The runner sets it.
	Side string `json:"side,omitempty"`
	// Blocks is set if a run would fail. Otherwise it is a warning.
	Blocks  bool   `json:"blocks"`
	Problem string `json:"problem"`
	// Remedy has a line for each way of mending it.
	Remedy string `json:"remedy,omitempty"`
}

// Findings gathers what is wrong, so that all of it can be told at once.
type Findings []Finding

// Block adds a problem that would fail a run.
func (f *Findings) Block(problem string, remedies ...string) {
	*f = append(*f, Finding{Blocks: true, Problem: problem, Remedy: strings.Join(remedies, "\n")})
}

// Warn adds a problem that a run can live with.
func (f *Findings) Warn(problem string, remedies ...string) {
	*f = append(*f, Finding{Problem: problem, Remedy: strings.Join(remedies, "\n")})
}

// Fail adds an error, with its remedy, unless it is nil.
func (f *Findings) Fail(err error) {
	if coded, ok := errors.AsType[*protocol.Error](err); ok {
		f.Block(err.Error(), coded.Remedy)
	} else if err != nil {
		f.Block(err.Error())
	}
}

// Blocking leaves out the warnings.
func (f Findings) Blocking() Findings {
	return slices.DeleteFunc(slices.Clone(f), func(one Finding) bool { return !one.Blocks })
}

// Err joins all that blocks into one error that starts with subject, or returns nil.
func (f Findings) Err(subject string) error {
	var problems, remedies []string
	for _, one := range f.Blocking() {
		problems, remedies = append(problems, one.Problem), append(remedies, one.Remedy)
	}
	if problems == nil {
		return nil
	}
	return protocol.Errorf(protocol.ExitUsage, "%s: %s", subject, strings.Join(problems, "; ")).WithRemedy("%s", strings.Join(remedies, "\n"))
}

// Checked is what the check subcommand of a tap or target prints.
type Checked struct {
	// Server, which is spelled as in the state, and Tables come from a tap alone.
	Server   string      `json:"server,omitempty"`
	Tables   []TablePlan `json:"tables,omitempty"`
	Findings Findings    `json:"findings,omitempty"`
}

// TablePlan is how a run would read one table.
type TablePlan struct {
	Schema string   `json:"schema"`
	Table  string   `json:"table"`
	Key    []string `json:"key"`
	Method string   `json:"method"`
	// ReplicationKeys are the columns that INCREMENTAL goes by.
	ReplicationKeys []string `json:"replication_keys,omitempty"`
	// Wanted is the method in the settings, if the table cannot have it, and Fallback says why.
	Wanted   string `json:"wanted,omitempty"`
	Fallback string `json:"fallback,omitempty"`
}

// SourceStatus is what a tap's status subcommand prints.
type SourceStatus struct {
	Tables []TablePhase `json:"tables"`
	// Reachable is false if the source could not be asked. The reason is logged as a warning.
	Reachable bool `json:"reachable"`
	// Log is nil where no log is read.
	Log *LogStatus `json:"log,omitempty"`
	// Findings say if the source is not the database that the state was saved on.
	Findings Findings `json:"findings,omitempty"`
}

// Phase is how far a tap has come with a table.
type Phase string

// The phases.
const (
	PhaseWaiting     Phase = "waiting"
	PhaseCopying     Phase = "copying"
	PhaseBackfilling Phase = "backfilling"
	// PhaseStreaming is for a table that the log keeps current, and PhaseCopied for any other that is complete.
	PhaseStreaming Phase = "streaming"
	PhaseCopied    Phase = "copied"
	// PhaseParked comes from the destination, and overrides the tap's phase.
	PhaseParked Phase = "parked"
)

// TablePhase is what a state says of one table.
type TablePhase struct {
	Stream string `json:"stream"`
	Method string `json:"method,omitempty"`
	Phase  Phase  `json:"phase"`
	// Detail says why it waits, how far its copy has come, or where its bookmark is.
	Detail string `json:"detail,omitempty"`
	// LastCopy is when its latest whole copy began, or it was truncated.
	LastCopy time.Time `json:"last_copy,omitzero"`
}

// LogStatus compares a saved position with the source's log. What the source cannot tell is nil.
type LogStatus struct {
	// LagBytes is the log after the position, whichever tables it is about.
	LagBytes *int64 `json:"lag_bytes,omitempty"`
	// Slot holds RetainedBytes of log on the server, which gives it up beyond LimitBytes.
	Slot          string `json:"slot,omitempty"`
	SlotActive    bool   `json:"slot_active,omitempty"`
	RetainedBytes *int64 `json:"retained_bytes,omitempty"`
	LimitBytes    *int64 `json:"limit_bytes,omitempty"`
	// Lost says why the log cannot be continued from the position.
	Lost     string   `json:"lost,omitempty"`
	Findings Findings `json:"findings,omitempty"`
}

// LastCommit is what a target's status subcommand prints.
type LastCommit struct {
	Time  time.Time       `json:"time,omitzero"`
	State json.RawMessage `json:"state,omitempty"`
	// Parked are the tables that lack changes which the state has passed.
	Parked []Parked `json:"parked,omitempty"`
}

// PipelineStatus is how a pipeline stands, as segue status prints it.
type PipelineStatus struct {
	Pipeline string `json:"pipeline"`
	// LastRun is when a run last committed a state.
	LastRun time.Time       `json:"last_run,omitzero"`
	Tables  []TableStanding `json:"tables"`
	// SourceDown is set if one of our taps could not ask its source.
	SourceDown bool        `json:"source_down"`
	Log        *LogStatus  `json:"log,omitempty"`
	Migrations []Migration `json:"migrations"`
	// Parked tables are among the Findings too.
	Parked   []Parked `json:"parked,omitempty"`
	Findings Findings `json:"findings"`
}

// TableStanding joins what the tap and the target know of a table.
type TableStanding struct {
	TablePhase
	// Table is the stream's table in the destination. Only Segue's targets tell it.
	Table string `json:"table,omitempty"`
	// Rows counts the live rows in the destination, and is nil where that cannot be asked.
	Rows *int64 `json:"rows,omitempty"`
	// LastRun is zero for a table that waits, since runs bring it nothing.
	LastRun time.Time `json:"last_run,omitzero"`
}
