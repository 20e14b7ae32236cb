package main

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// traits is a set of facts about values. Any column can hold any of them.
type traits uint16

const (
	null traits = 1 << iota
	integer
	float
	text
	blob
	// notUTF8 is text that only bytes can carry.
	notUTF8
	// beyondFloat is an integer that a float64 would round.
	beyondFloat
	// undeclared is a value outside a declared BOOLEAN, DATE or DECIMAL(p,s).
	undeclared

	number = integer | float
)

func (t traits) has(oneOf traits) bool { return t&oneOf != 0 }

// mixed reports whether two distinct values, such as 1 and '1', could be spelled alike.
func (t traits) mixed() bool {
	return t.has(number) && t.has(text|blob) || t.has(text) && t.has(blob)
}

// declaredType is the type that a declaration asks for. Its Kind is Unknown if it leaves that to the values.
type declaredType schemas.Type

var sizedDecimal = regexp.MustCompile(`^(?:DECIMAL|NUMERIC)\s*\(\s*(\d{1,3})\s*(?:,\s*(\d{1,3})\s*)?\)$`)

// parseDeclaredType follows SQLite's rules of affinity, in their order. DATETIME is left to the
// values: its text has many spellings, and a timestamp type would keep only one.
func parseDeclaredType(declared string) declaredType {
	declared = strings.ToUpper(declared)
	mentions := func(words ...string) (found bool) {
		for _, word := range words {
			found = found || strings.Contains(declared, word)
		}
		return found
	}
	if match := sizedDecimal.FindStringSubmatch(declared); match != nil {
		size, _ := strconv.Atoi(match[1])
		if scale, _ := strconv.Atoi(match[2]); size > 0 && scale <= size {
			return declaredType{Kind: schemas.Decimal, Size: size, Scale: scale}
		}
	}
	switch {
	case mentions("INT"):
		return declaredType{Kind: schemas.Int64}
	case mentions("CHAR", "CLOB", "TEXT"):
		return declaredType{Kind: schemas.Text}
	case mentions("BLOB"):
		return declaredType{Kind: schemas.Bytes}
	case mentions("REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL"): //nolint:misspell // SQLite looks for just these letters
		return declaredType{Kind: schemas.Float64}
	case mentions("BOOL"):
		return declaredType{Kind: schemas.Bool}
	case declared == "DATE":
		return declaredType{Kind: schemas.Date}
	}
	return declaredType{}
}

func (d declaredType) traitsOf(value any) (found traits) {
	switch value := value.(type) {
	case nil:
		return null
	case int64:
		if found = integer; value > 1<<53 || value < -(1<<53) {
			found |= beyondFloat
		}
	case float64:
		found = float
	case string:
		if found = text; !utf8.ValidString(value) {
			found |= notUTF8
		}
	default:
		found = blob
	}
	if !d.admits(value) {
		found |= undeclared
	}
	return found
}

// admits checks the types that are narrower than a storage class.
func (d declaredType) admits(value any) bool {
	switch d.Kind {
	case schemas.Bool:
		return value == int64(0) || value == int64(1)
	case schemas.Date:
		date, _ := value.(string)
		parsed, err := time.Parse(time.DateOnly, date)
		return err == nil && parsed.Year() > 0
	case schemas.Decimal:
		var buffer [32]byte
		var digits []byte
		switch value := value.(type) {
		case int64:
			digits = strconv.AppendInt(buffer[:0], value, 10)
		case float64:
			if math.IsInf(value, 0) {
				return false
			}
			digits = strconv.AppendFloat(buffer[:0], value, 'f', -1, 64)
		default:
			return false
		}
		whole, fraction, _ := bytes.Cut(bytes.TrimLeft(digits, "-0"), []byte("."))
		return len(whole) <= d.Size-d.Scale && len(fraction) <= d.Scale
	default:
		return true
	}
}

// typeFor returns the declared type if that holds every value, and otherwise the nearest that does.
// Mixed storage classes meet where CAST would put them: at text, or at bytes beside a blob.
func (d declaredType) typeFor(seen traits) schemas.Type {
	narrow := d.Kind == schemas.Bool || d.Kind == schemas.Date || d.Kind == schemas.Decimal
	kind := schemas.Text
	switch {
	case narrow && !seen.has(undeclared):
		return schemas.Type(d)
	case seen.has(blob | notUTF8):
		kind = schemas.Bytes
	case seen.has(text):
	case seen.has(float) && seen.has(beyondFloat):
		kind = schemas.Decimal
	case seen.has(float), d.Kind == schemas.Float64 && !seen.has(beyondFloat):
		kind = schemas.Float64
	case seen.has(integer):
		kind = schemas.Int64
	case d.Kind != schemas.Unknown:
		kind = d.Kind
	}
	return schemas.Type{Kind: kind}
}

// appendValue spells a value that is not NULL for the encoders. A float has the fewest
// digits that read back as the same float.
func appendValue(dst []byte, value any, kind schemas.Kind) []byte {
	switch value := value.(type) {
	case int64:
		if kind == schemas.Bool {
			return strconv.AppendBool(dst, value != 0)
		}
		return strconv.AppendInt(dst, value, 10)
	case float64:
		switch size := math.Abs(value); {
		case math.IsInf(value, 1):
			return append(dst, "Infinity"...)
		case math.IsInf(value, -1):
			return append(dst, "-Infinity"...)
		case size > 1<<53 || size < 1e-6 && size != 0:
			return strconv.AppendFloat(dst, value, 'e', -1, 64)
		case !kind.IsNumber() && value == math.Trunc(value):
			return strconv.AppendFloat(dst, value, 'f', 1, 64)
		}
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	case string:
		return append(dst, value...)
	default:
		return append(dst, value.([]byte)...)
	}
}

func (s *source) Encoder(t schemas.Type) capture.Encoder {
	switch {
	case t.Kind == schemas.Bool:
		return capture.EncodeVerbatim
	case t.Kind.IsNumber():
		return capture.EncodeNumber
	case t.Kind == schemas.Bytes:
		return capture.EncodeBytes
	default:
		return capture.EncodeText
	}
}
