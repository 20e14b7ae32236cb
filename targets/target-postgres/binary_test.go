package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"segue/tests/replica"
	"segue/tests/servers"
)

// loadLines pipes lines into the target, and returns how it ended.
func loadLines(t *testing.T, p *replica.Pipeline, lines string) replica.Result {
	t.Helper()
	target := p.TargetCommand(t)
	target.Stdin = strings.NewReader(lines)
	return replica.Start(t, target).Wait(t)
}

func schemaLine(identity, properties string) string {
	return `{"type":"SCHEMA","stream":"public-t","key_properties":["id"],"schema":{"x-segue":{"format":1,"epoch":"e","table_id":"1","shape":1,` +
		`"system":"postgres","schema":"public","table":"t"` + identity + `},"properties":{"id":{"type":"integer"}` + properties + "}}}\n"
}

func recordLine(id int, fields string) string {
	return fmt.Sprintf(`{"type":"RECORD","stream":"public-t","version":1,"record":{"id":%d%s}}`+"\n", id, fields)
}

const stateLine = `{"type":"STATE","value":{}}` + "\n"

func TestBinaryValuesAreWhatTheServerWouldParse(t *testing.T) {
	t.Parallel()
	clock := `T(0[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{0,5}[1-9])?`
	day := `[0-9]{3}[1-9]-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])`
	for _, c := range []struct{ exact, cast, pattern, special string }{
		{"int16", "int2", `0|-?[1-9][0-9]{0,3}|-32768`, "1"},
		{"int32", "int4", `-?[1-9][0-9]{0,8}|-2147483648`, "1"},
		{"int64", "int8", `-?[1-9][0-9]{0,17}|-9223372036854775808`, "1"},
		{"decimal", "numeric", `-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,21})?`, "1e3"},
		{"float32", "float4", `-?[1-9]\.[0-9]{1,8}(e-?[12][0-9])?`, `"NaN"`},
		{"float64", "float8", `-?[1-9]\.[0-9]{1,17}(e-?[12][0-9]{2})?`, `"-Infinity"`},
		{"date", "date", `"` + day + `"`, `"0044-03-15 BC"`},
		{"timestamp(6)", "timestamp", `"` + day + clock + `"`, `"infinity"`},
		{"timestamptz(6)", "timestamptz", `"` + day + clock + `Z"`, `"12345-01-01T00:00:00Z"`},
		{"uuid", "uuid", `"[0-9a-f]{8}(-[0-9A-F]{4}){3}-[0-9a-f]{12}"`, "null"},
	} {
		t.Run(c.exact, func(t *testing.T) {
			db := servers.Postgres(t)
			p := replica.New(t, db, db)
			jsonType := `"string"`
			if strings.HasPrefix(c.exact, "int") {
				jsonType = `"integer","string"`
			} else if c.pattern[0] != '"' {
				jsonType = `"number","string"`
			}
			schema := schemaLine("", `,"text":{"type":["string","null"]},"v":{"type":[`+jsonType+`,"null"],"x-segue":{"id":"2","special":true,"type":"`+c.exact+`"}}`)
			// The first load is copied, and the others merged. A special value ends the binary format part of the way.
			for load, specialAt := range []int{500, -1, 500} {
				lines := schema
				for i := range 600 {
					value := rapid.StringMatching(c.pattern).Example(1000*load + i)
					if i == specialAt {
						value = c.special
					}
					text := `"` + strings.Trim(value, `"`) + `"`
					if value == "null" {
						text = value
					}
					lines += recordLine(i, `,"text":`+text+`,"v":`+value)
				}
				loadLines(t, p, lines+stateLine).MustExit(t, 0)
				got := db.Rows(t, `SELECT count(*), min(text) FILTER (WHERE v::text IS DISTINCT FROM text::`+c.cast+`::text), pg_typeof(v) = '`+c.cast+`'::regtype
					FROM t GROUP BY 3`)
				if got[0][0] != "600" || got[0][1] != "NULL" || got[0][2][0] != 't' {
					t.Fatalf("load %d: rows, a differing value and whether the type stayed are %q", load, got)
				}
			}
		})
	}
}

func TestColumnRetypedByHandIsNotMisread(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	p := replica.New(t, db, db)
	lines := schemaLine("", `,"v":{"type":"integer"}`)
	loadLines(t, p, lines+stateLine).MustExit(t, 0)
	db.Exec(t, `ALTER TABLE t ALTER v TYPE float8`)
	for i := range 2 * minCopyRows {
		lines += recordLine(i, `,"v":7`)
	}
	loadLines(t, p, lines+stateLine).MustExit(t, 0)
	if got := db.Rows(t, `SELECT DISTINCT v::text FROM t`); len(got) != 1 || got[0][0] != "7" {
		t.Errorf("the values are %q", got)
	}
}

func TestKeyIsBuiltOnceKeysMayRepeat(t *testing.T) {
	t.Parallel()
	const column = `,"v":{"type":"integer"}`
	promised := schemaLine(`,"distinct":1`, column) + recordLine(1, `,"v":1`) + recordLine(2, `,"v":1`) + stateLine
	repeat := recordLine(1, `,"v":2`) + stateLine
	for name, runs := range map[string][]string{
		"in the same run":          {promised + schemaLine("", column) + repeat},
		"after a kill":             {promised, schemaLine("", column) + repeat},
		"promised again after one": {promised, schemaLine(`,"distinct":1`, column) + repeat},
	} {
		t.Run(name, func(t *testing.T) {
			db := servers.Postgres(t)
			p := replica.New(t, db, db)
			for i, lines := range runs {
				loadLines(t, p, lines).MustExit(t, 0)
				if hasKey := db.Rows(t, `SELECT 1 FROM pg_index WHERE indrelid = 't'::regclass AND indisprimary`) != nil; hasKey != (i == len(runs)-1) {
					t.Errorf("after run %d, having a key is %v", i+1, hasKey)
				}
			}
			if got := slices.Concat(db.Rows(t, `SELECT v FROM t ORDER BY id`)...); !slices.Equal(got, []string{"2", "1"}) {
				t.Errorf("the values are %q", got)
			}
		})
	}
}
