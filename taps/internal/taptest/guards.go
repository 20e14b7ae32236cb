package taptest

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"segue/protocol"
	"segue/tests/replica"
)

// lacksSecret fails the test if the secret is in the destination, in a state file, or in the output of a run.
func lacksSecret(t *testing.T, p *replica.Pipeline, results ...replica.Result) {
	t.Helper()
	if err := p.Search(secret); err != nil {
		t.Fatal(err)
	}
	for _, result := range results {
		if output := result.Log + result.Stdout; strings.Contains(strings.ToLower(output), secret) {
			t.Fatalf("a run's output has the secret:\n%.4000s", output)
		}
	}
}

// mustRun runs one of the runner's commands, which must succeed and give the secret away nowhere.
func mustRun(t *testing.T, p *replica.Pipeline, verb string, args ...string) replica.Result {
	t.Helper()
	result := replica.Start(t, p.Segue(t, verb, args...)).Wait(t).MustExit(t, 0)
	lacksSecret(t, p, result)
	return result
}

// secretRows returns the VALUES of n rows of (id, name, card), whose ids and cards are both secret.
func secretRows(n int) string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf("('%s-k%04d', 'n%d', '%[1]s-%[3]d')", secret, i, i)
	}
	return strings.Join(rows, ", ")
}

const secretKeyed = `(id varchar(40) PRIMARY KEY, name varchar(20), card varchar(40))`

var hashedKey = forT(replica.Settings{"hash_columns": []string{"id"}, "exclude_columns": []string{"card"}})

func (s Source) hashedKeyInParts(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, `CREATE TABLE t `+secretKeyed+`; INSERT INTO t VALUES `+secretRows(450)+`;
		CREATE TABLE attic `+secretKeyed+`; INSERT INTO attic VALUES `+secretRows(450))
	p.Tap = replica.Settings{"streams": hashedKey["streams"], "hash_key": hashedKey["hash_key"], "replication_method": s.bestMethod()}
	p.Ignore["t"], p.Ignore["attic"] = []string{"id", "card"}, []string{"id", "card"}
	mustRun(t, p, "plan", "--parts", "3")
	if log := mustRun(t, p, "run", "--part", "1").Log; strings.Contains(log, "left to the plain run") {
		t.Fatalf("the part did not read its ranges:\n%s", log)
	}
	// A new plan moves what the part has left into the state.
	mustRun(t, p, "plan", "--parts", "2")
	rows := mustRun(t, p, "run").Summary(t).Rows
	if !s.Log {
		rows -= 900 // FULL_TABLE reads both tables once more.
	}
	if rows >= 900 {
		t.Errorf("the plain run read %d rows to finish the copy, and so also those of the part", rows)
	}
	p.Equal(t)
}

func (s Source) inheritedGuardsInCommands(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, people)
	p.Tap = replica.Settings{"streams": withoutCard["streams"], "replication_method": s.bestMethod()}
	mustRun(t, p, "run")
	s.exec(t, p, `ALTER TABLE t RENAME TO attic;`+newPeople)
	if report := mustRun(t, p, "check").Stdout; !strings.Contains(report, `attic: "card" is excluded`) {
		t.Errorf("check does not tell of the inherited guard:\n%s", report)
	}
	mustRun(t, p, "run")
	// From here on, only the state ties attic to t.
	s.exec(t, p, `ALTER TABLE attic RENAME COLUMN name TO title`)
	mustRun(t, p, "run")
	mustRun(t, p, "verify")
	p.Destination.Exec(t, `DELETE FROM `+p.Table(t, "attic"))
	replica.Start(t, p.Segue(t, "verify", "--repair")).Wait(t)
	mustRun(t, p, "backfill", "--table", "attic", "--where", "id = 1")
	mustRun(t, p, "run")
	mustRun(t, p, "state reset")
	mustRun(t, p, "run")
	p.Ignore["t"], p.Ignore["attic"] = []string{"card"}, []string{"card", "name"}
	p.Equal(t)
}

