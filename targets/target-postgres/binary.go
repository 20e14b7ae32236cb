package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"time"
	"unsafe"

	"github.com/jackc/pgx/v5/pgtype"

	"segue/schemas"
)

// binaryForm is how values of a type are sent without the server having to parse them.
type binaryForm struct {
	oid, arrayOID uint32
	// append takes the engine's spelling. It gives up on rare values, such as BC dates, which then go as text.
	append func(dst, text []byte) ([]byte, bool)
}

var binaryForms = map[schemas.Kind]binaryForm{
	schemas.Text:        {pgtype.TextOID, pgtype.TextArrayOID, appendSame},
	schemas.Bool:        {pgtype.BoolOID, pgtype.BoolArrayOID, appendBool},
	schemas.Int16:       {pgtype.Int2OID, pgtype.Int2ArrayOID, integerAppender(2)},
	schemas.Int32:       {pgtype.Int4OID, pgtype.Int4ArrayOID, integerAppender(4)},
	schemas.Int64:       {pgtype.Int8OID, pgtype.Int8ArrayOID, integerAppender(8)},
	schemas.Decimal:     {pgtype.NumericOID, pgtype.NumericArrayOID, appendNumeric},
	schemas.Float32:     {pgtype.Float4OID, pgtype.Float4ArrayOID, appendFloat4},
	schemas.Float64:     {pgtype.Float8OID, pgtype.Float8ArrayOID, appendFloat8},
	schemas.Date:        {pgtype.DateOID, pgtype.DateArrayOID, appendDate},
	schemas.Timestamp:   {pgtype.TimestampOID, pgtype.TimestampArrayOID, appendTimestamp},
	schemas.TimestampTZ: {pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, appendTimestamp},
	schemas.UUID:        {pgtype.UUIDOID, pgtype.UUIDArrayOID, appendUUID},
	schemas.Bytes:       {pgtype.ByteaOID, pgtype.ByteaArrayOID, appendBytea},
	schemas.JSON:        {pgtype.JSONBOID, pgtype.JSONBArrayOID, appendJSONB},
}

// binaryFormOf returns the form of a physical type. Its append is nil if the type has none.
func binaryFormOf(t schemas.Type) binaryForm {
	if t.Native != "" {
		return binaryForm{}
	}
	return binaryForms[t.Kind]
}

// appendField appends a length and a value, as both COPY and arrays have them.
func appendField(dst []byte, v schemas.Value, form func(dst, text []byte) ([]byte, bool)) (_ []byte, ok bool) {
	dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32) // the length of NULL
	if v.Token == schemas.NullToken {
		return dst, true
	}
	start := len(dst)
	dst, ok = form(dst, v.Bytes)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, ok
}

func appendSame(dst, text []byte) ([]byte, bool) { return append(dst, text...), true }

func appendJSONB(dst, text []byte) ([]byte, bool) {
	const version = 1
	return append(append(dst, version), text...), true
}

func appendBool(dst, text []byte) ([]byte, bool) {
	if text[0] == 't' {
		return append(dst, 1), true
	}
	return append(dst, 0), true
}

// integerAppender relies on the engine having checked that the value fits.
func integerAppender(size int) func(dst, text []byte) ([]byte, bool) {
	return func(dst, text []byte) ([]byte, bool) {
		digits, negative := bytes.CutPrefix(text, []byte{'-'})
		var n uint64
		for _, c := range digits {
			if c-'0' > 9 {
				return dst, false
			}
			n = 10*n + uint64(c-'0')
		}
		if negative {
			n = -n
		}
		return binary.BigEndian.AppendUint64(dst, n<<(64-8*size))[:len(dst)+size], true
	}
}

func parseFloat(text []byte, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(text), len(text)), bits)
	return f, err == nil
}

func appendFloat4(dst, text []byte) ([]byte, bool) {
	f, ok := parseFloat(text, 32)
	return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f))), ok
}

func appendFloat8(dst, text []byte) ([]byte, bool) {
	f, ok := parseFloat(text, 64)
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)), ok
}

// appendNumeric writes a count, a weight, a sign and a scale, and then digits in
// base 10,000, grouped from the point. The server drops zeros at either end.
func appendNumeric(dst, text []byte) ([]byte, bool) {
	const mostDigits, negativeSign = 1000, 0x4000
	text, negative := bytes.CutPrefix(text, []byte{'-'})
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	if len(text) > mostDigits {
		return dst, false
	}
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	var sign int
	if negative {
		sign = negativeSign
	}
	for _, field := range [...]int{before + after, before - 1, sign, len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(field))
	}
	group, filled := uint16(0), 4*before-len(whole)
	for _, part := range [...][]byte{whole, fraction, []byte("000")[:4*after-len(fraction)]} {
		for _, c := range part {
			if c-'0' > 9 {
				return dst, false
			}
			if group, filled = 10*group+uint16(c-'0'), filled+1; filled == 4 {
				dst, group, filled = binary.BigEndian.AppendUint16(dst, group), 0, 0
			}
		}
	}
	return dst, true
}

// sinceEpoch counts microseconds from the year 2000, as the server does.
func sinceEpoch(text []byte) (int64, bool) {
	const unixToPostgres = 946684800
	m, ok := schemas.ParseMoment(text)
	seconds := time.Date(m.Year, time.Month(m.Month), m.Day, m.Hour, m.Minute, m.Second, 0, time.UTC).Unix()
	return (seconds-unixToPostgres)*1e6 + int64(m.Nanos/1e3), ok && m.OffsetSeconds == 0 && m.FractionDigits <= 6
}

func appendTimestamp(dst, text []byte) ([]byte, bool) {
	microseconds, ok := sinceEpoch(text)
	return binary.BigEndian.AppendUint64(dst, uint64(microseconds)), ok
}

func appendDate(dst, text []byte) ([]byte, bool) {
	const day = 86400e6
	microseconds, ok := sinceEpoch(text)
	return binary.BigEndian.AppendUint32(dst, uint32(microseconds/day)), ok && microseconds%day == 0
}

func appendBytea(dst, text []byte) ([]byte, bool) {
	dst, err := hex.AppendDecode(dst, text)
	return dst, err == nil
}

func appendUUID(dst, text []byte) ([]byte, bool) {
	for len(text) > 0 {
		var group []byte
		var ok bool
		group, text, _ = bytes.Cut(text, []byte{'-'})
		if dst, ok = appendBytea(dst, group); !ok {
			return dst, false
		}
	}
	return dst, true
}
