package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"segue/schemas"
	"segue/taps/internal/capture"
)

// stamp is the part of a definition that is saved in the state.
type stamp struct {
	// Created tells a table from an earlier one with its object_id.
	Created string   `json:"created"`
	Columns []column `json:"columns"`
	// Key has the positions in Columns of the primary key.
	Key []int `json:"key,omitempty"`
	// Tracking is nil unless Change Tracking is on for the table.
	Tracking *tracking `json:"tracking,omitempty"`
	// Inherited is set if the table had rows while the database was still at Tracking.Begin. See markInherited.
	Inherited bool `json:"inherited,omitempty"`
}

// tracking names one unbroken stretch of a table's tracking. It shows a TRUNCATE, or a switch off
// and on, also where nothing was committed since the bookmark, which may leave that version valid.
type tracking struct {
	Begin int64 `json:"begin"`
	// Journal is the object_id of the internal change table, or 0 if it cannot be seen.
	Journal int64 `json:"journal,omitempty"`
}

// definition is a table or view as the catalog has it.
type definition struct {
	stamp
	id, schema, name string
	view             bool
	// modified also moves with work on indexes, so it is only a reason to look again.
	modified string
	// masked has the positions in Columns of those that this user sees masked.
	masked []int
	// filtered is set if a security policy filters its rows, though perhaps not for this user.
	filtered bool
}

// stampOf returns an empty stamp for one that cannot be read, which no table matches.
func stampOf(table *capture.Table) (saved stamp) {
	if json.Unmarshal(table.Stamp, &saved) != nil {
		return stamp{}
	}
	return saved
}

func (d *definition) quotedName() string { return quoteName(d.schema, d.name) }

// fits reports whether rows of d, which may be nil, have the shape that table describes.
func (d *definition) fits(table *capture.Table) bool {
	saved := stampOf(table)
	saved.Inherited = false
	return d != nil && reflect.DeepEqual(d.stamp, saved)
}

func (d *definition) table() *capture.Table {
	t := &capture.Table{ID: d.id, Schema: d.schema, Name: d.name, View: d.view}
	t.Stamp, _ = json.Marshal(d.stamp)
	for _, c := range d.Columns {
		id := strconv.Itoa(c.ID)
		if d.view {
			// A view's columns are numbered anew by each ALTER.
			id = c.Name
		}
		t.Columns = append(t.Columns, schemas.Column{ID: id, Name: c.Name, Type: c.wireType()})
	}
	usable := !slices.ContainsFunc(d.Key, func(position int) bool { return !d.Columns[position].roundTrips() })
	for _, position := range d.Key {
		if usable {
			t.Key = append(t.Key, d.Columns[position].Name)
		}
	}
	switch {
	case d.view:
		t.LogObstacle = "it is a view"
	case len(d.Key) == 0:
		t.LogObstacle = "it has no primary key, which Change Tracking needs; add one, and run " + d.enableStatement()
	case !usable:
		t.LogObstacle = "its primary key has a sql_variant, CLR or encrypted column, by which rows cannot be found again"
	case d.Tracking == nil:
		t.LogObstacle = "Change Tracking is off for it; run " + d.enableStatement()
	}
	return t
}

func (d *definition) enableStatement() string {
	return "ALTER TABLE " + d.quotedName() + " ENABLE CHANGE_TRACKING;"
}

// compare says why the values of old's columns may be others now, or returns "" and the columns that are new.
func compare(old, now stamp) (rewritten string, added []column) {
	if old.Created != now.Created {
		return "it was dropped and created again", nil
	}
	for _, c := range now.Columns {
		switch i := slices.IndexFunc(old.Columns, func(o column) bool { return o.ID == c.ID }); {
		case i < 0:
			added = append(added, c)
		case !keepsValues(old.Columns[i], c):
			return fmt.Sprintf("the type or collation of column %q changed", c.Name), nil
		}
	}
	return "", added
}

// Rewritten counts every new column, since the catalog does not tell whether older rows were given a
// value. For a LOG_BASED table the drain has met the column before, and has asked the rows.
func (s *source) Rewritten(old, now *capture.Table) string {
	reason, added := compare(stampOf(old), stampOf(now))
	if len(added) > 0 {
		return fmt.Sprintf("column %q was added, and older rows may have a value in it", added[0].Name)
	}
	return reason
}
