package main

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/go-faster/jx"
	"github.com/jackc/pgx/v5/pgtype"

	"segue/schemas"
	"segue/targets/internal/load"
)

// needsRespelling reports whether a type's input differs from the engine's spelling.
func needsRespelling(t schemas.Type) bool { return t.Kind == schemas.Bytes || t.Kind == schemas.Array }

// appendInput appends a value as its type's input function reads it.
func appendInput(dst []byte, v schemas.Value, t schemas.Type) []byte {
	switch {
	case t.Kind == schemas.Bytes:
		return append(append(dst, `\x`...), v.Bytes...)
	case t.Kind == schemas.Array && v.Token == schemas.JSONToken:
		decoder := jx.GetDecoder()
		defer jx.PutDecoder(decoder)
		decoder.ResetBytes(v.Bytes)
		delimiter := byte(',')
		if t.Native == "box[]" {
			delimiter = ';'
		}
		if literal, err := appendArray(dst, decoder, delimiter); err == nil {
			return literal
		}
	}
	// The server refuses an array that could not be read above.
	return append(dst, v.Bytes...)
}

func appendArray(dst []byte, decoder *jx.Decoder, delimiter byte) ([]byte, error) {
	elements, err := decoder.ArrIter()
	dst = append(dst, '{')
	for first := true; err == nil && elements.Next(); first = false {
		if !first {
			dst = append(dst, delimiter)
		}
		var text []byte
		switch decoder.Next() {
		case jx.Array:
			dst, err = appendArray(dst, decoder, delimiter)
			continue
		case jx.Null:
			dst, err = append(dst, "NULL"...), decoder.Null()
			continue
		case jx.String:
			text, err = decoder.StrBytes()
		default:
			text, err = decoder.Raw()
		}
		dst = append(dst, '"')
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	}
	if err == nil {
		err = elements.Err()
	}
	return append(dst, '}'), err
}

// appendColumn appends one column of rows as a text[] in the binary format, which needs no escaping.
func appendColumn(dst []byte, rows *load.Rows, column int) []byte {
	const dimensions, mayHoldNULL, lowerBound = 1, 1, 1
	for _, field := range [...]uint32{dimensions, mayHoldNULL, pgtype.TextOID, uint32(rows.Len()), lowerBound} {
		dst = binary.BigEndian.AppendUint32(dst, field)
	}
	for row := range rows.Len() {
		dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32) // the length of NULL
		if v, start := rows.Value(row, column), len(dst); v.Token != schemas.NullToken {
			dst = appendInput(dst, v, rows.Columns[column].Type)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

// copyStream is rows in COPY's text format, encoded as they are read so that the server works meanwhile.
type copyStream struct {
	rows *load.Rows
	next int
	// buffer[sent:] is encoded and not yet read.
	buffer, scratch []byte
	sent            int
}

func (s *copyStream) Read(p []byte) (int, error) {
	if s.sent == len(s.buffer) {
		s.buffer, s.sent = s.buffer[:0], 0
		for ; s.next < s.rows.Len() && len(s.buffer) < len(p)*3/4+1; s.next++ {
			s.appendRow()
		}
		if len(s.buffer) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, s.buffer[s.sent:])
	s.sent += n
	return n, nil
}

var copyEscapes = [256]byte{'\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func (s *copyStream) appendRow() {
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
}
