package main

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"

	"segue/taps/internal/capture"
	"segue/taps/internal/sqlscript"
)

// model is a database that behaves as the manual says. Each table's first column is an integer key.
type model struct {
	*sqlscript.Script
	tables    []*modelTable
	version   int
	fork      string
	tracked   bool
	snapshots int
	readOnly  bool
}

type modelTable struct {
	id       int
	name     string
	columns  []column
	rows     map[int]map[int]any
	changed  map[int]int
	tracking *tracking
	minValid int
	// masked names a column that the user sees masked, and filtered puts the table under a security policy.
	masked   string
	filtered bool
}

var (
	idColumn   = column{ID: 1, Name: "id", Type: "int", Length: 4, Precision: 10}
	textColumn = column{ID: 2, Name: "v", Type: "nvarchar", Length: 40, Collation: "Latin1_General_CI_AS"}
)

func (m *model) create(name string, columns ...column) *modelTable {
	table := &modelTable{
		id: 100 + len(m.tables), name: name, columns: append([]column{idColumn}, columns...),
		rows: map[int]map[int]any{}, changed: map[int]int{}, tracking: &tracking{Begin: int64(m.version), Journal: 900}, minValid: m.version,
	}
	m.tables = append(m.tables, table)
	return table
}

// put commits a row, or with no values its deletion.
func (m *model) put(table *modelTable, key int, values ...any) {
	m.version++
	table.changed[key] = m.version
	if delete(table.rows, key); len(values) > 0 {
		table.rows[key] = map[int]any{1: key}
	}
	for i, value := range values {
		table.rows[key][table.columns[i+1].ID] = value
	}
}

func (m *model) named(name string) *modelTable {
	return m.tables[slices.IndexFunc(m.tables, func(t *modelTable) bool { return t.name == name })]
}

var quotedColumn = regexp.MustCompile(`(c\.)?\[(\w+)\]`)

// project evaluates a select list for one key.
func (t *modelTable) project(list string, key int) (values []any, err error) {
	for _, match := range quotedColumn.FindAllStringSubmatch(list, -1) {
		switch i := slices.IndexFunc(t.columns, func(c column) bool { return c.Name == match[2] }); {
		case i < 0:
			return nil, mssql.Error{Number: 207, Message: "Invalid column name"}
		case match[1] != "":
			values = append(values, key)
		default:
			values = append(values, t.rows[key][t.columns[i].ID])
		}
	}
	return values, nil
}

var keyCondition = regexp.MustCompile(`\[id\] (>|<=) CONVERT\(int, '(\d+)'\)`)

