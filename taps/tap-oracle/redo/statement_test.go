package redo

import (
	"reflect"
	"strings"
	"testing"
)

type values = map[string]Value

var literals = map[string]Value{
	`NULL`:                           {Kind: Null},
	`''`:                             {Kind: Null},
	`'NULL'`:                         {Text, "NULL"},
	`''''`:                           {Text, "'"},
	`' a\0041 '`:                     {Text, ` a\0041 `},
	"'x'' where \"A\" = ''\n);'":     {Text, "x' where \"A\" = '\n);"},
	`'a || b' || 'c'`:                {Text, "a || bc"},
	`/* JSON */ '{}'`:                {Text, "{}"},
	`'it's'`:                         {Kind: Unavailable},
	`''twas the dogs', and cats''`:   {Kind: Unavailable},
	`UNISTR('l'\00e9t\00e9') || 'x'`: {Kind: Unavailable},
	`'-.5'`:                          {Text, "-.5"},
	`-.5`:                            {Number, "-.5"},
	`1.25E-130`:                      {Number, "1.25E-130"},
	`Inf`:                            {Number, "Inf"},
	`-Inf`:                           {Number, "-Inf"},
	`Nan`:                            {Number, "Nan"},
	`EMPTY_CLOB()`:                   {Kind: Unavailable},
	`EMPTY_BLOB()`:                   {Kind: Unavailable},
	`Unsupported Type`:               {Kind: Unavailable},
	`Unsupported`:                    {Kind: Unavailable},
	`HEXTORAW('00fF27')`:             {Raw, "\x00\xff'"},

	`UNISTR('\00e9''\\0041\005C')`:                              {Text, `é'\0041\`},
	`UNISTR('\D83D') || UNISTR('\DE00)') || '!'`:                {Text, "😀)!"},
	`TO_DATE('-4712-01-01 00:00:00', 'SYYYY-MM-DD HH24:MI:SS')`: {Date, "-4712-01-01 00:00:00"},
	`TO_TIMESTAMP(' 2031-05-06 07:08:09.123456789')`:            {Timestamp, "2031-05-06 07:08:09.123456789"},
	`TO_TIMESTAMP(' 2031-05-06 07:08:09.')`:                     {Timestamp, "2031-05-06 07:08:09."},
	`TO_TIMESTAMP_TZ(' 2031-05-06 07:08:09.5 -03:30')`:          {TimestampTZ, "2031-05-06 07:08:09.5 -03:30"},
	`TO_TIMESTAMP_TZ(' 2031-05-06 07:08:09.5 ')`:                {TimestampTZ, "2031-05-06 07:08:09.5"},
	`TO_YMINTERVAL('-12-03')`:                                   {YearInterval, "-12-03"},
	`TO_DSINTERVAL('+04 05:06:07.000008')`:                      {DayInterval, "+04 05:06:07.000008"},
}

func expectParse(t *testing.T, sql string, want Statement) {
	t.Helper()
	if got, err := Parse(sql); err != nil || !reflect.DeepEqual(*got, want) {
		t.Fatalf("%s\n got %+v, %v\nwant %+v", sql, got, err, want)
	}
}

func TestLiteralsInEveryPlace(t *testing.T) {
	for text, v := range literals {
		both := values{"A": v, "B": v}
		fill := strings.NewReplacer("?", text).Replace
		expectParse(t, fill(`insert into "O"."T"("A","B") values (?,?);`),
			Statement{Operation: OpInsert, Owner: "O", Table: "T", New: both})
		expectParse(t, fill(`update "O"."T" set "A" = ?, "B" = ? where "A" = ? and "B" = ?`),
			Statement{Operation: OpUpdate, Owner: "O", Table: "T", Old: both, New: both})
	}
}

var statements = map[string]Statement{
	`update "O"."T" a set a."A" = NULL where a."B" IS NULL and a.ROWID = 'AAAx+/';`: {
		Operation: OpUpdate, Old: values{"B": {Kind: Null}}, New: values{"A": {Kind: Null}}, RowID: "AAAx+/",
	},
	`delete from "O"."T" where "ROWID" = '1' and "a""b" = '2'`: {
		Operation: OpDelete, Old: values{"ROWID": {Text, "1"}, `a"b`: {Text, "2"}},
	},
	`delete from "O"."T";`: {Operation: OpDelete, Old: values{}},
	`insert into "O"."T"("COL 3") values (HEXTORAW('c102'));`: {
		Operation: OpInsert, New: values{"COL 3": {Raw, "\xc1\x02"}}, Numbered: true,
	},
	"DECLARE\n loc_c CLOB;\n buf_c VARCHAR2(99);\nBEGIN\n" + `select "BODY" into loc_c from "O"."T" where "K" = '7' for update;`: {
		Operation: OpSelectLOB, Old: values{"K": {Text, "7"}}, New: values{"BODY": {Kind: Unavailable}},
	},
}

func TestStatements(t *testing.T) {
	for sql, want := range statements {
		want.Owner, want.Table = "O", "T"
		expectParse(t, sql, want)
	}
}

func TestRefusalsShowNoValue(t *testing.T) {
	bad := []string{
		``, `secret`, `insert into "O"."T"("A","B") values ('secret')`, `insert into "O"."T"("A") values ('secret','b')`,
		`insert into "O"."T"("A","A") values ('secret','b')`, `delete from "O"."T" where "A" = 'secret' or "B" = '1'`,
		`delete from "O"."T" where "A" IS NOT NULL`, `delete from "O"."T"; secret`, `update "O"."T" a set b."A" = 'secret'`,
		`delete from "O"."T" where "A" = 1and "B" = 2`, `DECLARE secret`,
		`insert into "O"."T"("A","B") values ('secret',','b')`, `insert into "O"."T"("A","B") values ('it's','secret','b')`,
	}
	for _, v := range []string{
		`'secret`, `secret`, `secret('x')`, `1e`, `1.2.3`, `.`, `'secret' || NULL`, "'secret\xff'", `HEXTORAW('secret')`, `HEXTORAW('abc')`,
		`UNISTR('secret\D83D')`, `UNISTR('\DE00\D83D')`, `UNISTR('\D83Dx\DE00')`, `UNISTR('secret\41')`, `UNISTR('\+041')`, `UNISTR('\')`,
		`TO_DATE('secret')`, `TO_DATE('01-JAN-31', 'DD-MON-RR')`, `TO_DATE('2031-01-02 00:00:00', 'YYYY-DD-MM HH24:MI:SS')`,
		`TO_TIMESTAMP_TZ('2031-01-02 00:00:00.0 Europe/Rome')`, `TO_DSINTERVAL('P1D')`,
	} {
		bad = append(bad, `update "O"."T" set "A" = `+v)
	}
	for _, sql := range bad {
		if got, err := Parse(sql); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %+v, %v", sql, got, err)
		}
	}
}
