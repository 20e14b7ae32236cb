package value

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"
)

// number is a decimal taken apart without arithmetic, so that no digit is lost.
type number struct {
	negative        bool
	whole, fraction []byte
	// first and end bound the significant digits, and point is where the decimal
	// point falls. All three count through whole and then fraction.
	first, end, point int
}

// maxExponent is beyond what any destination's exact numbers reach.
const maxExponent = 1 << 20

func parseNumber(text []byte) (n number, ok bool) {
	text, n.negative = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	n.point, n.end = len(n.whole), len(n.whole)+len(n.fraction)
	if n.end == 0 {
		return n, false
	}
	if len(text) > 0 {
		if text[0] != 'e' && text[0] != 'E' {
			return n, false
		}
		exponent, err := strconv.Atoi(borrow(text[1:]))
		if err != nil || exponent > maxExponent || exponent < -maxExponent {
			return n, false
		}
		n.point += exponent
	}
	for n.first < n.end && n.digit(n.first) == '0' {
		n.first++
	}
	for n.end > n.first && n.digit(n.end-1) == '0' {
		n.end--
	}
	if n.first == n.end {
		n.negative, n.point = false, n.first
	}
	return n, true
}

func (n *number) digit(i int) byte {
	switch {
	case i < len(n.whole):
		return n.whole[i]
	case i-len(n.whole) < len(n.fraction):
		return n.fraction[i-len(n.whole)]
	default:
		return '0'
	}
}

// before and after count the digits needed on each side of the point.
func (n *number) before() int { return max(0, n.point-n.first) }
func (n *number) after() int  { return max(0, n.end-n.point) }

// appendInteger spells a number that has no fraction without point or exponent.
func (n *number) appendInteger(dst []byte) []byte {
	if n.first == n.end {
		return append(dst, '0')
	}
	if n.negative {
		dst = append(dst, '-')
	}
	for i := n.first; i < n.point; i++ {
		dst = append(dst, n.digit(i))
	}
	return dst
}

// AppendPlain spells a finite number with no exponent, and no zeros that it does not need.
func AppendPlain(dst, text []byte) []byte {
	n, _ := parseNumber(text)
	if n.negative {
		dst = append(dst, '-')
	}
	if n.before() == 0 {
		dst = append(dst, '0')
	}
	for i := min(n.first, n.point); i < max(n.end, n.point); i++ {
		if i == n.point {
			dst = append(dst, '.')
		}
		if i < 0 {
			dst = append(dst, '0')
		} else {
			dst = append(dst, n.digit(i))
		}
	}
	return dst
}

// SurvivesDouble reports whether a number comes back from a double unchanged, even
// by way of a parser that takes its digits as an integer and scales that once.
func SurvivesDouble(text []byte) bool {
	n, ok := parseNumber(text)
	written := len(n.whole) + len(n.fraction)
	if !ok || written-n.first > 16 || n.point-written > 22 || written-n.point > 22 {
		return false
	}
	var significand uint64
	for i := n.first; i < written; i++ {
		significand = 10*significand + uint64(n.digit(i)-'0')
	}
	return significand < 1e15 || significand < 1<<53 && fitsFloat(text, 64, true)
}

// appendCanonical gives equal numbers equal bytes.
func (n *number) appendCanonical(dst []byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	for i := n.first; i < n.end; i++ {
		dst = append(dst, n.digit(i))
	}
	return strconv.AppendInt(append(dst, 'e'), int64(n.point-n.end), 10)
}

// isPlainInteger reports whether text is a sign and at most the given number of digits.
func isPlainInteger(text []byte, most int) bool {
	text, _ = cutSign(text)
	digits, rest := cutDigits(text)
	return len(rest) == 0 && len(digits) > 0 && len(digits) <= most
}

func fitsInteger(text []byte, bits int) bool {
	if isPlainInteger(text, bits*9/32) {
		return true
	}
	n, ok := parseNumber(text)
	if !ok || n.after() > 0 || n.before() > 19 {
		return false
	}
	var buffer [20]byte
	_, err := strconv.ParseInt(borrow(n.appendInteger(buffer[:0])), 10, bits)
	return err == nil
}

// fitsFloat reports whether text is in the range of a float and, if exact is
// set, whether that float reads back as the same decimal.
func fitsFloat(text []byte, bits int, exact bool) bool {
	n, ok := parseNumber(text)
	if !ok {
		return false
	}
	if !exact && n.before() < 30 && n.after() < 30 {
		return true
	}
	f, err := strconv.ParseFloat(borrow(text), bits)
	if err != nil || math.IsInf(f, 0) || f == 0 && n.first != n.end {
		return false
	}
	if !exact {
		return true
	}
	var spelled, want, got [40]byte
	back, _ := parseNumber(strconv.AppendFloat(spelled[:0], f, 'e', -1, bits))
	return bytes.Equal(n.appendCanonical(want[:0]), back.appendCanonical(got[:0]))
}

// IsNonFinite reports whether text is NaN, Infinity or -Infinity.
func IsNonFinite(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// borrow views text as a string for a callee that does not keep it.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
