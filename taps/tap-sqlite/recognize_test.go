package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const (
	shopTables = `CREATE TABLE t (id integer PRIMARY KEY, a text); CREATE TABLE kinds (id integer PRIMARY KEY); INSERT INTO kinds VALUES (1);`
	shopRows   = `INSERT INTO t VALUES (1, 'one'); INSERT INTO t VALUES (2, 'two'); INSERT INTO t VALUES (3, 'three');`
)

func pathOf(db *servers.Database) string { return strings.TrimPrefix(db.URL, "sqlite:") }

func mustDo(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t *testing.T, statements string) *servers.Database {
	db := servers.SQLite(t)
	db.Exec(t, statements)
	return db
}

// overwrite writes one file's content into another, which keeps its inode.
func overwrite(t *testing.T, path, from string) {
	content, err := os.ReadFile(from)
	mustDo(t, err)
	mustDo(t, os.WriteFile(path, content, 0o600))
}

func loadedShop(t *testing.T) *replica.Pipeline {
	p := replica.New(t, fileWith(t, shopTables+shopRows), servers.SQLite(t))
	p.Tap["streams"] = replica.Settings{"t": replica.Settings{"replication_key": "id"}}
	p.Run(t)
	return p
}

func TestAnotherFileIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		swap func(t *testing.T, p *replica.Pipeline)
		code int
		says string
	}{
		"other rows under the same keys": {func(t *testing.T, p *replica.Pipeline) {
			p.Tap["url"] = fileWith(t, shopTables+`INSERT INTO t VALUES (1, 'uno'), (2, 'dos')`).URL
		}, 5, "main.t has other rows"},
		"renamed into its place": {func(t *testing.T, p *replica.Pipeline) {
			mustDo(t, os.Rename(pathOf(fileWith(t, shopTables)), pathOf(p.Source)))
		}, 5, "main.t has no rows"},
		"written over it": {func(t *testing.T, p *replica.Pipeline) {
			overwrite(t, pathOf(p.Source), pathOf(fileWith(t, shopTables)))
		}, 5, "main.t has no rows"},
		"cut to 0 bytes": {func(t *testing.T, p *replica.Pipeline) { mustDo(t, os.Truncate(pathOf(p.Source), 0)) }, 2, "is an empty file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := loadedShop(t)
			c.swap(t, p)
			p.Start(t).Wait(t).MustExit(t, c.code, c.says)
			p.Source = fileWith(t, shopTables+shopRows)
			p.Equal(t)
		})
	}
}

func TestAMovedOrRestoredFileGoesOn(t *testing.T) {
	t.Parallel()
	p := loadedShop(t)
	backup := filepath.Join(t.TempDir(), "backup.db")
	overwrite(t, backup, pathOf(p.Source))

	dir := t.TempDir()
	mustDo(t, os.Rename(pathOf(p.Source), filepath.Join(dir, "test.db")))
	p.Source = servers.SQLiteIn(t, dir)
	p.Source.Exec(t, `INSERT INTO t VALUES (4, 'four')`)
	if log := p.Run(t).Log; strings.Contains(log, "again") {
		t.Errorf("a renamed file was copied again:\n%s", log)
	}
	p.Equal(t)

	overwrite(t, pathOf(p.Source), backup)
	p.Run(t)
	p.Equal(t)

	p.Source = servers.SQLite(t)
	overwrite(t, pathOf(p.Source), backup)
	p.Source.Exec(t, `UPDATE t SET a = 'on another disk' WHERE id = 1`)
	p.Run(t)
	p.Equal(t)
}

func TestAFileThatIsSwappedWhileFollowingIsRefused(t *testing.T) {
	t.Parallel()
	p := loadedShop(t)
	run := p.Start(t, "--follow")
	p.Source.Exec(t, `INSERT INTO t VALUES (4, 'four')`)
	run.Await(t, func() error { return p.Compare() })
	former := pathOf(p.Source)
	p.Source = servers.SQLite(t)
	overwrite(t, pathOf(p.Source), former)
	mustDo(t, os.Rename(pathOf(fileWith(t, `CREATE TABLE t (id integer PRIMARY KEY, a text, b text)`)), former))
	run.Wait(t).MustExit(t, 5, "another file has taken the place")
	p.Equal(t)
}

func TestSamplesLeaveOutGuardedValues(t *testing.T) {
	t.Parallel()
	p := replica.New(t, fileWith(t, `CREATE TABLE people (id integer PRIMARY KEY, name text, card text, mail text);
		INSERT INTO people VALUES (1, 'a', 'b', 'c');`+shopTables+shopRows), servers.SQLite(t))
	p.Tap["hash_key"], p.Tap["tables"] = "a key that is long enough for hashing", []string{"people", "t"}
	p.Tap["streams"] = replica.Settings{
		"people": replica.Settings{"exclude_columns": []string{"card"}, "hash_columns": []string{"mail"}}, "t": replica.Settings{"where": "id > 1"},
	}
	p.Run(t)
	state, err := os.ReadFile(p.StatePath)
	mustDo(t, err)
	if want := `"samples":[{"table":{"schema":"main","name":"people"},"columns":["id","name"],`; !strings.Contains(string(state), want) || strings.Count(string(state), `{"table":`) != 1 {
		t.Errorf("want only %s in %s", want, state)
	}
}
