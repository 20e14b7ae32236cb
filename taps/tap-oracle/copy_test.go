package main

import (
	"log/slog"
	"net"
	"strings"
	"testing"

	"segue/protocol"
	"segue/taps/internal/capture"
	"segue/taps/internal/sqlscript"
)

func TestACopyWaitsOutRecentDDLAndResumesAfterOldUndo(t *testing.T) {
	o := newScripted(t)
	remove := o.fails(`AS OF SCN`, codeSnapshotTooOld)
	if err := o.Try(t).Err; errorCode(err) != codeSnapshotTooOld || protocol.CodeOf(err) != protocol.ExitFailed {
		t.Fatalf("the run ended with %v", err)
	}
	remove()
	refusals := 0
	o.Override(`AS OF SCN`, func(call) (result, error) {
		if refusals++; refusals > 2 {
			return result{}, sqlscript.ErrPass
		}
		return result{}, ora(codeDefinitionChanged)
	})
	o.Run(t)
	o.expect(t, "1|one")
}

func TestAReadNoticesDDLSinceTheCatalog(t *testing.T) {
	o := newScripted(t)
	o.Tap["replication_method"] = "FULL_TABLE"
	o.Override(`^SELECT "ID", "V" FROM`, func(call) (result, error) {
		o.columns, o.rows = append(o.columns[:2], columnRow("W", "VARCHAR2", nil, nil)), [][]any{{"1", "one", "new"}}
		return sqlscript.Row("1", "stale"), nil
	})
	o.Run(t)
	o.Expect(t, `SELECT id, v, w FROM t`, "1|one|new")
	if calls := o.Calls(`V\$|AS OF`); calls != nil {
		t.Fatalf("FULL_TABLE needed more than SELECT: %s", calls[0].SQL)
	}
}

func TestIncrementalReadsFromItsBookmark(t *testing.T) {
	o := newScripted(t)
	o.Tap["replication_method"], o.Tap["streams"] = "INCREMENTAL", map[string]any{"T": map[string]any{"replication_key": "ID"}}
	o.Override(`^SELECT MAX\("ID"\)`, func(call) (result, error) { return sqlscript.Row(o.rows[0][0]), nil })
	o.Run(t)
	o.rows = [][]any{{"2", "two"}}
	o.Run(t)
	o.expect(t, "1|one", "2|two")
	if len(o.Calls(`^SELECT "ID", "V" .*"ID" >= TO_NUMBER\('1'\)`)) != 1 {
		t.Fatal("the second run did not start at the bookmark")
	}
}

func TestCheckTellsAllThatIsWrong(t *testing.T) {
	o := newScripted(t)
	if out := o.Command(t, "check"); out.Err != nil || strings.Contains(out.Stdout, "problem") {
		t.Fatalf("a sound database gave %s %v", out.Stdout, out.Err)
	}
	o.logMode, o.forced, o.minimal, o.logGroup = "NOARCHIVELOG", "NO", "NO", "USER LOG GROUP"
	o.Override(`FROM session_privs`, func(call) (result, error) { return result{}, nil })
	o.Override(`MAX\(next_time\)`, func(call) (result, error) { return sqlscript.Row("5"), nil })
	o.fails(`WHERE 1 = 0`, codeNoPrivilege)
	contains(t, o.Command(t, "check").Stdout, "ALTER DATABASE ARCHIVELOG", "ALTER DATABASE FORCE LOGGING", "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA",
		"(ALL) COLUMNS", "GRANT LOGMINING", "GRANT EXECUTE_CATALOG_ROLE", "GRANT SELECT, FLASHBACK", "5 hours ago")
	if err := o.Try(t).Err; protocol.CodeOf(err) != protocol.ExitUsage {
		t.Fatalf("a run ended with %v", err)
	}
}

func TestStatusGivesLagAndLoss(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	o.scn += 10
	o.switchLog()
	contains(t, o.Command(t, "status").Stdout, `"lag_bytes":512`)
	o.archived = nil
	contains(t, o.Command(t, "status").Stdout, "is in no online or archived log")
}

func TestAnUnreachableServerIsNamedWithoutItsPassword(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	var log strings.Builder
	options := capture.Options{Log: slog.New(slog.NewTextHandler(&log, nil))}
	options.URL = "oracle://app:hunter2@" + address + "/pdb"
	_, err = connect(t.Context(), options)
	if protocol.CodeOf(err) != protocol.ExitFailed || strings.Contains(err.Error()+log.String(), "hunter2") {
		t.Fatalf("got %v", err)
	}
	contains(t, err.Error()+log.String(), address, "not yet been run against a real server")
}

func TestTablesThatLogMinerIgnoresAreReadInFull(t *testing.T) {
	for reason, column := range map[string][]any{
		"identity column":   {"APP", "T", "V", "VARCHAR2", "20", nil, nil, "20", "NO", "ALWAYS"},
		"temporal validity": {"APP", "T", "V", "NUMBER", "22", nil, nil, "0", "YES", "PERIOD"},
		"over 30 bytes":     columnRow(strings.Repeat("V", 31), "VARCHAR2", nil, nil),
		"of type JSON":      columnRow("V", "JSON", nil, nil),
	} {
		t.Run(reason, func(t *testing.T) {
			o := newScripted(t)
			o.columns[1] = column
			contains(t, o.Command(t, "check").Stdout, `"FULL_TABLE"`, reason)
		})
	}
}
