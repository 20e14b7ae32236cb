package capture

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"segue/protocol"
	"segue/protocol/softdelete"
	"segue/schemas"
)

// recordEncoder writes the RECORD lines of one shape and version of a stream.
// It is safe for concurrent use.
type recordEncoder struct {
	stream *Stream
	// name and version are the stream's, as head has them.
	name    string
	version int64
	head    []byte
	// read is for scanned rows, and logged for rows from the log.
	read, logged rowFields
	// deleted is nil unless a column marks deleted rows.
	deleted *columnEncoder
	// expander is nil unless the fields of documents are looked at.
	expander *expander
}

// rowFields says where values are in one kind of Row.
type rowFields struct {
	all, key []field
	deleted  int
	// promoted is where an expander puts the values that it takes from document.
	document, promoted int
}

// field is a column on the wire and its position in a Row.
type field struct {
	*columnEncoder
	position int
}

type columnEncoder struct {
	column schemas.Column
	// label is the quoted name and a colon.
	label  []byte
	encode Encoder
	// isSpecial is nil for types whose schema allows every value.
	isSpecial func(wire []byte) bool
	loosened  atomic.Bool
}

func newRecordEncoder(s *Stream) *recordEncoder {
	e := &recordEncoder{stream: s, name: s.Stream, version: s.Version, head: protocol.AppendRecordHead(nil, s.Stream, s.Version)}
	read, first := s.readColumns(), s.Source.firstPromoted()
	e.expander = newExpander(s)
	e.read.document, e.read.promoted, e.logged.document, e.logged.promoted = slices.Index(read, first-1), len(read), first-1, first
	for _, position := range s.usedColumns() {
		column, i, encode := s.Source.Columns[position], len(read)+position-first, Encoder(EncodeVerbatim)
		if position < first {
			i = slices.Index(read, position)
		}
		if position < first-1 || e.expander == nil {
			encode = s.engine.source.Encoder(column.Type)
		}
		encoder := &columnEncoder{
			column:    column,
			label:     append(protocol.AppendString(nil, s.Source.wireName(column.Name)), ':'),
			encode:    encode,
			isSpecial: specialTest(column.Type.Kind),
		}
		if column.ID == s.Deleted {
			e.deleted, e.read.deleted, e.logged.deleted = &columnEncoder{column: column, encode: encoder.encode}, i, position
		}
		if slices.Contains(s.Omitted, column.ID) {
			continue
		}
		if s.sendsMidnight(column) {
			encoder.encode = atMidnight(encoder.encode)
		}
		if slices.Contains(s.Hashed, column.ID) {
			encoder.column.Type, encoder.encode, encoder.isSpecial = hashedType, hashing(encoder.encode, s.engine.settings.HashKey), nil
		}
		encoder.encode = s.watching(column.ID, encoder.encode)
		e.read.all, e.logged.all = append(e.read.all, field{encoder, i}), append(e.logged.all, field{encoder, position})
		if slices.Contains(s.Key, column.ID) {
			e.read.key, e.logged.key = append(e.read.key, field{encoder, i}), append(e.logged.key, field{encoder, position})
		}
	}
	return e
}

// appendRow appends a row of the source. One that its deleted key marks is followed
// by its delete, so that a destination that keeps deleted rows has its last values.
func (e *recordEncoder) appendRow(dst []byte, fields *rowFields, row Row) ([]byte, error) {
	if x := e.expander; x != nil {
		scratch := x.scratch.Get().(*expansion)
		defer x.scratch.Put(scratch)
		if err := x.expand(scratch, fields, row); errors.Is(err, errMisfit) {
			return dst, err
		} else if err != nil {
			return dst, e.valueError(DocumentColumn, fields.key, row, err)
		}
		row = scratch.row
	}
	dst, err := e.appendRecord(dst, fields.all, row, nil)
	if err != nil || e.deleted == nil || row[fields.deleted] == nil {
		return dst, err
	}
	probe, err := e.deleted.encode(dst, row[fields.deleted])
	if err != nil || !softdelete.Marks(bytes.Trim(probe[len(dst):], `"`)) {
		return dst, err
	}
	return e.appendDelete(dst, fields, row)
}

