package pgurl

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const pooledKey = "segue.pooled"

// Pooled reports whether a connection made with Configure's settings may be given another server session
// for each transaction. Other clients then share its sessions, so nothing may outlast a transaction.
func Pooled(conn *pgconn.PgConn) bool { return conn.CustomData()[pooledKey] == true }

// AdaptToPooler makes new connections prepare no statement that a later transaction would rely on.
func AdaptToPooler(config *pgx.ConnConfig) {
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.DescriptionCacheCapacity = max(config.DescriptionCacheCapacity, 512)
	// A statement is decoded before any SET in it has run. Poolers keep this one for each client.
	config.RuntimeParams["client_encoding"] = "UTF8"
}

// mark ends the application_name of this process's transactions. Behind a pooler a
// process id does not identify them, since the session is another client's a moment later.
var mark = rand.Text()[:12]

var notInMarkedName = regexp.MustCompile(`[^\w .-]`)

// NameSessions gives direct connections the URL's application_name, or else fallback. The name is not sent at login,
// since PgBouncer would leave it on a session for the next client that has none. It returns
// the statement that names a transaction behind a pooler instead, and makes it one of MarkedSessions.
func NameSessions(config *pgx.ConnConfig, fallback string) (markTransaction string) {
	name, admit := cmp.Or(config.RuntimeParams["application_name"], fallback), config.AfterConnect
	delete(config.RuntimeParams, "application_name")
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if err := admit(ctx, conn); err != nil || Pooled(conn) {
			return err
		}
		// A connection for the log takes no parameters, and hexadecimal needs no quoting.
		return conn.Exec(ctx, fmt.Sprintf("SELECT set_config('application_name', convert_from(decode('%x', 'hex'), 'UTF8'), false)", name)).Close()
	}
	return fmt.Sprintf("SET LOCAL application_name = '%.50s %s'", notInMarkedName.ReplaceAllString(name, "_"), mark)
}

// MarkedSessions returns a FROM and a WHERE clause for the rows of pg_stat_activity that are in a marked transaction.
func MarkedSessions() string {
	return "FROM pg_stat_get_activity(NULL) WHERE application_name LIKE '% " + mark + "'"
}
