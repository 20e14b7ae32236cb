package tests

import (
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const peopleWithCards = `CREATE TABLE people (id int PRIMARY KEY, name text, card text);
	INSERT INTO people VALUES (1, 'ann', 'card-secret-1'), (2, 'bob', 'card-secret-2');`

// guardingCards returns a pipeline from PostgreSQL into SQLite that excludes people.card. It has not run yet.
func guardingCards(t *testing.T, sql string) *replica.Pipeline {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), replica.Destinations()["sqlite"](t))
	p.Source.Exec(t, peopleWithCards+sql)
	p.Tap["hash_key"], p.Tap["streams"] = "a key for tests", replica.Settings{}
	guardTable(p, "public.people", "exclude_columns", []string{"card"})
	p.Ignore["people"] = []string{"card"}
	return p
}

func guardTable(p *replica.Pipeline, table, setting string, value any) {
	p.Tap["streams"].(replica.Settings)[table] = replica.Settings{setting: value}
}

// runKeepingCards runs the pipeline, which must log the phrases and let no card out, and returns its log.
func runKeepingCards(t *testing.T, p *replica.Pipeline, phrases ...string) string {
	t.Helper()
	log := p.Run(t).MustExit(t, 0, phrases...).Log
	if err := p.Search("card-secret"); err != nil || strings.Contains(log, "card-secret") {
		t.Fatalf("a card got out: %v\n%s", err, log)
	}
	return log
}

func expectNoMention(t *testing.T, log string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(log, phrase) {
			t.Errorf("the log has %q:\n%s", phrase, log)
		}
	}
}

func TestLikenessNeedsMoreThanAKey(t *testing.T) {
	p := guardingCards(t, `CREATE TABLE people_old (id int PRIMARY KEY, nick text); INSERT INTO people_old VALUES (1, 'x');
		CREATE TABLE _people_old (id int PRIMARY KEY, x text, y text); INSERT INTO _people_old VALUES (1, 'x', 'y');
		CREATE SCHEMA crm; CREATE TABLE crm.people (id int PRIMARY KEY, nick text)`)
	for range 2 {
		expectNoMention(t, runKeepingCards(t, p), "under a new name", "looks like", "left out")
	}
	p.Equal(t, "people", "people_old", "_people_old")
}

func TestLikenessSparesTablesWithRowsOfTheirOwn(t *testing.T) {
	p := guardingCards(t, `CREATE TABLE suppliers (LIKE people INCLUDING ALL); INSERT INTO suppliers VALUES (1, 'acme', 'gold');
		CREATE TABLE vendors (LIKE people INCLUDING ALL, vat text); INSERT INTO vendors VALUES (7, 'bolt', 'blue', 'DE1');
		CREATE TABLE acc (id int PRIMARY KEY, name text, active bool); INSERT INTO acc VALUES (1, 'cash', true), (2, 'bank', false);
		CREATE TABLE prod (LIKE acc INCLUDING ALL); INSERT INTO prod VALUES (1, 'nut', true), (2, 'bolt', false);
		CREATE TABLE audit (id int PRIMARY KEY, at date, msg text); INSERT INTO audit VALUES (1, '2026-01-01', 'card-secret-3')`)
	guardTable(p, "acc", "where", "active")
	p.Tap["exclude_tables"] = []string{"audit"}
	runKeepingCards(t, p)
	p.Source.Exec(t, `CREATE TABLE news (LIKE audit INCLUDING ALL); INSERT INTO news VALUES (1, '2026-01-01', 'hello');
		CREATE TABLE trail AS TABLE audit; CREATE TABLE ledger AS TABLE acc;
		CREATE TABLE attic (LIKE people INCLUDING ALL); INSERT INTO attic VALUES (1, 'cy', 'card-secret-4')`)
	log := runKeepingCards(t, p, "trail is left out: it looks like a copy of public.audit", "because it looks like a copy of public.people")
	expectNoMention(t, log, "holds values", "sent before")
	expectRows(t, p.Destination, "SELECT name FROM "+p.Table(t, "ledger"), "cash")
	p.Ignore["attic"] = []string{"card"}
	p.Equal(t, "people", "suppliers", "vendors", "prod", "news", "attic")
}

func TestLikenessFindsPartialCopies(t *testing.T) {
	p := guardingCards(t, `ALTER TABLE people ADD email text;
		INSERT INTO people SELECT i, 'n' || i, 'card-secret-' || i FROM generate_series(3, 6000) AS i`)
	runKeepingCards(t, p)
	p.Source.Exec(t, `CREATE TABLE people_cards AS SELECT id, card FROM people WHERE id > 5990;
		CREATE TABLE tmp1 AS SELECT id, name, card FROM people WHERE id < 9; CREATE TABLE tmp2 AS SELECT 1 AS n, card FROM people LIMIT 5;
		CREATE TABLE games (id int PRIMARY KEY, card text); INSERT INTO games VALUES (1, 'ace')`)
	runKeepingCards(t, p, "people_cards: ", "tmp1: ")
	for _, table := range []string{"people_cards", "tmp1", "tmp2"} {
		p.Ignore[table] = []string{"card"}
	}
	p.Equal(t)
}

func TestLikenessDropsNothingStored(t *testing.T) {
	p := guardingCards(t, `CREATE TABLE vendors (LIKE people INCLUDING ALL); INSERT INTO vendors VALUES (7, 'acme', 'gold');
		CREATE VIEW names AS SELECT name FROM people`)
	p.Target["on_drop"] = "drop"
	guardTable(p, "vendors", "exclude_columns", []string{})
	p.Run(t)
	delete(p.Tap["streams"].(replica.Settings), "vendors")
	p.Name, p.StatePath = p.Name+"_new", p.StatePath+".new"
	p.Run(t).MustExit(t, 0, "looks like a copy of")
	expectRows(t, p.Destination, "SELECT card FROM "+p.Table(t, "vendors"), "gold")

	names := p.Table(t, "names")
	p.Tap["streams"].(replica.Settings)["public.people"].(replica.Settings)["where"] = "id < 2"
	p.Run(t).MustExit(t, 0, "names is left out")
	expectRows(t, p.Destination, "SELECT count(*) FROM "+names, "2")
	p.Equal(t, "vendors")
}

func TestLikenessRemediesSayWhatTheyLift(t *testing.T) {
	p := guardingCards(t, `CREATE TABLE audit (id int PRIMARY KEY); INSERT INTO audit VALUES (1);
		CREATE VIEW v AS SELECT id, card FROM people JOIN audit USING (id);
		CREATE VIEW w AS SELECT id, name, card, name || card AS whole FROM people`)
	p.Tap["exclude_tables"] = []string{"audit"}
	p.Tap["streams"].(replica.Settings)["public.people"].(replica.Settings)["hash_columns"] = []string{"name"}
	log := runKeepingCards(t, p, "add public.v: {} under streams", "also lifts hash_columns for")
	expectNoMention(t, strings.ReplaceAll(log, `\"`, `"`), `"whole" is hashed`)
	p.Tap["streams"].(replica.Settings)["public.v"] = replica.Settings{}
	runKeepingCards(t, p)
	p.Ignore["v"] = []string{"card"}
	p.Equal(t, "v")
}