func (t *modelTable) keysWhere(conditions string) []int {
	keys := slices.Sorted(maps.Keys(t.rows))
	for _, match := range keyCondition.FindAllStringSubmatch(conditions, -1) {
		keys = slices.DeleteFunc(keys, func(key int) bool { return key > number(match[2]) != (match[1] == ">") })
	}
	return keys
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func nullUnless(present bool, value any) any {
	if present {
		return value
	}
	return nil
}

// newModel tries the handlers that first adds before its own.
func newModel(t *testing.T, first ...func(*model)) (*model, *sqlscript.Pipeline) {
	m := &model{Script: sqlscript.New(t), version: 10, fork: "6F9619FF-8B86-D011-B42D-00C04FC964FF", tracked: true, snapshots: 1}
	for _, add := range first {
		add(m)
	}
	m.answerCatalog()
	m.answerReads()
	tap := capture.Tap{System: "mssql", Connect: func(ctx context.Context, options capture.Options) (capture.Source, error) {
		return open(ctx, m.DB(), options)
	}}
	return m, sqlscript.NewPipeline(t, tap, map[string]any{"url": "sqlserver://u@localhost/shop", "replication_method": "LOG_BASED"})
}

func (m *model) onRows(pattern string, rows func(match []string) [][]any) {
	m.On(pattern, func(call sqlscript.Call) (sqlscript.Result, error) {
		return sqlscript.Result{Rows: rows(call.Match)}, nil
	})
}

func (m *model) answerCatalog() {
	m.onRows(`FROM sys\.databases`, func([]string) [][]any {
		return [][]any{{"shop", "reader", "HOST", "2020-01-01T00:00:00", m.snapshots}}
	})
	m.onRows(`FROM sys\.database_recovery_status`, func([]string) [][]any { return [][]any{{nullUnless(m.fork != "", m.fork)}} })
	m.onRows(`^SELECT CHANGE_TRACKING_CURRENT_VERSION`, func([]string) [][]any { return [][]any{{nullUnless(m.tracked, m.version)}} })
	m.onRows(`'Updateability'`, func([]string) [][]any { return [][]any{{nullUnless(m.readOnly, 1)}} })
	m.Answer(`'VIEW DEFINITION'`)
	m.Answer(`^SELECT c\.name, HAS_PERMS_BY_NAME`, []any{"id", 1, 1})
	m.Answer(`FROM sys\.(partitions|foreign_key_columns|computed_columns|change_tracking_databases)`)
	m.onRows(`CHANGE_TRACKING_MIN_VALID_VERSION`, func([]string) (rows [][]any) {
		for _, t := range m.tables {
			if t.tracking != nil {
				rows = append(rows, []any{t.id, t.minValid})
			}
		}
		return rows
	})
	m.onRows(`is_ms_shipped = 0([^\n]*)`, func(match []string) (rows [][]any) {
		for _, t := range m.tables {
			if match[1] != "" && !strings.Contains(match[1], strconv.Itoa(t.id)) {
				continue
			}
			tracked := []any{nil, nil, nil}
			if t.tracking != nil {
				tracked = []any{t.id, t.tracking.Begin, t.tracking.Journal}
			}
			for i, c := range t.columns {
				rows = append(rows, slices.Concat([]any{t.id, "dbo", t.name, "U ", "2021-01-01T00:00:00", "2021-01-01T00:00:00"}, tracked, []any{
					c.ID, c.Name, c.Type, c.Type, c.Length, c.Precision, c.Scale, nullUnless(c.Collation != "", c.Collation), nil, nullUnless(i == 0, 1),
					nullUnless(c.Name == t.masked, 1), nullUnless(t.filtered, t.id),
				}))
			}
		}
		return rows
	})
}

func (m *model) answerReads() {
	m.onRows(`^SELECT TOP \(1\) 1 FROM \[dbo\]\.\[(\w+)\]$`, func(match []string) [][]any {
		return slices.Repeat([][]any{{1}}, min(len(m.named(match[1]).rows), 1))
	})
	m.onRows(`^SELECT 1 WHERE EXISTS \(SELECT 1 FROM \[dbo\]\.\[(\w+)\]`, func(match []string) [][]any {
		t := m.named(match[1])
		for key := range t.rows {
			if t.changed[key] == 0 {
				return [][]any{{1}}
			}
		}
		for key := range t.changed {
			if t.rows[key] == nil {
				return [][]any{{1}}
			}
		}
		return nil
	})
	m.onRows(`^SELECT TOP \(1\) 1 FROM \[dbo\]\.\[(\w+)\] AS t WHERE t\.(\S+) IS NOT NULL AND NOT EXISTS .*, (\d+)\) AS c`, func(match []string) [][]any {
		t := m.named(match[1])
		for key := range t.rows {
			if values, _ := t.project(match[2], key); values[0] != nil && t.changed[key] <= number(match[3]) {
				return [][]any{{1}}
			}
		}
		return nil
	})
	m.On(`^SELECT (.*) FROM CHANGETABLE\(CHANGES \[dbo\]\.\[(\w+)\], (\d+)\) AS c LEFT OUTER JOIN`, func(call sqlscript.Call) (result sqlscript.Result, _ error) {
		t := m.named(call.Match[2])
		for _, key := range slices.Sorted(maps.Keys(t.changed)) {
			values, err := t.project(call.Match[1], key)
			if err != nil {
				return result, err
			}
			if operation := map[bool]string{true: "D", false: "U"}[t.rows[key] == nil]; t.changed[key] > number(call.Match[3]) {
				result.Rows = append(result.Rows, append([]any{operation, nil}, values...))
			}
		}
		return result, nil
	})
	m.On(`^SELECT (.*) FROM \[dbo\]\.\[(\w+)\](.*?)(?: ORDER BY \[id\] OFFSET (\d+) ROWS FETCH NEXT 1 ROWS ONLY)?$`, func(call sqlscript.Call) (result sqlscript.Result, _ error) {
		t := m.named(call.Match[2])
		keys := t.keysWhere(call.Match[3])
		if offset := number(call.Match[4]); call.Match[4] != "" {
			keys = keys[min(offset, len(keys)):min(offset+1, len(keys))]
		}
		for _, key := range keys {
			values, err := t.project(call.Match[1], key)
			if err != nil {
				return result, err
			}
			result.Rows = append(result.Rows, values)
		}
		return result, nil
	})
}
