package main

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/taps/internal/capture"
)

// location is what a table is called, in lower case on a server that ignores case.
type location struct{ schema, name string }

func (s *source) locate(schema, name string) location {
	if s.foldsNames {
		return location{strings.ToLower(schema), strings.ToLower(name)}
	}
	return location{schema, name}
}

// loggedTable is one shape of a stream's table, ready to take rows.
type loggedTable struct {
	stream *capture.Stream
	table  *capture.Table
	definition
	// converters has nil for the columns whose values must be fetched.
	converters []func(dst []byte, value any) ([]byte, error)

	snapshotName string
	snapshot     position
	snapshotSet  mysql.GTIDSet
}

// layOut returns a loggedTable that has no stream.
func (s *source) layOut(d definition) *loggedTable {
	t := &loggedTable{definition: d}
	for _, c := range d.Columns {
		t.converters = append(t.converters, c.fromLog(s.mariadb))
	}
	return t
}

// indexTables finds each stream by what its table is called at this point of the log.
func (l *binlog) indexTables() {
	known := l.layouts
	l.tables, l.layouts = map[location]*loggedTable{}, map[*capture.Table]*loggedTable{}
	for stream := range l.sink.Streams() {
		t := known[stream.Table()]
		if t == nil {
			t = l.source.layOut(definitionOf(stream.Table()))
			t.stream, t.table = stream, stream.Table()
		}
		if l.layouts[t.table] = t; t.Name != "" {
			at := l.source.locate(t.Schema, t.Name)
			// A read goes by name, and cannot tell a table of the same outline that has had the name since.
			if l.tables[at] = t; at != l.source.locate(t.table.Schema, t.table.Name) && stream.MayBeAhead() {
				stream.Recopy("it was renamed while it was being read")
			}
		}
	}
}

func (l *binlog) recopyAll(reason string) {
	for stream := range l.sink.Streams() {
		stream.Recopy(reason)
	}
}

// recopyMentioned copies again every table that a statement might name, or reach through foreign keys.
func (l *binlog) recopyMentioned(st statement, reason string) {
	for _, t := range l.tables {
		if st.mentions(t.Schema, t.Name) {
			t.stream.Recopy(reason)
			t.stream.Unsettle()
		}
	}
	for at := range l.source.cascades.byParent {
		if st.mentions(at.schema, at.name) {
			l.cascadesUnknown(at, "the log has that change only as a statement")
		}
	}
}
