package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"segue/taps/internal/wait"
	"segue/taps/tap-oracle/redo"
)

// The pause between two attempts at a window starts at firstRetryPause, and doubles.
const (
	firstRetryPause = 100 * time.Millisecond
	// briefAttempts outlast a log switch, which can make the lists of logs disagree for a moment.
	briefAttempts = 4
	// patientAttempts take about a minute. They are for a listed log that LogMiner cannot use, as while it is locked.
	patientAttempts = 10
)

const (
	// NEW ends the session before, and starts a new list.
	addFirstLog = "BEGIN SYS.DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => :1, OPTIONS => SYS.DBMS_LOGMNR.NEW); END;"
	addLog      = "BEGIN SYS.DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => :1, OPTIONS => SYS.DBMS_LOGMNR.ADDFILE); END;"
	startMining = `BEGIN SYS.DBMS_LOGMNR.START_LOGMNR(STARTSCN => :1, ENDSCN => :2,
		OPTIONS => SYS.DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + SYS.DBMS_LOGMNR.NO_ROWID_IN_STMT); END;`
)

var (
	errLogReused     = errors.New("an online log was reused while it was mined")
	errLogUnreadable = errors.New("a log cannot be opened")
	errGap           = errors.New("LogMiner reports a gap")
)

// mineWindow mines up to limit, or less. It reports whether there is more that could be mined now.
// No row goes further before the logs are proven to have stayed whole.
func (l *minedLog) mineWindow(ctx context.Context, limit uint64, to *router) (more bool, err error) {
	d, err := l.source.minable(ctx, l.root)
	if err != nil {
		return false, err
	}
	if d.id != l.database.id || d.incarnation != l.database.incarnation {
		return false, errors.New("the database has a new incarnation")
	}
	var rows spool
	defer rows.reset()
	from := l.assembler.Next()
	var through, end uint64
	err = l.retrying(ctx, func() error {
		rows.reset()
		logs, err := l.inventory(ctx)
		if err != nil {
			return err
		}
		if end = min(limit, d.scn, logs.flushed()); end < from {
			return nil
		}
		through = logs.windowEnd(l.assembler.Restart(), from, end)
		return l.readWindow(ctx, logs, from, through, to, &rows)
	})
	if err != nil || end < from {
		return false, err
	}
	err = rows.each(func(row redo.Row) error {
		return l.assembler.Add(row, func(t redo.Transaction) error { return to.deliver(ctx, t) })
	})
	if err == nil {
		err = l.assembler.EndWindow(through)
	}
	if errors.Is(err, redo.ErrOrder) || errors.Is(err, errGap) {
		return false, l.lose(err)
	}
	l.stalledSince = time.Time{}
	return through < end, err
}

func (l *minedLog) inventory(ctx context.Context) (inventory, error) {
	logs, err := l.root.inventory(ctx, l.assembler.Restart())
	logs.files = slices.DeleteFunc(logs.files, func(f logFile) bool { return l.unreadable[f.name] })
	return logs, err
}

// retrying takes redo for lost only once it has been missing several times over.
func (l *minedLog) retrying(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if errors.Is(err, errLogUnreadable) {
			// That file is now left out, so this cannot go on for ever.
			l.source.options.Log.Warn(err.Error())
			attempt--
			continue
		}
		code := errorCode(err)
		_, hole := errors.AsType[*holeError](err)
		missing := hole || code == codeMissingLog
		attempts := briefAttempts
		if code == codeMissingLog || hole && len(l.unreadable) > 0 {
			attempts = patientAttempts
		}
		switch {
		case !missing && !errors.Is(err, errLogReused) && code != codeWrongSequence && code != codeArchivedLog && code != codeDuplicateLog:
			return err
		case attempt >= attempts && missing:
			return l.lose(err)
		case attempt >= attempts:
			return err
		}
		if err := wait.Sleep(ctx, l.source.retryPause<<(attempt-1)); err != nil {
			return err
		}
		if hole {
			// No other copy stands in for the files that were left out, so they are tried again.
			clear(l.unreadable)
		}
	}
}

func (l *minedLog) readWindow(ctx context.Context, logs inventory, from, through uint64, to *router, into *spool) error {
	start := logs.leadIn(l.assembler.Restart(), from, through)
	files, err := logs.cover(start, through)
	if err != nil {
		return err
	}
	statement := addFirstLog
	for _, f := range files {
		_, err := l.root.ExecContext(ctx, statement, f.name)
		if code := errorCode(err); !f.online && (code == codeCannotOpenLog || code == codeCannotOpenArchive) {
			l.unreadable[f.name] = true
			return fmt.Errorf("%w: %w", errLogUnreadable, err)
		}
		if err != nil {
			return l.source.explainMining(err)
		}
		statement = addLog
	}
	if _, err := l.root.ExecContext(ctx, startMining, fmt.Sprint(start), fmt.Sprint(through)); err != nil {
		return l.source.explainMining(err)
	}
	if err := l.readContents(ctx, from, through, to, into); err != nil {
		return l.source.explainMining(err)
	}
	if logs, err = l.inventory(ctx); err != nil {
		return err
	}
	again, err := logs.cover(start, through)
	if err != nil && start == from {
		return err
	}
	// If only the lead-in has gone, the next attempt does without it.
	if err != nil || !logs.stillHolds(files) || len(again) != len(files) {
		return errLogReused
	}
	return nil
}

// readContents keeps the rows of every table that the settings select, with a stream or not:
// a transaction may be open on a table before the engine has seen it.
func (l *minedLog) readContents(ctx context.Context, from, through uint64, to *router, into *spool) error {
	wanted, args := "(SEG_OWNER IS NULL OR SEG_OWNER <> 'SYS') AND OPERATION_CODE <> 0", []any{fmt.Sprint(from), fmt.Sprint(through)}
	if container := l.source.origin; container != "" {
		wanted, args = wanted+" AND SRC_CON_NAME = :3", append(args, container)
	}
	rows, err := l.root.QueryContext(ctx, fmt.Sprintf(
		"SELECT %s FROM V$LOGMNR_CONTENTS WHERE OPERATION_CODE = %d OR STATUS = %d OR SCN BETWEEN :1 AND :2 AND %s",
		redo.Columns, redo.OpMissingSCN, codeMissingLog, wanted), args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		row, err := redo.ScanRow(rows.Scan)
		if err != nil {
			return err
		}
		switch row.Operation {
		case redo.OpStart, redo.OpCommit, redo.OpRollback, redo.OpMissingSCN, redo.OpDDL, redo.OpMarker:
		default:
			if row.Status != codeMissingLog && to.find(row) == nil && !l.source.options.Logs(row.Owner, row.Table) {
				continue
			}
		}
		if err := into.add(row); err != nil {
			return err
		}
	}
	return rows.Err()
}
