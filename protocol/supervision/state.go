package supervision

import "encoding/json"

// TapState is what others may know of the state of one of Segue's taps.
type TapState struct {
	// Epoch is empty for any other tap's state.
	Epoch string
	// Server is as in schemas.Identity.
	Server string
	// Position is empty unless the log was read.
	Position string
	// Handled is the ID of the last request that the tap has taken, and Refused has its latest refusals.
	Handled int64
	Refused []Refusal
	Tables  []TableState
	Parts   []Part
}

// TableState is one table of a TapState.
type TableState struct {
	Stream, Method string
	ID             string `json:"table_id"`
	Source         TableName
	// FirstName, if set, keeps the table selected through its renames.
	FirstName    *TableName `json:"first_name"`
	Shape, Named int64
	// Stale, Cascaded, Pass and Backfills are set while some of the table is yet to be read.
	Stale     string
	Cascaded  string
	Pass      *struct{ Rows int64 }
	Backfills []string
	// Filter, Omitted and Hashed are set if rows or columns are kept back.
	Filter          string
	Omitted, Hashed []string
}

// IsGuarded reports whether the tap keeps anything of the table back.
func (t TableState) IsGuarded() bool { return t.Filter != "" || len(t.Omitted)+len(t.Hashed) > 0 }

// TableName is a table's place in its source.
type TableName struct{ Schema, Name string }

func (n TableName) String() string { return n.Schema + "." + n.Name }

// ReadState returns the zero TapState for another tap's state, or for none.
func ReadState(state []byte) TapState {
	var saved struct{ Segue TapState }
	if json.Unmarshal(state, &saved) != nil {
		return TapState{}
	}
	return saved.Segue
}

// Streams returns those that table, as schema.table or a bare name, stands for. Unlike NamesStream,
// it need not guess where a schema's name ends.
func (s TapState) Streams(table string) (streams []string) {
	for _, t := range s.Tables {
		if table == t.Source.Name || table == t.Source.String() {
			streams = append(streams, t.Stream)
		}
	}
	return streams
}

// RequestProgress returns the ID of the last request that a tap has taken, and the streams that it has yet to finish reading.
func RequestProgress(state []byte) (handled int64, unfinished []string) {
	saved := ReadState(state)
	for _, t := range saved.Tables {
		if t.Stale != "" || t.Cascaded != "" || t.Pass != nil || len(t.Backfills) > 0 {
			unfinished = append(unfinished, t.Stream)
		}
	}
	return saved.Handled, unfinished
}

// RefusalOf returns why a tap refused a recent request. It is empty for any other.
func RefusalOf(state []byte, id int64) string {
	for _, refusal := range ReadState(state).Refused {
		if refusal.ID == id {
			return refusal.Reason
		}
	}
	return ""
}

// PartsOf returns the parts that a state lists: all of them in a plan's last state, and its own in a part's.
func PartsOf(state []byte) []Part { return ReadState(state).Parts }
