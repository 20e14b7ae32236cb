package main

import (
	"strings"
	"testing"
	"time"

	"segue/protocol"
	"segue/taps/internal/sqlscript"
)

func TestACopyInChunksNeedsNoTracking(t *testing.T) {
	t.Parallel()
	m, p := newModel(t)
	a := m.create("a", textColumn)
	for key := range 4500 {
		m.put(a, key, "x")
	}
	m.tracked, m.snapshots, a.tracking, p.Tap["replication_method"] = false, 0, nil, "FULL_TABLE"
	expectRecords(t, p.Run(t), 4500)
	p.Expect(t, "SELECT count(*), max(id) FROM a", "4500|4499")
}

func TestRowversionResumesAtTheOldestOpenTransaction(t *testing.T) {
	t.Parallel()
	rowversion := func(n byte) []byte { return []byte{0, 0, 0, 0, 0, 0, 7, n} }
	m, p := newModel(t, func(m *model) {
		m.Answer(`MIN_ACTIVE_ROWVERSION`, []any{rowversion(0xe2)})
		m.Answer(`^SELECT \[id\], \[rv\] .*\[rv\] >= CONVERT\(varbinary\(8000\), '00000000000007e2', 2\)`, []any{2, rowversion(0xe2)})
	})
	m.put(m.create("a", column{ID: 2, Name: "rv", Type: "timestamp", Length: 8}), 1, rowversion(0xe3))
	p.Tap["streams"] = map[string]any{"a": map[string]any{"replication_method": "INCREMENTAL", "replication_key": "rv"}}
	p.Run(t)
	p.Run(t)
	p.Expect(t, live("id, hex(rv)", "a"), "1|00000000000007E3", "2|00000000000007E2")
}

func TestValuesArriveExactly(t *testing.T) {
	t.Parallel()
	at := time.Date(2026, 1, 31, 8, 0, 0, 123456700, time.UTC)
	cases := []struct {
		column
		value      any
		wire, kind string
	}{
		{column{Type: "bit"}, true, `true`, "bool"},
		{column{Type: "tinyint"}, 255, `255`, "int16"},
		{column{Type: "bigint"}, int64(-1 << 63), `-9223372036854775808`, "int64"},
		{column{Type: "money"}, []byte("-922337203685477.5808"), `-922337203685477.5808`, "decimal(19,4)"},
		{column{Type: "numeric", Precision: 38, Scale: 37}, []byte("1.0000000000000000000000000000000000001"), `1.0000000000000000000000000000000000001`, "decimal(38,37)"},
		{column{Type: "real"}, float64(float32(0.1)), `0.1`, "float32"},
		{column{Type: "float"}, 1.7976931348623157e308, `1.7976931348623157e+308`, "float64"},
		{column{Type: "date"}, time.Time{}, `"0001-01-01"`, "date"},
		{column{Type: "time", Scale: 7}, at, `"08:00:00.1234567"`, "time(7)"},
		{column{Type: "datetime"}, at.Truncate(time.Millisecond), `"2026-01-31T08:00:00.123"`, "timestamp(3)"},
		{column{Type: "datetime2", Scale: 7}, at, `"2026-01-31T08:00:00.1234567"`, "timestamp(7)"},
		{column{Type: "datetimeoffset", Scale: 7}, at.In(time.FixedZone("", -14*3600)), `"2026-01-31T08:00:00.1234567Z"`, "timestamptz(7)"},
		{column{Type: "uniqueidentifier"}, []byte("\xff\x19\x96\x6f\x86\x8b\x11\xd0\xb4\x2d\x00\xc0\x4f\xc9\x64\xff"), `"6f9619ff-8b86-d011-b42d-00c04fc964ff"`, "uuid"},
		{column{Type: "varbinary", Length: -1}, []byte{}, `""`, "bytes"},
		{column{Type: "nvarchar", Length: 20}, "é😀", `"é😀"`, "text(10)"},
		{column{Type: "varchar", Length: -1}, "a\nb", `"a\nb"`, "text"},
		{column{Type: "xml", Length: -1}, "x", `"x"`, "text"},
	}
	var columns []column
	var values []any
	for i, c := range cases {
		c.ID, c.Name = i+2, "c_"+c.Type
		columns, values = append(columns, c.column), append(values, c.value)
		if got := c.wireType().String(); got != c.kind {
			t.Errorf("%s is %s, not %s", c.Type, got, c.kind)
		}
	}
	m, p := newModel(t)
	a := m.create("a", columns...)
	for key := range 2 {
		m.put(a, key, values...)
		sent := p.Run(t).Stdout
		for _, c := range cases {
			if field := `"c_` + c.Type + `":` + c.wire; !strings.Contains(sent, field+",") && !strings.Contains(sent, field+"}") {
				t.Errorf("run %d lacks %s", key, field)
			}
		}
	}
	p.Expect(t, "SELECT count(*), c_money, c_datetime2 LIKE '%00.1234567' FROM a GROUP BY 2, 3", "2|-922337203685477.5808|1")
}

func TestAReplacedCharacterIsWarnedOf(t *testing.T) {
	t.Parallel()
	m, p := newModel(t)
	a := m.create("a", textColumn)
	for key, text := range []string{"in the copy \uFFFD", "whole", "in the log \uFFFD"} {
		m.put(a, key, text)
		if log := p.Run(t).Log; strings.Count(log, "half a surrogate pair") != strings.Count(text, "\uFFFD") {
			t.Errorf("after %q the log is:\n%s", text, log)
		}
	}
}

func TestCheckGivesTheStatements(t *testing.T) {
	t.Parallel()
	m, p := newModel(t, func(m *model) {
		m.Answer(`^SELECT c\.name, HAS_PERMS_BY_NAME`, []any{"id", 1, 0}, []any{"v", 0, 0})
		m.On(`change_tracking_databases`, func(sqlscript.Call) (sqlscript.Result, error) { return sqlscript.Row(30), nil })
	})
	m.create("a", textColumn)
	m.create("b]", textColumn).tracking = nil
	m.tracked, m.snapshots, m.fork = false, 0, ""
	checked := p.Command(t, "check")
	for _, want := range []string{
		"ALTER DATABASE [shop] SET CHANGE_TRACKING = ON", "ALTER DATABASE [shop] SET ALLOW_SNAPSHOT_ISOLATION ON;", "only 30 minutes", "recovery fork",
		"ALTER TABLE [dbo].[b]]] ENABLE CHANGE_TRACKING;", "GRANT SELECT ON [dbo].[a] TO [reader];", "GRANT VIEW CHANGE TRACKING ON [dbo].[a] TO [reader];",
		"GRANT VIEW DEFINITION TO [reader];",
	} {
		if !strings.Contains(checked.Stdout, want) {
			t.Errorf("no %q in %s (%v)", want, checked.Stdout, checked.Err)
		}
	}
	if err := p.Command(t).Err; protocol.CodeOf(err) != protocol.ExitUsage {
		t.Errorf("a run ended with %v", err)
	}
}
