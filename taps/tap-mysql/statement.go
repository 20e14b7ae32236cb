package main

import (
	"context"
	"encoding/binary"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/pingcap/tidb/pkg/parser/charset"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"
)

// statement is SQL from the log, with what it needs to be understood.
type statement struct {
	text string
	// schema is the session's default database. With anySchema it is unknown.
	schema    string
	anySchema bool
	mode      tidb.SQLMode
	// foreign is set if the text has characters that may not be UTF-8.
	foreign bool
}

func newStatement(event *replication.QueryEvent) statement {
	const flags, mode, autoIncrement, charsets, catalog = 0, 1, 3, 4, 6
	st := statement{text: string(event.Query), schema: string(event.Schema), foreign: !isASCII(string(event.Query))}
	sizes := map[byte]int{flags: 4, mode: 8, autoIncrement: 4, charsets: 6}
	// The variables that matter come first, so an unknown one ends the search.
	for rest := event.StatusVars; len(rest) > 1; {
		size := sizes[rest[0]]
		if rest[0] == catalog {
			size = 1 + int(rest[1])
		}
		if size == 0 || len(rest) <= size {
			break
		}
		switch rest[0] {
		case mode:
			st.mode = tidb.SQLMode(binary.LittleEndian.Uint64(rest[1:]))
		case charsets:
			collation, err := charset.GetCollationByID(int(binary.LittleEndian.Uint16(rest[1:])))
			st.foreign = st.foreign && (err != nil || !strings.HasPrefix(collation.CharsetName, "utf8") || !utf8.ValidString(st.text))
		}
		rest = rest[1+size:]
	}
	return st
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

var (
	// The server runs what is in a versioned comment, so only its opening is left out.
	comment = regexp.MustCompile(`(?s)/\*M?!\d*|/\*.*?\*/|(?:--\s|#)[^\n]*`)

	// commentVersion may run into the name that follows it.
	commentVersion = regexp.MustCompile(`/\*M?!\d{5,6}`)

	tableDDL = regexp.MustCompile(`^(ALTER (ONLINE |IGNORE )*TABLE|RENAME TABLES?|TRUNCATE|DROP (TABLES?|INDEX|DATABASE|SCHEMA)|` +
		`CREATE OR REPLACE (TABLE|DATABASE|SCHEMA|(UNIQUE )?INDEX))\b`)
	dropsDatabase = regexp.MustCompile(`(?i)\b(DROP|REPLACE)[\s*/]+(DATABASE|SCHEMA)\b`)
	// harmless statements change no existing table's rows or columns.
	harmless = regexp.MustCompile(`^(CREATE|ALTER|DROP|RENAME|GRANT|REVOKE|FLUSH|OPTIMIZE|SAVEPOINT|RELEASE|INSTALL|UNINSTALL|` +
		`ANALYZE (\w+ )?TABLES?|SET (PASSWORD|DEFAULT ROLE))\b|^$`)
	// callsCode statements change tables that they do not name.
	callsCode = regexp.MustCompile(`^(SELECT|DO|CALL)\b`)
)

// opening returns the first few words, in upper case and without comments.
func (st statement) opening() string {
	words := strings.Fields(comment.ReplaceAllString(st.text[:min(len(st.text), 64<<10)], " "))
	return strings.ToUpper(strings.Join(words[:min(len(words), 6)], " "))
}

// mentions reports whether the statement might name a table. It errs toward yes.
func (st statement) mentions(schema, table string) bool {
	if st.hasWord(schema) {
		return st.hasWord(table) || dropsDatabase.MatchString(comment.ReplaceAllString(st.text, " "))
	}
	return (st.anySchema || strings.EqualFold(st.schema, schema)) && st.hasWord(table)
}

func (st statement) hasWord(name string) bool {
	if strings.ContainsAny(name, "`\"") || st.foreign && !isASCII(name) {
		return true
	}
	inName := func(c byte) bool { return c == '_' || c == '$' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' }
	text, name := strings.ToLower(commentVersion.ReplaceAllString(st.text, "$0 ")), strings.ToLower(name)
	for from := 0; ; from++ {
		i := strings.Index(text[from:], name)
		if i < 0 {
			return false
		}
		from += i
		if end := from + len(name); (from == 0 || !inName(text[from-1])) && (end == len(text) || !inName(text[end])) {
			return true
		}
	}
}

func (l *binlog) handleQuery(ctx context.Context, header *replication.EventHeader, event *replication.QueryEvent) (err error) {
	switch string(event.Query) {
	case "BEGIN":
		l.open.begun, l.open.explicit = true, true
		return nil
	case "COMMIT":
		return l.commit(header)
	}
	st := newStatement(event)
	switch opening := st.opening(); {
	case strings.HasPrefix(opening, "XA "):
		err = l.handleXA(ctx, strings.Fields(st.text))
	case strings.HasPrefix(opening, "ROLLBACK"):
		l.undo()
		l.open.explicit = opening != "ROLLBACK"
	case l.open.tentative:
	case tableDDL.MatchString(opening):
		err = l.handleDDL(ctx, header, st)
	case harmless.MatchString(opening):
	case callsCode.MatchString(opening):
		l.noteStatement()
		l.recopyAll("a call of a stored routine was logged as a statement")
	default:
		l.noteStatement()
		l.recopyMentioned(st, "a change to it was logged as a statement, not as rows")
	}
	if err != nil || l.open.explicit {
		return err
	}
	return l.commit(header)
}

// undo answers a logged rollback, which a transaction has if it also changed a table that cannot roll back.
func (l *binlog) undo() {
	const reason = "logged rows were rolled back"
	for _, t := range l.open.written {
		t.stream.Recopy(reason)
	}
	for _, at := range l.open.parents {
		l.cascadesUnknown(at, reason)
	}
	if held := l.open.xa; held != nil {
		held.size += maxHeldBytes + 1
	}
}

func (l *binlog) handleXA(ctx context.Context, words []string) error {
	if len(words) < 3 {
		return nil
	}
	switch xid := words[2]; strings.ToUpper(words[1]) {
	case "START":
		l.open.begun, l.open.explicit, l.open.xa = true, true, &heldRows{}
	case "END":
		if l.open.xa != nil {
			l.open.xa.XID = xid
		}
	case "COMMIT":
		return l.resolve(ctx, xid, true)
	case "ROLLBACK":
		return l.resolve(ctx, xid, false)
	}
	return nil
}
