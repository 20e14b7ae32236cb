package load

import "slices"

// Where returns the rows whose flag is as wanted.
func (r *Rows) Where(flags []bool, wanted bool) *Rows {
	some := *r
	some.picks = nil
	for i, p := range r.picks {
		if flags[i] == wanted {
			some.picks = append(some.picks, p)
		}
	}
	return &some
}

// KeysOnly returns the rows with no other columns than their key's.
func (r *Rows) KeysOnly() *Rows {
	keys := *r
	keys.Columns, keys.fields = nil, nil
	for i, column := range r.Columns {
		if slices.Contains(r.Key, column.Name) {
			keys.Columns, keys.fields = append(keys.Columns, column), append(keys.fields, r.fields[i])
		}
	}
	return &keys
}
