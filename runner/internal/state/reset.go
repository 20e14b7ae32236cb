package state

import "encoding/json"

// Reset returns the state from which a tap copies every table again. That is none at all, unless one of our
// taps keeps values back: only the old state knows the renamed and the new columns that must stay out.
func Reset(state []byte) ([]byte, error) {
	top, _ := fields(state)
	old := top["segue"]
	if old == nil {
		old = top["replaced"]
	}
	var saved struct {
		Guarded            []json.RawMessage
		ExcludesNewColumns bool `json:"excludes_new_columns"`
		Tables             []struct{ Omitted, Hashed []string }
	}
	_ = json.Unmarshal(old, &saved) // What cannot be read has no guards to keep.
	guards := len(saved.Guarded) > 0 || saved.ExcludesNewColumns
	for _, table := range saved.Tables {
		guards = guards || len(table.Omitted)+len(table.Hashed) > 0
	}
	if !guards {
		return nil, nil
	}
	return json.Marshal(object{"bookmarks": []byte("{}"), "replaced": old})
}
