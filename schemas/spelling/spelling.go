// Package spelling finds the name that a mistyped one most likely meant.
package spelling

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word most likely meant, and whether any is close enough.
// Close means that they differ only in case, white space and separators, by an English plural,
// or by a few edits: one for a word of three to five letters, two up to eleven, and three beyond.
// A word that is itself a candidate is returned. Of equally close candidates, the first wins.
func Nearest(word string, candidates []string) (string, bool) {
	if slices.Contains(candidates, word) {
		return word, true
	}
	folded := Fold(word)
	if folded == "" {
		return "", false
	}
	nearest, least, found := "", 0, false
	for _, candidate := range candidates {
		if edits, isClose := distance(folded, Fold(candidate)); isClose && (!found || edits < least) {
			nearest, least, found = candidate, edits, true
		}
	}
	return nearest, found
}

// Fold returns word in lower case, without white space, invisible characters, dashes and
// underscores. So "ssl_mode", "SSL-Mode" and "sslMode" all fold to "sslmode".
func Fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// distance counts the edits between two folded words. A plural and a swap of neighbours are one edit each.
func distance(word, candidate string) (edits int, isClose bool) {
	if isPlural(word, candidate) || isPlural(candidate, word) {
		return 1, true
	}
	letters := []rune(word)
	allowed := allowedEdits(len(letters))
	edits = levenshtein.ComputeDistance(word, candidate)
	// Levenshtein counts a swap as two edits, so undoing one can save at most one.
	if edits > 1 && edits <= allowed+1 {
		for i := 1; i < len(letters); i++ {
			letters[i-1], letters[i] = letters[i], letters[i-1]
			edits = min(edits, 1+levenshtein.ComputeDistance(string(letters), candidate))
			letters[i-1], letters[i] = letters[i], letters[i-1]
		}
	}
	return edits, edits <= allowed
}

func allowedEdits(length int) int {
	switch {
	case length < 3:
		return 0
	case length < 6:
		return 1
	case length < 12:
		return 2
	default:
		return 3
	}
}

func isPlural(plural, singular string) bool {
	stem, endsInY := strings.CutSuffix(singular, "y")
	return singular != "" && (plural == singular+"s" || plural == singular+"es" || endsInY && plural == stem+"ies")
}
