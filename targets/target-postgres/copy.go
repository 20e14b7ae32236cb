package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"segue/schemas"
	"segue/targets/internal/load"
	"segue/targets/internal/stdsql"
)

// binaryHeader is the signature, no flags and no extension.
const binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// copy appends rows to their table: in the binary format for as long as their values allow, and the rest as text.
func (w *writer) copy(ctx context.Context, rows *load.Rows) error {
	table, columns := stdsql.Table(rows.Table), stdsql.List(stdsql.Names(rows))
	statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", table, columns)
	s := &w.stream
	*s = copyStream{rows: rows, buffer: s.buffer[:0], scratch: s.scratch}
	return w.raw(func(conn *pgconn.PgConn) (err error) {
		if rows.Len() >= minCopyRows {
			if s.forms, err = formsOf(ctx, conn, "SELECT "+columns+" FROM "+table, rows); err != nil {
				return err
			}
		}
		if s.forms != nil {
			s.buffer = append(s.buffer, binaryHeader...)
			if _, err := conn.CopyFrom(ctx, s, statement+" (FORMAT binary)"); err != nil || s.next == rows.Len() {
				return err
			}
			s.forms, s.stuck = nil, false
		}
		_, err = conn.CopyFrom(ctx, s, statement)
		return err
	})
}

// formsOf returns each column's binary form, or nil if one has none. It checks them against
// the table: were a column's type changed behind our back, its bytes would be misread.
func formsOf(ctx context.Context, conn *pgconn.PgConn, query string, rows *load.Rows) ([]binaryForm, error) {
	described, err := conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	forms := make([]binaryForm, len(rows.Columns))
	for i, column := range rows.Columns {
		switch forms[i] = binaryFormOf(column.Type); described.Fields[i].DataTypeOID {
		case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.JSONOID:
			if forms[i] = binaryForms[schemas.Text]; needsRespelling(column.Type) {
				return nil, nil
			}
		case forms[i].oid:
		default:
			return nil, nil
		}
	}
	return forms, nil
}

// copyStream is rows as COPY takes them, encoded as they are read so that the server works meanwhile.
type copyStream struct {
	rows *load.Rows
	next int
	// forms is nil for the text format. stuck is set at a row that has no binary form.
	forms []binaryForm
	stuck bool
	// buffer[sent:] is encoded and not yet read.
	buffer, scratch []byte
	sent            int
}

func (s *copyStream) Read(p []byte) (int, error) {
	if s.sent == len(s.buffer) {
		s.buffer, s.sent = s.buffer[:0], 0
		for !s.stuck && s.next < s.rows.Len() && len(s.buffer) < len(p)*7/8+1 {
			if s.forms != nil {
				s.appendBinaryRow()
			} else {
				s.appendTextRow()
			}
		}
		if len(s.buffer) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, s.buffer[s.sent:])
	s.sent += n
	return n, nil
}

func (s *copyStream) appendBinaryRow() {
	dst := binary.BigEndian.AppendUint16(s.buffer, uint16(len(s.forms)))
	for column := range s.forms {
		var ok bool
		if dst, ok = appendField(dst, s.rows.Value(s.next, column), s.forms[column].append); !ok {
			s.stuck = true
			return
		}
	}
	s.buffer = dst
	s.next++
}

var copyEscapes = [256]byte{'\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func (s *copyStream) appendTextRow() {
	dst := s.buffer
	for column := range s.rows.Columns {
		v := s.rows.Value(s.next, column)
		if v.Token == schemas.NullToken {
			dst = append(dst, "\\N\t"...)
			continue
		}
		text := v.Bytes
		if t := &s.rows.Columns[column].Type; needsRespelling(*t) {
			s.scratch = appendInput(s.scratch[:0], v, *t)
			text = s.scratch
		}
		start := 0
		for i, c := range text {
			if escape := copyEscapes[c]; escape != 0 {
				dst, start = append(append(dst, text[start:i]...), '\\', escape), i+1
			}
		}
		dst = append(append(dst, text[start:]...), '\t')
	}
	dst[len(dst)-1] = '\n'
	s.buffer = dst
	s.next++
}
