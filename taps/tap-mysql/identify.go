package main

import (
	"fmt"
	"slices"

	"segue/taps/internal/capture"
)

// Identify gives the catalog's tables and columns the ids that the log has
// followed them by. It leaves out those that DDL has named since the last call:
// the catalog may be older than that DDL.
func (s *source) Identify(catalog []*capture.Table, streams []*capture.Stream) (identified []*capture.Table, complete bool) {
	complete = true
	outdated := func(schema, name string) bool {
		return s.altered[s.locate(schema, name)] || slices.ContainsFunc(s.unread, func(st statement) bool { return st.mentions(schema, name) })
	}
	tracked, usedIDs := map[location]*capture.Table{}, map[string]bool{}
	for _, stream := range streams {
		table := stream.Table()
		d := definitionOf(table)
		tracked[s.locate(d.Schema, d.Name)], usedIDs[table.ID] = table, true
		if outdated(table.Schema, table.Name) || d.Name != "" && outdated(d.Schema, d.Name) {
			stream.Unsettle()
		}
	}
	for at := range s.altered {
		complete = complete && !s.options.Selects(at.schema, at.name)
	}
	for _, listed := range catalog {
		if outdated(listed.Schema, listed.Name) {
			complete = complete && !s.options.Selects(listed.Schema, listed.Name)
			continue
		}
		table := *listed
		if old := tracked[s.locate(table.Schema, table.Name)]; old != nil {
			inheritIDs(&table, old)
		} else {
			for usedIDs[table.ID] {
				table.ID += "+"
			}
		}
		if !s.logsDatabase(table.Schema) {
			table.LogObstacle = "the server leaves its database out of the binlog; change binlog-do-db or binlog-ignore-db"
		}
		identified = append(identified, &table)
	}
	clear(s.altered)
	s.unread = nil
	return identified, complete
}

// logsDatabase applies the server's filters.
func (s *source) logsDatabase(name string) bool {
	same := func(filter string) bool { return s.locate(filter, "") == s.locate(name, "") }
	return !slices.ContainsFunc(s.notLogged, same) && (len(s.onlyLogged) == 0 || slices.ContainsFunc(s.onlyLogged, same))
}

func inheritIDs(table, old *capture.Table) {
	d := definitionOf(old)
	table.ID, table.Columns = old.ID, slices.Clone(table.Columns)
	for i := range table.Columns {
		c := &table.Columns[i]
		if j := d.find(c.Name); j >= 0 {
			c.ID = old.Columns[j].ID
			continue
		}
		for old.ColumnByID(c.ID) >= 0 {
			c.ID += "+"
		}
	}
}

// Rewritten finds what the catalog has that the log did not announce, or that no log was read for.
func (*source) Rewritten(old, now *capture.Table) string {
	if string(old.Stamp) == string(now.Stamp) {
		return ""
	}
	was, last := definitionOf(old), -1
	if was.Cascades != "" && was.Cascades != definitionOf(now).Cascades {
		// The log since the last catalog was read under the new foreign keys, or under the old ones, and not under each in its time.
		return cascadesChanged
	}
	for _, c := range definitionOf(now).Columns {
		i := was.find(c.Name)
		switch {
		case i < 0:
			return fmt.Sprintf("column %q is new", c.Name)
		case !was.Columns[i].sameType(c):
			return fmt.Sprintf("column %q has another type", c.Name)
		case i < last:
			return fmt.Sprintf("column %q has moved", c.Name)
		}
		last = i
	}
	return ""
}
