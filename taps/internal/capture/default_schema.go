package capture

// MultiSchema is a Source with several schemas, of which one is meant when a user names none.
type MultiSchema interface {
	// DefaultSchema is empty if there is no such schema.
	DefaultSchema() string
}

// defaultTables are the selected tables of the source's default schema.
type defaultTables struct {
	schema string
	names  map[string]bool
}

func (e *engine) findDefaultTables() defaultTables {
	found := defaultTables{names: map[string]bool{}}
	if source, ok := e.source.(MultiSchema); ok {
		found.schema = source.DefaultSchema()
	}
	for _, s := range e.streams {
		if s.Source.Schema == found.schema {
			found.names[s.Source.Name] = true
		}
	}
	return found
}

// shadow reports whether one of them has the name of t, a table of another schema.
func (d defaultTables) shadow(t *Table) bool { return t.Schema != d.schema && d.names[t.Name] }
