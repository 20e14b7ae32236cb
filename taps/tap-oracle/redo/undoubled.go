package redo

import "regexp"

// afterValue is what can follow a value: another value or column, a condition, more text, or the statement's end.
const afterValue = `\s*(?:,\s*(?:['"]|\w+\."|\w+\(|NULL|Unsupported|Inf|Nan|/\*|[-+.\d])` +
	`|(?:where|and)\s+(?:\w+\.)?(?:"|ROWID)|for update|\|\||\)?\s*;?\s*$)`

var (
	stringEnd = regexp.MustCompile(`'` + afterValue)
	unistrEnd = regexp.MustCompile(`'\)` + afterValue)
	// stringStart is an apostrophe in a place where LogMiner opens a string.
	stringStart = regexp.MustCompile(`(?:[,(]|(?:"|ROWID) ?= ?|\|\| ?|\*/ ?)'`)
)

// undoubledString reads a string whose apostrophes are not doubled, up to the first one that end matches.
// It fails if another string could start on the way, since the values might then be given to the wrong columns.
func (s *scanner) undoubledString(end *regexp.Regexp) string {
	s.expect("'")
	rest := s.text[s.at:]
	found := end.FindStringIndex(rest)
	if found == nil || stringStart.MatchString(rest[:found[0]+1]) {
		s.fail("a string with one possible end")
		return ""
	}
	s.at += found[0] + 1
	return rest[:found[0]]
}
