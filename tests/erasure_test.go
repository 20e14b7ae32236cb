package tests

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// erasing runs a test from a PostgreSQL log into SQLite, and in the full matrix into every destination. Its table has been
// through a rebuild, which left a backup, and a rename of a column. Row 4 is marked as deleted.
func erasing(t *testing.T, test func(*testing.T, *replica.Pipeline)) {
	t.Parallel()
	for into, open := range replica.Destinations() {
		if into != "sqlite" && !servers.FullMatrix() {
			continue
		}
		t.Run(into, func(t *testing.T) {
			t.Parallel()
			p := replica.New(t, servers.Postgres(t), open(t))
			p.Tap["replication_method"], p.Tap["hash_key"] = "LOG_BASED", "a key for tests"
			p.Source.Exec(t, `CREATE TABLE people (id int PRIMARY KEY, pan text, email text, country text, n int);
				INSERT INTO people SELECT i, 'card-secret-' || i, 'email-secret-' || i, CASE WHEN i = 1 THEN 'DE' WHEN i <> 3 THEN 'country-' || i END, i FROM generate_series(1, 4) AS i;
				CREATE TABLE games (id int PRIMARY KEY, card text); INSERT INTO games VALUES (1, 'ace')`)
			p.Run(t)
			p.Source.Exec(t, `ALTER TABLE people ALTER n TYPE text`)
			p.Run(t)
			p.Source.Exec(t, `DELETE FROM people WHERE id = 4; ALTER TABLE people RENAME pan TO card`)
			p.Run(t)
			test(t, p)
			expectRows(t, p.Destination, "SELECT card FROM "+p.Table(t, "games"), "ace")
		})
	}
}

func guardPeople(p *replica.Pipeline, guards replica.Settings) {
	p.Tap["streams"] = replica.Settings{"people": guards}
}

func backupOfPeople(t *testing.T, p *replica.Pipeline) string {
	table := p.Table(t, "people")
	return table[:len(table)-1] + "_backup" + table[len(table)-1:]
}

// expectNoTrace searches the bytes of a SQLite destination, its write-ahead log among them.
func expectNoTrace(t *testing.T, p *replica.Pipeline, secret string) {
	t.Helper()
	if p.Destination.Kind != "sqlite" {
		return
	}
	files, err := filepath.Glob(strings.TrimPrefix(p.Destination.URL, "sqlite:") + "*")
	if err != nil || len(files) == 0 {
		t.Fatalf("the files of %s: %v", p.Destination.URL, err)
	}
	// If this process closed one of the files, its connections would lose their locks.
	content, err := exec.Command("cat", slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "-requests") })...).Output()
	if err != nil || bytes.Contains(content, []byte(secret)) {
		t.Errorf("%q still have %q (%v)", files, secret, err)
	}
}

func TestNewGuardsEraseStoredValues(t *testing.T) {
	erasing(t, func(t *testing.T, p *replica.Pipeline) {
		p.Source.Exec(t, `ALTER TABLE people ADD pin text DEFAULT 'pin-secret-0', ADD phone text DEFAULT 'phone-secret-0'`)
		p.Run(t)
		p.Source.Exec(t, `UPDATE people SET card = 'card-secret-from-the-log' WHERE id = 1`)
		guardPeople(p, replica.Settings{"exclude_columns": []string{"card", "pin"}, "hash_columns": []string{"email", "phone"}})
		if log := p.Run(t).Log; strings.Contains(log, "still has plain values") {
			t.Errorf("nothing is left to warn of\n%s", log)
		}
		expectRows(t, p.Destination, "SELECT count(*), count(pan), count(email) FROM "+backupOfPeople(t, p), "4|0|0")
		expectRows(t, p.Destination, "SELECT count(card), count(email), min(length(email)) FROM "+p.Table(t, "people"), "0|3|64")
		expectNoTrace(t, p, "-secret-")
		// The file of the state before the last is replaced by this run.
		p.Run(t)
		if err := p.Search("-secret-"); err != nil {
			t.Error(err)
		}

		p.Tap["streams"] = replica.Settings{}
		p.Run(t)
		p.Equal(t)
	})
}

func TestANewWhereErasesOnlyRowsThatTheSourceHas(t *testing.T) {
	for name, run := range map[string]func(*testing.T, *replica.Pipeline){
		"under the runner":    func(t *testing.T, p *replica.Pipeline) { p.Run(t) },
		"with a full refresh": func(t *testing.T, p *replica.Pipeline) { p.Run(t, "--full-refresh") },
		"in a bare pipe": func(t *testing.T, p *replica.Pipeline) {
			p.Bare = true
			p.Run(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			erasing(t, func(t *testing.T, p *replica.Pipeline) {
				guardPeople(p, replica.Settings{"where": "country = 'DE'"})
				run(t, p)
				expectRows(t, p.Destination, "SELECT id FROM "+p.Table(t, "people")+" ORDER BY id", "1", "4")
				expectRows(t, p.Destination, "SELECT id FROM "+backupOfPeople(t, p)+" ORDER BY id", "1", "4")
				expectNoTrace(t, p, "secret-2")

				p.Tap["streams"] = replica.Settings{}
				p.Run(t)
				p.Equal(t)
			})
		})
	}
}

