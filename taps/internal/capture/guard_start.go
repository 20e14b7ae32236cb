package capture

import "slices"

// applyNewGuards gives logged tables the guards that the settings have gained since the state was saved.
// The first round drains the log before it acts on the catalog, and would send those changes unguarded.
func (e *engine) applyNewGuards() error {
	for _, s := range e.streams {
		if s.Method != LogBased || !s.Live() {
			continue
		}
		table := s.withFields(s.Source)
		l, err := s.resolve(table)
		// The settings may name a column that the log has yet to add. If they are wrong, the round says so.
		if err != nil || !l.guardsMoreThan(s.layout) {
			continue
		}
		l.Method = s.Method
		if err := s.adopt(table, l); err != nil {
			return err
		}
	}
	return nil
}

// guardsMoreThan counts any change of the filter, since the log cannot be held against one that the settings have lost.
func (l layout) guardsMoreThan(old layout) bool {
	gains := func(now, before []string) bool {
		return slices.ContainsFunc(now, func(id string) bool { return !slices.Contains(before, id) })
	}
	return gains(l.Omitted, old.Omitted) || gains(l.Hashed, old.Hashed) || gains(l.Removed, old.Removed) ||
		l.Filter != old.Filter || l.Allowed != nil && old.Allowed == nil
}
