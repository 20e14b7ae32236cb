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
	// Others are the schemas and names of those that had no stream. One may get its first copy before the commit.
	Others [][2]string `json:"others,omitempty"`
	// Statements is set if some of its changes were not logged as rows.
	Statements bool `json:"statements,omitempty"`
}

// heldRows are the rows of an XA transaction. They are logged when it is prepared, and it may yet be rolled back.
type heldRows struct {
	preparedXA
	events []*replication.BinlogEvent
	size   int
}

// hold takes a nil t for a table that has no stream.
func (h *heldRows) hold(at location, t *loggedTable, header *replication.EventHeader, rows *replication.RowsEvent) {
	if t == nil {
		if name := [2]string{at.schema, at.name}; !slices.Contains(h.Others, name) {
			h.Others = append(h.Others, name)
		}
		return
	}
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
		l.recopyUnheld(l.at.Prepared[i])
		if err := l.deliver(ctx, l.at.Prepared[i], l.held[xid]); err != nil {
			return err
		}
	}
	delete(l.held, xid)
	l.at.Prepared = slices.Delete(l.at.Prepared, i, i+1)
	return nil
}

// recopyUnheld covers the changes of a committed transaction that were not held, and that a copy since could not see.
func (l *binlog) recopyUnheld(prepared preparedXA) {
	if prepared.Statements {
		l.recopyAll("an XA transaction that was logged as statements has committed")
	}
	for _, name := range prepared.Others {
		if t := l.tables[location{name[0], name[1]}]; t != nil {
			t.stream.Recopy("an XA transaction that was prepared before its first copy has committed")
		}
	}
}

// noteStatement marks the open transaction, if it is XA, as having a change that is not in rows.
func (l *binlog) noteStatement() {
	if l.open.xa != nil {
		l.open.xa.Statements = true
	}
}

// deliver passes on a committed transaction. held is nil if an earlier connection read its rows.
func (l *binlog) deliver(ctx context.Context, prepared preparedXA, held *heldRows) error {
	const unheld = "the rows of that XA transaction were not kept"
	for _, name := range prepared.Others {
		l.cascadesUnknown(location{name[0], name[1]}, unheld)
	}
	if held == nil || held.size > maxHeldBytes {
		for _, id := range prepared.Tables {
			if stream := l.sink.Find(id); stream != nil {
				d := definitionOf(stream.Table())
				l.cascadesUnknown(l.source.locate(d.Schema, d.Name), unheld)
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
