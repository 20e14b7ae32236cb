package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sijms/go-ora/v2/network"

	"segue/taps/internal/capture"
	"segue/taps/internal/sqlscript"
	"segue/taps/tap-oracle/redo"
)

type (
	call   = sqlscript.Call
	result = sqlscript.Result
)

// scripted is a pluggable database with one table, APP.T, whose rows and redo a test gives.
type scripted struct {
	*sqlscript.Script
	*sqlscript.Pipeline
	scn, resetlogs, pdbResetlogs uint64
	logMode, forced, minimal     string
	logGroup                     string
	keyless                      bool
	columns                      [][]any
	// rows are what a copy selects, and redo is V$LOGMNR_CONTENTS.
	rows, redo [][]any
	// archived logs are followed by the current one.
	archived        [][]any
	sequence, first uint64
	// open has the start SCN of each open transaction.
	open map[int]uint64
}

func columnRow(name, dataType string, precision, scale any) []any {
	return []any{"APP", "T", name, dataType, "22", precision, scale, "20", "NO", nil}
}

func digits(n uint64) string { return fmt.Sprint(n) }

func ora(code int) error { return network.NewOracleError(code) }

func newScripted(t *testing.T) *scripted {
	t.Parallel()
	o := &scripted{
		Script: sqlscript.New(t), scn: 1000, resetlogs: 1, sequence: 7, first: 900, open: map[int]uint64{},
		logMode: "ARCHIVELOG", forced: "YES", minimal: "YES", logGroup: "ALL COLUMN LOGGING",
		columns: [][]any{columnRow("ID", "NUMBER", "9", "0"), columnRow("V", "VARCHAR2", nil, nil)},
		rows:    [][]any{{"1", "one"}},
	}
	o.answerDictionary()
	o.answerLogs()
	tap := capture.Tap{System: "oracle", Connect: func(ctx context.Context, options capture.Options) (capture.Source, error) {
		opened, err := open(ctx, o.DB(), options)
		if err == nil {
			opened.(*source).retryPause = time.Millisecond
		}
		return opened, err
	}}
	o.Pipeline = sqlscript.NewPipeline(t, tap, map[string]any{"url": "oracle://u@localhost/pdb", "replication_method": "LOG_BASED"})
	return o
}

func (o *scripted) gives(pattern string, rows func() [][]any) {
	o.On(pattern, func(call) (result, error) { return result{Rows: rows()}, nil })
}

func (o *scripted) fails(pattern string, code int) (remove func()) {
	return o.Override(pattern, func(call) (result, error) { return result{}, ora(code) })
}

func (o *scripted) answerDictionary() {
	o.Answer(`'DB_NAME'`, []any{"ORCL", "PDB", "3", "C##SEGUE"})
	o.Answer(`'CON_DBID'`, []any{"1000", "2000"})
	o.Answer(`^ALTER SESSION|WHERE 1 = 0|FETCH NEXT|'TABLE PARTITION'|GV\$LOCKED_OBJECT`)
	o.Answer(`JOIN all_tables`, []any{"APP", "T", "70001", "TABLE", "70001", nil, "0"})
	o.Answer(`FROM session_privs`, []any{"LOGMINING"}, []any{"DBMS_LOGMNR"})
	o.Answer(`supplemental_log_data_pk`, []any{"NO", "NO"}, []any{"NO", "NO"})
	o.Answer(`MAX\(next_time\)`, []any{nil})
	o.gives(`FROM all_tab_cols`, func() [][]any { return o.columns })
	o.gives(`FROM all_log_groups`, func() [][]any { return [][]any{{"APP", "T", o.logGroup}} })
	o.gives(`FROM all_constraints`, func() [][]any {
		if o.keyless {
			return nil
		}
		return [][]any{{"APP", "T", "P", "T_PK", "ID", nil, nil, nil}}
	})
	o.gives(`FROM "APP"\."T"`, func() [][]any { return o.rows })
}

func (o *scripted) answerLogs() {
	o.gives(`^SELECT CURRENT_SCN`, func() [][]any { return [][]any{{digits(o.scn)}} })
	o.gives(`^SELECT dbid`, func() [][]any {
		return [][]any{{"42", digits(o.resetlogs), "20260101000000", digits(o.scn), o.logMode, o.forced, o.minimal, "PRIMARY"}}
	})
	o.gives(`V\$PDBS`, func() [][]any { return [][]any{{"0A0B", digits(o.pdbResetlogs)}} })
	o.gives(`MIN\(start_scn\)`, func() [][]any {
		var oldest any
		for _, scn := range o.open {
			if oldest == nil || scn < number(oldest.(string)) {
				oldest = digits(scn)
			}
		}
		return [][]any{{oldest}}
	})
	o.gives(`FROM V\$THREAD`, func() [][]any { return [][]any{{"1", "OPEN", "PUBLIC", "1", "0", digits(o.scn + 1), "1"}} })
	o.gives(`FROM V\$LOG l`, func() [][]any {
		return [][]any{{"/redo.log", "1", digits(o.sequence), digits(o.first), "18446744073709551615", "4096", "CURRENT"}}
	})
	o.On(`FROM V\$ARCHIVED_LOG a`, func(c call) (result, error) {
		return result{Rows: slices.DeleteFunc(slices.Clone(o.archived), func(row []any) bool {
			return number(row[4].(string)) < number(c.Args[0].(string))
		})}, nil
	})
	o.Answer(`ADD_LOGFILE|START_LOGMNR|COMMIT WRITE`)
	o.On(`FROM V\$LOGMNR_CONTENTS`, func(c call) (result, error) {
		return result{Rows: slices.DeleteFunc(slices.Clone(o.redo), func(row []any) bool {
			scn := number(row[0].(string))
			return scn < number(c.Args[0].(string)) || scn > number(c.Args[1].(string))
		})}, nil
	})
}

// log adds a row to a transaction, which it starts if need be. Its columns are redo.Columns.
func (o *scripted) log(transaction int, operation redo.Operation, statement string) []any {
	o.scn++
	if _, started := o.open[transaction]; !started {
		o.open[transaction] = o.scn
		o.log(transaction, redo.OpStart, "set transaction read write;")
		o.scn++
	}
	row := []any{digits(o.scn), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), "1", fmt.Sprint(transaction), "1", fmt.Sprint(int(operation)),
		"0", "0", "70001", "APP", "T", fmt.Sprintf("AAARFxAAEAAAAFbA%02d", o.scn%100), "0", statement, nil}
	if operation == redo.OpStart || operation == redo.OpCommit || operation == redo.OpRollback {
		row[8], row[9], row[10] = "0", nil, nil
	}
	if o.redo = append(o.redo, row); operation == redo.OpCommit || operation == redo.OpRollback {
		delete(o.open, transaction)
	}
	return row
}

func (o *scripted) insert(transaction, id int, value string) []any {
	return o.log(transaction, redo.OpInsert, fmt.Sprintf(`insert into "APP"."T"("ID","V") values ('%d','%s');`, id, value))
}

func (o *scripted) commit(transaction int) { o.log(transaction, redo.OpCommit, "commit;") }

func (o *scripted) switchLog() {
	o.scn++
	o.archived = append(o.archived, []any{"/arch" + digits(o.sequence), "1", digits(o.sequence), digits(o.first), digits(o.scn), "512"})
	o.sequence, o.first = o.sequence+1, o.scn
}

func (o *scripted) expect(t *testing.T, rows ...string) {
	t.Helper()
	o.Expect(t, `SELECT id, v FROM t WHERE _sdc_deleted_at IS NULL ORDER BY id`, rows...)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}
