package bench

import (
	"testing"

	"segue/tests/servers"
)

// digest is a table's row count and the sum of its rows' hashes, which no order of rows changes.
type digest struct{ rows, sum string }

// These spell a row of orders alike on each database, whichever types a program chose for the copy.
// The double is cut to 30 binary places, because not every baseline parses its last bit right.
const (
	postgresRow = `concat_ws('|', id::bigint, quantity::int, code, amount::numeric(12,2), coalesce(note, 'NULL'),
		(extract(epoch FROM created_at::timestamptz) * 1000000)::bigint, (extract(epoch FROM updated_at::timestamptz) * 1000000)::bigint,
		active::int, attributes::jsonb, floor(score::float8 * 1073741824)::bigint)`
	mariadbRow = `concat_ws('|', id, quantity, code, amount, coalesce(note, 'NULL'),
		CAST(unix_timestamp(created_at) * 1000000 AS SIGNED), CAST(unix_timestamp(updated_at) * 1000000 AS SIGNED),
		active, attributes, CAST(floor(score * 1073741824) AS SIGNED))`
)

// live leaves out the rows that a Singer target has marked as deleted.
const live = " WHERE _sdc_deleted_at IS NULL"

// digestOf takes a table with the columns of orders, and any WHERE clause.
func digestOf(t testing.TB, db *servers.Database, from string) digest {
	t.Helper()
	if db.Kind == "mariadb" {
		row := db.Rows(t, "SELECT count(*), sum(CAST(conv(left(md5("+mariadbRow+"), 15), 16, 10) AS SIGNED)) FROM "+from)[0]
		return digest{row[0], row[1]}
	}
	return postgresDigest(t, db, postgresRow, from)
}

func postgresDigest(t testing.TB, db *servers.Database, text, from string) digest {
	t.Helper()
	row := db.Rows(t, "SELECT count(*), sum(('x' || left(md5("+text+"), 15))::bit(60)::bigint) FROM "+from)[0]
	return digest{row[0], row[1]}
}

func (want digest) mustEqual(t testing.TB, got digest) {
	t.Helper()
	if got != want {
		t.Fatalf("the copy has %s rows whose hashes sum to %s, but the source has %s and %s", got.rows, got.sum, want.rows, want.sum)
	}
}
