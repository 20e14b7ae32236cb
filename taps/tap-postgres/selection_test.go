package main

import (
	"reflect"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// expectCopied compares the rows of a query of the destination with those of a query of the source.
func expectCopied(t *testing.T, p *replica.Pipeline, copied, original string) {
	t.Helper()
	got, want := p.Destination.Rows(t, copied+" ORDER BY 1"), p.Source.Rows(t, original+" ORDER BY 1")
	if len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Fatalf("the destination has %v, and the source %v", got, want)
	}
}

func expectNoTable(t *testing.T, p *replica.Pipeline, name string) {
	t.Helper()
	if p.Destination.Rows(t, "SELECT 1 FROM sqlite_schema WHERE name = ?", name) != nil {
		t.Fatalf("%s was copied", name)
	}
}

func TestChildrenAreSelectedWithTheirParent(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	p.Tap["replication_method"], p.Tap["tables"], p.Tap["exclude_tables"] = "LOG_BASED", []string{"t"}, []string{"unwanted"}
	p.Tap["streams"], p.Target["on_drop"] = replica.Settings{"t": replica.Settings{"exclude_columns": []string{"card"}}}, "drop"
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, card text); CREATE TABLE unrelated (id int PRIMARY KEY);
		CREATE TABLE child (PRIMARY KEY (id)) INHERITS (t); CREATE TABLE a_grandchild () INHERITS (child); CREATE TABLE unwanted () INHERITS (t);
		INSERT INTO child VALUES (1, 's3cr3t'); INSERT INTO a_grandchild VALUES (2, 's3cr3t')`)
	p.Run(t).MustExit(t, 0, "in tables of their own: public.child")
	const copied = "SELECT id FROM child UNION ALL SELECT id FROM a_grandchild"
	expectCopied(t, p, copied, "SELECT id FROM t")

	// A renamed parent stays selected, and so must its children, old and new.
	p.Source.Exec(t, `ALTER TABLE t RENAME TO renamed; INSERT INTO child VALUES (3, 's3cr3t');
		CREATE TABLE later (PRIMARY KEY (id)) INHERITS (renamed); INSERT INTO later VALUES (4, 's3cr3t')`)
	p.Run(t)
	expectCopied(t, p, copied+" UNION ALL SELECT id FROM later", "SELECT id FROM renamed")
	expectNoTable(t, p, "unrelated")
	expectNoTable(t, p, "unwanted")
	if err := p.Search("s3cr3t"); err != nil {
		t.Fatal(err)
	}
}

func TestAChildThatIsNotSentIsNamed(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	p.Tap["filter_schemas"] = []string{"public"}
	p.Source.Exec(t, oneTable+`; CREATE SCHEMA archive; CREATE TABLE archive.old () INHERITS (t)`)
	p.Run(t).MustExit(t, 0, "public.t shows the rows of children that are not sent: archive.old")
	p.Equal(t, "t")
}

func TestAnExtensionsTableIsSentOnlyOnRequest(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	p.Tap["replication_method"] = "LOG_BASED"
	p.Source.Exec(t, oneTable+`; CREATE TABLE wanted (id int PRIMARY KEY); INSERT INTO wanted VALUES (1)`)
	asAdmin(t, p.Source, `CREATE TABLE spatial_ref_sys (srid int PRIMARY KEY);
		ALTER EXTENSION plpgsql ADD TABLE spatial_ref_sys; ALTER EXTENSION plpgsql ADD TABLE wanted`)
	p.Tap["streams"] = replica.Settings{"wanted": replica.Settings{}}
	p.Run(t).MustExit(t, 0, "public.spatial_ref_sys is left out")
	expectNoTable(t, p, "spatial_ref_sys")

	// A table that is being sent goes on, though nothing names it.
	delete(p.Tap, "streams")
	p.Source.Exec(t, `INSERT INTO wanted VALUES (2)`)
	p.Run(t)
	p.Equal(t, "t", "wanted")
	p.Source.Exec(t, `INSERT INTO wanted VALUES (3)`)
	p.Run(t, "--full-refresh")
	p.Equal(t, "t", "wanted")
}
