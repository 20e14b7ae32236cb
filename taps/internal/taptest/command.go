package taptest

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"segue/tests/replica"
)

// message is what the suite reads of a Singer line.
type message struct {
	Type  string
	Value json.RawMessage
}

func parseMessage(t *testing.T, line string) (m message) {
	t.Helper()
	if err := json.Unmarshal([]byte(line), &m); err != nil || m.Type == "" {
		t.Fatalf("the tap's stdout has a line that is no Singer message (%v): %.200s", err, line)
	}
	return m
}

// tapFrom runs the tap alone, from a state file with that content.
func tapFrom(t *testing.T, p *replica.Pipeline, state string) replica.Result {
	t.Helper()
	if err := os.WriteFile(p.StatePath, []byte(state), 0o600); err != nil {
		t.Fatal(err)
	}
	return replica.Start(t, p.TapCommand(t, "--state", p.StatePath)).Wait(t)
}

// outputOf returns the number of records and the last state of a run, which must open and close with a STATE.
func outputOf(t *testing.T, result replica.Result) (records int, state string) {
	t.Helper()
	var messages []message
	for line := range strings.Lines(result.MustExit(t, 0).Stdout) {
		if messages = append(messages, parseMessage(t, line)); messages[len(messages)-1].Type == "RECORD" {
			records++
		}
	}
	if len(messages) == 0 || messages[0].Type != "STATE" || messages[len(messages)-1].Type != "STATE" {
		t.Fatalf("the run does not open and close with a STATE\n%s", result.Stdout)
	}
	return records, string(messages[len(messages)-1].Value)
}

func (s Source) stateFileForms(t *testing.T, p *replica.Pipeline) {
	p.Tap["streams"] = replica.Settings{"t": replica.Settings{"replication_key": "id"}}
	s.exec(t, p, threeRows)
	_, older := outputOf(t, tapFrom(t, p, ""))
	s.exec(t, p, `INSERT INTO t VALUES (4, 'four'), (5, 'five')`)
	_, state := outputOf(t, tapFrom(t, p, older))
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(state), "", "  "); err != nil {
		t.Fatal(err)
	}
	edited := func(old, edit string) string {
		if !strings.Contains(state, old) {
			t.Fatalf("the state lacks %s: %s", old, state)
		}
		return strings.Replace(state, old, edit, 1)
	}
	for _, form := range []struct {
		name, content string
		records       int
	}{
		{"one state", state, 1},
		{"an older state", older, 3},
		{"indented", indented.String(), 1},
		{"a target's lines", older + "\n" + state + "\n", 1},
		{"a BOM and CRLF", "\ufeff" + older + "\r\n" + state + "\r\n\r\n", 1},
		{"a whole STATE message", `{"type":"STATE","value":` + state + "}", 1},
		{"a bookmark moved back", edited(`"replication_key_value":5`, `"replication_key_value":2`), 4},
		{"a bookmark removed", edited(`"bookmarks"`, `"former"`), 5},
		{"an empty file", "", 5},
		{"an empty object", "{}", 5},
		{"another tap's state", `{"currently_syncing":null,"bookmarks":{"other":{"lsn":7}}}`, 5},
	} {
		if records, _ := outputOf(t, tapFrom(t, p, form.content)); records != form.records {
			t.Errorf("%s: %d records, want %d", form.name, records, form.records)
		}
	}
	for content, phrase := range map[string]string{
		state[:len(state)/2]:                  "cut short",
		state + "\nlog text\n":                "line 2",
		"[]":                                  "JSON object",
		edited(`"format":2`, `"format":1000`): "Upgrade",
	} {
		if result := tapFrom(t, p, content).MustExit(t, 2, phrase); result.Stdout != "" {
			t.Errorf("a refused state led to output: %s", result.Stdout)
		}
	}
}

func (s Source) exitCodes(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, threeRows)
	stream := func(setting string, value any) replica.Settings {
		return replica.Settings{"streams": replica.Settings{"t": replica.Settings{setting: value}}}
	}
	type misuse struct {
		name   string
		tap    replica.Settings
		args   []string
		phrase string
	}
	misuses := []misuse{
		{name: "an unknown method", tap: replica.Settings{"replication_method": "SOMETIMES"}, phrase: "replication_method"},
		{name: "an unknown table", tap: replica.Settings{"tables": []string{"tt"}}, phrase: "no table matches tt"},
		{name: "an unknown key", tap: stream("key", []string{"nope"}), phrase: `"nope"`},
		{name: "an unknown flag", args: []string{"--nope"}, phrase: "nope"},
		{name: "no such catalog", args: []string{"--catalog", "nope.json"}, phrase: "nope.json"},
		{name: "no such state", args: []string{"--state", "nope.json"}, phrase: "nope.json"},
	}
	if s.MissingDatabase != nil {
		misuses = append(misuses, misuse{name: "a database that does not exist", tap: replica.Settings{"url": s.MissingDatabase(p.Source.URL)}, phrase: "missing"})
	}
	if p.Source.URL != "" {
		misuses = append(misuses, misuse{name: "a URL of another kind", tap: replica.Settings{"url": "other:thing"}, phrase: "url must start with"})
	}
	if s.Documents {
		misuses = append(misuses, misuse{name: "an unknown promotion", tap: promote("some"), phrase: "promote"})
	} else {
		misuses = append(misuses, misuse{name: "an unknown replication key", tap: stream("replication_key", "nope"), phrase: `"nope"`})
	}
	if !s.Log {
		misuses = append(misuses, misuse{name: "no log", tap: replica.Settings{"replication_method": logBased}, phrase: "FULL_TABLE"})
	}
	for _, c := range misuses {
		t.Run(c.name, func(t *testing.T) {
			p.Tap = c.tap
			replica.Start(t, p.TapCommand(t, c.args...)).Wait(t).MustExit(t, 2, c.phrase)
		})
	}
	t.Run("the runner reports the tap's", func(t *testing.T) {
		p.Tap = replica.Settings{"tables": []string{"tt"}}
		if summary := p.Start(t).Wait(t).MustExit(t, 2, "no table matches tt").Summary(t); summary.Status != "failed" {
			t.Errorf("the status is %q", summary.Status)
		}
	})
}

// signals stops a bounded run in the middle of a copy, and then a run that follows.
func (s Source) signals(t *testing.T, p *replica.Pipeline) {
	s.exec(t, p, wideRows)
	p.Tap["replication_method"], p.Tap["workers"] = s.bestMethod(), 1
	tap := startTap(t, p)
	tap.readTo(t, "RECORD")
	tap.terminate(t).MustExit(t, 143)
	// A slot that the tap made on its own is not the runner's to take.
	replica.Start(t, p.TapCommand(t, "teardown")).Wait(t).MustExit(t, 0)

	follower := p.Start(t, "--follow")
	follower.Await(t, func() error { return p.Compare() })
	p.Start(t).Wait(t).MustExit(t, 6)
	if summary := follower.Terminate(t).MustExit(t, 0).Summary(t); summary.Rows != wideRowCount {
		t.Errorf("the summary counts %d rows, want %d", summary.Rows, wideRowCount)
	}
}
