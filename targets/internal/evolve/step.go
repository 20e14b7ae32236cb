package evolve

import (
	"segue/protocol/supervision"
	"segue/schemas"
)

// Step is one operation for a dialect to run. Steps run in order, in the transaction of the
// data where DDL has transactions.
type Step interface{ step() }

// Definition is a physical column.
type Definition struct {
	Name string
	Type schemas.Type
	// SQL, when set, is the definition as the destination's own catalog gives it, and overrides Type.
	SQL string
}

type (
	// CreateTable makes a table, and its schema if need be.
	CreateTable struct {
		Table   Name
		Columns []Definition
		Key     []string
		// Like, if set, is a table whose rows or place the new one gets. No one may use the new one who may not use that.
		Like Name `json:",omitzero"`
	}
	// AdoptTable readies a table that someone else made for writes to Columns.
	AdoptTable struct {
		Table   Name
		Columns []string
	}
	// AddKey gives a table the key that it was made without.
	AddKey struct {
		Table Name
		Key   []string
	}
	// RenameTable may also move a table to another schema. Views follow the table.
	RenameTable struct{ Table, To Name }
	// DropTable must fail if a view needs the table.
	DropTable struct{ Table Name }
	// AddColumn gives existing rows the value Fill, and leaves no default behind.
	AddColumn struct {
		Table  Name
		Column Definition
		Fill   schemas.Value
	}
	// FillColumn sets a column's NULLs to Fill.
	FillColumn struct {
		Table  Name
		Column Definition
		Fill   schemas.Value
	}
	// ClearColumn sets a column to NULL.
	ClearColumn struct {
		Table  Name
		Column string
	}
	// CopyColumn sets one column to another of the same type.
	CopyColumn struct {
		Table    Name
		From, To string
	}
	// RenameColumn renames a column. Views follow it.
	RenameColumn struct {
		Table    Name
		From, To string
	}
	// DropColumn must fail if a view needs the column.
	DropColumn struct {
		Table  Name
		Column string
	}
	// RetypeColumn converts a column in place to a type that holds all its values.
	RetypeColumn struct {
		Table    Name
		Column   string
		From, To schemas.Type
	}
	// CheckKey stops the run unless Key is unique and never NULL among the live rows.
	CheckKey struct {
		Table Name
		Key   []string
	}
	// CopyRows copies columns of the same names and types into an empty table.
	CopyRows struct {
		From, To Name
		Columns  []string
		LiveOnly bool
	}
	// CarryValues copies Columns into the rows of To that agree with From in On, whose types may differ.
	CarryValues struct {
		From, To    Name
		Columns, On []string
		// Where, if set, is a further condition, which calls From s and To t.
		Where string `json:",omitempty"`
	}
	// CopyGrants lets those who may use From use To alike. To is new, and has From's columns.
	CopyGrants struct{ From, To Name }
	// GrantSelect lets roles read a table.
	GrantSelect struct {
		Table Name
		Roles []string
	}
	// CreateView makes or replaces a view of Segue's own, and its schema if need be.
	CreateView struct {
		View  Name
		Query string
		// Like is as in CreateTable.
		Like Name
	}
	// DropView removes a view of Segue's own. If that would harm a user's view, it
	// is left with its columns and no rows, reading only an empty subquery called Mark.
	DropView struct {
		View Name
		Mark string
	}
	// SwapTable renames Table to Backup and Incoming to Table. Users' views, indexes and grants stay with the name.
	SwapTable struct{ Table, Incoming, Backup Name }
)

func (CreateTable) step()  {}
func (AdoptTable) step()   {}
func (AddKey) step()       {}
func (RenameTable) step()  {}
func (DropTable) step()    {}
func (AddColumn) step()    {}
func (ClearColumn) step()  {}
func (FillColumn) step()   {}
func (CopyColumn) step()   {}
func (RenameColumn) step() {}
func (DropColumn) step()   {}
func (RetypeColumn) step() {}
func (CheckKey) step()     {}
func (CopyRows) step()     {}
func (CarryValues) step()  {}
func (SwapTable) step()    {}
func (CopyGrants) step()   {}
func (GrantSelect) step()  {}
func (CreateView) step()   {}
func (DropView) step()     {}

// The risks say how likely a Change is to break a query.
const (
	Green  = "green"
	Orange = "orange"
	Red    = "red"
)

// Change is one row of the schema history. A plan leaves its Time zero.
type Change = supervision.Change

// Plan is what to do about one shape.
type Plan struct {
	// Table is the table afterwards; nil if there is none.
	Table *Table
	// Displaced is another table, afterwards, that had to give up its name.
	Displaced *Table
	// Forget is the number of a table that is no longer to be remembered, or 0.
	Forget int64
	// Released are the claims that other pipelines had on the table.
	Released []Release
	Steps    []Step
	Changes  []Change
	// Warnings are for the log.
	Warnings []string
	// Created is set when the table is made, empty.
	Created bool
	// KeyLater is set when the table was made without its key, which its next plan adds. Until then rows are appended.
	KeyLater bool
	// Lost is set when the table or one of its columns had gone missing and was made again, empty.
	Lost bool
	// Ignored is set for a deprecated stream that has no table.
	Ignored bool
	// Closed is the window that the plan ends, if any. Undone is set if that is because nothing waits any more.
	Closed *Window
	Undone bool
}