func TestAnEarlierGuardErasesNothingAndPrintsTheSQL(t *testing.T) {
	const warning = "still has plain values"
	erasing(t, func(t *testing.T, p *replica.Pipeline) {
		// A tap's state of format 1 has the guard, and the destination was never asked to erase.
		guardPeople(p, replica.Settings{"exclude_columns": []string{"card"}})
		sent := replica.Start(t, p.TapCommand(t, "--state", p.StatePath)).Wait(t).MustExit(t, 0).Stdout
		older := strings.NewReplacer(`"segue":{"format":2`, `"segue":{"format":1`, `"guards":[`, `"unknown":[`).Replace(sent)
		target := p.TargetCommand(t)
		target.Stdin = strings.NewReader(older)
		replica.Start(t, target).Wait(t).MustExit(t, 0)

		p.Run(t).MustExit(t, 0, `"card" is excluded`, warning)
		log := p.Run(t, "--full-refresh").MustExit(t, 0, warning).Log
		expectRows(t, p.Destination, "SELECT count(pan) FROM "+backupOfPeople(t, p), "4")
		for _, purge := range regexp.MustCompile(`UPDATE .*;`).FindAllString(log, -1) {
			p.Destination.Exec(t, purge)
		}
		expectRows(t, p.Destination, "SELECT count(pan) FROM "+backupOfPeople(t, p), "0")
		expectRows(t, p.Destination, "SELECT count(card) FROM "+p.Table(t, "people"), "0")
		p.Source.Exec(t, `UPDATE people SET n = 'changed'`)
		if log := p.Run(t).Log; strings.Contains(log, warning) {
			t.Fatalf("the purge did not end the warning\n%s", log)
		}
		p.Ignore["people"] = []string{"card"}
		p.Equal(t)
	})
}

func TestAWhereIsSweptAcrossAKill(t *testing.T) {
	erasing(t, func(t *testing.T, p *replica.Pipeline) {
		p.Source.Exec(t, `INSERT INTO people (id) SELECT generate_series(5, 30000)`)
		p.Run(t)
		// The target gets the first chunk of keys, and then its input ends as if the tap had been killed.
		guardPeople(p, replica.Settings{"where": "country = 'DE'"})
		sent := replica.Start(t, p.TapCommand(t, "--state", p.StatePath)).Wait(t).MustExit(t, 0).Stdout
		first := strings.Index(sent, `"x-segue":{"erase"`)
		target := p.TargetCommand(t)
		target.Stdin = strings.NewReader(sent[:first+strings.IndexByte(sent[first:], '\n')+1])
		replica.Start(t, target).Wait(t).MustExit(t, 0)
		expectRows(t, p.Destination, "SELECT count(*) FROM "+p.Table(t, "people"), "5000")

		p.Run(t)
		expectRows(t, p.Destination, "SELECT id FROM "+p.Table(t, "people")+" ORDER BY id", "1", "4")
		p.Tap["streams"] = replica.Settings{}
		p.Run(t)
		p.Equal(t)
	})
}

func TestInheritedGuardsEraseNothing(t *testing.T) {
	erasing(t, func(t *testing.T, p *replica.Pipeline) {
		p.Source.Exec(t, `ALTER TABLE people RENAME TO archive`)
		p.Run(t)
		p.Source.Exec(t, `CREATE TABLE people (LIKE archive INCLUDING ALL); INSERT INTO people SELECT * FROM archive`)
		p.Run(t)
		guardPeople(p, replica.Settings{"exclude_columns": []string{"card"}, "where": "country = 'DE'"})
		p.Run(t).MustExit(t, 0, `public-archive: "card" is excluded`)
		expectRows(t, p.Destination, "SELECT count(*), count(card) FROM "+p.Table(t, "people"), "1|0")
		expectRows(t, p.Destination, "SELECT count(*), count(card) FROM "+p.Table(t, "archive"), "4|4")

		p.Tap["streams"].(replica.Settings)["archive"] = replica.Settings{"exclude_columns": []string{"card"}}
		p.Run(t)
		expectRows(t, p.Destination, "SELECT count(*), count(card) FROM "+p.Table(t, "archive"), "4|0")
	})
}
