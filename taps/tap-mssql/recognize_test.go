package main

import (
	"strings"
	"testing"

	"segue/protocol"
)

func TestADatabaseWithAnotherForkAndOtherTablesIsRefused(t *testing.T) {
	m, p, a := synced(t)
	m.fork = "ANOTHER"
	for _, table := range m.tables {
		table.id += 100
	}
	clear(a.rows)
	if err := p.Try(t).Err; protocol.CodeOf(err) != protocol.ExitLogLost || !strings.Contains(err.Error(), "another database") {
		t.Fatalf("got %v, want exit 5", err)
	}
	p.Expect(t, live("id", "a"), "1", "2")
	p.Tap["on_source_changed"] = "recopy"
	p.Run(t)
	p.Expect(t, live("id", "a"))
}
