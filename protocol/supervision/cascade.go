package supervision

import "encoding/json"

// Action is what a foreign key does to the rows that refer to a deleted or changed parent.
type Action string

// The actions. A foreign key that only restricts has the empty one.
const (
	DeleteRows Action = "delete"
	SetNull    Action = "set_null"
	UpdateRows Action = "update"
)

// Cascade is a CASCADE message. It has the target repeat what foreign keys did in a source whose log leaves
// that out. Only the destination still knows which rows referred to a deleted parent.
type Cascade struct {
	Type   string `json:"type"`
	Stream string `json:"stream"`
	// Keys are the parents' old values, in the order of the first step's columns and spelled as in a RECORD.
	Keys [][]json.RawMessage `json:"keys"`
	// Set has, for UpdateRows, the new values of the columns that changed. There is then one key and one step.
	Set map[string]json.RawMessage `json:"set,omitempty"`
	// Steps start with the one for the rows that hold Keys. The others repeat until they find no more rows.
	Steps []CascadeStep `json:"steps"`
}

// CascadeStep is one foreign key of a Cascade.
type CascadeStep struct {
	Stream  string   `json:"stream"`
	Version int64    `json:"version"`
	Columns []string `json:"columns"`
	Action  Action   `json:"action"`
	// Caseless is set if text is compared without regard to case. All of it is then ASCII.
	Caseless bool `json:"caseless,omitempty"`
	// Parent and References are set on all but the first step, which apply to the children of the rows deleted from Parent.
	Parent     string   `json:"parent,omitempty"`
	References []string `json:"references,omitempty"`
}
