package stdsql

import (
	"context"
	"database/sql"
)

// Backoff spaces out the attempts to append in bulk to a table where they meet
// existing keys. It knows tables by their quoted names.
type Backoff map[string]pause

type pause struct{ skip, next int }

// Due reports whether to try now. If so, call Note afterwards.
func (b Backoff) Due(ctx context.Context, conn *sql.Conn, table string) (bool, error) {
	p, known := b[table]
	if !known {
		var hasRows bool
		if err := conn.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM "+table+")").Scan(&hasRows); err != nil {
			return false, err
		}
		if p.next = 1; hasRows {
			p = pause{skip: 2, next: 8}
		}
	}
	b[table] = pause{max(0, p.skip-1), p.next}
	return p.skip == 0, nil
}

// Note takes the result of an attempt.
func (b Backoff) Note(table string, appended bool) {
	if next := b[table].next; appended {
		b[table] = pause{next: 1}
	} else {
		b[table] = pause{next - 1, min(4*next, 1024)}
	}
}
