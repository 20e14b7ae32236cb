package capture

import (
	"slices"
	"strings"
)

// In MySQL and MongoDB the database's name is the schema, and so part of each stream's name. A destination
// matches the tables of two epochs by their streams. So after an accepted change to a database of
// another name, each table keeps the stream of the one that it replaces. Otherwise the old rows would stay beside it.

// formerStream is a stream of the last epoch, with the table that is to have it.
type formerStream struct {
	Stream string `json:"stream"`
	tableName
}

// formerStreams leaves out the tables that were renamed, which get the streams of their present names.
func (c *checkpoint) formerStreams() []formerStream {
	if len(c.Tables) == 0 {
		return c.Former
	}
	var former []formerStream
	for _, t := range c.Tables {
		if strings.HasSuffix(t.Stream, "-"+t.Source.Name) {
			former = append(former, formerStream{t.Stream, nameOf(t.Source)})
		}
	}
	return former
}

// passOnStreams gives each former stream whose schema is gone to the one new table of its table's name.
func (e *engine) passOnStreams(catalog []*Table) {
	former := e.checkpoint.Former
	if len(former) == 0 {
		return
	}
	present, heirs := map[string]bool{}, map[string][]tableName{}
	for _, table := range catalog {
		present[table.Schema] = true
	}
	for _, table := range e.selectedTables(catalog) {
		heirs[table.Name] = append(heirs[table.Name], nameOf(table))
	}
	for i, f := range former {
		if heir := heirs[f.Name]; !present[f.Schema] && len(heir) == 1 && e.checkpoint.formerStream(heir[0]) == "" {
			former[i].tableName = heir[0]
		}
	}
}

// formerStream returns the stream that a table is to keep, or "".
func (c *checkpoint) formerStream(name tableName) string {
	if i := slices.IndexFunc(c.Former, func(f formerStream) bool { return f.tableName == name }); i >= 0 {
		return c.Former[i].Stream
	}
	return ""
}
