package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"segue/protocol/supervision"
)

// inventoryQuery finds Segue's slots on the whole server, and its publications in this database.
// A publication with no slot is known by its comment, or by the option that Segue always sets.
const inventoryQuery = `
	WITH slots AS (
		SELECT slot_name::text AS name, database::text, active, restart_lsn, confirmed_flush_lsn, ` + slotInvalidated + ` AS lost
		FROM pg_replication_slots s WHERE plugin = 'pgoutput' AND starts_with(slot_name::text, $1)
	), publications AS (
		SELECT pubname::text AS name, current_database()::text AS database, pubviaroot, coalesce(obj_description(oid, 'pg_publication'), '') AS comment
		FROM pg_publication WHERE starts_with(pubname::text, $1)
	)
	SELECT name, database, CASE WHEN s.name IS NULL THEN 'missing' WHEN active THEN 'active' WHEN lost THEN 'lost' ELSE 'idle' END,
		CASE WHEN database = current_database() THEN p.name IS NOT NULL END, coalesce(comment, ''),
		CASE WHEN NOT lost THEN greatest(head - confirmed_flush_lsn, 0)::int8 END, CASE WHEN NOT lost THEN greatest(head - restart_lsn, 0)::int8 END
	FROM slots s FULL JOIN publications p USING (name, database),
		(SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) now (head)
	WHERE s.name IS NOT NULL OR pubviaroot OR strpos(comment, $2) > 0
	ORDER BY database, name`

// listedSlot is a row of inventoryQuery.
type listedSlot struct {
	supervision.Slot
	owner owner
}

func (s *source) inventory(ctx context.Context) ([]listedSlot, error) {
	rows, _ := s.pool.Query(ctx, inventoryQuery, namePrefix, ownerPrefix)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (l listedSlot, err error) {
		var comment string
		err = row.Scan(&l.Name, &l.Database, &l.Status, &l.Publication, &comment, &l.LagBytes, &l.RetainedBytes)
		l.owner = parseOwner(comment)
		l.Pipeline, l.Destination = cmp.Or(l.owner.Pipeline, strings.TrimPrefix(l.Name, namePrefix)), l.owner.Destination
		return l, err
	})
}

// Slots also looks into each other database that has a slot, where the user may, since a slot's owner is recorded there.
func (s *source) Slots(ctx context.Context) ([]supervision.Slot, error) {
	here, err := s.inventory(ctx)
	if err != nil {
		return nil, err
	}
	databases := make([]string, len(here))
	for i, l := range here {
		databases[i] = l.Database
	}
	slots := []supervision.Slot{}
	for _, database := range slices.Compact(databases) {
		listed := here
		err := s.inDatabase(ctx, database, func(there *source) error {
			seen, err := there.inventory(ctx)
			if err == nil {
				listed = seen
			}
			return err
		})
		if err != nil {
			s.options.Log.Info("cannot see the publications of another database, which name the slots' owners", "database", database, "cause", err.Error())
		}
		for _, l := range listed {
			if l.Database == database {
				slots = append(slots, l.Slot)
			}
		}
	}
	return slots, ctx.Err()
}

// inDatabase calls use with a connection to a database of the same server.
func (s *source) inDatabase(ctx context.Context, database string, use func(*source) error) error {
	if database == s.database {
		return use(s)
	}
	options := s.options
	options.Database = database
	there, err := connect(ctx, options)
	if err != nil {
		return err
	}
	defer there.Close()
	return use(there.(*source))
}

// otherSlots are those of other pipelines in this database.
func (s *source) otherSlots(ctx context.Context) ([]listedSlot, error) {
	all, err := s.inventory(ctx)
	return slices.DeleteFunc(all, func(l listedSlot) bool {
		return l.Database != s.database || l.Name == s.name || l.Status == supervision.SlotMissing
	}), err
}

// finding describes another pipeline's slot, which may well be in good use.
func (l listedSlot) finding() supervision.Finding {
	problem := fmt.Sprintf("this database also has slot %s, of pipeline %s", l.Name, l.Pipeline)
	if l.Destination != "" {
		problem += " into " + l.Destination
	}
	if problem += "; it is " + string(l.Status); l.RetainedBytes != nil {
		problem += ", and retains " + humanize.IBytes(uint64(*l.RetainedBytes))
	}
	return supervision.Finding{Problem: problem, Remedy: "If that pipeline is no longer needed, run: " + dropCommand(l.Name)}
}

func dropCommand(slot string) string { return "segue slots SOURCE_URL --drop " + slot }

func (s *source) otherSlotFindings(ctx context.Context) (found supervision.Findings, err error) {
	others, err := s.otherSlots(ctx)
	for _, other := range others {
		found = append(found, other.finding())
	}
	return found, err
}

// mentionIdleSlots names the other slots that nothing reads. Every scheduled pipeline's is idle between
// its runs, so it warns only of one for the same destination, as a pipeline that was renamed leaves behind.
func (s *source) mentionIdleSlots(ctx context.Context) error {
	others, err := s.otherSlots(ctx)
	for _, other := range others {
		level := slog.LevelInfo
		if claim := s.options.Claim; claim != nil && claim.Matches(other.owner.Marks) {
			level = slog.LevelWarn
		}
		if f := other.finding(); other.Status == supervision.SlotIdle {
			s.options.Log.Log(ctx, level, f.Problem+". "+f.Remedy)
		}
	}
	return err
}

// MentionUnusedSlots names this pipeline's own slot, and in a first run any idle one of its destination, which may
// have been removed since. A run that reads no log must not need the right to list slots, so an error is passed over.
func (s *source) MentionUnusedSlots(ctx context.Context) {
	claim := s.options.Claim
	if claim == nil || claim.Marks == nil {
		return
	}
	all, err := s.inventory(ctx)
	if err != nil {
		s.options.Log.Debug("cannot list the slots", "cause", err.Error())
	}
	for _, l := range all {
		if l.Status == supervision.SlotIdle && claim.Matches(l.owner.Marks) && (l.Name == s.name || claim.FirstRun) {
			s.options.Log.Warn(fmt.Sprintf("this run reads no log, but slot %s holds the server's log for this destination. Unless pipeline %s still needs it, run: %s",
				l.Name, l.Pipeline, dropCommand(l.Name)))
		}
	}
}
