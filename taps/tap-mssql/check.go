package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"segue/protocol/sqlrows"
	"segue/protocol/supervision"
	"segue/taps/internal/capture"
)

const changeTracking = "Change Tracking"

const hiddenFork = "the database's recovery fork cannot be seen, so a restore is missed once the version has passed the bookmark again"

const (
	retentionQuery = `SELECT retention_period * CASE retention_period_units WHEN 1 THEN 1 WHEN 2 THEN 60 ELSE 1440 END
FROM sys.change_tracking_databases WHERE database_id = DB_ID() AND is_auto_cleanup_on = 1`
	rightsQuery = `SELECT c.name, HAS_PERMS_BY_NAME(%[1]s, 'OBJECT', 'SELECT', c.name, 'COLUMN'), HAS_PERMS_BY_NAME(%[1]s, 'OBJECT', 'VIEW CHANGE TRACKING')
FROM sys.columns AS c WHERE c.object_id = %s ORDER BY c.column_id`
	minutesPerDay = 24 * 60
)

func (s *source) alterDatabase(setting string) string {
	return "ALTER DATABASE " + quoteName(s.database) + " SET " + setting + ";"
}

func (s *source) untracked() string { return "Change Tracking is off for database " + s.database }

func (s *source) trackingStatement() string {
	return s.alterDatabase("CHANGE_TRACKING = ON (CHANGE_RETENTION = 7 DAYS, AUTO_CLEANUP = ON)")
}

// checkDatabase finds what no LOG_BASED run can do without.
func (s *source) checkDatabase(ctx context.Context) (found supervision.Findings, err error) {
	// A replica may refuse the other questions, and their remedies cannot be run there.
	if err := s.requirePrimary(ctx, s.db, changeTracking); err != nil {
		return nil, err
	}
	version, err := readNumber(ctx, s.db, versionQuery)
	if err != nil {
		return nil, err
	}
	if !version.Valid {
		found.Block(s.untracked(), s.trackingStatement())
	}
	if !s.snapshots {
		found.Block("database "+s.database+" does not allow snapshot isolation", s.alterDatabase("ALLOW_SNAPSHOT_ISOLATION ON"))
	}
	return found, nil
}

func (s *source) CheckLog(ctx context.Context) (supervision.Findings, error) {
	found, err := s.checkDatabase(ctx)
	if err != nil {
		return nil, err
	}
	if s.fork == "" {
		found.Warn(hiddenFork, "In master: GRANT VIEW ANY DATABASE TO <login>; where that does not help, run with --full-refresh after a restore.")
	}
	minutes, err := readNumber(ctx, s.db, retentionQuery)
	if minutes.Valid && minutes.Int64 < minutesPerDay {
		found.Warn(fmt.Sprintf("changes are kept for only %d minutes, and a longer pause loses them", minutes.Int64),
			s.alterDatabase("CHANGE_TRACKING (CHANGE_RETENTION = 7 DAYS)"))
	}
	return found, err
}

func (s *source) CheckTables(ctx context.Context, tables []capture.Planned) (found supervision.Findings, err error) {
	user := quoteName(s.user)
	definitions, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		name := quoteName(table.Schema, table.Name)
		var (
			column          string
			selects, tracks sql.NullInt64
			denied          []string
		)
		query := fmt.Sprintf(rightsQuery, unicodeLiteral(name), table.ID)
		err := sqlrows.Into(ctx, s.db, query, []any{&column, &selects, &tracks}, func() error {
			if slices.Contains(table.Read, column) && selects.Int64 == 0 {
				denied = append(denied, column)
			}
			return nil
		})
		if err != nil {
			return found, err
		}
		if denied != nil {
			found.Block(fmt.Sprintf("%s may not read %s (%s)", s.user, table.QualifiedName(), strings.Join(denied, ", ")),
				"GRANT SELECT ON "+name+" TO "+user+";")
		}
		if table.Logged && tracks.Int64 == 0 {
			found.Block(fmt.Sprintf("%s may not read the changes of %s", s.user, table.QualifiedName()),
				"GRANT VIEW CHANGE TRACKING ON "+name+" TO "+user+";")
		}
		if d := definitions[table.ID]; d != nil && denied == nil {
			found = append(found, s.checkReads(ctx, table, d)...)
		}
	}
	seesPolicies, err := readNumber(ctx, s.db, seesPoliciesQuery)
	if err == nil && !seesPolicies.Valid {
		found.Warn(s.user+" may not see security policies, so rows that one hides would be missed", "GRANT VIEW DEFINITION TO "+user+";")
	}
	return found, err
}

// checkReads finds what would make a run refuse a table that the user may select from.
func (s *source) checkReads(ctx context.Context, table capture.Planned, d *definition) (found supervision.Findings) {
	var read []int
	for position, c := range d.Columns {
		if slices.Contains(table.Read, c.Name) {
			read = append(read, position)
		}
		if c.Type == "timestamp" && slices.Contains(table.ReplicationKeys, c.Name) {
			found.Fail(s.requirePrimary(ctx, s.db, rowversionKey(table.Table)))
		}
	}
	found.Fail(s.requireUnmasked(d, read))
	found.Fail(s.requireAllRows(ctx, d))
	return found
}

// GaugeLog returns nil if there is no position. Versions do not tell bytes, so there is no lag.
func (s *source) GaugeLog(ctx context.Context, saved string, moved bool) (*supervision.LogStatus, error) {
	if saved == "" {
		return nil, nil
	}
	at, err := parsePosition(saved)
	if err != nil {
		return nil, err
	}
	head, err := s.head(ctx, s.db)
	if err != nil {
		return nil, err
	}
	if lost := at.lostAt(head, moved); lost != nil {
		return &supervision.LogStatus{Lost: lost.Reason}, nil
	}
	tables, err := s.Tables(ctx)
	if err != nil {
		return nil, err
	}
	minValid, err := minValidVersions(ctx, s.db)
	status := &supervision.LogStatus{}
	for _, table := range tables {
		if oldest := minValid[table.ID].Int64; oldest > at.version && s.options.Logs(table.Schema, table.Name) {
			status.Findings.Warn(fmt.Sprintf("%s has its changes only from version %d, and the position is %d", table.QualifiedName(), oldest, at.version),
				"If it was copied before, the next run acts on on_log_lost for this table.")
		}
	}
	return status, err
}
