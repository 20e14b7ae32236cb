package main

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"segue/protocol"
	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
)

// position says that all changes up to and including a version of one recovery fork were sent.
type position struct {
	version int64
	fork    string
}

func (p position) String() string {
	return strings.TrimSuffix(strconv.FormatInt(p.version, 10)+"@"+p.fork, "@")
}

func parsePosition(text string) (position, error) {
	digits, fork, _ := strings.Cut(text, "@")
	version, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || version < 0 {
		return position{}, protocol.Errorf(protocol.ExitUsage, "the state's position %q is no Change Tracking version", text).
			WithRemedy("Restore an earlier state, or run with --full-refresh.")
	}
	return position{version, fork}, nil
}

// lostAt says why no table can be continued from p in a database that is at head, or returns nil.
func (p position) lostAt(head position, moved bool) *capture.LostError {
	switch {
	case p.fork != head.fork:
		return &capture.LostError{Reason: "the database was restored: its recovery fork has changed", Restored: true}
	case moved:
		return &capture.LostError{Reason: "the database has failed over, or was restored", Restored: true}
	case p.version > head.version:
		return &capture.LostError{Reason: fmt.Sprintf("the database went back from version %d to %d", p.version, head.version), Restored: true}
	}
	return nil
}

// gap says why a table's changes after a version are incomplete, or returns "".
func gap(version int64, was, is *tracking, minValid sql.NullInt64) string {
	switch {
	case is == nil:
		return "Change Tracking was switched off for it"
	case was == nil || *was != *is:
		return "it was truncated, or its Change Tracking was switched off and on"
	case !minValid.Valid:
		return "it has no minimum valid version, so Change Tracking is off or not permitted"
	case version < minValid.Int64:
		return fmt.Sprintf("its changes after version %d are gone, and the oldest valid version is %d", version, minValid.Int64)
	}
	return ""
}

const (
	versionQuery  = "SELECT CHANGE_TRACKING_CURRENT_VERSION()"
	minValidQuery = "SELECT object_id, CHANGE_TRACKING_MIN_VALID_VERSION(object_id) FROM sys.change_tracking_tables"
	// The times of commits are rounded to the minute, and their zone is not documented, so this errs toward the past.
	locateQuery = `SELECT MAX(commit_ts) FROM sys.dm_tran_commit_table
WHERE commit_time < DATEADD(minute, -1, CONVERT(datetime2, '%[1]s'))
	AND commit_time < DATEADD(minute, DATEPART(TZOFFSET, SYSDATETIMEOFFSET()) - 1, CONVERT(datetime2, '%[1]s'))`
)

func readNumber(ctx context.Context, q sqlrows.Querier, query string) (number sql.NullInt64, err error) {
	err = sqlrows.Into(ctx, q, query, []any{&number}, func() error { return nil })
	return number, err
}

func (s *source) head(ctx context.Context, q sqlrows.Querier) (position, error) {
	version, err := readNumber(ctx, q, versionQuery)
	if err == nil && !version.Valid {
		err = protocol.Errorf(protocol.ExitUsage, "%s", s.untracked()).WithRemedy("%s", s.trackingStatement())
	}
	return position{version.Int64, s.fork}, err
}

func minValidVersions(ctx context.Context, q sqlrows.Querier) (map[string]sql.NullInt64, error) {
	versions := map[string]sql.NullInt64{}
	var id string
	var version sql.NullInt64
	err := sqlrows.Into(ctx, q, minValidQuery, []any{&id, &version}, func() error {
		versions[id] = version
		return nil
	})
	return versions, err
}

// Locate takes a time, or the version after which changes are wanted.
func (s *source) Locate(ctx context.Context, startFrom string, at time.Time) (string, error) {
	if at.IsZero() {
		version, err := strconv.ParseInt(startFrom, 10, 64)
		if err != nil || version < 0 {
			return "", protocol.Errorf(protocol.ExitUsage, "start_from is %q, and must be now, a time or a Change Tracking version", startFrom)
		}
		return position{version, s.fork}.String(), nil
	}
	version, err := readNumber(ctx, s.db, fmt.Sprintf(locateQuery, at.UTC().Format("2006-01-02T15:04:05")))
	if err != nil {
		return "", fmt.Errorf("finding the version at start_from: %w", err)
	}
	if !version.Valid {
		return "", protocol.Errorf(protocol.ExitLogLost, "start_from: Change Tracking keeps no commit from before %s", startFrom).
			WithRemedy("Start from a version, from now, or with a first copy.")
	}
	return position{version.Int64, s.fork}.String(), nil
}
