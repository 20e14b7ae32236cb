package taptest

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

const (
	anotherDatabase = "the source is another database"
	// keyedAndKeyless are two tables, of which a run from another database would retire one and empty the other.
	keyedAndKeyless = `CREATE TABLE t (id int PRIMARY KEY, a text); CREATE TABLE notes (a text);`
)

// runRecognition runs the cases of a source that is not the state's, or that lacks the selected tables.
func (s Source) runRecognition(t *testing.T) {
	methods := []string{fullTable}
	if !s.NoCursors {
		methods = append(methods, incremental)
	}
	if s.Log {
		methods = append(methods, logBased)
	}
	for i, method := range methods {
		name := "another database/" + method
		if method == s.bestMethod() || servers.FullMatrix() {
			s.runInto(t, name, s.destinationsFor(name, i, nil), s.anotherDatabase(method))
		}
	}
	for name, test := range map[string]func(*testing.T, *replica.Pipeline){
		"a state of format 1 knows its source": s.stateOfFormat1,
		"a selection that finds nothing":       s.emptySelection,
	} {
		s.runInto(t, name, []string{"sqlite"}, test)
	}
}

// lookAlikes fills the pipeline's source, and returns a pipeline whose source has the same tables and no rows.
func (s Source) lookAlikes(t *testing.T, p *replica.Pipeline, method string) (staging *replica.Pipeline) {
	tables, rows := keyedAndKeyless, `INSERT INTO t VALUES (1, 'one'), (2, 'two'); INSERT INTO notes VALUES ('kept')`
	if s.Documents {
		tables, rows = `CREATE TABLE t (id int PRIMARY KEY, a text);`, `INSERT INTO t VALUES (1, 'one'), (2, 'two')`
	}
	s.exec(t, p, tables+rows)
	staging = replica.New(t, s.Open(t), p.Destination)
	s.exec(t, staging, tables)
	p.Tap["replication_method"], p.Target["hard_delete"] = method, true
	if method == incremental {
		key := "id"
		if s.Documents {
			key = p.Source.Store.KeyField()
		}
		p.Tap["replication_method"], p.Tap["streams"] = fullTable, replica.Settings{"t": replica.Settings{"replication_method": incremental, "replication_key": key}}
	}
	return staging
}

func (s Source) anotherDatabase(method string) func(*testing.T, *replica.Pipeline) {
	return func(t *testing.T, p *replica.Pipeline) {
		staging := s.lookAlikes(t, p, method)
		if p.Destination.Kind == "postgres" {
			p.Target["schema"] = "copy" // The default is the source's, which on MySQL differs between the two.
		}
		p.Run(t)
		production := p.Source
		segue := func(verb string, args ...string) replica.Result {
			return replica.Start(t, p.Segue(t, verb, args...)).Wait(t)
		}

		p.Source = staging.Source
		for _, refused := range []replica.Result{
			segue("run"), segue("run", "--follow"), segue("run", "--dry-run"), segue("verify", "--repair"),
			segue("backfill", "--table", "t"), segue("plan", "--parts", "2"),
		} {
			refused.MustExit(t, 5, anotherDatabase, "--full-refresh", "on_source_changed")
		}
		for verb, report := range map[string]replica.Result{"check": segue("check").MustExit(t, 2), "status": segue("status")} {
			if !strings.Contains(report.Stdout+report.Log, anotherDatabase) {
				t.Errorf("%s does not name the change:\n%s%s", verb, report.Stdout, report.Log)
			}
		}
		s.expectNothingMade(t, p)
		p.Source = production
		p.Equal(t)
		p.Run(t)
		p.Equal(t)

		// A slot's name holds for the whole server, which the two databases share.
		segue("teardown").MustExit(t, 0)
		s.exec(t, staging, `INSERT INTO t VALUES (2, 'staged'), (3, 'three')`)
		p.Source, p.Tap["on_source_changed"] = staging.Source, "recopy"
		p.Run(t).MustExit(t, 0, anotherDatabase)
		p.Equal(t)

		segue("teardown").MustExit(t, 0)
		p.Source, p.Tap["on_source_changed"] = production, "fail"
		p.Run(t, "--full-refresh")
		p.Equal(t)
	}
}

