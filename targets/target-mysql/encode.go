package main

import (
	"bytes"
	"io"
	"strconv"

	"segue/schemas"
	"segue/targets/internal/load"
	"segue/targets/internal/value"
)

// escapes serve both a quoted string and a field of LOAD DATA.
var escapes = [256]byte{0: '0', '\t': 't', '\n': 'n', '\r': 'r', '\\': '\\', '\'': '\''}

func appendEscaped(dst, text []byte) []byte {
	start := 0
	for i, c := range text {
		if escaped := escapes[c]; escaped != 0 {
			dst, start = append(append(dst, text[start:i]...), '\\', escaped), i+1
		}
	}
	return append(dst, text[start:]...)
}

func literal(text string) string { return "'" + string(appendEscaped(nil, []byte(text))) + "'" }

// appendField spells a value that is not NULL as the server reads it. Bytes are in hexadecimal.
func appendField(dst, text []byte, t schemas.Type) []byte {
	switch t.Kind {
	case schemas.Text, schemas.JSON:
		return appendEscaped(dst, text)
	case schemas.Bool:
		if text[0] == 't' {
			return append(dst, '1')
		}
		return append(dst, '0')
	case schemas.Int16:
		if t.Native == "year" && len(text) < len("0000") {
			return append(dst, "0000"...) // '0' is the year 2000
		}
	case schemas.Decimal:
		return value.AppendPlain(dst, text)
	case schemas.Float32:
		// The server reads a double first, and the shortest spelling of the largest FLOAT is then out of range.
		f, _ := strconv.ParseFloat(borrow(text), 32)
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	case schemas.Float64:
		// With no exponent a literal is a decimal, which has fewer digits.
		if !bytes.ContainsAny(text, "eE") {
			return append(append(dst, text...), "e0"...)
		}
	case schemas.Date:
		return append(dst, text[:len("2006-01-02")]...)
	case schemas.Time, schemas.Duration, schemas.Timestamp, schemas.TimestampTZ:
		return appendTime(dst, text, t.Scale)
	}
	return append(dst, text...)
}

// appendTime leaves out the zone, which is UTC, and the digits past scale.
func appendTime(dst, text []byte, scale int) []byte {
	text = bytes.TrimPrefix(bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("Z")), []byte("+00:00")), []byte("+"))
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		text = bytes.TrimSuffix(text[:min(len(text), point+1+scale)], []byte("."))
	}
	dst = append(dst, text...)
	if i := bytes.IndexByte(text, 'T'); i >= 0 {
		dst[len(dst)-len(text)+i] = ' '
	}
	return dst
}

func appendLiteral(dst []byte, v schemas.Value, t schemas.Type) []byte {
	switch {
	case v.Token == schemas.NullToken:
		return append(dst, "NULL"...)
	case t.Kind == schemas.Bool || t.Kind.IsNumber():
		return appendField(dst, v.Bytes, t)
	case t.Kind == schemas.Bytes:
		dst = append(dst, 'x')
	}
	return append(appendField(append(dst, '\''), v.Bytes, t), '\'')
}

func appendTuple(dst []byte, rows *load.Rows, row int) []byte {
	dst = append(dst, '(')
	for i, column := range rows.Columns {
		dst = append(appendLiteral(dst, rows.Value(row, i), column.Type), ',')
	}
	dst[len(dst)-1] = ')'
	return dst
}

// infile spells rows for LOAD DATA as they are read, so that the server starts on the first ones at once.
type infile struct {
	rows *load.Rows
	next int
	// buffer has been read up to sent.
	buffer []byte
	sent   int
}

func (f *infile) Read(p []byte) (int, error) {
	if f.sent == len(f.buffer) {
		for f.buffer, f.sent = f.buffer[:0], 0; f.next < f.rows.Len() && len(f.buffer) < 4*len(p); f.next++ {
			for i, column := range f.rows.Columns {
				if v := f.rows.Value(f.next, i); v.Token == schemas.NullToken {
					f.buffer = append(f.buffer, "\\N\t"...)
				} else {
					f.buffer = append(appendField(f.buffer, v.Bytes, column.Type), '\t')
				}
			}
			f.buffer[len(f.buffer)-1] = '\n'
		}
		if len(f.buffer) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, f.buffer[f.sent:])
	f.sent += n
	return n, nil
}
