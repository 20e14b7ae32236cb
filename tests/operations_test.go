package tests

import (
	"fmt"
	"net/url"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// TestFromGrantsToTeardown follows docs/operations.md, with users that start with no more than it asks for.
func TestFromGrantsToTeardown(t *testing.T) {
	for kind, open := range map[string]func(testing.TB) *servers.Database{"postgres": servers.Postgres, "mysql": servers.MySQL} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, open(t), open(t))
			p.Tap["replication_method"] = "LOG_BASED"
			p.Source.Exec(t, `CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2), (3)`)
			connectAsNewUser(t, p.Source)
			connectAsNewUser(t, p.Destination)
			obeyCheck(t, p)
			inspect(t, p, "status", 0, "streaming")

			inspect(t, p, "teardown", 0)
			p.Source.Exec(t, `DELETE FROM orders WHERE id = 2`)
			if kind == "postgres" {
				// Teardown is also the way out of a full disk. It takes the publication with it.
				inspect(t, p, "status", 0, "the log position is lost", "copies the tables again")
				obeyCheck(t, p)
			} else {
				p.Run(t)
				p.Equal(t)
			}
			inspect(t, p, "teardown", 0)
			inspect(t, p, "state reset", 0)
			inspect(t, p, "status", 0)
		})
	}
}

// connectAsNewUser changes the URL that Segue is given. The test's own connection can still read what that user makes.
func connectAsNewUser(t *testing.T, db *servers.Database) {
	user := "etl_" + db.Name
	statements := "CREATE USER %[1]s IDENTIFIED BY 'a-password'; GRANT SELECT ON %[2]s.* TO %[1]s"
	if db.Kind == "postgres" {
		statements = "CREATE ROLE %[1]s LOGIN PASSWORD 'a-password'; GRANT %[1]s TO %[2]s"
	}
	db.AdminExec(t, fmt.Sprintf(statements, user, db.Name))
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword(user, "a-password")
	db.URL = address.String()
}