// expectNothingMade fails if the source's database has a slot or a publication.
func (s Source) expectNothingMade(t *testing.T, p *replica.Pipeline) {
	t.Helper()
	const made = `SELECT slot_name FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication`
	if s.Kind != "postgres" {
		return
	}
	if left := p.Source.Rows(t, made); len(left) > 0 {
		t.Errorf("a refused run has left %v", left)
	}
}

// addedToServer matches, by kind of source, what a state of format 1 lacks in its server.
var addedToServer = map[string]*regexp.Regexp{
	"mariadb": regexp.MustCompile(`/[^/]*$`), "mongodb": regexp.MustCompile(`@.*`), "dynamodb": regexp.MustCompile(`/.*`), "oracle": regexp.MustCompile(`@.*`),
}

func (s Source) stateOfFormat1(t *testing.T, p *replica.Pipeline) {
	staging := s.lookAlikes(t, p, s.bestMethod())
	p.Run(t)
	var state struct {
		Bookmarks json.RawMessage            `json:"bookmarks"`
		Segue     map[string]json.RawMessage `json:"segue"`
	}
	text, err := os.ReadFile(p.StatePath)
	must(t, err)
	must(t, json.Unmarshal(text, &state))
	delete(state.Segue, "evidence")
	delete(state.Segue, "lineage")
	state.Segue["format"] = json.RawMessage("1")
	if added := addedToServer[s.Kind]; added != nil {
		state.Segue["server"] = append(added.ReplaceAll(state.Segue["server"], nil), '"')
	}
	text, err = json.Marshal(state)
	must(t, err)
	set := p.Segue(t, "state set")
	set.Stdin = strings.NewReader(string(text))
	replica.Start(t, set).Wait(t).MustExit(t, 0)

	production := p.Source
	p.Source = staging.Source
	p.Start(t).Wait(t).MustExit(t, 5, anotherDatabase)
	p.Source = production
	s.exec(t, p, `INSERT INTO t VALUES (3, 'three')`)
	if log := p.Run(t).Log; strings.Contains(log, "copying the tables again") || s.Log && strings.Contains(log, "copying again") {
		t.Errorf("the state was not continued:\n%s", log)
	}
	p.Equal(t)
}

func (s Source) emptySelection(t *testing.T, p *replica.Pipeline) {
	p.Tap["replication_method"] = s.bestMethod()
	refused := func(phrases ...string) {
		t.Helper()
		p.Start(t).Wait(t).MustExit(t, 2, phrases...)
		replica.Start(t, p.TapCommand(t, "--dry-run")).Wait(t).MustExit(t, 2, phrases...)
		if checked := replica.Start(t, p.Segue(t, "check")).Wait(t).MustExit(t, 2); !strings.Contains(checked.Stdout+checked.Log, phrases[0]) {
			t.Errorf("check does not say %q:\n%s%s", phrases[0], checked.Stdout, checked.Log)
		}
	}
	refused("no table is selected")

	s.exec(t, p, threeRows+`CREATE TABLE orders (id int PRIMARY KEY, a text); INSERT INTO orders VALUES (1, 'one')`)
	p.Tap["tables"] = []string{"t", "ordres"}
	refused("no table matches ordres", "did you mean")
	delete(p.Tap, "tables")
	p.Catalog = []byte(`{"streams": [{"tap_stream_id": "ordres", "stream": "ordres", "schema": {}, "metadata": [{"breadcrumb": [], "metadata": {"selected": true}}]}]}`)
	refused("but there is no such table", "did you mean")
	s.expectNothingMade(t, p)

	// A glob may wait for its table, and so may a name once the pipeline has run.
	p.Catalog, p.Tap["tables"] = nil, []string{"t", "orders", "later*"}
	p.Run(t)
	p.Tap["tables"] = []string{"nothing*"}
	refused("no table matches nothing*")
	p.Tap["tables"] = []string{"t", "orders", "later"}
	p.Run(t).MustExit(t, 0, "no table matches later")
	for _, change := range p.Changes(t) {
		if change.Change == "drop_table" {
			t.Errorf("a refused run has dropped %s", change.Table)
		}
	}
	p.Equal(t)
}
