package redo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
)

func quote(mark, text string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

// spell writes a value in one of the ways that LogMiner could.
func spell(random *rand.Rand, v Value) string {
	switch v.Kind {
	case Null:
		return "NULL"
	case Unavailable:
		return "Unsupported Type"
	case Number:
		return v.Text
	case Raw:
		return fmt.Sprintf("HEXTORAW('%x')", v.Text)
	case Text:
		if random.IntN(2) == 0 {
			return quote("'", v.Text)
		}
		out := "UNISTR('"
		for _, unit := range utf16.Encode([]rune(v.Text)) {
			if out += fmt.Sprintf(`\%04X`, unit); random.IntN(4) == 0 {
				out += "') || UNISTR('"
			}
		}
		return out + "')"
	}
	for _, c := range conversions {
		if c.kind == v.Kind {
			return c.function + "('" + v.Text + "')"
		}
	}
	return "?"
}

func render(random *rand.Rand, s Statement) string {
	var names, news, sets, conditions []string
	for name, v := range s.New {
		name, text := quote(`"`, name), spell(random, v)
		names, news, sets = append(names, name), append(news, text), append(sets, name+" = "+text)
	}
	for name, v := range s.Old {
		test := " IS NULL"
		if v.Kind != Null {
			test = " = " + spell(random, v)
		}
		conditions = append(conditions, quote(`"`, name)+test)
	}
	if s.RowID != "" {
		conditions = append(conditions, "ROWID = "+quote("'", s.RowID))
	}
	table, where := quote(`"`, s.Owner)+"."+quote(`"`, s.Table), ""
	if conditions != nil {
		where = " where " + strings.Join(conditions, " and ")
	}
	switch s.Operation {
	case OpInsert:
		return "insert into " + table + "(" + strings.Join(names, ",") + ") values (" + strings.Join(news, ",") + ");"
	case OpUpdate:
		return "update " + table + " set " + strings.Join(sets, ", ") + where + ";"
	}
	return "delete from " + table + where + ";"
}

// FuzzParse checks that whatever is accepted means the same when it is spelled another way.
func FuzzParse(f *testing.F) {
	for sql := range statements {
		f.Add(sql)
	}
	for text := range literals {
		f.Add(`update "O"."T" set "A" = ` + text + ` where "B" = ` + text)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if s, err := Parse(sql); err == nil && s.Operation != OpSelectLOB {
			expectParse(t, render(rand.New(rand.NewPCG(1, 1)), *s), *s)
		}
	})
}

// FuzzUndoubled checks that text with undoubled apostrophes is never misread, and never moves the key beside it.
func FuzzUndoubled(f *testing.F) {
	for _, text := range []string{"it's", "'", "a',", ",'b", "a','b", "a')", "a' || 'b", "a',NULL"} {
		f.Add(text, "plain")
		f.Add("o'clock", text)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		s, err := parse(scanner{text: `insert into "O"."T"("A","K","B") values ('` + a + `','7','` + b + `');`, undoubled: true})
		// Text that spells a concatenation cannot be told from one.
		if err != nil || strings.Contains(a+b, "||") {
			return
		}
		for name, text := range map[string]string{"A": a, "K": "7", "B": b} {
			if got := s.New[name]; got != orNull(Text, text) && (got.Kind != Unavailable || name == "K") {
				t.Errorf("%s is %q, and was read as %+v", name, text, got)
			}
		}
	})
}

func TestGeneratedStatementsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	pieces := []string{"'", `"`, `\`, "\n", "\x00", " and ", " where ", "NULL", "||", ",", ")", ";", "é", "😀", "\uFFFD", `\0041`, "x"}
	text := func() (s string) {
		for range 1 + random.IntN(5) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	row := func() values {
		row := values{}
		for range 1 + random.IntN(4) {
			row[text()] = []Value{
				{Kind: Null}, {Kind: Unavailable}, {Text, text()}, {Text, text()}, {Raw, text()},
				{Number, fmt.Sprintf("%E", random.NormFloat64())},
			}[random.IntN(6)]
		}
		return row
	}
	for range 2000 {
		for _, s := range []Statement{
			{Operation: OpInsert, New: row()}, {Operation: OpUpdate, Old: row(), New: row()}, {Operation: OpDelete, Old: row(), RowID: "AAAB"},
		} {
			s.Owner, s.Table = text(), text()
			expectParse(t, render(random, s), s)
		}
	}
}
