package main

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// A Row spells a value as its wire form without quotes or escapes, except that
// bytes are raw, and a date and time are joined by a space and have no zone.
// Fractions have as many digits as the column declares.

// Encoder turns the spelling of a Row, which both the copy and the log use, into the wire form.
func (*source) Encoder(t schemas.Type) capture.Encoder {
	switch {
	case t.Kind.IsNumber():
		return capture.EncodeVerbatim
	case t.Kind == schemas.JSON:
		return encodeJSON
	case t.Kind == schemas.Bytes:
		return capture.EncodeBytes
	case t.Kind == schemas.Timestamp:
		return timestampEncoder(`"`)
	case t.Kind == schemas.TimestampTZ:
		return timestampEncoder(`Z"`)
	default:
		return capture.EncodeText
	}
}

func encodeJSON(dst, value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return dst, capture.ErrNotUTF8
	}
	return append(dst, value...), nil
}

func timestampEncoder(ending string) capture.Encoder {
	return func(dst, value []byte) ([]byte, error) {
		date, clock, _ := bytes.Cut(value, []byte{' '})
		dst = append(append(append(dst, '"'), date...), 'T')
		return append(append(dst, clock...), ending...), nil
	}
}

// output is what a copy selects for the column.
func (c column) output() string {
	name := quoteName(c.Name)
	switch c.Type {
	case "bit":
		return "CAST(" + name + " AS UNSIGNED)"
	case "float", "double":
		// The server prints a FLOAT to six digits, and rounds either type to its declared scale.
		return name + " * 1e0"
	default:
		return name
	}
}

// fromCopy returns the function that appends a selected output as a Row spells it, or nil if the two are the same.
func (c column) fromCopy() func(dst, value []byte) ([]byte, error) {
	switch {
	case c.Type == "float" || c.Type == "double":
		bits := c.floatBits()
		return func(dst, value []byte) ([]byte, error) {
			number, err := strconv.ParseFloat(string(value), 64)
			return appendFloat(dst, number, bits), err
		}
	case c.Unsigned || c.Type == "year":
		return appendWithoutZeroFill
	case c.Type == "json":
		return appendJSON
	default:
		return nil
	}
}

func (c column) floatBits() int {
	if c.Type == "float" {
		return 32
	}
	return 64
}

// appendFloat writes the shortest digits that read back as number. Negative
// zero loses its sign, which MariaDB does not show to a copy.
func appendFloat(dst []byte, number float64, bits int) []byte {
	switch size := math.Abs(number); {
	case size == 0:
		return append(dst, '0')
	case size < 1e-6 || size >= 1e15:
		return strconv.AppendFloat(dst, number, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, number, 'f', -1, bits)
	}
}

func appendWithoutZeroFill(dst, number []byte) ([]byte, error) {
	for len(number) > 1 && number[0] == '0' && number[1] != '.' {
		number = number[1:]
	}
	return append(dst, number...), nil
}
