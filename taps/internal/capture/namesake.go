package capture

// MultiSchema is a Source with several schemas, of which one is meant when a user names none.
type MultiSchema interface {
	// DefaultSchema is empty if there is no such schema.
	DefaultSchema() string
}

// namesakes maps the name of each selected table of the default schema to that schema.
type namesakes map[string]string

func (e *engine) findNamesakes() namesakes {
	source, ok := e.source.(MultiSchema)
	if !ok {
		return nil
	}
	found := namesakes{}
	for _, s := range e.streams {
		if s.Source.Schema == source.DefaultSchema() {
			found[s.Source.Name] = s.Source.Schema
		}
	}
	return found
}

// of returns schemas.Identity.Namesake.
func (n namesakes) of(t *Table) string {
	if n[t.Name] == t.Schema {
		return ""
	}
	return n[t.Name]
}
