package main

import (
	"testing"

	"segue/taps/internal/sqlscript"
	"segue/taps/tap-oracle/redo"
)

// runWithoutCopy fails the test if the run copies the table.
func (o *scripted) runWithoutCopy(t *testing.T) {
	t.Helper()
	o.Forget()
	log := o.Run(t).Log
	if len(o.Calls(`FROM "APP"\."T"`)) != len(o.Calls(`FROM "APP"\."T".* WHERE \("ID"\) IN`)) {
		t.Fatalf("the table was copied:\n%s", log)
	}
}

func TestANodeThatIsDownAndComesBackStopsNothing(t *testing.T) {
	o := newScripted(t)
	second := []any{"2", "CLOSED", "PUBLIC", "1", "0", "949", "950"}
	o.archived = [][]any{{"/other16", "2", "16", "800", "950", "512"}}
	o.Answer(`FROM V\$ARCHIVED_LOG p`, []any{"2", "16"})
	o.Override(`FROM V\$THREAD`, func(call) (result, error) {
		return result{Rows: [][]any{{"1", "OPEN", "PUBLIC", "1", "0", digits(o.scn + 1), "1"}, second}}, nil
	})
	o.Run(t)
	o.insert(1, 2, "while down")
	o.commit(1)
	o.runWithoutCopy(t)

	o.scn += 10
	back := digits(o.scn)
	o.insert(2, 3, "back")
	o.commit(2)
	second = []any{"2", "OPEN", "PUBLIC", "1", "0", digits(o.scn + 1), back}
	o.Override(`FROM V\$LOG l`, func(call) (result, error) {
		return result{Rows: [][]any{{"/redo.log", "1", "7", "900", nil, "4096", "CURRENT"}, {"/other.log", "2", "17", back, nil, "4096", "CURRENT"}}}, nil
	})
	o.runWithoutCopy(t)
	o.expect(t, "1|one", "2|while down", "3|back")
}

func TestAnIdentityKeyIsMined(t *testing.T) {
	o := newScripted(t)
	o.columns[0][8], o.columns[0][9] = "DEFAULT", "BY DEFAULT"
	o.Run(t)
	o.insert(1, 2, "two")
	o.commit(1)
	o.runWithoutCopy(t)
	o.expect(t, "1|one", "2|two")
}

func TestAnUpdatedLongIsReadByKey(t *testing.T) {
	o := newScripted(t)
	o.columns[1] = columnRow("V", "LONG", nil, nil)
	o.Run(t)
	o.log(1, redo.OpUpdate, `update "APP"."T" set "V" = 'long' where "ID" = '1';`)[7] = "2"
	o.commit(1)
	o.rows = [][]any{{"1", "long text"}}
	o.runWithoutCopy(t)
	o.expect(t, "1|long text")
}

func TestTextWithUndoubledApostrophesIsReadByKey(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	o.insert(1, 2, "it's '' o'clock")
	o.commit(1)
	o.rows = [][]any{{"2", "it's '' o'clock"}}
	o.runWithoutCopy(t)
	o.expect(t, "1|one", "2|it's '' o'clock")
}

func TestALogThatIsUnusableForAWhileIsNotLost(t *testing.T) {
	for statement, code := range map[string]int{"START_LOGMNR": codeMissingLog, "ADD_LOGFILE": codeCannotOpenLog} {
		t.Run(statement, func(t *testing.T) {
			o := newScripted(t)
			o.Run(t)
			o.insert(1, 2, "two")
			o.commit(1)
			o.switchLog()
			failures := 0
			o.Override(statement, func(call) (result, error) {
				if failures++; failures <= 7 {
					return result{}, ora(code)
				}
				return result{}, sqlscript.ErrPass
			})
			o.runWithoutCopy(t)
			o.expect(t, "1|one", "2|two")
		})
	}
}

func TestATransactionOverManyLogsIsMinedFromItsStart(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	o.insert(1, 2, "first")
	began := number(o.redo[0][0].(string))
	for range 4 {
		o.switchLog()
	}
	last := o.insert(1, 3, "last")
	o.commit(1)
	o.Override(`START_LOGMNR`, func(c call) (result, error) {
		if last[5] = "1"; number(c.Args[0].(string)) > began {
			last[5] = "255"
		}
		return result{}, nil
	})
	o.runWithoutCopy(t)
	o.expect(t, "1|one", "2|first", "3|last")
}

func TestAGoldenGateMarkerHoldsNoLog(t *testing.T) {
	o := newScripted(t)
	o.Run(t)
	marker := o.log(1, 27, "")
	marker[8], marker[9], marker[10] = "0", nil, nil
	delete(o.open, 1)
	o.switchLog()
	o.Run(t)
	o.archived = nil
	o.insert(2, 2, "two")
	o.commit(2)
	o.runWithoutCopy(t)
	o.expect(t, "1|one", "2|two")
}
