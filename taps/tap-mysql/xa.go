package main

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// maxHeldBytes bounds the rows kept of one XA transaction. A larger one costs a copy.
const maxHeldBytes = 16 << 20

// preparedXA is what a position keeps of an XA transaction with no outcome yet.
type preparedXA struct {
	XID string `json:"xid"`
	// Tables are the ids of those that it changed.
	Tables []string `json:"tables,omitempty"`
}

// heldRows are the rows of an XA transaction. They are logged when it is prepared, and it may yet be rolled back.
type heldRows struct {
	preparedXA
	events []*replication.BinlogEvent
	size   int
}

func (h *heldRows) hold(t *loggedTable, header *replication.EventHeader, rows *replication.RowsEvent) {
	if !slices.Contains(h.Tables, t.table.ID) {
		h.Tables = append(h.Tables, t.table.ID)
	}
	if h.size += len(rows.NdbData); h.size <= maxHeldBytes {
		h.events = append(h.events, &replication.BinlogEvent{Header: header, Event: rows})
	}
}

// prepare ends the first half of an XA transaction, or all of one that commits in one phase.
func (l *binlog) prepare(ctx context.Context, event *replication.BinlogEvent) error {
	held := l.open.xa
	body, _ := event.Event.(*replication.GenericEvent)
	if held == nil || body == nil || len(body.Data) == 0 {
		return errors.New("an XA PREPARE has no transaction")
	}
	l.open.xa = nil
	if onePhase := body.Data[0] != 0; onePhase {
		if err := l.deliver(ctx, held.preparedXA, held); err != nil {
			return err
		}
	} else {
		l.held[held.XID], l.at.Prepared = held, append(l.at.Prepared, held.preparedXA)
	}
	return l.commit(event.Header)
}

// resolve acts on the outcome of a prepared transaction.
func (l *binlog) resolve(ctx context.Context, xid string, committed bool) error {
	i := slices.IndexFunc(l.at.Prepared, func(p preparedXA) bool { return p.XID == xid })
	if i < 0 {
		if committed {
			l.recopyAll("an XA transaction was prepared before the log was first read")
		}
		return nil
	}
	if committed {
		if err := l.deliver(ctx, l.at.Prepared[i], l.held[xid]); err != nil {
			return err
		}
	}
	delete(l.held, xid)
	l.at.Prepared = slices.Delete(l.at.Prepared, i, i+1)
	return nil
}

// deliver passes on a committed transaction. held is nil if an earlier connection read its rows.
func (l *binlog) deliver(ctx context.Context, prepared preparedXA, held *heldRows) error {
	if held == nil || held.size > maxHeldBytes {
		for _, id := range prepared.Tables {
			if stream := l.sink.Find(id); stream != nil {
				stream.Recopy("an XA transaction that was prepared in an earlier run, or is very large, has committed")
			}
		}
		return nil
	}
	for _, event := range held.events {
		if err := l.handleRows(ctx, event.Header, event.Event.(*replication.RowsEvent)); err != nil {
			return err
		}
	}
	return nil
}
