package main

import (
	"bytes"
	"strconv"
	"strings"
	"unsafe"

	"segue/schemas"
	"segue/targets/internal/value"
)

// How deep arrays and objects may nest in a JSON column.
const (
	mysqlJSONDepth   = 99
	mariadbJSONDepth = 31
)

func (t types) Holds(physical schemas.Type, text []byte) bool {
	switch {
	case physical.Kind == schemas.JSON:
		return t.holdsJSON(text)
	case physical.Kind == schemas.Duration:
		return holdsDuration(text)
	case physical.Native == "":
		return true
	case physical.Kind == schemas.TimestampTZ:
		return string(text[:min(len(text), 19)]) > "1970-01-01T00:00:00" && string(text) < "2038-01-19T03:14:08" || isZeroDate(text)
	case physical.Kind.IsNumber():
		return holdsInteger(physical.Native, text)
	case strings.HasPrefix(physical.Native, "char("):
		return !bytes.HasSuffix(text, []byte(" "))
	case strings.HasPrefix(physical.Native, "binary("):
		return len(text) == 2*physical.Size
	}
	n, bounded := natives[physical.Native]
	if physical.Kind == schemas.Bytes {
		return !bounded || uint64(len(text)/2) <= n.most
	}
	// A type that is not known here, such as an adopted ENUM, may change any value.
	return bounded && uint64(len(text)) <= n.most
}

func holdsInteger(name string, text []byte) bool {
	bounds, named := natives[name]
	if !named {
		_, bits, _ := cutSize(name)
		bounds.most = 1<<bits - 1
	}
	var buffer [32]byte
	digits, negative := bytes.CutPrefix(value.AppendPlain(buffer[:0], text), []byte("-"))
	n, err := strconv.ParseUint(borrow(digits), 10, 64)
	switch {
	case err != nil:
		return false
	case negative:
		return bounds.least < 0 && n <= uint64(-bounds.least)
	default:
		return n <= bounds.most && (n == 0 || n >= uint64(max(0, bounds.least)))
	}
}

func holdsDuration(text []byte) bool {
	const longest = "838:59:59"
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(text, "+-0"), []byte("."))
	return len(whole) < len(longest) || len(whole) == len(longest) &&
		(string(whole) < longest || string(whole) == longest && len(bytes.Trim(fraction, "0")) == 0)
}

// holdsJSON takes valid JSON. MariaDB keeps its text; MySQL keeps each number as a 64-bit integer or a double.
func (t types) holdsJSON(text []byte) bool {
	depth := mysqlJSONDepth
	if t.mariadb {
		depth = mariadbJSONDepth
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '[' || c == '{':
			if depth--; depth < 0 {
				return false
			}
		case c == ']' || c == '}':
			depth++
		case !t.mariadb && (c == '-' || c-'0' <= 9):
			start := i
			for i+1 < len(text) && strings.IndexByte("0123456789.eE+-", text[i+1]) >= 0 {
				i++
			}
			if number := text[start : i+1]; !is64BitInteger(number) && !value.SurvivesDouble(number) {
				return false
			}
		}
	}
	return true
}

func is64BitInteger(number []byte) bool {
	most := "18446744073709551615"
	digits, negative := bytes.CutPrefix(number, []byte("-"))
	if negative {
		most = "9223372036854775808"
	}
	return !bytes.ContainsAny(digits, ".eE") && (len(digits) < len(most) || len(digits) == len(most) && string(digits) <= most)
}

// borrow views text as a string for a callee that does not keep it.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
