package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"segue/schemas/settings"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generated()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run go generate ./runner/meltano/generate", filepath.Base(path))
		}
	}
	present, _ := filepath.Glob(filepath.Join(definitionsDir, "*.yml"))
	for _, path := range present {
		if files[path] == nil {
			t.Errorf("%s has no settings schema: remove it", filepath.Base(path))
		}
	}
}

func TestSettingsOfADefinition(t *testing.T) {
	text, err := define("tap", "tap-postgres")
	var d definition
	if err == nil {
		err = yaml.Unmarshal(text, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []setting{
		{Name: "url", Kind: "string", Sensitive: true},
		{Name: "password", Kind: "string", Sensitive: true},
		{Name: "ssh_tunnel.private_key", Kind: "string", Sensitive: true},
		{Name: "ssh_tunnel.port", Kind: "integer"},
		{Name: "replication_method", Kind: "options"},
		{Name: "streams", Kind: "object"},
		{Name: "sqlalchemy_url", Kind: "string", Sensitive: true},
		{Name: "stream_maps", Kind: "string"},
	} {
		if !slices.ContainsFunc(d.Settings, func(s setting) bool {
			return s.Name == want.Name && s.Kind == want.Kind && s.Sensitive == want.Sensitive
		}) {
			t.Errorf("no setting is like %+v", want)
		}
	}
}

func TestOnlyTheNameAndAPostgresSchemaHaveDefaults(t *testing.T) {
	const name = "name: ${MELTANO_EXTRACTOR_NAME}"
	for program, want := range map[string][]string{
		"tap-postgres": {name}, "target-postgres": {name, "schema: ${MELTANO_EXTRACT__LOAD_SCHEMA}"}, "target-mysql": {name}, "target-sqlite": {name},
	} {
		role, _, _ := strings.Cut(program, "-")
		text, err := define(role, program)
		var d definition
		if err == nil {
			err = yaml.Unmarshal(text, &d)
		}
		var got []string
		for _, s := range d.Settings {
			if s.Value != "" {
				got = append(got, s.Name+": "+s.Value)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s has the defaults %q (%v), want %q", program, got, err, want)
		}
	}
}

// The reference reads the schemas by itself, so it is held against the names that the programs accept.
func TestReferenceHasEveryName(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(schemasDir, "ta*-*.json"))
	if len(paths) == 0 {
		t.Fatal("there are no schemas")
	}
	for _, path := range paths {
		program := strings.TrimSuffix(filepath.Base(path), ".json")
		page, err := reference([]string{program})
		if err != nil {
			t.Fatal(err)
		}
		schema, err := settings.Load(program)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range schema.Names() {
			if !bytes.Contains(page, []byte("`"+name+"`")) {
				t.Errorf("%s takes %s, which the reference lacks", program, name)
			}
		}
	}
}
