package main

import (
	"context"
	"fmt"
)

// Holder finds the session that has a lock. Of another role's, only the process is shown.
func (s *session) Holder(ctx context.Context, name string) (who, ending string, err error) {
	var pid int
	err = s.conn.QueryRowContext(ctx, `
		SELECT pid, concat_ws(', ', 'server process ' || pid, 'from ' || host(client_addr), state || ' for ' || date_trunc('second', clock_timestamp() - state_change))
		FROM pg_locks l LEFT JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::int8 << 32 | objid::int8) = $1
			AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())`, s.lockKey(name)).Scan(&pid, &who)
	if s.pinned != nil {
		// By the time that this is run, the pooler may have lent the session to an application.
		const whileHeld = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE pid = %d AND locktype = 'advisory' AND objid = %d;"
		return who, fmt.Sprintf(whileHeld, pid, uint32(s.lockKey(name))), err
	}
	return who, fmt.Sprintf("SELECT pg_terminate_backend(%d);", pid), err
}
