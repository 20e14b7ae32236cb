package servers

import (
	"database/sql"
	"testing"
)

// Database is an empty database that lasts as long as one test.
type Database struct {
	// Kind is "postgres" or "sqlite".
	Kind string
	// URL is what a tap or target takes as its url setting.
	URL string
	// DB is connected as the same user as URL.
	DB *sql.DB
	// AdminURL reaches the same database as a superuser. For SQLite it is URL.
	AdminURL string

	readText func(db *sql.DB, query string, args []any) ([][]string, error)
}

// null is how Rows spells SQL's NULL.
const null = "NULL"

// Exec runs one or more statements, and fails the test on an error.
// PostgreSQL runs them in one transaction, unless they say otherwise.
func (d *Database) Exec(t testing.TB, statements string, args ...any) {
	t.Helper()
	if _, err := d.DB.Exec(statements, args...); err != nil {
		t.Fatalf("%s: %v\n%s", d.Kind, err, statements)
	}
}

// Rows returns a query's result in the database's own text form, with NULL as "NULL"
// and bytes as \x and hexadecimal. It fails the test on an error.
func (d *Database) Rows(t testing.TB, query string, args ...any) [][]string {
	t.Helper()
	rows, err := d.readText(d.DB, query, args)
	if err != nil {
		t.Fatalf("%s: %v\n%s", d.Kind, err, query)
	}
	return rows
}

// connect checks that db answers, and closes it when the test ends.
func connect(t testing.TB, db *sql.DB) *sql.DB {
	t.Helper()
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Errorf("closing the test database: %v", err)
		}
	})
	if err := db.Ping(); err != nil {
		t.Fatal(err)
	}
	return db
}
