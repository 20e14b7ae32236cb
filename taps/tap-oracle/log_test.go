package main

import (
	"strings"
	"testing"

	"segue/protocol"
	"segue/taps/internal/sqlscript"
	"segue/taps/tap-oracle/redo"
)

func TestCommitsArriveInOrderAndUndoneWorkDoesNot(t *testing.T) {
	o := newScripted(t)
	o.insert(1, 2, "early") // It is open at the very first start.
	o.Run(t)
	o.expect(t, "1|one")
	if len(o.Calls(`FROM "APP"."T" AS OF SCN 1003`)) != 1 || len(o.Calls(`SET CONTAINER = CDB\$ROOT`)) != 1 {
		t.Fatal("the copy was not AS OF the present, or the root was not entered")
	}

	o.insert(2, 3, "never")
	o.log(2, redo.OpRollback, "rollback;")
	o.switchLog()
	o.insert(3, 4, "late")
	undone := o.insert(3, 5, "undone")
	undo := o.log(3, redo.OpDelete, `delete from "APP"."T";`)
	undo[6], undo[11] = "1", undone[11]
	o.log(1, redo.OpUpdate, `update "APP"."T" set "ID" = '9' where "ID" = '1' and "V" = 'one';`)
	o.commit(1)
	o.switchLog()
	o.Run(t)
	o.expect(t, "2|early", "9|one")

	o.log(3, redo.OpDelete, `delete from "APP"."T" where "ID" = '2' and "V" = 'early';`)
	o.commit(3)
	o.Run(t)
	o.expect(t, "4|late", "9|one")
}

func TestWhatTheRedoCannotTellIsCopiedAgain(t *testing.T) {
	for name, happen := range map[string]func(*scripted){
		"DDL":         func(o *scripted) { o.log(1, redo.OpDDL, "truncate table t;") },
		"unsupported": func(o *scripted) { o.log(1, redo.OpUnsupported, "Unsupported") },
		"bad status":  func(o *scripted) { o.insert(1, 2, "x")[7] = "2" },
		"dictionary mismatch": func(o *scripted) {
			row := o.log(1, redo.OpUpdate, `update "APP"."T" set "V" = 'x' where "ID" = '1' and "V" = 'one';`)
			row[7], row[14] = "2", "Dictionary Mismatch"
		},
		"unreadable SQL": func(o *scripted) { o.log(1, redo.OpInsert, `insert into "APP"."T"("ID") values (f(1));`) },
		"numbered columns": func(o *scripted) {
			o.log(1, redo.OpInsert, `insert into "APP"."T"("COL 1") values (HEXTORAW('c103'));`)
		},
		"raw for a number": func(o *scripted) {
			o.log(1, redo.OpInsert, `insert into "APP"."T"("ID","V") values (HEXTORAW('31'),'x');`)
		},
		"no key": func(o *scripted) { o.log(1, redo.OpUpdate, `update "APP"."T" set "V" = 'x' where "V" = 'one';`) },
		"less logging": func(o *scripted) {
			row := o.log(1, redo.OpDDL, "alter database no force logging;")
			row[8], row[9], row[10] = "0", nil, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newScripted(t)
			o.Run(t)
			happen(o)
			o.commit(1)
			o.rows = [][]any{{"2", "copied"}}
			o.Run(t)
			o.expect(t, "2|copied")
		})
	}
}

func TestLostRedoGoesByOnLogLost(t *testing.T) {
	for name, happen := range map[string]func(*scripted){
		"first log deleted":  func(o *scripted) { o.archived = o.archived[1:] },
		"middle log deleted": func(o *scripted) { o.archived = o.archived[:1] },
		"file removed": func(o *scripted) {
			o.Override(`ADD_LOGFILE`, func(c call) (result, error) {
				if c.Args[0] == "/arch8" {
					return result{}, ora(codeCannotOpenLog)
				}
				return result{}, nil
			})
		},
		"ORA-01291": func(o *scripted) {
			o.Override(`START_LOGMNR`, func(c call) (result, error) {
				if number(c.Args[0].(string)) < o.first {
					return result{}, ora(codeMissingLog)
				}
				return result{}, nil
			})
		},
		"MISSING_SCN":         func(o *scripted) { o.redo[1][5] = "34" },
		"resetlogs":           func(o *scripted) { o.resetlogs = 950 },
		"pluggable resetlogs": func(o *scripted) { o.pdbResetlogs = 950 },
		"back in time":        func(o *scripted) { o.scn, o.first, o.archived, o.redo = 950, 900, nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			o := newScripted(t)
			o.Run(t)
			o.insert(1, 2, "mined")
			o.commit(1)
			o.switchLog()
			o.switchLog()
			o.rows = [][]any{{"3", "copied"}}
			happen(o)
			o.Tap["on_log_lost"] = "fail"
			if err := o.Command(t).Err; protocol.CodeOf(err) != protocol.ExitLogLost {
				t.Fatalf("under on_log_lost: fail, the run ended with %v", err)
			}
			o.Tap["on_log_lost"] = "recopy"
			o.Run(t)
			o.expect(t, "3|copied")
		})
	}
}

