package main

import (
	"strings"
	"testing"

	"segue/protocol"
	"segue/taps/internal/sqlscript"
)

// expectRefusal has check and a run both name the cause, and the run send no row.
func expectRefusal(t *testing.T, p *sqlscript.Pipeline, cause string) {
	t.Helper()
	outcome := p.Try(t)
	if protocol.CodeOf(outcome.Err) != protocol.ExitUsage || !strings.Contains(outcome.Err.Error(), cause) {
		t.Fatalf("the run ended with %v", outcome.Err)
	}
	expectRecords(t, outcome, 0)
	if checked := p.Command(t, "check"); !strings.Contains(checked.Stdout, cause) || !strings.Contains(checked.Stdout, `"blocks":true`) {
		t.Fatalf("check said %s (%v)", checked.Stdout, checked.Err)
	}
}

func TestAReplicaServesNeitherChangesNorRowversions(t *testing.T) {
	t.Parallel()
	m, p := newModel(t, func(m *model) { m.Answer(`MIN_ACTIVE_ROWVERSION`, []any{make([]byte, 8)}) })
	m.put(m.create("a", column{ID: 2, Name: "rv", Type: "timestamp", Length: 8}), 1, make([]byte, 8))
	m.readOnly = true
	expectRefusal(t, p, "so Change Tracking cannot be trusted")
	p.Tap["streams"] = map[string]any{"a": map[string]any{"replication_key": "rv"}}
	p.Tap["replication_method"] = "INCREMENTAL"
	expectRefusal(t, p, "so the rowversion that is the replication key of dbo.a cannot be trusted")
	delete(p.Tap, "streams")
	p.Tap["replication_method"] = "FULL_TABLE"
	p.Run(t)
	p.Expect(t, live("id", "a"), "1")
}

func TestMaskedValuesAreNeverSent(t *testing.T) {
	t.Parallel()
	m, p := newModel(t)
	a := m.create("a", textColumn)
	for key, value := range []string{"in the copy", "in the changes"} {
		m.put(a, key, "xxxx")
		a.masked = "v"
		expectRefusal(t, p, "reader sees only masked values of dbo.a (v)")
		a.masked, a.rows[key][textColumn.ID] = "", value
		p.Run(t)
	}
	p.Expect(t, live("v", "a"), "in the copy", "in the changes")

	a.masked, p.Tap["streams"] = "v", map[string]any{"a": map[string]any{"exclude_columns": []string{"v"}}}
	m.put(a, 2, "xxxx")
	p.Run(t)
	p.Expect(t, live("id", "a"), "0", "1", "2")
}

func TestRowsThatAPolicyHidesAreNotMissed(t *testing.T) {
	t.Parallel()
	stored := 0
	m, p := newModel(t, func(m *model) {
		m.onRows(`^SELECT SUM\(rows\)`, func([]string) [][]any { return [][]any{{stored}} })
		m.onRows(`^SELECT COUNT_BIG`, func([]string) [][]any { return [][]any{{len(m.named("a").rows)}} })
	})
	a := m.create("a", textColumn)
	a.filtered = true
	for key, value := range []string{"in the copy", "in the changes"} {
		m.put(a, key, value)
		stored++
		hidden := a.rows[key]
		delete(a.rows, key)
		expectRefusal(t, p, "row-level security lets reader see only")
		a.rows[key] = hidden
		p.Run(t)
	}
	p.Expect(t, live("v", "a"), "in the copy", "in the changes")
}
