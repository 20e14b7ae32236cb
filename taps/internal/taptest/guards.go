package taptest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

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
	if rows := mustRun(t, p, "run").Summary(t).Rows; rows >= 900 {
		t.Errorf("the plain run read %d rows, and so also those of the part", rows)
	}
	p.Equal(t)
}

func (s Source) inheritedGuardsInCommands(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, people)
	p.Tap = replica.Settings{"streams": withoutCard["streams"], "replication_method": s.bestMethod()}
	mustRun(t, p, "run")
	s.exec(t, p, `ALTER TABLE t RENAME TO attic;`+newPeople)
	if log := mustRun(t, p, "check").Log; !strings.Contains(log, `attic: "card" is excluded`) {
		t.Errorf("check does not tell of the inherited guard:\n%s", log)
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
