package redo

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Value is a literal. Its kind is that of the spelling, not of the column: a NUMBER mostly comes as Text.
type Value struct {
	Kind ValueKind
	// Text is the content, without quotes or escapes. It is empty for Null and Unavailable only.
	Text string
}

// ValueKind tells literals apart. Its zero is what a map gives for a column that it lacks.
type ValueKind uint8

// The kinds of Value. Dates and times are as Session spells them, less any space around them.
// Their fraction may be short, or a bare point.
const (
	Absent ValueKind = iota
	Null
	// Unavailable stands for a value that the redo does not hold, such as a LOB.
	Unavailable
	// Text is valid UTF-8.
	Text
	// Number is unquoted: digits such as -.5 or 1.5E+010, or Inf, -Inf or Nan.
	Number
	// Raw has the bytes themselves, not their hex.
	Raw
	Date
	Timestamp
	// TimestampTZ may lack its offset, if the column is WITH LOCAL TIME ZONE.
	TimestampTZ
	// YearInterval is like +01-06.
	YearInterval
	// DayInterval is like -03 04:05:06.700000.
	DayInterval
)

const (
	datePattern      = `^-?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`
	timestampPattern = datePattern + `(\.\d{0,9})?`
)

var number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

var conversions = []struct {
	function string
	kind     ValueKind
	format   string
	shape    *regexp.Regexp
}{
	{"TO_DATE", Date, DateFormat, regexp.MustCompile(datePattern + `$`)},
	{"TO_TIMESTAMP", Timestamp, TimestampFormat, regexp.MustCompile(timestampPattern + `$`)},
	{"TO_TIMESTAMP_TZ", TimestampTZ, TimestampTZFormat, regexp.MustCompile(timestampPattern + `( [-+]\d\d:\d\d)?$`)},
	{"TO_YMINTERVAL", YearInterval, "", regexp.MustCompile(`^[-+]?\d{1,9}-\d\d?$`)},
	{"TO_DSINTERVAL", DayInterval, "", regexp.MustCompile(`^[-+]?\d{1,9} \d\d:\d\d:\d\d(\.\d{0,9})?$`)},
}

func (s *scanner) value() Value {
	s.accept("/* JSON */")
	if s.sees("'") || s.sees("UNISTR") {
		return s.concatenation()
	}
	switch {
	case s.accept("NULL"):
		return Value{Kind: Null}
	case s.accept("EMPTY_CLOB"), s.accept("EMPTY_BLOB"):
		s.expect("(", ")")
		return Value{Kind: Unavailable}
	case s.accept("Unsupported"):
		s.accept("Type")
		return Value{Kind: Unavailable}
	case s.accept("HEXTORAW"):
		s.expect("(")
		raw, err := hex.DecodeString(s.quoted('\''))
		if err != nil {
			s.fail("pairs of hex digits")
		}
		s.expect(")")
		return orNull(Raw, string(raw))
	}
	for _, c := range conversions {
		if !s.accept(c.function) {
			continue
		}
		s.expect("(")
		text := strings.Trim(s.quoted('\''), " ")
		if !c.shape.MatchString(text) || c.format != "" && s.accept(",") && !strings.EqualFold(s.quoted('\''), c.format) {
			s.fail("the session's format in " + c.function)
		}
		s.expect(")")
		return Value{c.kind, text}
	}
	for _, special := range [...]string{"Inf", "-Inf", "Nan"} {
		if s.accept(special) {
			return s.endNumber(special)
		}
	}
	digits := number.FindString(s.text[s.at:])
	s.at += len(digits)
	return s.endNumber(digits)
}

func (s *scanner) endNumber(text string) Value {
	if text == "" || s.at < len(s.text) && isWordByte(s.text[s.at]) {
		s.fail("a value")
	}
	return Value{Number, text}
}

// orNull follows Oracle, in which an empty string is NULL.
func orNull(kind ValueKind, text string) Value {
	if text == "" {
		return Value{Kind: Null}
	}
	return Value{kind, text}
}

// concatenation reads strings and UNISTR calls joined by ||. A surrogate pair may span two of them.
func (s *scanner) concatenation() Value {
	var t textBuilder
	uncertain := false
	literal := func(end *regexp.Regexp) string {
		if !s.undoubled {
			return s.quoted('\'')
		}
		text := s.undoubledString(end)
		uncertain = uncertain || strings.Contains(text, "'")
		return text
	}
	for more := true; more; more = s.accept("||") {
		if !s.accept("UNISTR") {
			t.write(literal(stringEnd))
			continue
		}
		s.expect("(")
		t.unescape(literal(unistrEnd))
		s.expect(")")
	}
	if t.broken || t.high != 0 || !utf8.ValidString(t.out.String()) {
		s.fail("valid Unicode")
	}
	if uncertain {
		return Value{Kind: Unavailable}
	}
	return orNull(Text, t.out.String())
}

type textBuilder struct {
	out strings.Builder
	// high is a surrogate that waits for its other half.
	high   rune
	broken bool
}

func (t *textBuilder) write(text string) {
	t.broken = t.broken || t.high != 0 && text != ""
	t.out.WriteString(text)
}

// unescape writes UNISTR's argument, in which \\ is a backslash and \XXXX a unit of UTF-16.
func (t *textBuilder) unescape(text string) {
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		if t.write(plain); !escaped {
			return
		}
		if strings.HasPrefix(rest, `\`) {
			t.write(`\`)
			text = rest[1:]
			continue
		}
		unit, err := strconv.ParseUint(rest[:min(4, len(rest))], 16, 16)
		if err != nil || len(rest) < 4 {
			t.broken = true
			return
		}
		t.writeUnit(rune(unit))
		text = rest[4:]
	}
}

func (t *textBuilder) writeUnit(unit rune) {
	switch {
	case t.high != 0:
		r := utf16.DecodeRune(t.high, unit)
		t.high, t.broken = 0, t.broken || r == utf8.RuneError
		t.out.WriteRune(r)
	case utf16.IsSurrogate(unit):
		t.high = unit
	default:
		t.out.WriteRune(unit)
	}
}
