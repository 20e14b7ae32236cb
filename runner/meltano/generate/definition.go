package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"segue/schemas/settings"
)

// capabilities go by an executable's prefix. Meltano takes them from the definition, never from --about.
var capabilities = map[string][]string{
	"tap":    {"about", "activate-version", "catalog", "discover", "state", "structured-logging"},
	"target": {"about", "activate-version", "hard-delete", "soft-delete", "structured-logging"},
}

type definition struct {
	Name         string    `yaml:"name"`
	Namespace    string    `yaml:"namespace"`
	Variant      string    `yaml:"variant"`
	Executable   string    `yaml:"executable"`
	PipURL       string    `yaml:"pip_url"`
	Capabilities []string  `yaml:"capabilities,flow"`
	Settings     []setting `yaml:"settings"`
}

// setting has a default value only where that is one of Meltano's variables. Meltano passes a default as
// though the user had set it, so a constant would override the same setting under another name.
type setting struct {
	Name        string   `yaml:"name"`
	Kind        string   `yaml:"kind"`
	Value       string   `yaml:"value,omitempty"`
	Sensitive   bool     `yaml:"sensitive,omitempty"`
	Options     []option `yaml:"options,omitempty,flow"`
	Description string   `yaml:"description,omitempty"`
}

type option struct {
	Label string `yaml:"label"`
	Value any    `yaml:"value"`
}

// property is the part of a setting's JSON Schema that Meltano can use.
type property struct {
	Type, Default any
	Description   string
	Secret        bool
	Enum          []any
	Separator     string
	// Meltano is the variable that gives the default under Meltano.
	Meltano string
	// Aliases and Ignored are other variants' names.
	Aliases, Ignored []string
	Properties       map[string]property
}

func define(role, name string) ([]byte, error) {
	schema, err := settings.Load(name)
	if err != nil {
		return nil, err
	}
	text, err := schema.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var root property
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		return nil, fmt.Errorf("settings schema of %s: %w", name, err)
	}
	out := bytes.NewBufferString("# Generated from schemas/settings/" + name + ".json by `go generate ./runner/meltano/generate`. Do not edit.\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = encoder.Encode(definition{
		Name: name, Namespace: strings.ReplaceAll(name, "-", "_"), Variant: "segue", Executable: name, PipURL: "${SEGUE_PIP_URL}",
		Capabilities: capabilities[role], Settings: root.withRefused(root.settings(""), schema.Names()),
	})
	return out.Bytes(), err
}

// settings lists p's properties, and those of nested objects under dotted names.
func (p property) settings(prefix string) []setting {
	var all []setting
	_, takesPassword := p.Properties["password"]
	for _, name := range slices.Sorted(maps.Keys(p.Properties)) {
		child := p.Properties[name]
		if child.Type == "object" && len(child.Properties) > 0 {
			all = append(all, child.settings(prefix+name+".")...)
			continue
		}
		s := setting{Name: prefix + name, Kind: child.kind(), Description: child.Description}
		// A server's URL may hold its password.
		s.Sensitive = child.Secret || takesPassword && strings.HasSuffix(name, "url")
		for _, choice := range child.Enum {
			s.Options = append(s.Options, option{fmt.Sprint(choice), choice})
		}
		if child.Meltano != "" {
			s.Value = "${" + child.Meltano + "}"
		} else if child.Default != nil {
			s.Description += fmt.Sprintf(" Default: %v.", child.Default)
		}
		all = append(all, s)
		for _, alias := range child.Aliases {
			// Not one of Meltano's aliases, which would lose the name by which the value is translated.
			other := setting{Name: prefix + alias, Kind: "string", Sensitive: s.Sensitive, Description: "Another variant's name for " + s.Name + "."}
			if s.Kind == "object" {
				other.Kind = s.Kind
			}
			all = append(all, other)
		}
	}
	return all
}

// withRefused adds the names that stop a run. Meltano reads only declared
// settings from the environment, and would drop a filter or a mask in silence.
func (p property) withRefused(all []setting, names []string) []setting {
	for _, name := range names {
		_, known := p.Properties[name]
		declared := slices.ContainsFunc(all, func(s setting) bool { return strings.ReplaceAll(s.Name, ".", "_") == name })
		if !known && !declared && !slices.Contains(p.Ignored, name) {
			all = append(all, setting{Name: name, Kind: "string", Description: "Not supported. A run that has it stops, and says what to use."})
		}
	}
	return all
}

// kind is string for a setting of several types, since Meltano then passes any value as it is.
func (p property) kind() string {
	switch name, _ := p.Type.(string); {
	case len(p.Enum) > 0:
		return "options"
	case name == "number":
		return "decimal"
	case name == "" || p.Separator != "":
		return "string"
	default:
		return name
	}
}
