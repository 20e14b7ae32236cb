package stdsql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"segue/targets/internal/evolve"
	"segue/targets/internal/load"
)

// ReadNames runs a query whose columns are a schema and a name.
func ReadNames(ctx context.Context, conn *sql.Conn, query string, args ...any) (names []evolve.Name, err error) {
	err = load.Query(ctx, conn, func(rows *sql.Rows) error {
		var name evolve.Name
		err := rows.Scan(&name.Schema, &name.Table)
		names = append(names, name)
		return err
	}, query, args...)
	if err != nil {
		return nil, fmt.Errorf("find views: %w", err)
	}
	return names, nil
}

// Hollow is the query that evolve.DropView leaves in a view. columns are its expressions, with their names.
func Hollow(columns []string, mark string) string {
	return fmt.Sprintf("SELECT %s FROM (SELECT 1) AS %s WHERE false", strings.Join(columns, ", "), mark)
}
