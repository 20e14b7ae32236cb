// Package settings holds the JSON Schema of each executable's settings, and resolves a user's values by it.
// It is not part of the public API.
package settings

import (
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"segue/schemas/internal/decoded"
)

//go:embed *.json
var embedded embed.FS

// Schema is the JSON Schema of one executable's settings. Some keywords are ours:
// "secret" keeps a value out of logs, "refused" gives the reason why a setting of another
// Singer variant stops the run rather than being ignored, and "variants" has their other names.
// "meltano" names the variable of Meltano's that is the setting's default in the plugin's definition.
type Schema struct {
	root keywords
}

// keywords is one decoded schema object.
type keywords map[string]any

func (s keywords) child(key string) keywords {
	child, _ := s[key].(map[string]any)
	return child
}

func (s keywords) text(key string) string {
	text, _ := s[key].(string)
	return text
}

// Load returns the schema of the named executable, with its $ref and allOf flattened.
func Load(executable string) (*Schema, error) {
	root, err := loadNode(executable + ".json")
	if err != nil {
		return nil, fmt.Errorf("settings schema of %s: %w", executable, err)
	}
	return &Schema{root: root}, nil
}

// loadNode loads "file" or "file#/path/to/node".
func loadNode(ref string) (keywords, error) {
	file, pointer, _ := strings.Cut(ref, "#")
	text, err := embedded.ReadFile(file)
	if err != nil {
		return nil, err
	}
	document, err := decoded.Parse(text)
	if err != nil {
		return nil, err
	}
	node, ok := decoded.LookUp(document, pointer).(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s is not a schema", ref)
	}
	return flatten(node)
}

// flatten merges what node refers to into it. Its own keywords win.
func flatten(node keywords) (keywords, error) {
	flat := map[string]any{}
	parts, _ := node["allOf"].([]any)
	for _, part := range append(parts, map[string]any(node)) {
		part, _ := part.(map[string]any)
		if ref, ok := part["$ref"].(string); ok {
			target, err := loadNode(ref)
			if err != nil {
				return nil, err
			}
			mergeObjects(flat, target)
		}
		mergeObjects(flat, part)
	}
	delete(flat, "allOf")
	delete(flat, "$ref")
	return flat, nil
}

func mergeObjects(into, from map[string]any) {
	for key, value := range from {
		older, wasObject := into[key].(map[string]any)
		if newer, isObject := value.(map[string]any); wasObject && isObject {
			mergeObjects(older, newer)
		} else {
			into[key] = value
		}
	}
}

func (s keywords) names() []string { return slices.Sorted(maps.Keys(s.child("properties"))) }

// supported returns a copy of s without its refused settings, and with a summary of its variants.
func (s keywords) supported() map[string]any {
	kept := map[string]any{}
	for key, value := range s {
		if child := s.child(key); child == nil {
			kept[key] = value
		} else if child.text("refused") == "" {
			kept[key] = child.supported()
		}
	}
	s.summariseVariants(kept)
	return kept
}

// Names returns the top-level settings, the refused ones and other variants' included, sorted.
func (s *Schema) Names() []string {
	names := slices.AppendSeq(s.root.names(), maps.Keys(s.root.variants()))
	slices.Sort(names)
	return names
}

// MarshalJSON returns the schema of the settings that can be used.
func (s *Schema) MarshalJSON() ([]byte, error) { return json.Marshal(s.root.supported()) }

// Markdown returns a table of the settings that can be used.
func (s *Schema) Markdown() string {
	var table strings.Builder
	table.WriteString("| Setting | Type | Default | Meaning |\n|---|---|---|---|\n")
	supported := keywords(s.root.supported())
	supported.writeRows(&table, "")
	if ignored := supported.listed("ignored", "Accepted from other variants, with no effect:"); ignored != "" {
		fmt.Fprintf(&table, "\n%s\n", ignored)
	}
	return table.String()
}

func (s keywords) writeRows(table *strings.Builder, prefix string) {
	for _, name := range s.names() {
		property := s.child("properties").child(name)
		kind, fallback := property.text("type"), ""
		if choices, ok := property["enum"].([]any); ok {
			kind = "`" + strings.Join(decoded.Strings(choices), "`, `") + "`"
		}
		if value, ok := property["default"]; ok {
			fallback = fmt.Sprintf("`%v`", value)
		}
		fmt.Fprintf(table, "| `%s%s` | %s | %s | %s |\n", prefix, name, kind, fallback, property.text("description")+property.listed("aliases", " Also:"))
		property.writeRows(table, prefix+name+".")
		property.child("additionalProperties").writeRows(table, prefix+name+".*.")
	}
}