func TestAWindowIsMinedAgainIfItsOnlineLogWasReused(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	o.insert(1, 2, "two")
	o.commit(1)
	reused := false
	o.Override(`V\$LOGMNR_CONTENTS`, func(call) (result, error) {
		if reused {
			return result{}, sqlscript.ErrPass
		}
		reused = true
		o.switchLog()
		return result{}, nil
	})
	o.Run(t)
	o.expect(t, "1|one", "2|two")
}

func TestRedoIsNotMinedBeforeItIsWritten(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	o.insert(1, 2, "two")
	o.commit(1)
	written, asked := o.scn-1, 0
	o.Override(`FROM V\$THREAD`, func(call) (result, error) {
		if asked++; asked > 5 {
			written = o.scn + 1
		}
		return sqlscript.Row("1", "OPEN", "PUBLIC", "1", "0", digits(written), "1"), nil
	})
	o.Override(`START_LOGMNR`, func(c call) (result, error) {
		if number(c.Args[1].(string)) >= written {
			t.Errorf("mined through %s while only %d was written", c.Args[1], written)
		}
		return result{}, nil
	})
	o.Run(t)
	o.expect(t, "1|one", "2|two")
}

func TestLOBsAreReadByKey(t *testing.T) {
	o := newScripted(t)
	o.columns[1], o.rows = columnRow("V", "CLOB", nil, nil), [][]any{{"1", "1", nil}, {"2", nil, nil}}
	o.Run(t)
	o.expect(t, "1|", "2|NULL")
	o.log(1, redo.OpInsert, `insert into "APP"."T"("ID","V") values ('3',EMPTY_CLOB());`)
	o.commit(1)
	o.rows = [][]any{{"3", "1", "long text"}}
	o.Run(t)
	o.expect(t, "1|", "2|NULL", "3|long text")
	if len(o.Calls(`WHERE \("ID"\) IN \(\(TO_NUMBER\('3'\)\)\)`)) != 1 {
		t.Fatal("the row was not fetched by its key")
	}
}

func TestAKeylessTableJoinsTheLogAtItsSnapshot(t *testing.T) {
	o := newScripted(t)
	o.keyless = true
	// The start asks for the SCN twice and the head once, so the fourth is the copy's.
	asked := 0
	o.Override(`^SELECT CURRENT_SCN`, func(call) (result, error) {
		if asked++; asked == 4 {
			o.insert(1, 2, "in the copy")
			o.commit(1)
			o.rows = append(o.rows, []any{"2", "in the copy"})
		}
		return result{}, sqlscript.ErrPass
	})
	o.Override(`AS OF SCN`, func(call) (result, error) {
		o.insert(2, 3, "after it")
		o.commit(2)
		return result{}, sqlscript.ErrPass
	})
	o.Run(t, "--exactly-once")
	o.expect(t, "1|one", "2|in the copy", "3|after it")
}

func TestStartFromAnSCN(t *testing.T) {
	o := newScripted(t)
	o.insert(1, 2, "before")
	o.commit(1)
	o.insert(2, 3, "across")
	o.switchLog()
	o.Tap["start_from"] = digits(o.scn + 1)
	o.scn += 5
	o.commit(2)
	o.Run(t)
	o.expect(t, "3|across")
}

func TestFollowingOutlastsALostConnection(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	o.insert(1, 2, "two")
	cut := false
	o.Override(`V\$LOGMNR_CONTENTS`, func(call) (result, error) {
		if cut {
			return result{}, sqlscript.ErrPass
		}
		cut = true
		o.commit(1)
		return result{Rows: o.redo[:2], Err: ora(3113)}, nil
	})
	o.Tap["max_run_seconds"] = 2
	contains(t, o.Run(t, "--follow").Log, "reconnecting")
	o.expect(t, "1|one", "2|two")
}

func TestSpoolKeepsOrderBeyondItsMemory(t *testing.T) {
	var rows spool
	defer rows.reset()
	text := strings.Repeat("x", spoolMemory/3)
	for scn := range uint64(5) {
		if err := rows.add(redo.Row{SCN: scn, SQL: text}); err != nil {
			t.Fatal(err)
		}
	}
	var next uint64
	err := rows.each(func(row redo.Row) error {
		if row.SCN == next && row.SQL == text {
			next++
		}
		return nil
	})
	if err != nil || next != 5 || rows.file == nil {
		t.Fatalf("%d rows came back in order, with file %v: %v", next, rows.file, err)
	}
}
