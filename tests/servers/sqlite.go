package servers

import (
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // registers the driver
)

// SQLite returns a database in a new temporary file.
func SQLite(t testing.TB) *Database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.db")
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(20000)&_pragma=synchronous(off)"}
	open := func() (*sql.DB, error) { return sql.Open("sqlite", source.String()) }
	db, err := open()
	if err != nil {
		t.Fatal(err)
	}
	return &Database{
		Kind:      "sqlite",
		Name:      "main",
		URL:       "sqlite:" + path,
		AdminURL:  "sqlite:" + path,
		DB:        connect(t, db),
		openAdmin: open,
		readText:  readSQLiteText,
	}
}

func readSQLiteText(db *sql.DB, query string, args []any) ([][]string, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, pointers := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	var result [][]string
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			switch value := value.(type) {
			case nil:
				row[i] = null
			case []byte:
				row[i] = fmt.Sprintf(`\x%x`, value)
			case time.Time:
				_ = rows.Close()
				return readSQLiteText(db, withoutDeclaredTypes(query, len(columns)), args)
			default:
				row[i] = fmt.Sprint(value)
			}
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

// withoutDeclaredTypes wraps a query so that the driver returns the stored text of
// DATE and TIMESTAMP columns, which it would otherwise parse.
func withoutDeclaredTypes(query string, columns int) string {
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return fmt.Sprintf("WITH _result(%s) AS (%s\n) SELECT +%s FROM _result",
		strings.Join(names, ", "), strings.TrimRight(query, "; \t\n"), strings.Join(names, ", +"))
}
