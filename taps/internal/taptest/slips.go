package taptest

import (
	"encoding/json"
	"strings"
	"testing"

	"segue/tests/replica"
)

// slipsInGuards mistypes the names that keep a table or a column back, before the first run and after it.
func (s Source) slipsInGuards(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, threeRows+`CREATE TABLE people (id int PRIMARY KEY, card text); INSERT INTO people VALUES (1, 'marked-value')`)
	exclude := func(globs ...string) replica.Settings { return replica.Settings{"exclude_tables": globs} }
	guard := func(table, setting string, value any) replica.Settings {
		return replica.Settings{"streams": replica.Settings{table: replica.Settings{setting: value}}}
	}
	refused := func(settings replica.Settings, phrase string) {
		t.Helper()
		p.Tap = settings
		if result := replica.Start(t, p.TapCommand(t)).Wait(t).MustExit(t, 2, phrase); strings.Contains(result.Stdout, "marked-value") {
			t.Errorf("under %v, the tap sent %s", settings, result.Stdout)
		}
	}
	refused(exclude("People"), `did you mean "people"`)
	refused(guard("people", "exclude_columns", []string{"Crad"}), `did you mean "card"`)
	if checked := replica.Start(t, p.Segue(t, "check")).Wait(t).MustExit(t, 2).Stdout; !strings.Contains(checked, `did you mean "card"`) {
		t.Errorf("check printed %s", checked)
	}

	p.Tap = guard("people", "exclude_columns", []string{"card"})
	p.Tap["exclude_tables"], p.Ignore["people"] = []string{"archive"}, []string{"card"}
	p.Run(t).MustExit(t, 0, `exclude_tables has "archive", which matches no table`)
	p.Equal(t, "t")
	p.Tap = guard(" People", "exclude_columns", []string{"card"})
	p.Start(t).Wait(t).MustExit(t, 2, `did you mean "people"`)
	must(t, p.Search("marked-value"))
}

// exclusionBesideACatalog leaves a table out although the catalog selects it.
func (s Source) exclusionBesideACatalog(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, threeRows+`CREATE TABLE people (id int PRIMARY KEY, card text); INSERT INTO people VALUES (1, 'marked-value')`)
	var err error
	p.Catalog, err = json.Marshal(discover(t, p))
	must(t, err)
	p.Tap["exclude_tables"] = []string{"people"}
	p.Run(t)
	p.Equal(t, "t")
	must(t, p.Search("marked-value"))
}
