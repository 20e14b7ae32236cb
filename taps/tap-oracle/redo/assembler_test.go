package redo

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func newAssembler(t *testing.T, position string, memory int) *Assembler {
	t.Helper()
	a, err := NewAssembler(position, memory)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	return a
}

var kindNames = map[EventKind]string{Change: "change", LOB: "lob", DDL: "ddl", Opaque: "opaque", Gap: "gap"}

func describe(tx Transaction) (string, error) {
	var events []string
	for e, err := range tx.Events {
		if err != nil {
			return "", err
		}
		events = append(events, fmt.Sprintf("%s %d:%s", kindNames[e.Kind], e.Object, e.SQL))
	}
	return strings.Join(events, ", "), nil
}

var someXID = XID{1, 2, 3}

func change(op Operation, object uint64, rowID, text string) Row {
	return Row{XID: someXID, Operation: op, Object: object, RowID: rowID, SQL: text}
}

func undoing(op Operation, object uint64, rowID string) Row {
	return Row{XID: someXID, Operation: op, Object: object, RowID: rowID, Undo: true}
}

func TestWhatIsHandedOver(t *testing.T) {
	const placeholder = "AAAAAAAAAAAAAAAAAA"
	const locator = `DECLARE l BLOB; BEGIN select "B" into l from "O"."T" where "K" = 1 for update`
	const update = `update "O"."T" set "A" = '2' where "A" = '1' and "B" = '1'`
	restoring := func(values string) Row {
		r := undoing(OpUpdate, 1, "a")
		r.SQL = `update "O"."T" set ` + values
		return r
	}
	for name, c := range map[string]struct {
		rows []Row
		want string
	}{
		"array undone in its own order": {[]Row{
			change(OpInsert, 1, "a", "x"), change(OpInsert, 1, "b", "y"), change(OpInsert, 1, "c", "z"),
			undoing(OpDelete, 1, "b"), undoing(OpDelete, 1, "c"),
		}, "change 1:x"},
		"undo without a change": {[]Row{
			change(OpInsert, 1, "a", "x"), change(OpInsert, 2, "b", "y"), undoing(OpDelete, 1, "b"),
		}, "opaque 1:, change 2:y"},
		"undo of an update":      {[]Row{change(OpUpdate, 1, "a", update), restoring(`"A" = '1'`)}, ""},
		"undo to another value":  {[]Row{change(OpUpdate, 1, "a", update), restoring(`"A" = '2'`)}, "opaque 1:"},
		"undo of another column": {[]Row{change(OpUpdate, 1, "a", update), restoring(`"B" = '1'`)}, "opaque 1:"},
		"undo of another kind":   {[]Row{change(OpInsert, 1, "a", "x"), undoing(OpUpdate, 1, "a")}, "opaque 1:"},
		"undo of a change without a rowid": {[]Row{
			change(OpUpdate, 1, "a", "x"), change(OpUpdate, 1, placeholder, "y"), undoing(OpUpdate, 1, "a"),
		}, "opaque 1:"},
		"LOBs and DDL": {[]Row{
			change(OpSelectLOB, 1, "a", "x"), change(OpWriteLOB, 1, "a", "y"), change(28, 1, "a", "y"), change(OpDDL, 2, "", "z"),
		}, "lob 1:x, lob 1:, lob 1:, ddl 2:z"},
		"LOB write with its own locator": {[]Row{change(OpWriteLOB, 1, "a", locator+"; buf := 'x'; END;")}, "lob 1:" + locator},
		"LOB write to an unknown row":    {[]Row{change(OpWriteLOB, 1, "a", "y")}, "opaque 1:"},
		"LOB write with a bad locator":   {[]Row{change(OpWriteLOB, 1, "a", "DECLARE y")}, "opaque 1:"},
		"undecoded": {[]Row{
			change(OpUnsupported, 1, "", "x"), change(77, 2, "", "y"), {XID: someXID, Operation: OpInsert, Object: 3, Status: 2},
		}, "opaque 1:, opaque 2:, opaque 3:"},
		"bad status on a later piece": {[]Row{
			{XID: someXID, Operation: OpInsert, Continued: true}, {XID: someXID, Operation: OpInsert, Status: 2},
		}, "opaque 0:"},
		"locks and internals": {[]Row{change(OpLock, 1, "a", "x"), change(OpInternal, 1, "a", ""), undoing(OpInternal, 1, "a")}, ""},
		"outside transactions": {[]Row{
			{Operation: OpMissingSCN}, {Status: 1291}, {Operation: OpInsert, Object: 1},
		}, "gap 0:|gap 0:|opaque 1:"},
		"end never seen": {[]Row{
			{XID: XID{1, 2, 2}, Operation: OpInsert, Object: 1, SQL: "x"}, change(OpInsert, 2, "a", "y"),
		}, "opaque 1:|change 2:y"},
	} {
		for _, memory := range []int{0, 1 << 20} {
			a := newAssembler(t, PositionAfter(0, 1), memory)
			var got []string
			for _, r := range append(c.rows, Row{XID: someXID, Operation: OpCommit}) {
				r.SCN = 5
				if err := a.Add(r, func(tx Transaction) error {
					text, err := describe(tx)
					got = append(got, text)
					return err
				}); err != nil {
					t.Fatal(name, err)
				}
			}
			if strings.Join(got, "|") != c.want {
				t.Errorf("%s, memory %d: got %q, want %q", name, memory, got, c.want)
			}
		}
	}
}

