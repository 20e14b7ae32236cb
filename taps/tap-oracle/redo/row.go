// Package redo turns the rows of Oracle's V$LOGMNR_CONTENTS into committed
// transactions, and their SQL_REDO into values. It talks to no database.
package redo

import (
	"database/sql"
	"fmt"
	"strings"
	"time"
)

// Operation is an OPERATION_CODE.
type Operation int

// The codes that have a meaning here. Rows with any other become Opaque events.
const (
	OpInternal    Operation = 0
	OpInsert      Operation = 1
	OpDelete      Operation = 2
	OpUpdate      Operation = 3
	OpDDL         Operation = 5
	OpStart       Operation = 6
	OpCommit      Operation = 7
	OpSelectLOB   Operation = 9
	OpWriteLOB    Operation = 10
	OpTrimLOB     Operation = 11
	OpLock        Operation = 25
	OpMarker      Operation = 27
	OpEraseLOB    Operation = 29
	OpMissingSCN  Operation = 34
	OpRollback    Operation = 36
	OpUnsupported Operation = 255
)

// opEraseLOBListed is the code that the manual gives for LOB_ERASE. Servers are known to send OpEraseLOB.
const opEraseLOBListed Operation = 28

// statusMissingLog is the STATUS of a row that stands for a log file that is not there.
const statusMissingLog = 1291

// statusNotExecutable is the STATUS of a row whose SQL cannot be run as it is. INFO says why, if the dictionary did not fit.
const statusNotExecutable = 2

// XID identifies a transaction within one container.
type XID struct{ Segment, Slot, Sequence uint32 }

// unknownSequence is what LogMiner gives when a transaction began before the mining session did.
const unknownSequence = 0xFFFFFFFF

func (x XID) String() string { return fmt.Sprintf("%d.%d.%d", x.Segment, x.Slot, x.Sequence) }

// Row is a row of V$LOGMNR_CONTENTS.
type Row struct {
	SCN uint64
	// Time is the server's wall clock, which has no zone.
	Time      time.Time
	XID       XID
	Operation Operation
	// Undo is ROLLBACK = 1: the row takes back an earlier one.
	Undo   bool
	Status int
	// Object is DATA_OBJ#. It is known even when the names are not.
	Object       uint64
	Owner, Table string
	RowID        string
	// Continued is CSF = 1: the next row has more of SQL.
	Continued bool
	SQL       string
}

// Columns is the select list that ScanRow reads.
const Columns = "SCN, TIMESTAMP, XIDUSN, XIDSLT, XIDSQN, OPERATION_CODE, ROLLBACK, STATUS, " +
	"DATA_OBJ#, SEG_OWNER, TABLE_NAME, ROW_ID, CSF, SQL_REDO, INFO"

// ScanRow reads Columns with the Scan method of a query's rows.
func ScanRow(scan func(...any) error) (Row, error) {
	var (
		r                               Row
		at                              sql.NullTime
		segment, slot, sequence         sql.Null[uint32]
		undo, status, continued         sql.Null[int]
		object                          sql.Null[uint64]
		owner, table, rowID, text, info sql.NullString
	)
	err := scan(&r.SCN, &at, &segment, &slot, &sequence, &r.Operation, &undo, &status,
		&object, &owner, &table, &rowID, &continued, &text, &info)
	if err != nil {
		return Row{}, fmt.Errorf("reading V$LOGMNR_CONTENTS: %w", err)
	}
	r.Time, r.XID = at.Time, XID{segment.V, slot.V, sequence.V}
	r.Undo, r.Status, r.Continued = undo.V != 0, status.V, continued.V != 0
	r.Object, r.Owner, r.Table = object.V, owner.String, table.String
	r.RowID, r.SQL = rowID.String, text.String
	// An update of a LONG column has this status with no reason. Its SQL still tells the row.
	if r.Operation == OpUpdate && r.Status == statusNotExecutable && strings.TrimSpace(info.String) == "" {
		r.Status = 0
	}
	return r, nil
}

// HasRowID is false for the placeholder, all zeros after the object, that rows with LOBs can have.
func (r *Row) HasRowID() bool { return r.RowID != "" && !strings.HasSuffix(r.RowID, "AAAAAAAAAAAA") }
