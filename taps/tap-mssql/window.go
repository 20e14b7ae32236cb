package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"time"

	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
)

// window is the changes above one version, up to that of a snapshot transaction.
type window struct {
	source         *source
	tx             *sql.Tx
	sink           *capture.Sink
	after, through int64
}

// send brings one stream up to the snapshot, or has it copied. d is nil if its table is gone.
func (w *window) send(ctx context.Context, stream *capture.Stream, d *definition, minValid sql.NullInt64) error {
	if d == nil {
		// The catalog will show a drop or a successor. Should the table have only been hidden, it needs the copy.
		stream.Recopy("it was dropped, or hidden from this user")
		return nil
	}
	old := stampOf(stream.Table())
	reason, added := compare(old, d.stamp)
	lost := gap(w.after, old.Tracking, d.Tracking, minValid)
	if lost == "" && old.Inherited && w.after == d.Tracking.Begin {
		kept, err := readNumber(ctx, w.tx, d.inheritedQuery())
		if err != nil {
			return err
		}
		if !kept.Valid {
			lost = "it was truncated"
		}
	}
	if lost != "" && old.Created == d.Created {
		stream.Unsettle()
		return w.sink.Lose(stream, lost)
	}
	for _, c := range added {
		filled, err := readNumber(ctx, w.tx, d.filledQuery(w.after, c))
		if err != nil && !hasNumber(err, errorColumnDenied) {
			return err
		}
		if filled.Valid || err != nil {
			reason = fmt.Sprintf("column %q was added with values, which Change Tracking does not show", c.Name)
			break
		}
	}
	if reason != "" {
		stream.Unsettle()
		stream.Recopy(reason)
		return nil
	}
	if !d.fits(stream.Table()) {
		// Names are left to the catalog, which alone shows whether another table took the old one.
		next := *d
		next.Inherited = old.Inherited
		now := next.table()
		now.Schema, now.Name, now.ForeignKeys = stream.Table().Schema, stream.Table().Name, stream.Table().ForeignKeys
		if err := w.sink.Reshape(ctx, stream, now); err != nil {
			return err
		}
	}
	if w.after == w.through || !stream.Live() {
		return nil
	}
	return w.sendRows(ctx, stream, d)
}

// sendRows goes by whether the snapshot has the row, which is right whatever the operation was.
func (w *window) sendRows(ctx context.Context, stream *capture.Stream, d *definition) error {
	var operation string
	var inserted sql.NullInt64
	tracked, row := make(capture.Row, len(d.Columns)), make(capture.Row, len(d.Columns))
	fields := []any{&operation, &inserted}
	for _, position := range d.Key {
		fields = append(fields, w.source.newCell(d, d.Columns[position], &tracked[position]))
	}
	var positions []int
	for position, c := range d.Columns {
		if id := strconv.Itoa(c.ID); !slices.Contains(stream.Omitted, id) || id == stream.Deleted || slices.Contains(d.Key, position) {
			positions, fields = append(positions, position), append(fields, w.source.newCell(d, c, &row[position]))
		}
	}
	if err := w.source.requireUnmasked(d, positions); err != nil {
		return err
	}
	// A row that a policy hides would be sent as deleted.
	if err := w.source.requireAllRows(ctx, d); err != nil {
		return err
	}
	now := time.Now()
	return sqlrows.Into(ctx, w.tx, d.changesQuery(w.after, positions), fields, func() error {
		if !stream.Live() {
			return nil
		}
		if operation == "U" && inserted.Int64 > w.after && d.respellable(tracked) {
			// Not Recopy, which would start a copy over each time.
			stream.Refill = "a key was deleted and inserted again, perhaps in another spelling that its collation takes for the same"
		}
		change := capture.Change{Old: tracked, Time: now}
		if row[d.Key[0]] != nil {
			change.New = row
		}
		return w.sink.Apply(ctx, stream, change)
	})
}

// respellable reports whether the destination may hold the key in another spelling.
func (d *definition) respellable(key capture.Row) bool {
	return slices.ContainsFunc(d.Key, func(position int) bool {
		return d.Columns[position].respellable(key[position])
	})
}
