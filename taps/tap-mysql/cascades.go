package main

import (
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"segue/taps/internal/capture"
)

// InnoDB carries out CASCADE and SET NULL below the layer that writes the binlog, so only the parent's change is
// logged. This file tells the engine of those changes.

// cascade passes on the deletes and changed keys among a parent's rows. t is nil if the table has no stream.
func (l *binlog) cascade(ctx context.Context, at location, t *loggedTable, header *replication.EventHeader, event *replication.RowsEvent) error {
	cascades := l.source.cascades.byParent[at]
	if len(cascades) == 0 || event.Type() == replication.EnumRowsEventTypeInsert || event.Flags&replication.NO_FOREIGN_KEY_CHECKS_F != 0 {
		return nil
	}
	if !l.source.mariadb && event.Flags&replication.USE_SQL_FOREIGN_KEY_F != 0 {
		return nil // The server enforces foreign keys above InnoDB, and so logs the children's rows.
	}
	if !slices.Contains(l.open.parents, at) {
		l.open.parents = append(l.open.parents, at)
	}
	if t == nil {
		t = l.source.cascades.parents[at]
	}
	partial := header.EventType == replication.PARTIAL_UPDATE_ROWS_EVENT
	if t == nil || !t.fits(event.Table) || event.Rows == nil && decodeDeferredRows(event, partial) != nil {
		l.cascadesUnknown(at, "that table's logged rows cannot be read")
		return nil
	}
	deletes := event.Type() == replication.EnumRowsEventTypeDelete
	for i := 0; i < len(event.Rows); i++ {
		before, after := image{event.Rows[i], event.SkippedColumns[i], partial}, image{}
		if !deletes {
			i++
			after = image{event.Rows[i], event.SkippedColumns[i], partial}
		}
		for _, c := range cascades {
			if deletes && c.OnDelete == "" || !deletes && c.OnUpdate == "" {
				continue
			}
			if old, updated, err := t.referenced(c.References, before, after); err != nil {
				l.sink.CascadeUnknown(c, err.Error())
			} else if old != nil {
				if err := l.sink.ParentChanged(ctx, c, old, updated); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

var errKeyNotLogged = errors.New("the log does not give the values that it refers to")

// referenced returns a row's values in the named columns, before and after a change. old is nil if nothing
// can cascade, because the values are unchanged or one was NULL. updated is nil for a delete.
func (t *loggedTable) referenced(names []string, before, after image) (old, updated capture.Row, err error) {
	changed := after.values == nil
	for _, name := range names {
		i := t.find(name)
		if i < 0 {
			return nil, nil, errKeyNotLogged
		}
		// A minimal image leaves out what the update did not set.
		changed = changed || !slices.Contains(after.skipped, i) && (slices.Contains(before.skipped, i) || !reflect.DeepEqual(before.values[i], after.values[i]))
	}
	if !changed {
		return nil, nil, nil
	}
	builder := rowBuilder{arena: []byte{}}
	for _, name := range names {
		i := t.find(name)
		if !before.gives(t, i) {
			return nil, nil, errKeyNotLogged
		}
		value, err := builder.convert(t, i, before.values[i])
		if value == nil {
			return nil, nil, err
		}
		if old = append(old, value); after.values == nil {
			continue
		}
		if !slices.Contains(after.skipped, i) {
			if value, err = builder.convert(t, i, after.values[i]); err != nil {
				return nil, nil, err
			}
		}
		updated = append(updated, value)
	}
	return old, updated, nil
}

// cascadesUnknown copies again the tables that a change of a parent can reach.
func (l *binlog) cascadesUnknown(parent location, reason string) {
	for _, c := range l.source.cascades.byParent[parent] {
		l.sink.CascadeUnknown(c, reason)
	}
}

// recopyDescendants answers DDL after which the catalog's foreign keys may not be those that the log was written under.
// The copies wait for the next catalog.
func (l *binlog) recopyDescendants(parent location, reason string) {
	for _, c := range l.source.cascades.byParent[parent] {
		for _, stream := range l.sink.Descendants(c) {
			stream.Recopy(reason)
			stream.Unsettle()
		}
	}
}

var (
	addsCascade  = regexp.MustCompile(`(?is)\bREFERENCES\b.*\bON\s+(DELETE|UPDATE)\s+(CASCADE|SET\s+NULL)\b`)
	movesColumns = regexp.MustCompile(`(?i)\b(FIRST|AFTER|DROP|RENAME|CHANGE|MODIFY|CONVERT|REPLACE)\b`)
)

const cascadesChanged = "the foreign keys that cascade into it have changed"

// noteAddedCascade answers an ALTER TABLE of a table. A foreign key that was removed shows in the definition's digest instead.
func (l *binlog) noteAddedCascade(st statement, at location) {
	if !addsCascade.MatchString(comment.ReplaceAllString(st.text, " ")) {
		return
	}
	if t := l.tables[at]; t != nil {
		t.stream.Recopy(cascadesChanged)
	}
	l.recopyDescendants(at, cascadesChanged)
}

// noteAlteredParents answers DDL on parents that have no stream. Their rows are read by the catalog's columns, which do not follow the log.
func (l *binlog) noteAlteredParents(st statement) {
	for at := range l.source.cascades.byParent {
		if l.tables[at] == nil && st.mentions(at.schema, at.name) && movesColumns.MatchString(st.text) {
			l.recopyDescendants(at, "a parent that is not read from the log was altered")
		}
	}
}
