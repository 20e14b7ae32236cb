package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"segue/taps/internal/capture"
)

// loggedTypes gives the type that a table map has for each type of column.
var loggedTypes = map[string]byte{
	"tinyint": mysql.MYSQL_TYPE_TINY, "smallint": mysql.MYSQL_TYPE_SHORT, "mediumint": mysql.MYSQL_TYPE_INT24,
	"int": mysql.MYSQL_TYPE_LONG, "bigint": mysql.MYSQL_TYPE_LONGLONG, "decimal": mysql.MYSQL_TYPE_NEWDECIMAL,
	"float": mysql.MYSQL_TYPE_FLOAT, "double": mysql.MYSQL_TYPE_DOUBLE, "bit": mysql.MYSQL_TYPE_BIT,
	"date": mysql.MYSQL_TYPE_DATE, "year": mysql.MYSQL_TYPE_YEAR, "time": mysql.MYSQL_TYPE_TIME2,
	"datetime": mysql.MYSQL_TYPE_DATETIME2, "timestamp": mysql.MYSQL_TYPE_TIMESTAMP2, "json": mysql.MYSQL_TYPE_JSON,
	"varchar": mysql.MYSQL_TYPE_VARCHAR, "varbinary": mysql.MYSQL_TYPE_VARCHAR,
	"char": mysql.MYSQL_TYPE_STRING, "binary": mysql.MYSQL_TYPE_STRING, "enum": mysql.MYSQL_TYPE_STRING, "set": mysql.MYSQL_TYPE_STRING,
	"tinytext": mysql.MYSQL_TYPE_BLOB, "text": mysql.MYSQL_TYPE_BLOB, "mediumtext": mysql.MYSQL_TYPE_BLOB, "longtext": mysql.MYSQL_TYPE_BLOB,
	"tinyblob": mysql.MYSQL_TYPE_BLOB, "blob": mysql.MYSQL_TYPE_BLOB, "mediumblob": mysql.MYSQL_TYPE_BLOB, "longblob": mysql.MYSQL_TYPE_BLOB,
}

// olderTypes are the forms of times without fractions in tables from old servers.
var olderTypes = map[string]byte{"time": mysql.MYSQL_TYPE_TIME, "datetime": mysql.MYSQL_TYPE_DATETIME, "timestamp": mysql.MYSQL_TYPE_TIMESTAMP}

// fits reports whether a table map agrees with the definition. The map may end
// with hidden columns, which serve functional and hashed indexes.
func (d definition) fits(logged *replication.TableMapEvent) bool {
	if len(logged.ColumnType) < len(d.Columns) {
		return false
	}
	for i, c := range d.Columns {
		is := logged.ColumnType[i]
		if want, known := loggedTypes[c.Type]; known && is != want && (c.Scale > 0 || olderTypes[c.Type] == 0 || is != olderTypes[c.Type]) {
			return false
		}
		if i < len(logged.ColumnName) && !strings.EqualFold(string(logged.ColumnName[i]), c.Name) {
			return false
		}
	}
	return true
}

func (l *binlog) handleRows(ctx context.Context, header *replication.EventHeader, event *replication.RowsEvent) error {
	at := l.source.locate(string(event.Table.Schema), string(event.Table.Table))
	t := l.tables[at]
	if l.open.xa != nil {
		l.open.xa.hold(at, t, header, event)
		return nil
	}
	if t != nil {
		if err := l.applyRows(ctx, t, header, event); err != nil {
			return err
		}
	}
	return l.cascade(ctx, at, t, header, event)
}

