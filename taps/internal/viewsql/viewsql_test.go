package viewsql

import (
	"slices"
	"strings"
	"testing"

	"segue/schemas"
	"segue/taps/internal/capture"
)

func tableOf(name string, columns ...string) *capture.Table {
	table := &capture.Table{Schema: "shop", Name: name}
	for _, c := range columns {
		table.Columns = append(table.Columns, schemas.Column{ID: c, Name: c})
	}
	return table
}

func originsOf(query string, columns int, dialect Dialect) *capture.Origins {
	view := tableOf("v", make([]string, columns)...)
	view.View = true
	tables := []*capture.Table{tableOf("people", "id", "name", "card"), tableOf("games", "id", "card"), view}
	Trace(tables, map[capture.Relation]string{{Schema: "shop", Name: "v"}: query}, dialect)
	return view.Origins
}

// Each case has a word for each column of the view: its sources joined by "+", after "f:" if it is computed.
var cases = map[string]string{
	`CREATE VIEW v (a, b, c) AS SELECT * FROM people`:                                                   "people.id people.name people.card",
	`SELECT card AS number, name n, upper(p.card), 1 FROM People p -- games`:                            "people.card people.name f:people.card f:",
	`SELECT g.card, p."card" FROM games g LEFT JOIN [people] AS p ON p.id = g.id`:                       "games.card people.card",
	`SELECT * FROM games JOIN people USING (id)`:                                                        "games.id+people.id games.card people.name people.card",
	`SELECT * FROM games NATURAL JOIN people`:                                                           "games.id+people.id games.card+people.card people.name",
	`SELECT x.*, 'card' FROM (SELECT card AS name FROM people) x`:                                       "people.card f:",
	`WITH c (n, m) AS (SELECT name, card FROM people) SELECT m AS name FROM c`:                          "people.card",
	`WITH a AS (SELECT * FROM b), b AS (SELECT card FROM people) SELECT * FROM a`:                       "f:people.",
	`WITH a AS (SELECT n FROM b), b AS (SELECT card AS n FROM people) SELECT n FROM a`:                  "f:people.",
	`WITH people AS (SELECT card AS n FROM people) SELECT n FROM people`:                                "f:people.",
	`SELECT id, card FROM games UNION ALL SELECT card, name FROM people ORDER BY 1`:                     "games.id+people.card games.card+people.name",
	`SELECT id, (SELECT max(card) FROM people WHERE id = g.id) FROM games g`:                            "games.id f:people.card",
	`SELECT j.value, p.id FROM people p, json_each(p.card) j`:                                           "f:people.card people.id",
	`SELECT name IS DISTINCT FROM card, count(*) FROM people GROUP BY 1`:                                "f:people.card+people.name f:",
	`WITH RECURSIVE r (a, b) AS (SELECT id, card FROM people UNION SELECT b, a FROM r) SELECT a FROM r`: "f:people.card+people.id",
	`SELECT "upper(card)" FROM (SELECT upper(card) FROM people)`:                                        "f:people.card",
	`SELECT n FROM (SELECT TOP 5 id, n = card FROM people) x`:                                           "f:people.card",
	`SELECT card AS window FROM people LIMIT 1`:                                                         "people.card",
	`TABLE people`: "f:people. f:people. f:people.",
	"select `shop`.`people`.`card` AS `c`,`g`.`id` AS `id` from (`shop`.`people` join `shop`.`games` `g` on((`g`.`id` = 1)))": "people.card games.id",
}

func TestColumnsAreTracedToTheirTables(t *testing.T) {
	for query, want := range cases {
		var got []string
		for _, origin := range originsOf(query, len(strings.Fields(want)), Dialect{}).Columns {
			var sources []string
			for _, from := range origin.From {
				sources = append(sources, from.Name+"."+from.Column)
			}
			slices.Sort(sources)
			got = append(got, map[bool]string{true: "f:"}[origin.Computed]+strings.Join(sources, "+"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %q\nwant %q", query, got, want)
		}
	}
}

func TestAnEscapedQuoteEndsNoString(t *testing.T) {
	origins := originsOf(`select 'it\'s' AS a, card AS b from people`, 2, Dialect{Backslashes: true})
	if from := origins.Columns[1].From; len(from) != 1 || from[0].Column != "card" || origins.Columns[0].From != nil {
		t.Errorf("got %+v", origins.Columns)
	}
}

// FuzzTrace requires an origin for each column, and that every table which gives values is among those that are read.
func FuzzTrace(f *testing.F) {
	for query, want := range cases {
		f.Add(query, uint8(len(strings.Fields(want))), false)
	}
	f.Fuzz(func(t *testing.T, query string, columns uint8, backslashes bool) {
		origins := originsOf(query+" ", int(columns), Dialect{Backslashes: backslashes})
		if len(origins.Columns) != int(columns) {
			t.Fatalf("%d origins for %d columns", len(origins.Columns), columns)
		}
		for _, origin := range origins.Columns {
			for _, from := range origin.From {
				if !slices.Contains(origins.Reads, from.Relation) {
					t.Fatalf("%v gives values, and is not read", from)
				}
			}
		}
	})
}
