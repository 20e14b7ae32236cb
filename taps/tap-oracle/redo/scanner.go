package redo

import (
	"fmt"
	"strings"
)

// scanner reads SQL from left to right. After its first failure it is at the end, and finds nothing more.
type scanner struct {
	text string
	at   int
	err  error
	// undoubled is set if the apostrophes within strings are taken not to be doubled.
	undoubled bool
}

// fail takes fixed text only, since anything from the SQL could be part of a value.
func (s *scanner) fail(want string) {
	if s.err == nil {
		s.err = fmt.Errorf("SQL_REDO is not understood: expected %s near byte %d of %d", want, s.at, len(s.text))
	}
	s.at = len(s.text)
}

func (s *scanner) skipSpace() {
	for s.at < len(s.text) && strings.IndexByte(" \t\r\n", s.text[s.at]) >= 0 {
		s.at++
	}
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// sees reports whether a sign or a whole word, in any case, comes next.
func (s *scanner) sees(token string) bool {
	s.skipSpace()
	end := s.at + len(token)
	if end > len(s.text) || !strings.EqualFold(s.text[s.at:end], token) {
		return false
	}
	return end == len(s.text) || !isWordByte(token[0]) || !isWordByte(s.text[end])
}

func (s *scanner) accept(token string) bool {
	if !s.sees(token) {
		return false
	}
	s.at += len(token)
	return true
}

func (s *scanner) expect(tokens ...string) {
	for _, token := range tokens {
		if !s.accept(token) {
			s.fail(`"` + token + `"`)
		}
	}
}

// word returns the unquoted word that comes next, if any.
func (s *scanner) word() string {
	s.skipSpace()
	start := s.at
	for s.at < len(s.text) && isWordByte(s.text[s.at]) {
		s.at++
	}
	return s.text[start:s.at]
}

// quoted reads text between quotes, in which a doubled quote stands for one.
func (s *scanner) quoted(quote byte) string {
	mark := string(quote)
	if !s.accept(mark) {
		s.fail("an opening " + mark)
		return ""
	}
	for start := s.at; ; s.at++ {
		n := strings.IndexByte(s.text[s.at:], quote)
		if n < 0 {
			s.fail("a closing " + mark)
			return ""
		}
		if s.at += n + 1; s.at == len(s.text) || s.text[s.at] != quote {
			return strings.ReplaceAll(s.text[start:s.at-1], mark+mark, mark)
		}
	}
}

func (s *scanner) name() string {
	name := s.quoted('"')
	if name == "" {
		s.fail("a name")
	}
	return name
}
