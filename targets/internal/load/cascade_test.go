package load

import "testing"

// FuzzParseCascade requires of an accepted message what the loader relies on.
func FuzzParseCascade(f *testing.F) {
	f.Add(`{"keys":[[1]],"steps":[{"stream":"c","columns":["p"],"action":"delete"},{"stream":"g","columns":["c"],"action":"set_null","parent":"c","references":["id"]}]}`)
	f.Add(`{"keys":[[1,2]],"set":{"p":3},"steps":[{"stream":"c","columns":["p"],"action":"update"}]}`)
	f.Add(`{"keys":[[1]],"steps":[]}`)
	f.Fuzz(func(t *testing.T, line string) {
		cascade, err := parseCascade([]byte(line))
		if err != nil {
			return
		}
		for _, key := range cascade.Keys {
			if len(key) == 0 || len(key) != len(cascade.Steps[0].Columns) {
				t.Errorf("a key has %d values for the columns %q", len(key), cascade.Steps[0].Columns)
			}
		}
		for _, step := range cascade.Steps[1:] {
			if len(step.References) != len(step.Columns) {
				t.Errorf("%q refer to %q", step.Columns, step.References)
			}
		}
	})
}