// appendDelete appends the delete of a keyed row, as of now.
func (e *recordEncoder) appendDelete(dst []byte, fields *rowFields, row Row) ([]byte, error) {
	var marker [96]byte
	return e.appendRecord(dst, fields.key, row, appendDeleteMarker(marker[:0], time.Now(), false))
}

func specialTest(kind schemas.Kind) func([]byte) bool {
	switch {
	case kind.IsNumber() && !kind.IsInteger(), kind == schemas.Array:
		return func(wire []byte) bool { return wire[0] == '"' }
	case kind == schemas.Time:
		return func(wire []byte) bool { return bytes.HasPrefix(wire, []byte(`"24`)) }
	case kind.IsTemporal() && kind != schemas.Duration:
		return func(wire []byte) bool {
			// The time of day is always ordinary, but an era may follow it.
			_, ordinary := schemas.ParseMoment(wire[1:min(len(wire), 1+len(time.DateOnly))])
			return !ordinary || wire[len(wire)-2] == 'C'
		}
	default:
		return nil
	}
}

// appendRecord appends one line. markers is empty, or marker fields with a leading comma.
func (e *recordEncoder) appendRecord(dst []byte, fields []field, row Row, markers []byte) ([]byte, error) {
	lineStart := len(dst)
	dst = append(dst, e.head...)
	var jsonNulls []byte
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, f.label...)
		value := row[f.position]
		if value == nil {
			dst = append(dst, "null"...)
			continue
		}
		start := len(dst)
		encoded, err := f.encode(dst, value)
		if err != nil {
			return dst[:lineStart], e.valueError(f.column.Name, fields, row, err)
		}
		dst = encoded
		if f.isSpecial != nil && f.isSpecial(dst[start:]) && !f.loosened.Load() {
			if err := e.stream.allowSpecial(f.column.ID); err != nil {
				return dst[:lineStart], err
			}
			f.loosened.Store(true)
		}
		if f.column.Type.Kind == schemas.JSON && string(dst[start:]) == "null" {
			jsonNulls = append(append(jsonNulls, ','), f.label[:len(f.label)-1]...)
		}
	}
	if jsonNulls != nil {
		dst = append(dst, `,"`+schemas.JSONNulls+`":[`...)
		dst = append(append(dst, jsonNulls[1:]...), ']')
	}
	if len(fields) == 0 && len(markers) > 0 {
		markers = markers[1:]
	}
	if e.stream.held.Load() != e {
		e.stream.held.Store(e)
	}
	return append(append(dst, markers...), protocol.RecordTail...), nil
}

// errGuardedValue stands for an encoder's own error, which may quote the value.
var errGuardedValue = errors.New("a value cannot be sent, and is not shown because it may be guarded")

func (e *recordEncoder) valueError(column string, fields []field, row Row, cause error) error {
	place := e.stream.Stream
	if i := e.stream.Source.ColumnIndex(column); i >= 0 && slices.Contains(e.stream.Hashed, e.stream.Source.Columns[i].ID) ||
		e.stream.Source.Documents && e.stream.redacts() {
		cause = errGuardedValue
	}
	for _, f := range fields {
		if slices.Contains(e.stream.Key, f.column.ID) && !slices.Contains(e.stream.Hashed, f.column.ID) {
			place += fmt.Sprintf(", %s=%.60q", f.column.Name, row[f.position])
		}
	}
	return protocol.Errorf(protocol.ExitBadInput, "%s: column %q: %w", place, column, cause).
		WithRemedy("Mend the value in the source, or deselect the column.")
}

// appendDeleteMarker appends the field that makes a record a delete.
func appendDeleteMarker(dst []byte, at time.Time, replaced bool) []byte {
	dst = append(dst, `,"`+schemas.DeletedAt+`":"`...)
	dst = append(at.UTC().AppendFormat(dst, "2006-01-02T15:04:05.999999Z"), '"')
	if replaced {
		dst = append(dst, `,"`+schemas.Replaced+`":true`...)
	}
	return dst
}
