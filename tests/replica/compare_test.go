package replica

import (
	"os"
	"strings"
	"testing"

	"segue/tests/servers"
)

func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }

// The same rows, as each kind of database would hold them.
const (
	postgresRows = `CREATE TABLE t (i bigint, n numeric, f float8, b boolean, s text, x bytea, at timestamptz, j jsonb, a text[]);
		INSERT INTO t VALUES
		(9007199254740993, 1.50, 0.1, true, '', '\x00', '2026-01-31 08:00:00.25+00', '{"b": 9007199254740993, "a": null}', '{a,"b \"c",NULL}'),
		(2, 1e50, '-Infinity', false, 'NULL', '', NULL, 'null', '{}'),
		(2, 1e50, '-Infinity', false, 'NULL', '', NULL, 'null', '{}')`
	sqliteRows = `CREATE TABLE t (i integer, n text, f real, b integer, s text, x blob, at text, j text, a text, _sdc_deleted_at text);
		INSERT INTO t VALUES
		(9007199254740993, '1.5', 0.1, 1, '', x'00', '2026-01-31T08:00:00.25Z', '{"a":null,"b":9007199254740993}', '["a","b \"c",null]', NULL),
		(2, '1e50', -9e999, 0, 'NULL', x'', NULL, 'null', '[]', NULL),
		(2, '1e50', -9e999, 0, 'NULL', x'', NULL, 'null', '[]', NULL),
		(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-31T08:00:00Z')`
)

func TestCompareSeesEveryAlteration(t *testing.T) {
	source := servers.Postgres(t)
	source.Exec(t, postgresRows)
	p := New(t, source, servers.SQLite(t))
	for _, alteration := range []string{
		`UPDATE t SET i = i - 1 WHERE i > 3`,
		`UPDATE t SET n = '1.5000000000000000001' WHERE i > 3`,
		`UPDATE t SET n = '1e51' WHERE i = 2`,
		`UPDATE t SET f = 0.10000000000000002 WHERE i > 3`,
		`UPDATE t SET f = -f WHERE i = 2`,
		`UPDATE t SET b = 1 - b`,
		`UPDATE t SET s = NULL WHERE s = ''`,
		`UPDATE t SET s = NULL WHERE s = 'NULL'`,
		`UPDATE t SET s = s || ' '`,
		`UPDATE t SET x = NULL WHERE i = 2`,
		`UPDATE t SET x = '00' WHERE i > 3`,
		`UPDATE t SET at = replace(at, '.25', '')`,
		`UPDATE t SET at = replace(at, 'Z', '+01:00')`,
		`UPDATE t SET j = replace(j, '993', '992')`,
		`UPDATE t SET j = replace(j, '9007199254740993', '"9007199254740993"')`,
		`UPDATE t SET j = NULL WHERE j = 'null'`,
		`UPDATE t SET a = replace(a, 'null', '"NULL"')`,
		`DELETE FROM t WHERE rowid = 2`,
		`INSERT INTO t SELECT * FROM t WHERE rowid = 2`,
		`UPDATE t SET _sdc_deleted_at = NULL`,
		`ALTER TABLE t ADD COLUMN extra`,
		`ALTER TABLE t DROP COLUMN s`,
		`DROP TABLE t`,
	} {
		p.Destination.Exec(t, "DROP TABLE IF EXISTS t; "+sqliteRows)
		p.Equal(t)
		p.Destination.Exec(t, alteration)
		if p.Compare() == nil {
			t.Errorf("no difference after %s", alteration)
		}
	}
}

func TestCompareSeesEveryAlterationOfMySQL(t *testing.T) {
	source := servers.MariaDB(t)
	source.Exec(t, `CREATE TABLE t (u bigint unsigned, f float, b bit(9), s varchar(9) CHARACTER SET latin1, x binary(2), at datetime(3), span time(2));
		INSERT INTO t VALUES (18446744073709551615, 1.2345678, 257, 'é', 'a', '2026-01-31 08:00:00.25', '-700:00:00.5')`)
	p := New(t, source, servers.SQLite(t))
	for _, alteration := range []string{
		`u = '18446744073709551614'`, `f = 1.23457`, `b = 1`, `s = 'É'`, `s = 'é '`, `s = NULL`, `x = x'61'`,
		`at = '2026-01-31T08:00:00'`, `span = '700:00:00.5'`, `span = '-700:00:00'`,
	} {
		p.Destination.Exec(t, `DROP TABLE IF EXISTS t; CREATE TABLE t (u, f, b, s, x, at, span);
			INSERT INTO t VALUES ('18446744073709551615', 1.2345678, 257, 'é', x'6100', '2026-01-31T08:00:00.25', '-700:00:00.5')`)
		p.Equal(t)
		p.Destination.Exec(t, "UPDATE t SET "+alteration)
		if p.Compare() == nil {
			t.Errorf("no difference after %s", alteration)
		}
	}
}

func TestCompareCountsMarkedRowsUnderHardDelete(t *testing.T) {
	p := New(t, servers.SQLite(t), servers.SQLite(t))
	p.Source.Exec(t, `CREATE TABLE t (id)`)
	p.Destination.Exec(t, `CREATE TABLE t (id, _sdc_deleted_at); INSERT INTO t VALUES (1, '2026-01-31')`)
	p.Equal(t, "t")
	p.Target["hard_delete"] = true
	if err := p.Compare("t"); err == nil || !strings.Contains(err.Error(), `+1 in the destination: "1"`) {
		t.Errorf("got %v, want the marked row", err)
	}
}

func TestCompareEvensOutNothingWithinOneType(t *testing.T) {
	p := New(t, servers.Postgres(t), servers.Postgres(t))
	p.Source.Exec(t, `CREATE TABLE t AS SELECT 1.50 AS n`)
	p.Destination.Exec(t, `CREATE TABLE t AS SELECT 1.5 AS n`)
	if p.Compare() == nil {
		t.Error("1.5 passed for 1.50")
	}
	p.Destination.Exec(t, `UPDATE t SET n = 1.50`)
	p.Equal(t)
}

func TestCompareKeepsSQLiteTextApartFromNumbers(t *testing.T) {
	p := New(t, servers.SQLite(t), servers.SQLite(t))
	p.Source.Exec(t, `CREATE TABLE t (a); INSERT INTO t VALUES ('007')`)
	p.Destination.Exec(t, `CREATE TABLE t (a); INSERT INTO t VALUES (7)`)
	if p.Compare() == nil {
		t.Error("7 passed for '007'")
	}
	if p.Compare("missing") == nil {
		t.Error("a table that neither side has passed")
	}
}
