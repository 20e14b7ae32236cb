package viewsql

import "strings"

// token is a word, a quoted name, a string, a sign, or all that is between two parentheses.
type token struct {
	kind tokenKind
	// text is without its quotes.
	text  string
	group []token
}

type tokenKind int

const (
	word tokenKind = iota
	quotedName
	literal
	sign
	group
)

// maxDepth bounds the nesting of parentheses. Deeper ones are read as if they were not there.
const maxDepth = 200

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

func (t token) isSign(text string) bool { return t.kind == sign && t.text == text }

func (t token) isWord(words ...string) bool {
	for _, w := range words {
		if t.kind == word && strings.EqualFold(t.text, w) {
			return true
		}
	}
	return false
}

// tokenize accepts any text. Comments are left out.
func tokenize(sql string, dialect Dialect) []token {
	levels, ignored := [][]token{nil}, 0
	add := func(t token) { levels[len(levels)-1] = append(levels[len(levels)-1], t) }
	closeGroup := func() {
		inner := levels[len(levels)-1]
		levels = levels[:len(levels)-1]
		add(token{kind: group, group: inner})
	}
	for sql != "" {
		var text string
		switch c := sql[0]; {
		case c <= ' ':
			sql = sql[1:]
		case strings.HasPrefix(sql, "--") && !dialect.Backslashes:
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql[2:], "*/")
		case c == '\'':
			text, sql = unquote(sql, c, dialect.Backslashes)
			add(token{kind: literal, text: text})
		case c == '"' || c == '`':
			text, sql = unquote(sql, c, false)
			add(token{kind: quotedName, text: text})
		case c == '[':
			text, sql = unquote(sql, ']', false)
			add(token{kind: quotedName, text: text})
		case c == '(' && len(levels) < maxDepth:
			levels, sql = append(levels, nil), sql[1:]
		case c == '(':
			ignored, sql = ignored+1, sql[1:]
		case c == ')' && ignored > 0:
			ignored, sql = ignored-1, sql[1:]
		case c == ')' && len(levels) > 1:
			closeGroup()
			sql = sql[1:]
		case inWord(c):
			end := 1
			for end < len(sql) && inWord(sql[end]) {
				end++
			}
			add(token{kind: word, text: sql[:end]})
			sql = sql[end:]
		default:
			add(token{kind: sign, text: sql[:1]})
			sql = sql[1:]
		}
	}
	for len(levels) > 1 {
		closeGroup()
	}
	return levels[0]
}

func inWord(c byte) bool {
	return c == '_' || c == '$' || c == '#' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// unquote reads the quoted text with which sql starts. A doubled closing quote stands for itself.
func unquote(sql string, closing byte, backslashes bool) (text, rest string) {
	var out strings.Builder
	for i := 1; i < len(sql); i++ {
		switch more := i+1 < len(sql); {
		case more && (sql[i] == '\\' && backslashes || sql[i] == closing && sql[i+1] == closing):
			i++
		case sql[i] == closing:
			return out.String(), sql[i+1:]
		}
		out.WriteByte(sql[i])
	}
	return out.String(), ""
}

// split cuts tokens at each separator, which it leaves out.
func split(tokens []token, separates func(token) bool) (parts [][]token) {
	start := 0
	for i, t := range tokens {
		if separates(t) {
			parts, start = append(parts, tokens[start:i]), i+1
		}
	}
	return append(parts, tokens[start:])
}

func isComma(t token) bool { return t.isSign(",") }

// dottedName reads a name such as db.table.column, or table.*, and returns its parts and what follows.
func dottedName(tokens []token) (parts []string, rest []token) {
	parts, rest = []string{tokens[0].text}, tokens[1:]
	for len(rest) > 1 && rest[0].isSign(".") && (rest[1].isName() || rest[1].kind == literal || rest[1].isSign("*")) {
		parts, rest = append(parts, rest[1].text), rest[2:]
	}
	return parts, rest
}
