package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestURLsDoNotUndoTheGuardsOfTheirSavedFile(t *testing.T) {
	r, source, destination := newShop(t)
	r.segue(0, "sync", source.URL, destination.URL, "--save", "saved.yaml")
	path := filepath.Join(r.dir, "saved.yaml")
	plain, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	runFile := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		r.segue(0, "run", "saved.yaml")
	}
	runFile(strings.Replace(string(plain), "  config:\n", "  config:\n    streams: {main.a: {exclude_columns: [v]}}\n", 1))

	r.segue(2, "sync", source.URL, destination.URL)
	r.segue(2, "sync", source.URL, destination.URL, "--table", "*")
	r.segue(2, "verify", source.URL, destination.URL, "--repair")
	r.segue(0, "state", "reset", source.URL, destination.URL)
	r.segue(2, "sync", source.URL, destination.URL)
	if leaked := destination.Rows(t, "SELECT v FROM a WHERE v IS NOT NULL"); len(leaked) > 0 {
		t.Errorf("the destination has the excluded values %q", leaked)
	}

	runFile(string(plain))
	r.segue(0, "sync", source.URL, destination.URL)
	wantEqual(t, source, destination, "SELECT id, v FROM a ORDER BY id")
}
