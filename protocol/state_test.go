package protocol

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLastState(t *testing.T) {
	for content, want := range map[string]string{
		"":                                       "",
		" \r\n":                                  "",
		"null\n":                                 "",
		"\ufeff{\n  \"a\": 9007199254740993\n}":  "{\n  \"a\": 9007199254740993\n}",
		"{\"a\":1}\r\n{\"a\":2}\r\n\r\n":         `{"a":2}`,
		`{"type":"STATE","value":{"a":3}}`:       `{"a":3}`,
		`{"type":"orders","value":{"kept":"x"}}`: `{"type":"orders","value":{"kept":"x"}}`,
	} {
		if got, err := LastState([]byte(content)); err != nil || string(got) != want {
			t.Errorf("LastState(%q) = %q, %v; want %q", content, got, err, want)
		}
	}
	for content, want := range map[string]string{"{\"a\":1}\n{\"a\":": "cut short", "{}\n{oops}": "line 2", "[1]": "object"} {
		if _, err := LastState([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("LastState(%q) fails with %v, want %q", content, err, want)
		}
	}
}

func TestAppendStringRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		var back string
		if err := json.Unmarshal(AppendString(nil, text), &back); err != nil || back != text {
			t.Fatalf("%q came back as %q, %v", text, back, err)
		}
	})
}
