package stdsql

import (
	"context"
	"database/sql"
	"slices"

	"segue/targets/internal/load"
)

// Carried is something of a user's that must be taken down before a change and put up again after it.
type Carried struct {
	// What names it, as in "the view v".
	What string
	// Remove is empty if it is not in the way.
	Remove, Restore string
}

// Luggage lists each thing after those that it needs.
type Luggage []Carried

// Around returns the statements of a change, with the luggage removed before and restored after.
func (l Luggage) Around(change ...load.Statement) []load.Statement {
	var statements []load.Statement
	for _, c := range slices.Backward(l) {
		if c.Remove != "" {
			statements = append(statements, load.Statement{SQL: c.Remove, Purpose: "carry over " + c.What})
		}
	}
	statements = append(statements, change...)
	for _, c := range l {
		statements = append(statements, load.Statement{SQL: c.Restore, Purpose: "carry over " + c.What})
	}
	return statements
}

// ReadLuggage runs a query whose columns are those of Carried.
func ReadLuggage(ctx context.Context, conn *sql.Conn, query string, args ...any) (luggage Luggage, err error) {
	err = load.Query(ctx, conn, func(rows *sql.Rows) error {
		var c Carried
		err := rows.Scan(&c.What, &c.Remove, &c.Restore)
		luggage = append(luggage, c)
		return err
	}, query, args...)
	return luggage, err
}
