package main

import (
	"strings"
	"testing"

	"segue/protocol"
)

func TestADatabaseWithTheSameNamesAndAnotherIDIsRefused(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	back := o.Override(`'CON_DBID'`, func(call) (result, error) { return result{Rows: [][]any{{"1000", "2001"}}}, nil })
	if err := o.Try(t).Err; protocol.CodeOf(err) != protocol.ExitLogLost || !strings.Contains(err.Error(), "another database") {
		t.Fatalf("got %v, want exit 5", err)
	}
	back()

	// A server that shows no DBID is known by its names.
	o.fails(`'CON_DBID'`, codeBadUserenv)
	o.insert(1, 2, "two")
	o.commit(1)
	o.Run(t)
	o.expect(t, "1|one", "2|two")
}
