package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"segue/protocol/supervision"
	"segue/taps/internal/capture"
)

// onManagedServers says where a setting is changed when ALTER SYSTEM is not allowed.
const onManagedServers = "RDS and Aurora: set it in the parameter group. Cloud SQL: as a database flag. Azure: as a server parameter."

var walLevelRemedies = []string{
	"Run ALTER SYSTEM SET wal_level = logical; and restart the server.",
	"RDS: set rds.logical_replication to 1 in a custom parameter group, and reboot. Aurora: the same, in the DB cluster parameter group.",
	"Cloud SQL: set the flag cloudsql.logical_decoding to on, and restart.",
	"Azure: set the server parameter wal_level to logical, and restart.",
}

// CheckLog adds to what a run checks first the things that it would only meet later.
func (s *source) CheckLog(ctx context.Context) (supervision.Findings, error) {
	found, err := s.logFindings(ctx)
	if err != nil {
		return found, err
	}
	found.Fail(s.checkRouteToLog(ctx))
	found.Fail(s.checkStandby(ctx))
	abandoned, err := s.abandonedSlots(ctx)
	found = append(found, abandoned...)
	found.Fail(err)
	found.Fail(s.CheckClaim(ctx))
	others, err := s.otherSlotFindings(ctx)
	found = append(found, others...)
	found.Fail(err)
	var slots, maxSlots, senders, maxSenders int
	var unlimited, expires, mayCreate bool
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM pg_replication_slots), current_setting('max_replication_slots')::int,
			(SELECT count(*) FROM pg_stat_replication), current_setting('max_wal_senders')::int,
			current_setting('max_slot_wal_keep_size') = '-1',
			coalesce(current_setting('idle_replication_slot_timeout', true)::interval BETWEEN '1 s' AND '71:59:59', false),
			has_database_privilege(current_database(), 'CREATE')`).Scan(&slots, &maxSlots, &senders, &maxSenders, &unlimited, &expires, &mayCreate)
	if err != nil {
		return found, err
	}
	existing, err := s.findSlot(ctx)
	switch {
	case err != nil:
		found.Fail(err)
	case existing.holder != 0:
		found.Fail(s.slotInUse(existing))
	case !existing.exists && slots >= maxSlots:
		found.Block(fmt.Sprintf("no replication slot is free: max_replication_slots is %d", maxSlots),
			"Drop one of pg_replication_slots that is no longer used, with SELECT pg_drop_replication_slot('NAME');",
			fmt.Sprintf("Or run ALTER SYSTEM SET max_replication_slots = %d; and restart the server.", maxSlots+10), onManagedServers)
	}
	if existing.holder == 0 && senders >= maxSenders {
		found.Block(fmt.Sprintf("no WAL sender is free: max_wal_senders is %d", maxSenders),
			fmt.Sprintf("Run ALTER SYSTEM SET max_wal_senders = %d; and restart the server.", maxSenders+10), onManagedServers)
	}
	if unlimited {
		found.Warn("max_slot_wal_keep_size is not set, so the slot can fill the server's disk if runs stop",
			"With a size that the disk can spare, run ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; SELECT pg_reload_conf();", onManagedServers)
	}
	if expires {
		found.Warn("idle_replication_slot_timeout is under three days, so a weekend's outage would lose the log",
			"Run ALTER SYSTEM SET idle_replication_slot_timeout = '7d'; SELECT pg_reload_conf();", onManagedServers)
	}
	p, err := s.findPublication(ctx)
	switch {
	case err != nil || p.oid != 0:
	case s.standby:
		var tables string
		tables, err = s.forSelectedTables(ctx)
		found.Block("publication "+s.name+" does not exist, and a standby cannot make it", s.askAdministrator(s.createPublication(tables)))
	case !mayCreate:
		found.Block(s.user+" may not create publication "+s.name,
			fmt.Sprintf("Run GRANT CREATE ON DATABASE %s TO %s;", quoteName(s.database), quoteName(s.user)))
	}
	return found, err
}

// rights are what the user may do with one table.
type rights struct {
	usesSchema, selects, filtered, owns bool
	// columns are those that the user may read, if it may not read the whole table.
	columns []string
}

// reads reports whether the user may read all that a copy of the table asks for. It is ordered by the source's key.
func (r rights) reads(table capture.Planned) bool {
	return r.selects || !slices.ContainsFunc(slices.Concat(table.Read, table.Key), func(name string) bool { return !slices.Contains(r.columns, name) })
}

func (s *source) CheckTables(ctx context.Context, tables []capture.Planned) (found supervision.Findings, err error) {
	held, err := s.rightsOn(ctx, tables)
	if err != nil {
		return nil, err
	}
	var closed, unreadable, filtered, unpublished, foreign []string
	for _, table := range tables {
		r, exists := held[oidOf(table.Table)]
		if !exists {
			continue
		}
		name := quoteName(table.Schema, table.Name)
		if schema := quoteName(table.Schema); !r.usesSchema && !slices.Contains(closed, schema) {
			closed = append(closed, schema)
		}
		if !r.reads(table) {
			unreadable = append(unreadable, name)
		}
		if r.filtered {
			filtered = append(filtered, name)
		}
		if table.Logged && table.Coverage == "" {
			if unpublished = append(unpublished, name); !r.owns {
				foreign = append(foreign, name)
			}
		}
	}
	user := quoteName(s.user)
	if list := strings.Join(closed, ", "); list != "" {
		found.Block(s.user+" may not use schema "+list, fmt.Sprintf("Run GRANT USAGE ON SCHEMA %s TO %s;", list, user))
	}
	if list := strings.Join(unreadable, ", "); list != "" {
		found.Block(s.user+" may not read "+list, fmt.Sprintf("Run GRANT SELECT ON %s TO %s;", list, user))
	}
	if list := strings.Join(filtered, ", "); list != "" {
		found.Block("row-level security hides rows of "+list+" from "+s.user, fmt.Sprintf("Run ALTER ROLE %s BYPASSRLS;", user))
	}
	if unpublished == nil {
		return found, nil
	}
	publishing, err := s.checkPublishing(ctx, unpublished, foreign)
	return append(found, publishing...), err
}

func (s *source) rightsOn(ctx context.Context, tables []capture.Planned) (map[uint32]rights, error) {
	oids := make([]uint32, len(tables))
	for i, table := range tables {
		oids[i] = oidOf(table.Table)
	}
	var oid uint32
	var r rights
	held := map[uint32]rights{}
	rows, _ := s.pool.Query(ctx, `
		SELECT oid, has_schema_privilege(relnamespace, 'USAGE'), has_table_privilege(oid, 'SELECT'), row_security_active(oid), pg_has_role(relowner, 'USAGE'),
			ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
				AND NOT has_table_privilege(c.oid, 'SELECT') AND has_column_privilege(c.oid, attnum, 'SELECT'))
		FROM pg_class c WHERE oid = ANY ($1)`, oids)
	_, err := pgx.ForEachRow(rows, []any{&oid, &r.usesSchema, &r.selects, &r.filtered, &r.owns, &r.columns}, func() error {
		held[oid] = r
		return nil
	})
	return held, err
}

// checkPublishing takes the tables that a run would add to the publication, and those of them that others own.
func (s *source) checkPublishing(ctx context.Context, unpublished, foreign []string) (found supervision.Findings, err error) {
	var owns *bool // nil if there is no publication
	err = s.pool.QueryRow(ctx, `SELECT (SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $1)`, s.name).Scan(&owns)
	if err != nil {
		return nil, err
	}
	var problem string
	switch where := strings.Join(unpublished, ", "); {
	case s.standby && owns == nil:
		// CheckLog has given the statement that makes the publication with its tables.
		return nil, nil
	case s.standby:
		problem = "a standby cannot publish " + where
	case owns != nil && !*owns:
		problem = fmt.Sprintf("%s does not own publication %s, and so cannot add %s", s.user, s.name, where)
	case foreign != nil:
		problem, unpublished = fmt.Sprintf("%s does not own %s, and only a table's owner can publish it", s.user, strings.Join(foreign, ", ")), foreign
	default:
		return nil, nil
	}
	statement := fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE ONLY %s", quoteName(s.name), strings.Join(unpublished, ", ONLY "))
	if owns == nil {
		statement = s.createPublication("") + "; " + statement
	}
	found.Block(problem, s.askAdministrator(statement))
	return found, nil
}
