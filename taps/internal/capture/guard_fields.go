package capture

import (
	"slices"

	"segue/protocol"
)

// closeFields applies a catalog and new_columns to the fields inside a document.
func (r *resolver) closeFields(s *Stream) error {
	own := s.settings
	for _, name := range own.deselected {
		if name != DocumentColumn && !slices.Contains(r.table.Key, name) && !slices.Contains(r.Removed, name) {
			r.Removed = append(r.Removed, name)
		}
	}
	slices.Sort(r.Removed)
	if s.engine.settings.NewColumns != "exclude" {
		return nil
	}
	// No catalog says which fields a collection has, so a new one can be told only from a list of the others.
	promotion := s.promotion()
	sentAsBefore := func(s *Stream) bool { return s.Predates || s.KeepsNewFields }
	if r.KeepsNewFields = sentAsBefore(s) || promotion.listed == nil && slices.ContainsFunc(s.engine.streams, sentAsBefore); r.KeepsNewFields {
		s.engine.explain(r.table.QualifiedName() + " is sent with all its fields, as before, in spite of new_columns. " +
			"To keep new ones out, list the wanted fields in promote, and run with --full-refresh")
		return nil
	}
	if promotion.listed == nil && (promotion.inferred || !slices.Contains(r.Omitted, DocumentColumn)) {
		return protocol.Errorf(protocol.ExitUsage, "%s: new_columns is exclude, but nothing says which fields its documents have so far", r.table.QualifiedName()).
			WithRemedy("List the fields that may be sent in promote, or remove new_columns.")
	}
	for _, column := range r.table.Columns {
		r.Allowed = append(r.Allowed, column.Name)
	}
	slices.Sort(r.Allowed)
	return nil
}

// redacts reports whether anything is removed or hashed inside the document.
func (l fieldLayout) redacts() bool { return l.Redaction != "" || l.Removed != nil || l.Allowed != nil }

// closedFieldsChanged reports whether documents that were sent have other fields than they would have now. A collection
// that was sent before a catalog applied to its documents is not copied again for that.
func (s *Stream) closedFieldsChanged(l layout) bool {
	return !s.Predates && (!slices.Equal(l.Removed, s.Removed) || !slices.Equal(l.Allowed, s.Allowed))
}