func (l *binlog) applyRows(ctx context.Context, t *loggedTable, header *replication.EventHeader, event *replication.RowsEvent) error {
	if copied, err := l.inSnapshot(t); copied || err != nil || !t.stream.Live() {
		return err
	}
	if !t.fits(event.Table) {
		t.stream.Recopy("its logged rows do not have the columns that its DDL gave it")
		return nil
	}
	partial := header.EventType == replication.PARTIAL_UPDATE_ROWS_EVENT
	if decodeDeferredRows(event, partial) != nil {
		event.Rows = nil
		t.stream.Recopy("a logged row cannot be decoded")
		return nil
	}
	if !slices.Contains(l.open.written, t) {
		l.open.written = append(l.open.written, t)
	}
	kind, key := event.Type(), t.stream.KeyColumns()
	if partial {
		kind = replication.EnumRowsEventTypeUpdate
	}
	for i := 0; i < len(event.Rows) && t.stream.Live(); i++ {
		var before, after image
		if kind != replication.EnumRowsEventTypeInsert {
			before = image{event.Rows[i], event.SkippedColumns[i], partial}
		}
		if kind == replication.EnumRowsEventTypeUpdate {
			i++
		}
		if kind != replication.EnumRowsEventTypeDelete {
			after = image{event.Rows[i], event.SkippedColumns[i], partial}
		}
		change, err := l.rows.change(t, key, before, after)
		if err != nil {
			t.stream.Recopy(err.Error())
			return nil
		}
		change.Time, change.Inserted = time.Unix(int64(header.Timestamp), 0), kind == replication.EnumRowsEventTypeInsert
		if err := l.sink.Apply(ctx, t.stream, change); err != nil {
			return err
		}
	}
	return nil
}

// image is one row of an event. Its values are nil if the event has no such row.
type image struct {
	values  []any
	skipped []int
	// partial is set under binlog_row_value_options = PARTIAL_JSON.
	partial bool
}

// gives reports whether the image has a value that can be converted.
func (m image) gives(t *loggedTable, column int) bool {
	if m.values == nil || slices.Contains(m.skipped, column) {
		return false
	}
	if m.partial && m.values[column] != nil && t.Columns[column].Type == "json" {
		// Any other is a list of differences, which is empty for a document that the update left alone.
		text, whole := m.values[column].(string)
		return whole && !doubtfulJSON.MatchString(text)
	}
	return m.values[column] == nil || t.converters[column] != nil
}

// rowBuilder makes changes from row images. Its buffers are reused from one change to the next.
type rowBuilder struct {
	arena    []byte
	old, new capture.Row
	missing  []int
}

// change fails where the images do not say which row changed. key is empty for a keyless table.
func (b *rowBuilder) change(t *loggedTable, key []int, before, after image) (change capture.Change, err error) {
	width := len(t.Columns)
	b.arena, b.missing = slices.Grow(b.arena[:0], 1), b.missing[:0]
	b.old, b.new = slices.Grow(b.old[:0], width)[:width], slices.Grow(b.new[:0], width)[:width]
	for i := range width {
		identifies := len(key) == 0 || slices.Contains(key, i)
		b.old[i], b.new[i] = nil, nil
		if before.values != nil && identifies {
			if !before.gives(t, i) {
				return change, fmt.Errorf("the log leaves column %q out of a changed row", t.Columns[i].Name)
			}
			b.old[i], err = b.convert(t, i, before.values[i])
		}
		switch {
		case after.values == nil || err != nil:
		case after.gives(t, i):
			b.new[i], err = b.convert(t, i, after.values[i])
		case slices.Contains(after.skipped, i) && before.gives(t, i) && t.Columns[i].Generated == "":
			// A minimal image leaves out what the update did not set.
			b.new[i], err = b.convert(t, i, before.values[i])
		case identifies:
			err = fmt.Errorf("the log leaves column %q out of a new row", t.Columns[i].Name)
		default:
			b.missing = append(b.missing, i)
		}
		if err != nil {
			return change, err
		}
	}
	if before.values != nil {
		change.Old = b.old
	}
	if after.values != nil {
		change.New, change.Missing = b.new, b.missing
	}
	return change, nil
}

func (b *rowBuilder) convert(t *loggedTable, column int, value any) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	start := len(b.arena)
	grown, err := t.converters[column](b.arena, value)
	if err != nil {
		return nil, fmt.Errorf("a logged value does not suit column %q", t.Columns[column].Name)
	}
	// Earlier values stay valid in the old array if this one has moved the arena.
	b.arena = grown
	return grown[start:], nil
}
