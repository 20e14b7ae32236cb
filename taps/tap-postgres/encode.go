package main

import (
	"bytes"
	"strings"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// Encoder turns PostgreSQL's text form, which both the copy and the log use, into the wire form.
func (*source) Encoder(t schemas.Type) capture.Encoder {
	switch t.Kind {
	case schemas.Bool:
		return encodeBool
	case schemas.Int16, schemas.Int32, schemas.Int64, schemas.JSON:
		return capture.EncodeVerbatim
	case schemas.Decimal, schemas.Float32, schemas.Float64:
		if t.Native == "money" {
			return encodeMoney
		}
		return capture.EncodeNumber
	case schemas.Timestamp, schemas.TimestampTZ:
		return encodeTimestamp
	case schemas.Bytes:
		return encodeBytea
	case schemas.Array:
		return arrayEncoder(elementEncoder(t.Native))
	default:
		return capture.EncodeText
	}
}

func elementEncoder(native string) capture.Encoder {
	switch name, _, _ := strings.Cut(strings.TrimSuffix(native, "[]"), "("); name {
	case "boolean":
		return encodeBool
	case "smallint", "integer", "bigint", "numeric", "real", "double precision":
		return capture.EncodeNumber
	default:
		return capture.EncodeText
	}
}

func encodeBool(dst, value []byte) ([]byte, error) {
	if value[0] == 't' {
		return append(dst, "true"...), nil
	}
	return append(dst, "false"...), nil
}

// encodeMoney drops the sign and separators of the C locale from -$1,234.50.
func encodeMoney(dst, value []byte) ([]byte, error) {
	for _, c := range value {
		if c != '$' && c != ',' {
			dst = append(dst, c)
		}
	}
	return dst, nil
}

func encodeBytea(dst, value []byte) ([]byte, error) {
	return append(append(append(dst, '"'), value[len(`\x`):]...), '"'), nil
}

// encodeTimestamp rewrites "2026-01-31 08:00:00+00", which may end in " BC" or be infinite.
func encodeTimestamp(dst, value []byte) ([]byte, error) {
	dst = append(dst, '"')
	date, clock, finite := bytes.Cut(value, []byte{' '})
	dst = append(dst, date...)
	if finite {
		dst = append(dst, 'T')
		if plus := bytes.IndexByte(clock, '+'); plus >= 0 {
			dst = append(append(dst, clock[:plus]...), 'Z')
			clock = clock[plus+len("+00"):]
		}
		dst = append(dst, clock...)
	}
	return append(dst, '"'), nil
}

// arrayEncoder rewrites {{1,2},{3,NULL}} as nested JSON arrays.
func arrayEncoder(element capture.Encoder) capture.Encoder {
	return func(dst, value []byte) (_ []byte, err error) {
		if value[0] == '[' {
			// JSON has no way to say where an array starts.
			return capture.EncodeText(dst, value)
		}
		for len(value) > 0 && err == nil {
			length := 1
			switch value[0] {
			case '{':
				dst = append(dst, '[')
			case '}':
				dst = append(dst, ']')
			case ',':
				dst = append(dst, ',')
			case '"':
				// The element is unquoted at the end of dst, encoded behind that, and moved down.
				start := len(dst)
				dst, length = unquoteElement(dst, value)
				end := len(dst)
				if dst, err = element(dst, dst[start:end]); err == nil {
					dst = append(dst[:start], dst[end:]...)
				}
			default:
				length = bytes.IndexAny(value, ",}")
				if string(value[:length]) == "NULL" {
					dst = append(dst, "null"...)
				} else {
					dst, err = element(dst, value[:length])
				}
			}
			value = value[length:]
		}
		return dst, err
	}
}

// unquoteElement appends the quoted element at the start of text, and returns its length there.
func unquoteElement(dst, text []byte) ([]byte, int) {
	i := 1
	for ; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
		dst = append(dst, text[i])
	}
	return dst, i + 1
}