func TestDisorderIsRefused(t *testing.T) {
	at := func(scn uint64, slot uint32, op Operation) Row {
		return Row{SCN: scn, XID: XID{1, slot, 1}, Operation: op}
	}
	cut := at(11, 1, OpInsert)
	cut.Continued = true
	for name, rows := range map[string][]Row{
		"before the window":  {at(9, 1, OpInsert)},
		"after the window":   {at(21, 1, OpInsert)},
		"cut by the window":  {cut},
		"cut by another row": {cut, at(11, 2, OpInsert)},
		"commits":            {at(11, 1, OpInsert), at(11, 2, OpInsert), at(13, 1, OpCommit), at(12, 2, OpCommit)},
	} {
		a := newAssembler(t, PositionAfter(9, 10), 1<<20)
		var err error
		for _, r := range rows {
			err = errors.Join(err, a.Add(r, func(Transaction) error { return nil }))
		}
		if err = errors.Join(err, a.EndWindow(20)); !errors.Is(err, ErrOrder) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, position := range []string{"", "{}", "12", `{"restart":9,"commit":3}`} {
		if _, err := NewAssembler(position, 0); err == nil {
			t.Errorf("position %q was accepted", position)
		}
	}
}

func TestSpillIsBoundedUnlinkedAndReused(t *testing.T) {
	const memory, transactions, rows = 32 << 10, 20, 300
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	a := newAssembler(t, PositionAfter(0, 1), memory)
	text := func(i int) string { return strings.Repeat(fmt.Sprint(i%10), 1000) }
	kept := 0
	emit := func(tx Transaction) error {
		for e, err := range tx.Events {
			if err != nil || e.SQL != text(kept%(rows/2)) {
				t.Fatalf("event %d is wrong: %v", kept, err)
			}
			kept++
		}
		return nil
	}
	addToAll := func(r Row) {
		for slot := range uint32(transactions) {
			r.SCN, r.XID.Slot = 1, slot
			held, err := 0, a.Add(r, emit)
			for _, open := range a.open {
				held += cap(open.events.tail)
			}
			if err != nil || held > memory {
				t.Fatalf("%d bytes are held: %v", held, err)
			}
		}
	}
	for range 3 {
		for i := range rows {
			addToAll(change(OpInsert, 1, fmt.Sprint(i), text(i)))
		}
		for i := rows - 1; i >= rows/2; i-- {
			addToAll(undoing(OpDelete, 1, fmt.Sprint(i)))
		}
		addToAll(change(OpCommit, 0, "", ""))
	}
	names, _ := os.ReadDir(dir)
	if kept != 3*transactions*rows/2 || len(names) != 0 || a.store.end > 2*transactions*rows*1000 {
		t.Errorf("%d events, %d files, %d bytes on disk", kept, len(names), a.store.end)
	}

	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	err := newAssembler(t, PositionAfter(0, 0), 0).Add(change(OpInsert, 1, "a", "x"), nil)
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestScanRowFollowsColumns(t *testing.T) {
	row := map[string]any{
		"XIDUSN": int64(1), "XIDSLT": "2", "XIDSQN": int64(unknownSequence), "ROLLBACK": int64(1), "STATUS": int64(2),
		"DATA_OBJ#": int64(9), "SEG_OWNER": "O", "TABLE_NAME": "T", "ROW_ID": "r", "SQL_REDO": "s", "INFO": "Dictionary Mismatch",
	}
	got, err := ScanRow(func(into ...any) (err error) {
		for i, name := range strings.Split(Columns, ", ") {
			switch name {
			case "SCN":
				*into[i].(*uint64) = 7
			case "OPERATION_CODE":
				*into[i].(*Operation) = OpUpdate
			default:
				err = errors.Join(err, into[i].(sql.Scanner).Scan(row[name]))
			}
		}
		return err
	})
	want := Row{
		SCN: 7, XID: XID{1, 2, unknownSequence}, Operation: OpUpdate, Undo: true, Status: 2,
		Object: 9, Owner: "O", Table: "T", RowID: "r", SQL: "s",
	}
	if err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}
