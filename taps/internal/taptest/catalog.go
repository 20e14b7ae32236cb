package taptest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"segue/protocol"
	"segue/tests/replica"
)

func discover(t *testing.T, p *replica.Pipeline) *protocol.Catalog {
	t.Helper()
	catalog, err := protocol.ParseCatalog([]byte(replica.Start(t, p.TapCommand(t, "--discover")).Wait(t).MustExit(t, 0).Stdout))
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func streamOf(t *testing.T, catalog *protocol.Catalog, table string) *protocol.CatalogStream {
	t.Helper()
	i := slices.IndexFunc(catalog.Streams, func(s protocol.CatalogStream) bool { return s.TableName == table })
	if i < 0 {
		t.Fatalf("the catalog lacks %s", table)
	}
	return &catalog.Streams[i]
}

// metadataOf returns a column's metadata, or the stream's own if no column is named.
func metadataOf(t *testing.T, stream *protocol.CatalogStream, column ...string) *protocol.Metadata {
	t.Helper()
	for i, entry := range stream.Metadata {
		if slices.Equal(entry.Breadcrumb[min(1, len(entry.Breadcrumb)):], column) {
			return &stream.Metadata[i].Metadata
		}
	}
	t.Fatalf("%s has no metadata for %q", stream.ID, column)
	return nil
}

func (s Source) discovery(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, `CREATE TABLE t (n bigint, part varchar(9), a text, PRIMARY KEY (part, n));
		CREATE VIEW v AS SELECT a FROM t; CREATE TABLE hidden (id int)`)
	p.Tap["exclude_tables"] = []string{"hidden"}
	catalog := discover(t, p)
	if len(catalog.Streams) != 2 {
		t.Fatalf("discovered %d streams, want t and v", len(catalog.Streams))
	}
	table, view := streamOf(t, catalog, "t"), streamOf(t, catalog, "v")
	if root, key := table.Root(), []string{"part", "n"}; table.ID != root.SchemaName+"-t" || root.IsView ||
		!slices.Equal(root.TableKeyProperties, key) || !slices.Equal(table.KeyProperties, key) {
		t.Errorf("%s has key %q and metadata %+v", table.ID, table.KeyProperties, root)
	}
	if !view.Root().IsView || len(view.KeyProperties) != 0 {
		t.Errorf("the view has key %q and metadata %+v", view.KeyProperties, view.Root())
	}
	var schema struct {
		Properties map[string]struct{ Type []string }
	}
	if err := json.Unmarshal(table.Schema, &schema); err != nil {
		t.Fatal(err)
	}
	for column, want := range map[string]string{"n": "automatic integer", "part": "automatic string", "a": "available string null"} {
		if got := metadataOf(t, table, column).Inclusion + " " + strings.Join(schema.Properties[column].Type, " "); got != want {
			t.Errorf("column %s is %q, want %q", column, got, want)
		}
	}
}

func (s Source) catalogSelects(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, `CREATE TABLE t (id int PRIMARY KEY, a text, secret text); INSERT INTO t VALUES (1, 'a', 's'), (2, 'b', 's');
		CREATE TABLE events (id int PRIMARY KEY); INSERT INTO events VALUES (1), (2), (3); CREATE TABLE unwanted (id int PRIMARY KEY)`)
	catalog, no := discover(t, p), false
	table, events := streamOf(t, catalog, "t"), streamOf(t, catalog, "events")
	metadataOf(t, table).ReplicationMethod = s.bestMethod()
	// A key is sent even so.
	metadataOf(t, table, "id").Selected, metadataOf(t, table, "secret").Selected = &no, &no
	metadataOf(t, events).ReplicationMethod, metadataOf(t, events).ReplicationKey = incremental, "id"
	metadataOf(t, streamOf(t, catalog, "unwanted")).Selected = &no
	// The catalog selects in place of the globs.
	p.Tap["tables"] = []string{"unwanted"}

	run := func(wantColumns ...string) replica.Summary {
		t.Helper()
		var err error
		if p.Catalog, err = json.Marshal(catalog); err != nil {
			t.Fatal(err)
		}
		result := p.Run(t)
		p.Equal(t, "t", "events")
		for table, want := range map[string][]string{"t": wantColumns, "unwanted": nil} {
			if got, err := p.Columns(table); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s has columns %q, want %q (%v)", table, got, want, err)
			}
		}
		return result.Summary(t)
	}
	p.Ignore["t"] = []string{"secret"}
	run("id", "a")

	s.exec(t, p, `ALTER TABLE t ADD COLUMN later text; UPDATE t SET later = 'l' WHERE id = 1; INSERT INTO events VALUES (4)`)
	if rows := run("id", "a", "later").Streams[events.ID].Upserted; rows < 1 || rows > 2 {
		t.Errorf("loaded %d events, want the new one and at most its predecessor", rows)
	}

	metadataOf(t, table, "secret").Selected, p.Ignore["t"] = nil, nil
	run("id", "a", "later", "secret")
}
