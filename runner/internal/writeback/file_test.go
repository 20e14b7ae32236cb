package writeback

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// run opens a config, has the program write left over it unless that is empty, and returns what the program was given.
func run(t *testing.T, store Store, configured, left string) string {
	t.Helper()
	file, _, err := store.Open(t.TempDir(), []byte(configured))
	if err != nil {
		t.Fatal(err)
	}
	given, err := os.ReadFile(file.Path())
	if err == nil && left != "" {
		err = os.WriteFile(file.Path(), []byte(left), 0o600)
	}
	if err == nil {
		_, err = file.Collect()
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(given)
}

func TestWhichWrittenSettingsApply(t *testing.T) {
	store := Store{filepath.Join(t.TempDir(), "state", "kept")}
	run(t, store, `{"token":"a","size":1}`, `{"token": "b", "size": 1, "access": {"id": 12345678901234567890}}`)
	run(t, store, `{"token":"a","size":1}`, `{"token": "cut`)
	for configured, want := range map[string]string{
		`{"token":"a","size":2}`:               `{"access":{"id":12345678901234567890},"size":2,"token":"b"}`,
		`{"token":"a","access":{"id":"mine"}}`: `{"access":{"id":"mine"},"token":"b"}`,
		`{"token":"other"}`:                    `{"token":"other"}`,
		`{}`:                                   `{}`,
	} {
		if got := run(t, store, configured, ""); got != want {
			t.Errorf("%s is given as %s, want %s", configured, got, want)
		}
	}
}

func TestAProcessThatWritesNothingLeavesAnothersToken(t *testing.T) {
	store := Store{filepath.Join(t.TempDir(), "kept")}
	idle, _, err := store.Open(t.TempDir(), []byte(`{"token":"a"}`))
	if err != nil {
		t.Fatal(err)
	}
	run(t, store, `{"token":"a"}`, `{"token":"b"}`)
	if err := os.WriteFile(idle.Path(), []byte(`{ "token": "a" }`), 0o600); err != nil {
		t.Fatal(err)
	}
	if written, err := idle.Collect(); err != nil || written.Names != nil || run(t, store, `{"token":"a"}`, "") != `{"token":"b"}` {
		t.Errorf("the idle process kept %v, %v", written.Names, err)
	}
}

// FuzzFiles reads its input as the kept file and as a rescued one. Neither may crash a run, or be quoted in its error.
func FuzzFiles(f *testing.F) {
	f.Add(`{"format":1,"settings":[{"path":["token","x"],"value":"Zq7"}]}`, `{} {"token":"a"} {"token":"Zq7"}`)
	f.Add(`{"format":1,"settings":[{"path":[]}]}`, `null null null`)
	f.Add(`Zq7`, `{} {} {"Zq7`)
	f.Fuzz(func(t *testing.T, kept, rescued string) {
		store := Store{filepath.Join(t.TempDir(), "kept")}
		for path, content := range map[string]string{store.Path: kept, store.RescuePath(): rescued} {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if _, _, err := store.Open(t.TempDir(), []byte(`{"token":"a"}`)); err != nil && strings.Contains(err.Error(), "Zq7") {
			t.Error(err)
		}
	})
}
