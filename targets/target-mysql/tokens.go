package main

import "strings"

// tokens is a statement as the server prints it, cut so that joining the parts gives it back.
type tokens []string

func isWordByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' <= 9 || c == '_' || c == '$' || c >= 0x80
}

// tokenize keeps each word, quoted name and string whole. Any other byte is a token.
func tokenize(text string) (parts tokens) {
	for start := 0; start < len(text); {
		end := start + 1
		switch first := text[start]; {
		case first == '`' || first == '\'' || first == '"':
			for end < len(text) {
				c := text[end]
				end++
				if c == '\\' && first != '`' || c == first && end < len(text) && text[end] == first {
					end++
				} else if c == first {
					break
				}
			}
		case isWordByte(first):
			for end < len(text) && isWordByte(text[end]) {
				end++
			}
		}
		end = min(end, len(text))
		parts, start = append(parts, text[start:end]), end
	}
	return parts
}

func (t tokens) String() string { return strings.TrimSpace(strings.Join(t, "")) }

// at returns nothing for an index that is out of range.
func (t tokens) at(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i]
}

// name returns the identifier at i, if a quoted one is there.
func (t tokens) name(i int) (string, bool) {
	token := t.at(i)
	if len(token) < 2 || token[0] != '`' {
		return "", false
	}
	return strings.ReplaceAll(token[1:len(token)-1], "``", "`"), true
}

// firstName returns the first quoted identifier.
func (t tokens) firstName() string {
	for i := range t {
		if name, ok := t.name(i); ok {
			return name
		}
	}
	return ""
}

// group cuts out the first list in parentheses, and splits it at its commas.
func (t tokens) group() (before tokens, items []tokens, after tokens) {
	depth, start := 0, 0
	for i, token := range t {
		switch {
		case token == "(" && depth == 0:
			before, start, depth = t[:i], i+1, 1
		case token == "(":
			depth++
		case token == "," && depth == 1:
			items, start = append(items, t[start:i].trimmed()), i+1
		case token == ")" && depth == 1:
			return before, append(items, t[start:i].trimmed()), t[i+1:]
		case token == ")":
			depth--
		}
	}
	return t, nil, nil
}

func (t tokens) trimmed() tokens {
	for len(t) > 0 && strings.TrimSpace(t[0]) == "" {
		t = t[1:]
	}
	return t
}
