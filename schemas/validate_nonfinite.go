package schemas

import (
	"bytes"
	"encoding/json"
)

// nonFinite is a number that Python writes bare and JSON has no spelling for.
type nonFinite struct {
	bare []byte
	// quoted is bare as a JSON string, with a needless escape that tells it from a string of the tap's.
	quoted  []byte
	standIn json.Number
}

var nonFinites = []nonFinite{
	{[]byte("NaN"), []byte(`"\u004eaN"`), "0"},
	{[]byte("Infinity"), []byte(`"\u0049nfinity"`), "1e400"},
	{[]byte("-Infinity"), []byte(`"-\u0049nfinity"`), "-1e400"},
}

// QuoteNonFinite turns each bare NaN, Infinity and -Infinity of a JSON text into a
// string, which a Validator still takes for a number. It returns nil if there is none.
func QuoteNonFinite(text []byte) []byte {
	var out []byte
	copied, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"':
			inString = !inString
		case text[i] == '\\':
			i++
		case !inString:
			for _, special := range nonFinites {
				if bytes.HasPrefix(text[i:], special.bare) {
					out = append(append(out, text[copied:i]...), special.quoted...)
					copied = i + len(special.bare)
					i = copied - 1
					break
				}
			}
		}
	}
	if out == nil {
		return nil
	}
	return append(out, text[copied:]...)
}

func nonFiniteOf(raw []byte) *nonFinite {
	for i := range nonFinites {
		if bytes.Equal(raw, nonFinites[i].quoted) {
			return &nonFinites[i]
		}
	}
	return nil
}
