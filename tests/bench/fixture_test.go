package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"segue/tests/servers"
)

const (
	postgresTable = `CREATE TABLE orders (id bigint PRIMARY KEY, quantity int, code varchar(20), amount numeric(12,2), note text,
		created_at timestamptz, updated_at timestamptz, active boolean, attributes jsonb, score double precision)`
	postgresInsert = `INSERT INTO orders SELECT n, n * 31 %% 10000, 'sku-' || n %% 99991, n * 7919 %% 10000000 / 100.0,
		CASE WHEN n %% 10 <> 3 THEN left(repeat(md5(n::text), 2), 60) END,
		timestamptz '2024-01-01Z' + n * interval '1.000003 s', timestamptz '2025-01-01Z' + n * interval '2.000007 s', n %% 3 = 0,
		('{"rank": ' || n %% 100 || ', "colour": "c' || n %% 17 || '"}')::jsonb, (n * 7919 %% 1000003)::float8 / 7
		FROM generate_series(%d::bigint, %d) n`

	mariadbTable = `CREATE TABLE orders (id bigint PRIMARY KEY, quantity int, code varchar(20), amount decimal(12,2), note text,
		created_at timestamp(6) NULL, updated_at timestamp(6) NULL, active boolean, attributes json, score double)`
	mariadbInsert = `INSERT INTO orders SELECT seq, seq * 31 %% 10000, concat('sku-', seq %% 99991), seq * 7919 %% 10000000 / 100,
		CASE WHEN seq %% 10 <> 3 THEN left(repeat(md5(seq), 2), 60) END,
		'2024-01-01' + INTERVAL seq * 1000003 MICROSECOND, '2025-01-01' + INTERVAL seq * 2000007 MICROSECOND, seq %% 3 = 0,
		concat('{"rank": ', seq %% 100, ', "colour": "c', seq %% 17, '"}'), seq * 7919 %% 1000003 / 7e0
		FROM seq_%d_to_%d`
)

// insertOrders returns the statement that adds the rows with these ids.
func insertOrders(db *servers.Database, first, last int) string {
	if db.Kind == "mariadb" {
		return fmt.Sprintf(mariadbInsert, first, last)
	}
	return fmt.Sprintf(postgresInsert, first, last)
}

// fill makes the table orders, and leaves no work for the first reader or for autovacuum.
func fill(t testing.TB, db *servers.Database, rows int) *servers.Database {
	if db.Kind == "mariadb" {
		db.Exec(t, mariadbTable+"; "+insertOrders(db, 1, rows)+"; ANALYZE TABLE orders")
		return db
	}
	db.Exec(t, postgresTable+"; "+insertOrders(db, 1, rows))
	vacuum(t, db)
	return db
}

func vacuum(t testing.TB, db *servers.Database) { db.Exec(t, "VACUUM ANALYZE orders") }

// fixture returns a filled database and its digest. Cases share it, so none may change it.
func (b *bench) fixture(t testing.TB, kind string) (*servers.Database, digest) {
	if b.fixtures[kind] == nil {
		open := b.source
		if kind == "mariadb" {
			open = b.mariadb
		}
		b.fixtures[kind] = fill(t, open(lasting{t, b.root}), b.rows)
	}
	return b.fixtures[kind], digestOf(t, b.fixtures[kind], "orders")
}

// backlog writes changes to a table that fill has made.
type backlog struct {
	db *servers.Database
	// rows is the table's size at the start, and written counts transactions.
	rows, written int
}

// changes is the size of one write: 300,000 for a million rows.
func (l *backlog) changes() int { return l.rows * 3 / 1000 * 100 }

// lastID is a row that the last transaction inserted.
func (l *backlog) lastID() int { return l.rows + l.written*60 }

// write commits transactions of 60 inserts, 30 updates and 10 deletes.
func (l *backlog) write(t testing.TB) {
	for range l.changes() / 100 {
		if (l.written+1)*10 > l.rows/2 {
			t.Fatal("the backlog has run out of rows to delete: use fewer REPEATS")
		}
		// Updates take odd ids and deletes even ones, so that every change finds its row.
		l.db.Exec(t, fmt.Sprintf(`BEGIN; %s;
			UPDATE orders SET quantity = quantity + 1, amount = amount + 1, updated_at = updated_at + INTERVAL '1' HOUR WHERE id IN (%s);
			DELETE FROM orders WHERE id IN (%s); COMMIT`,
			insertOrders(l.db, l.lastID()+1, l.lastID()+60), l.scattered(30, 1), l.scattered(10, 2)))
		l.written++
	}
}

// scattered lists ids of one parity from all over the table. A prime stride repeats none before it has used all.
func (l *backlog) scattered(count, lowest int) string {
	const stride = 2654435761
	ids := make([]string, count)
	for i := range ids {
		ids[i] = strconv.FormatInt(int64(l.written*count+i)*stride%int64(l.rows/2)*2+int64(lowest), 10)
	}
	return strings.Join(ids, ",")
}
