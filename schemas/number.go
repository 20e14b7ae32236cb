package schemas

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// maxExponent is far beyond any database's numbers. Exact arithmetic on a larger one would exhaust memory.
const maxExponent = 200_000

// number is an exact view of a JSON number's text: sign × 0.head tail × 10^point.
// The digits have no zeros at either end; zero has none at all.
type number struct {
	sign       int
	head, tail []byte
	point      int
}

// parseNumber takes a well-formed JSON number. Its exponent saturates at maxExponent.
func parseNumber(text []byte) number {
	n := number{sign: 1}
	if text[0] == '-' {
		n.sign, text = -1, text[1:]
	}
	n.head, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.tail, text = cutDigits(text[1:])
	}
	n.point = len(n.head)
	if len(text) > 0 {
		n.point += parseExponent(text[1:])
	}
	if n.head[0] == '0' {
		significant := bytes.TrimLeft(n.tail, "0")
		n.point -= 1 + len(n.tail) - len(significant)
		n.head, n.tail = significant, nil
	}
	if n.tail = bytes.TrimRight(n.tail, "0"); len(n.tail) == 0 {
		n.head = bytes.TrimRight(n.head, "0")
	}
	if len(n.head) == 0 {
		return number{}
	}
	return n
}

// isPlainInteger reports whether a JSON number has neither a point nor an exponent.
func isPlainInteger(text []byte) bool {
	_, rest := cutDigits(text[1:])
	return len(rest) == 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func parseExponent(text []byte) int {
	exponent := 0
	for _, c := range text {
		if isDigit(c) {
			exponent = min(exponent*10+int(c-'0'), maxExponent)
		}
	}
	if text[0] == '-' {
		return -exponent
	}
	return exponent
}

// numberOf returns a decoded keyword's value, or nil if that is no number of a workable size.
func numberOf(value any) *number {
	text, ok := value.(json.Number)
	if !ok {
		return nil
	}
	if n := parseNumber([]byte(text)); n.workable() {
		return &n
	}
	return nil
}

func (n number) workable() bool { return max(n.point, -n.point) < maxExponent*3/4 }

func (n number) digits() int { return len(n.head) + len(n.tail) }

// scale is the digits after the point. It is negative for a multiple of ten.
func (n number) scale() int { return n.digits() - n.point }

// digit returns the i'th significant digit, or '0' past the last.
func (n number) digit(i int) byte {
	switch {
	case i < len(n.head):
		return n.head[i]
	case i < n.digits():
		return n.tail[i-len(n.head)]
	default:
		return '0'
	}
}

func (n number) compare(other number) int {
	if n.sign != other.sign {
		return cmp.Compare(n.sign, other.sign)
	}
	order := cmp.Compare(n.point, other.point)
	for i := 0; order == 0 && i < max(n.digits(), other.digits()); i++ {
		order = cmp.Compare(n.digit(i), other.digit(i))
	}
	return order * n.sign
}

// appendInteger spells a whole number with no point or exponent.
func (n number) appendInteger(out []byte) []byte {
	if n.sign < 0 {
		out = append(out, '-')
	}
	for i := range max(n.point, 1) {
		out = append(out, n.digit(i))
	}
	return out
}