func (s Source) newGuardCoversTheBacklog(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, twoColumns)
	p.Bare, p.Tap["replication_method"] = true, logBased
	p.Run(t)
	s.exec(t, p, `UPDATE t SET a = 'open', b = 's3cr3t'`)
	p.Tap["streams"] = replica.Settings{"t": replica.Settings{"exclude_columns": []string{"b"}}}
	sent := replica.Start(t, p.TapCommand(t, "--state", p.StatePath)).Wait(t).MustExit(t, 0)
	if lacksSecret(t, p, sent); !strings.Contains(sent.Stdout, `"open"`) {
		t.Errorf("the change was not sent:\n%s", sent.Stdout)
	}
	p.Run(t)
	p.Ignore["t"] = []string{"b"}
	p.Equal(t)
}

// deselectCard gives the pipeline a newly discovered catalog in which the card of t is deselected.
func deselectCard(t *testing.T, p *replica.Pipeline) {
	p.Catalog = nil
	catalog := discover(t, p)
	metadataOf(t, streamOf(t, catalog, "t"), "card").Selected = new(false)
	var err error
	if p.Catalog, err = json.Marshal(catalog); err != nil {
		t.Fatal(err)
	}
}

func (s Source) deselectedColumnIsFollowed(t *testing.T, p *replica.Pipeline) {
	if !slices.Contains(withViews, s.Kind) {
		t.Skip("this source's suite has no views")
	}
	s.exec(t, p, people+`CREATE VIEW v AS SELECT id, card AS pan FROM t`)
	deselectCard(t, p)
	mustRun(t, p, "run")
	s.exec(t, p, `CREATE TABLE attic AS SELECT * FROM t`)
	deselectCard(t, p)
	mustRun(t, p, "run")
	p.Ignore = lacking{"t": {"card"}, "attic": {"card"}, "v": {"pan"}}
	p.Equal(t)
}

func (s Source) deselectedFieldLeavesTheDocument(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, people)
	p.Tap["promote"], p.Tap["replication_method"] = []string{"name", "card"}, s.bestMethod()
	deselectCard(t, p)
	mustRun(t, p, "run")
	s.exec(t, p, `INSERT INTO t VALUES (3, 'cy', 's3cr3t-3')`)
	mustRun(t, p, "run")
	p.Ignore["t"], p.Promoted["t"] = []string{"document"}, []string{"name"}
	p.Equal(t)
}

// tablesFromBeforeInheritance continues a state of format 1, in which a copy and a view were sent unguarded.
func (s Source) tablesFromBeforeInheritance(t *testing.T, p *replica.Pipeline) {
	if !slices.Contains(withViews, s.Kind) {
		t.Skip("this source's suite has no views")
	}
	s.exec(t, p, people+`CREATE TABLE attic (id int PRIMARY KEY, name varchar(20), card varchar(40)); INSERT INTO attic SELECT * FROM t;
		CREATE VIEW v AS SELECT * FROM t`)
	guards, lifted := replica.Settings{"hash_columns": []string{"card"}, "where": "id < 2"}, replica.Settings{"exclude_columns": []string{}}
	p.Bare, p.Tap = true, forT(guards)
	p.Tap["replication_method"], p.Tap["streams"] = s.bestMethod(), replica.Settings{"t": guards, "attic": lifted, "v": lifted}
	p.Run(t)
	var saved map[string]map[string]any
	states, err := os.ReadFile(p.StatePath)
	if err == nil {
		states, err = protocol.LastState(states)
	}
	if err != nil || json.Unmarshal(states, &saved) != nil {
		t.Fatalf("reading the state: %v", err)
	}
	saved["segue"]["format"] = 1
	delete(saved["segue"], "guarded")
	states, _ = json.Marshal(saved)
	if err := os.WriteFile(p.StatePath, append(states, '\n'), 0o600); err != nil {
		t.Fatal(err)
	}

	p.Tap["streams"], p.Ignore["v"] = replica.Settings{"t": guards}, []string{"card"}
	s.exec(t, p, `INSERT INTO t VALUES (3, 'cy', 'newly-private'); UPDATE attic SET card = 'its own'`)
	for range 2 {
		if log := p.Run(t).Log; recopied(log) != nil || !strings.Contains(log, "is sent as before") {
			t.Fatalf("want no new copy, and word of the where that v lacks:\n%s", log)
		}
		p.Equal(t, "attic", "v")
	}
	if err := p.Search("newly-private"); err != nil {
		t.Error(err)
	}
}
