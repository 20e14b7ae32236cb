package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const guardedPeople = `CREATE TABLE people (id int PRIMARY KEY, card text); INSERT INTO people VALUES (1, 'Zq7')`

func TestASlipInAGuardChangesNothingOnEitherSide(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.Postgres(t))
	p.Source.Exec(t, guardedPeople)
	people := func(setting string, value any) replica.Settings {
		return replica.Settings{"streams": replica.Settings{"people": replica.Settings{setting: value}}}
	}
	guarded := people("exclude_columns", []string{"card"})
	for _, c := range []struct {
		tap, target replica.Settings
		says        string
	}{
		{people("exclude_column", []string{"card"}), nil, `did you mean "streams.people.exclude_columns"`},
		{people("where", ""), nil, `"streams.people.where" is empty`},
		{people("hash_columns", []string{"Card"}), nil, `did you mean "card"`},
		{replica.Settings{"exclude_tables": []string{" people"}}, nil, `did you mean "people"`},
		{replica.Settings{}, guarded, `"streams" belongs at the top level of the tap's config`},
	} {
		p.Tap, p.Target = changed(c.tap, "replication_method", "LOG_BASED", "hash_key", "some-key-1"), c.target
		inspect(t, p, "check", 2, c.says)
		p.Start(t).Wait(t).MustExit(t, 2, c.says)
		made := p.Source.Rows(t, `SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication`)
		made = append(made, p.Destination.Rows(t, `SELECT tablename::text FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`)...)
		if len(made) > 0 {
			t.Fatalf("the run that said %s made %v", c.says, made)
		}
	}
	p.Tap, p.Target, p.Ignore["people"] = guarded, replica.Settings{}, []string{"card"}
	p.Run(t)
	p.Equal(t)
}

func TestASlipInAVariableOrAnEmptyCatalogIsRefused(t *testing.T) {
	t.Parallel()
	db := servers.SQLite(t)
	db.Exec(t, guardedPeople)
	tap := func(variable string, args ...string) replica.Result {
		cmd := exec.Command(servers.Executable(t, "tap-sqlite"), append([]string{"--config", "ENV"}, args...)...)
		cmd.Env = []string{"TAP_SQLITE_URL=" + db.URL, "TAP_SQLITE_WORKERS=", `TAP_SQLITE__SELECT=["*.*"]`, variable}
		return replica.Start(t, cmd).Wait(t)
	}
	for variable, says := range map[string]string{
		`TAP_SQLITE_EXCLUDE_TABLE=["people"]`:                `did you mean "exclude_tables"`,
		`tap_sqlite_exclude_tables=["people"]`:               `exclude_tables`,
		`TAP_SQLITE_EXCLUDE_TABLES=`:                         `is empty`,
		`TAP_SQLITE_STREAMS_PEOPLE_EXCLUDE_COLUMNS=["card"]`: `under streams`,
		`TAP_SQLITE_STREAMS_PEOPLE_WHERE=id > 1`:             `under streams`,
	} {
		tap(variable).MustExit(t, 2, says)
	}
	tap("A=b", "--catalog", "").MustExit(t, 2, "--catalog is empty")
	sent := tap(`TAP_SQLITE_STREAMS={"people": {"exclude_columns": ["card"]}}`).MustExit(t, 0).Stdout
	if !strings.Contains(sent, `"RECORD"`) || strings.Contains(sent, "Zq7") {
		t.Errorf("the tap sent %s", sent)
	}

	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte("tap:\n  command: tap-sqlite\n  catalog:\ntarget: {command: target-sqlite}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	replica.Start(t, exec.Command(servers.Executable(t, "segue"), "run", path)).Wait(t).MustExit(t, 2, "p.yaml:3: catalog is empty")
}
