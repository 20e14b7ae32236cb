package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/taps/internal/wait"
)

// slotPatience is how long a slot may stay busy, as after a run that was just killed.
const slotPatience = 10 * time.Second

// slotInvalidated is a condition on a row s of pg_replication_slots. to_jsonb reaches the columns that older servers lack.
const slotInvalidated = `coalesce(wal_status = 'lost' OR (to_jsonb(s) ->> 'conflicting')::bool OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL, false)`

// slot is the pipeline's row of pg_replication_slots.
type slot struct {
	exists      bool
	invalidated bool
	// holder is the process that is using it, or 0.
	holder    int
	confirmed pglogrepl.LSN
}

func (s *source) findSlot(ctx context.Context) (found slot, err error) {
	var database, plugin, confirmed string
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce(database, ''), coalesce(plugin, ''), coalesce(active_pid, 0), coalesce(confirmed_flush_lsn, '0/0')::text,
			`+slotInvalidated+`
		FROM pg_replication_slots s WHERE slot_name = $1`, s.name).Scan(&database, &plugin, &found.holder, &confirmed, &found.invalidated)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return found, nil
	case err != nil:
		return found, err
	case database != s.database || plugin != "pgoutput":
		return found, protocol.Errorf(protocol.ExitUsage, "slot %s belongs to another pipeline (database %q, plugin %q)", s.name, database, plugin).
			WithRemedy("Give this pipeline another name.")
	}
	found.exists = true
	found.confirmed, err = pglogrepl.ParseLSN(confirmed)
	return found, err
}

// awaitFreeSlot returns the slot once nobody is using it.
func (s *source) awaitFreeSlot(ctx context.Context, patience time.Duration) (slot, error) {
	for deadline := time.Now().Add(patience); ; {
		found, err := s.findSlot(ctx)
		if err != nil || found.holder == 0 {
			return found, err
		}
		if time.Now().After(deadline) {
			return found, s.slotInUse(found)
		}
		if err := wait.Sleep(ctx, 50*time.Millisecond); err != nil {
			return found, err
		}
	}
}

func (s *source) slotInUse(found slot) error {
	return protocol.Errorf(protocol.ExitLocked, "slot %s is in use by server process %d", s.name, found.holder).
		WithRemedy("Wait for the other run to end, or stop it. If its machine is gone, run SELECT pg_terminate_backend(%d);", found.holder)
}

// provision makes the publication and the slot where they are missing or useless.
// A slot must be younger than its publication, or it cannot decode the log between them.
func (s *source) provision(ctx context.Context, p publication, existing slot) error {
	if existing.exists && (existing.invalidated || p.oid == 0) {
		if err := s.dropSlot(ctx); err != nil {
			return err
		}
		existing.exists = false
	}
	if p.oid == 0 {
		var tables string
		if s.standby {
			var err error
			if tables, err = s.forSelectedTables(ctx); err != nil {
				return err
			}
		}
		if err := s.administer(ctx, s.createPublication(tables)); err != nil {
			return err
		}
		s.made.publication = true
	}
	if existing.exists {
		return nil
	}
	slow := time.AfterFunc(2*time.Second, func() { s.options.Log.Info(s.slotDelay()) })
	defer slow.Stop()
	_, err := s.pool.Exec(ctx, `SELECT pg_create_logical_replication_slot($1, 'pgoutput')`, s.name)
	if s.standby && hasState(err, codeWrongState) {
		return protocol.Errorf(protocol.ExitUsage, "cannot create slot %s: %w", s.name, err).
			WithRemedy("On the primary, run ALTER SYSTEM SET wal_level = logical; and restart it.")
	}
	if hasState(err, codeLimitExceeded) {
		return protocol.Errorf(protocol.ExitUsage, "cannot create slot %s: %w", s.name, err).
			WithRemedy("Drop a slot that is no longer used (segue slots lists Segue's), or raise max_replication_slots and restart the server.")
	}
	if err != nil {
		return fmt.Errorf("creating slot %s: %w", s.name, err)
	}
	s.made.slot = true
	s.options.Log.Info("created a replication slot; the server keeps its log for it until teardown", "slot", s.name)
	s.options.Emit(supervision.Event{SlotCreated: s.name, PublicationCreated: s.made.publication})
	return nil
}

func (s *source) dropSlot(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `SELECT pg_drop_replication_slot($1)`, s.name)
	return err
}

var standbyName = regexp.MustCompile(`"[^"]*"|[^\s,()]+`)

// checkLogPrerequisites reports all that keeps the log from being read, with the statements that mend it.
func (s *source) checkLogPrerequisites(ctx context.Context) error {
	found, err := s.logFindings(ctx)
	if err != nil {
		return err
	}
	return found.Err("the log cannot be read")
}

func (s *source) logFindings(ctx context.Context) (found supervision.Findings, err error) {
	var level, synchronous, application string
	var mayReplicate bool
	err = s.pool.QueryRow(ctx, `
		SELECT current_setting('wal_level'), current_setting('synchronous_standby_names'), current_setting('application_name'),
			rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'member'))
		FROM pg_roles WHERE rolname = current_user`).Scan(&level, &synchronous, &application, &mayReplicate)
	if err != nil {
		return nil, err
	}
	if level != "logical" {
		found.Block("wal_level is "+level, walLevelRemedies...)
	}
	if !mayReplicate {
		found.Block(s.user+" lacks the REPLICATION attribute", "Run ALTER ROLE "+quoteName(s.user)+" REPLICATION;",
			"RDS and Aurora: run GRANT rds_replication TO "+quoteName(s.user)+"; instead.")
	}
	for _, name := range standbyName.FindAllString(synchronous, -1) {
		if name = strings.Trim(name, `"`); name == "*" || strings.EqualFold(name, application) {
			found.Block("synchronous_standby_names matches this tap, so the server's commits would wait for it",
				"Name the real standbys in synchronous_standby_names.")
		}
	}
	return found, nil
}
