package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pglogrepl"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/taps/internal/capture"
)

// GaugeLog returns nil if there is neither a position nor a slot.
func (s *source) GaugeLog(ctx context.Context, saved string, _ bool) (*supervision.LogStatus, error) {
	found, err := s.findSlot(ctx)
	if saved == "" && (protocol.CodeOf(err) == protocol.ExitUsage || err == nil && !found.exists) {
		return nil, nil // a slot of that name may be another pipeline's
	}
	if err != nil {
		return nil, err
	}
	status := &supervision.LogStatus{}
	if saved != "" {
		if status.Lost, err = s.whyLost(ctx, saved, found); err != nil {
			return nil, err
		}
	}
	if !found.exists {
		return status, nil
	}
	status.Slot, status.SlotActive = s.name, found.holder != 0
	var head string
	var usual int64
	// Unlike s.head, this writes nothing.
	err = s.pool.QueryRow(ctx, `
		SELECT head::text, (SELECT (head - restart_lsn)::int8 FROM pg_replication_slots WHERE slot_name = $1),
			pg_size_bytes(nullif(current_setting('max_slot_wal_keep_size'), '-1')), pg_size_bytes(current_setting('max_wal_size'))
		FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) now (head)`,
		s.name).Scan(&head, &status.RetainedBytes, &status.LimitBytes, &usual)
	if err != nil {
		return nil, err
	}
	if saved != "" && status.Lost == "" {
		at, _ := parsePosition(saved) // whyLost has read it
		end, err := pglogrepl.ParseLSN(head)
		if err != nil {
			return nil, err
		}
		status.LagBytes = new(max(int64(end)-int64(max(at.lsn, found.confirmed)), 0))
	}
	warnOfRetention(status, usual)
	return status, nil
}

func (s *source) whyLost(ctx context.Context, saved string, found slot) (string, error) {
	at, err := parsePosition(saved)
	if err != nil {
		return "", err
	}
	p, err := s.findPublication(ctx)
	if err != nil {
		return "", err
	}
	if found.holder != 0 {
		// A live run moves the slot past any state that was read a moment ago.
		found.confirmed = at.lsn
	}
	if lost, ok := errors.AsType[*capture.LostError](s.checkSlot(at, p, found)); ok {
		return lost.Reason, nil
	}
	return "", nil
}

// warnOfRetention takes max_wal_size as usual: up to there, the server may keep that much log with no slot at all.
func warnOfRetention(status *supervision.LogStatus, usual int64) {
	if status.RetainedBytes == nil {
		return
	}
	retained := *status.RetainedBytes
	holds := fmt.Sprintf("slot %s retains %s of WAL", status.Slot, humanize.IBytes(uint64(max(retained, 0))))
	const catchUp = "Run the pipeline, and end any transaction that has been open for long. If the pipeline is no longer needed, run segue teardown."
	switch limit := status.LimitBytes; {
	case limit != nil && retained > *limit/2:
		status.Findings.Warn(fmt.Sprintf("%s, and its position is lost beyond max_slot_wal_keep_size, %s", holds, humanize.IBytes(uint64(*limit))),
			catchUp, "To gain time, raise max_slot_wal_keep_size; that needs no restart.")
	case retained > usual:
		status.Findings.Warn(holds+", which is more than max_wal_size, so the server's disk is filling", catchUp)
	}
}
