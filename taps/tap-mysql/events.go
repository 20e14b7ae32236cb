package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// Flags of a MariaDB GTID event. Those of ALTER TABLE are in a second byte, which go-mysql does not read.
const (
	mariadbPreparedXA  = 64
	mariadbCompletedXA = 128

	mariadbAlterStarted    = 2
	mariadbAlterRolledBack = 8
)

// transaction is the group of events being read.
type transaction struct {
	begun bool
	// explicit is set if it ends with a commit of its own, and not with its one statement.
	explicit bool
	// tentative is set if its statement is an ALTER TABLE that has only begun, or has failed.
	tentative bool
	// gtid is this transaction alone, as text; it is empty where there is none.
	gtid string
	size uint64
	// pastFourGiB is set once offsets have wrapped. No place until the next file can be named.
	pastFourGiB bool
	// written are the tables whose rows were passed on.
	written []*loggedTable
	// parents are the tables whose changes may have cascaded.
	parents []location
	// xa is not nil in an XA transaction, whose rows wait for its outcome.
	xa *heldRows
}

// handle acts on one event. A kind that is not known to be harmless is an error.
func (l *binlog) handle(ctx context.Context, event *replication.BinlogEvent) error {
	_, l.idle = event.Event.(*replication.HeartbeatEvent)
	if l.open.begun {
		l.open.size += uint64(event.Header.EventSize)
	}
	switch body := event.Event.(type) {
	case *replication.RowsEvent:
		return l.handleRows(ctx, event.Header, body)
	case *replication.QueryEvent:
		return l.handleQuery(ctx, event.Header, body)
	case *replication.XIDEvent:
		return l.commit(event.Header)
	case *replication.GTIDEvent:
		return l.beginMySQL(body)
	case *replication.GtidTaggedLogEvent:
		return l.beginMySQL(&body.GTIDEvent)
	case *replication.MariadbGTIDEvent:
		l.beginMariaDB(body, event.RawData[replication.EventHeaderSize:len(event.RawData)-l.checksumSize])
		return nil
	case *replication.FormatDescriptionEvent:
		if l.checksumSize = 0; body.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32 {
			l.checksumSize = replication.BinlogChecksumLength
		}
	case *replication.TransactionPayloadEvent:
		for _, inner := range body.Events {
			inner.Header.EventSize = 0
			if err := l.handle(ctx, inner); err != nil {
				return err
			}
		}
		return nil
	case *replication.RotateEvent:
		l.rotate(coordinates{File: string(body.NextLogName), Offset: body.Position})
		return nil
	}

	switch event.Header.EventType {
	case replication.FORMAT_DESCRIPTION_EVENT:
		l.at.Created = event.Header.Timestamp
	case replication.XA_PREPARE_LOG_EVENT:
		return l.prepare(ctx, event)
	case replication.INCIDENT_EVENT:
		l.recopyAll("the server reports a gap in its binlog")
		return l.commit(event.Header)
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		l.noteStatement()
		l.recopyMentioned(statement{text: string(event.RawData), anySchema: true}, "LOAD DATA was logged as a statement")
	case replication.TABLE_MAP_EVENT, replication.PREVIOUS_GTIDS_EVENT, replication.STOP_EVENT,
		replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2, replication.IGNORABLE_EVENT, replication.ROWS_QUERY_EVENT,
		replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT,
		replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT, replication.MARIADB_ANNOTATE_ROWS_EVENT,
		replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_GTID_LIST_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT:
	default:
		return fmt.Errorf("event type %d is unknown, and may hold changes; a newer Segue may read it", event.Header.EventType)
	}
	if !l.open.begun {
		l.advance(event.Header)
	}
	return nil
}

func (l *binlog) begin(gtid string) {
	l.open = transaction{begun: true, gtid: gtid, pastFourGiB: l.open.pastFourGiB, written: l.open.written[:0]}
}

// beginMariaDB allows for binlog_alter_two_phase, under which an ALTER TABLE is logged when it begins and again when it ends.
func (l *binlog) beginMariaDB(event *replication.MariadbGTIDEvent, raw []byte) {
	const fixedSize, commitIDSize = 13, 8
	l.begin(event.GTID.String())
	if l.open.explicit = !event.IsStandalone(); event.Flags&mariadbPreparedXA != 0 {
		l.open.xa = &heldRows{}
	}
	second := fixedSize
	if event.IsGroupCommit() {
		second += commitIDSize
	}
	l.open.tentative = event.Flags&(mariadbPreparedXA|mariadbCompletedXA) == 0 && second < len(raw) &&
		raw[second]&(mariadbAlterStarted|mariadbAlterRolledBack) != 0
}

func (l *binlog) beginMySQL(event *replication.GTIDEvent) error {
	if l.set == nil {
		l.begin("")
		return nil
	}
	if event.GNO == 0 {
		return errors.New("a transaction has no GTID; set gtid_mode=ON again, or run with --full-refresh")
	}
	next, err := event.GTIDNext()
	if err == nil {
		l.begin(next.String())
	}
	return err
}

// commit ends the open transaction, whose last event has the header.
func (l *binlog) commit(header *replication.EventHeader) error {
	if l.set == nil && (l.open.pastFourGiB || l.at.Offset+l.open.size > math.MaxUint32) {
		l.open = transaction{begun: true, pastFourGiB: true}
		return nil
	}
	if l.set != nil && l.open.gtid != "" {
		if err := l.set.Update(l.open.gtid); err != nil {
			return err
		}
	}
	l.advance(header)
	if l.unseen == nil {
		l.unseen = new(coordinates)
	}
	*l.unseen, l.open = l.at.coordinates, transaction{written: l.open.written[:0]}
	l.sink.Commit()
	return nil
}

func (l *binlog) advance(header *replication.EventHeader) {
	l.at.Offset = max(l.at.Offset, uint64(header.LogPos))
}

func (l *binlog) rotate(to coordinates) {
	if l.open.pastFourGiB {
		l.open, l.unseen = transaction{}, &to
		l.sink.Commit()
	}
	if to.File != l.at.File {
		l.at.coordinates, l.at.Created = to, 0
	}
}

// inSnapshot reports whether the open transaction is in the snapshot that a keyless table was copied from.
func (l *binlog) inSnapshot(table *loggedTable) (bool, error) {
	name := table.stream.Snapshot()
	if name == "" {
		return false, nil
	}
	if table.snapshotName != name {
		var err error
		if table.snapshot, table.snapshotSet, err = l.source.parsePosition(name); err != nil {
			return false, err
		}
		table.snapshotName = name
	}
	if table.snapshotSet == nil || l.set == nil {
		return l.at.compare(table.snapshot.coordinates) < 0, nil
	}
	own, err := mysql.ParseGTIDSet(l.source.flavour(), l.open.gtid)
	return err == nil && table.snapshotSet.Contain(own), err
}
