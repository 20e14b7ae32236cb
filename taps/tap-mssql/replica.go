package main

import (
	"context"

	"segue/protocol"
	"segue/protocol/sqlrows"
)

const readOnlyQuery = "SELECT 1 WHERE CONVERT(nvarchar(128), DATABASEPROPERTYEX(DB_NAME(), 'Updateability')) = N'READ_ONLY'"

// requirePrimary refuses a read-only database. A replica may answer for Change Tracking and for
// MIN_ACTIVE_ROWVERSION, but not truly. It is asked each time, since a failover can make a replica of the primary.
func (s *source) requirePrimary(ctx context.Context, q sqlrows.Querier, feature string) error {
	readOnly, err := readNumber(ctx, q, readOnlyQuery)
	if err != nil || !readOnly.Valid {
		return err
	}
	return protocol.Errorf(protocol.ExitUsage, "database %s is read-only, as a replica is, so %s cannot be trusted there", s.database, feature).
		WithRemedy("Point url at the primary, or set replication_method: FULL_TABLE.")
}
