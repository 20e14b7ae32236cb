package schemas

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

// Few distinct digits, so that equal numbers in different spellings are common.
var anyNumber = rapid.OneOf(
	rapid.StringMatching(`-?(0|[12][01]{0,2})(\.[015]{1,3})?([eE][+-]?0?[0-3])?`),
	rapid.StringMatching(`-?900719925474099[234](\.0{20}[01])?`),
)

func TestNumberIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(anyNumber, 16, 16).Draw(t, "numbers")
		for _, a := range texts {
			exact, _ := new(big.Rat).SetString(a)
			n := parseNumber([]byte(a))
			if whole := n.scale() <= 0; whole != exact.IsInt() || whole && string(n.appendInteger(nil)) != exact.RatString() {
				t.Fatalf("%s has scale %d and whole part %s", a, n.scale(), n.appendInteger(nil))
			}
			for _, b := range texts {
				other, _ := new(big.Rat).SetString(b)
				if got := n.compare(parseNumber([]byte(b))); got != exact.Cmp(other) {
					t.Fatalf("%s against %s is %d", a, b, got)
				}
			}
		}
	})
}
