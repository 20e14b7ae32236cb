package main

import (
	"context"
	"fmt"
	"strings"

	"segue/protocol/sqlrows"
)

const (
	databaseQuery = `SELECT dbid, resetlogs_change#, TO_CHAR(resetlogs_time, 'YYYYMMDDHH24MISS'), current_scn,
		log_mode, force_logging, supplemental_log_data_min, database_role FROM V$DATABASE`
	pluggableQuery = `SELECT (SELECT RAWTOHEX(guid) FROM V$PDBS WHERE con_id = SYS_CONTEXT('USERENV', 'CON_ID')),
		(SELECT MAX(end_resetlogs_scn) FROM V$PDB_INCARNATION WHERE status = 'CURRENT' AND con_id = SYS_CONTEXT('USERENV', 'CON_ID')) FROM DUAL`
	threadsQuery = `SELECT thread#, status, enabled, enable_change#, disable_change#, last_redo_change#, checkpoint_change# FROM V$THREAD`
	onlineQuery  = `SELECT f.member, l.thread#, l.sequence#, l.first_change#, l.next_change#, l.bytes, l.status
		FROM V$LOG l JOIN V$LOGFILE f ON f.group# = l.group#
		WHERE l.status IN ('CURRENT', 'ACTIVE', 'INACTIVE') AND f.status IS NULL ORDER BY f.member`
	// The log that ends at the SCN is listed too, since it shows that the next one follows it.
	archivedQuery = `SELECT a.name, a.thread#, a.sequence#, a.first_change#, a.next_change#, a.blocks * a.block_size
		FROM V$ARCHIVED_LOG a JOIN V$DATABASE d ON d.resetlogs_change# = a.resetlogs_change# AND d.resetlogs_time = a.resetlogs_time
		WHERE a.name IS NOT NULL AND a.status = 'A' AND a.standby_dest = 'NO' AND a.next_change# >= :1 ORDER BY a.recid`
	// passedQuery counts deleted logs too, which the control file remembers.
	passedQuery = `SELECT p.thread#, MAX(p.sequence#)
		FROM V$ARCHIVED_LOG p JOIN V$DATABASE d ON d.resetlogs_change# = p.resetlogs_change# AND d.resetlogs_time = p.resetlogs_time
		WHERE p.next_change# <= :1 GROUP BY p.thread#`
)

// database is what the control file says.
type database struct {
	id, incarnation                     string
	scn                                 uint64
	logMode, forced, supplemental, role string
}

func (s *source) database(ctx context.Context, root rootSession) (database, error) {
	row, err := queryRow(ctx, root, databaseQuery)
	if err != nil {
		return database{}, s.explainDenial(err, "read V$DATABASE", "SELECT_CATALOG_ROLE")
	}
	d := database{
		id: row[0], incarnation: strings.Join(row[1:3], "/"), scn: number(row[3]),
		logMode: row[4], forced: row[5], supplemental: row[6], role: row[7],
	}
	if s.container == "" {
		return d, nil
	}
	// A pluggable database can be restored, or replaced, on its own.
	if row, err = queryRow(ctx, s.db, pluggableQuery); err != nil {
		return d, s.explainDenial(err, "read V$PDBS and V$PDB_INCARNATION", "SELECT_CATALOG_ROLE")
	}
	d.id, d.incarnation = d.id+"/"+row[0], d.incarnation+"/"+row[1]
	return d, nil
}

// minable fails unless the redo is complete enough to mine.
func (s *source) minable(ctx context.Context, root rootSession) (database, error) {
	d, err := s.database(ctx, root)
	if err != nil {
		return d, err
	}
	return d, d.findings().Err("LOG_BASED")
}

// inventory lists the logs from an SCN on. The order of the queries matters: what the
// threads have written is in a log that is listed later, and a log is archived before its reuse.
func (r rootSession) inventory(ctx context.Context, from uint64) (v inventory, err error) {
	threads, err := sqlrows.Text(ctx, r, threadsQuery)
	if err != nil {
		return v, fmt.Errorf("reading V$THREAD: %w", err)
	}
	passed := map[string]uint64{}
	// A thread's logs skip the SCNs of the time that it was closed. Only their sequence numbers show that none is missing.
	if len(threads) > 1 {
		rows, err := sqlrows.Text(ctx, r, passedQuery, fmt.Sprint(from))
		if err != nil {
			return v, fmt.Errorf("reading V$ARCHIVED_LOG: %w", err)
		}
		for _, row := range rows {
			passed[row[0]] = number(row[1])
		}
	}
	for _, row := range threads {
		v.threads = append(v.threads, thread{
			number: number(row[0]), open: row[1] == "OPEN", enabled: row[2] != "DISABLED",
			enabledAt: number(row[3]), disabledAt: number(row[4]), written: number(row[5]),
			checkpoint: number(row[6]), passed: passed[row[0]],
		})
	}
	online, err := sqlrows.Text(ctx, r, onlineQuery)
	if err != nil {
		return v, fmt.Errorf("reading V$LOG: %w", err)
	}
	archived, err := sqlrows.Text(ctx, r, archivedQuery, fmt.Sprint(from))
	if err != nil {
		return v, fmt.Errorf("reading V$ARCHIVED_LOG: %w", err)
	}
	for i, row := range append(online, archived...) {
		f := logFile{
			name: row[0], thread: number(row[1]), sequence: number(row[2]),
			first: number(row[3]), next: number(row[4]), bytes: int64(number(row[5])), online: i < len(online),
		}
		// The current log's NEXT_CHANGE# is a highest SCN that differs between releases.
		if f.online && row[6] == "CURRENT" {
			f.next = endless
		}
		v.files = append(v.files, f)
	}
	return v, nil
}
