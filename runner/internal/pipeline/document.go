package pipeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"segue/protocol"
)

// document turns YAML nodes into values. It keeps the first mistake in err, and
// returns zero values for what is wrong, so that callers check once.
type document struct {
	path, dir string
	err       error
	// variables are the values that expand has put in.
	variables []string
}

var (
	yamlProblem = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?([^\n]*)`)
	// These problems quote the text that they are about, which may be a password.
	quotedValue = regexp.MustCompile("'[^']{2,}'|`.*`|(?:map\\[|\\[\\]).*")
	// pasted finds what comes along from web pages and editors, and is hard to see.
	pasted    = regexp.MustCompile("(?m)^ *[\t\u00a0]|:\u00a0|^```")
	variable  = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	reference = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}$`)
)

func (d *document) fail(at *yaml.Node, remedy, format string, args ...any) {
	if d.err == nil {
		d.err = protocol.Errorf(protocol.ExitUsage, "%s:%d: %s", d.path, at.Line, fmt.Sprintf(format, args...)).
			WithRemedy("%s", remedy)
	}
}

// parse returns the root node.
func (d *document) parse(text []byte) *yaml.Node {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		var content any
		err := decoder.Decode(&next)
		if err == nil {
			// Only a full decoding finds repeated keys and aliases that contain themselves.
			err = next.Decode(&content)
		}
		switch {
		case errors.Is(err, io.EOF):
			if root == nil {
				d.fail(&yaml.Node{Line: 1}, "It needs a tap and a target.", "the pipeline is empty")
			}
			return root
		case err != nil:
			d.failSyntax(text, err)
			return nil
		case content == nil:
		case root != nil:
			d.fail(&next, "Keep one pipeline in each file.", "a second YAML document")
			return nil
		default:
			root = next.Content[0]
		}
	}
}

func (d *document) failSyntax(text []byte, err error) {
	place, problem := d.path, err.Error()
	if match := yamlProblem.FindStringSubmatch(problem); match != nil {
		if problem = match[2]; match[1] != "" {
			place += ":" + match[1]
		}
	}
	remedy := `Check the indentation. Quote a value that starts with a symbol such as * or @, and "${VAR}" inside { } or [ ].`
	if at := pasted.FindIndex(text); at != nil {
		remedy = fmt.Sprintf("Line %d has a tab, a non-breaking space or a Markdown fence, which YAML does not take there.",
			bytes.Count(text[:at[0]], []byte("\n"))+1)
	}
	d.err = protocol.Errorf(protocol.ExitUsage, "%s: invalid YAML: %s", place, quotedValue.ReplaceAllString(problem, "…")).
		WithRemedy("%s", remedy)
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping with `<<` merged in. A later entry overrides an earlier one.
func (d *document) entries(mapping *yaml.Node) []entry {
	var merged, own []entry
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := dereference(mapping.Content[i]), dereference(mapping.Content[i+1])
		switch {
		case key.Tag != "!!merge":
			own = append(own, entry{key, value})
		case value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(d.entries(dereference(source)), merged...)
			}
		default:
			merged = d.entries(value)
		}
	}
	return append(merged, own...)
}

func dereference(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// value converts a node for encoding as JSON. Numbers and dates keep their digits.
func (d *document) value(node *yaml.Node) any {
	switch node = dereference(node); node.Tag {
	case "!!map":
		object := map[string]any{}
		for _, e := range d.entries(node) {
			if object[e.key.Value] = d.value(e.value); isBarePassword(e) {
				object[e.key.Value] = e.value.Value
			}
		}
		return object
	case "!!seq":
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = d.value(item)
		}
		return list
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(node.Value, "true")
	case "!!int", "!!float":
		// What JSON would not take as a number, such as 007, is more likely a code than octal.
		if digits := strings.ReplaceAll(node.Value, "_", ""); json.Valid([]byte(digits)) {
			return json.Number(digits)
		}
		return node.Value
	case "!!str", "!!timestamp":
		return d.expandSetting(node, node.Value)
	default:
		d.fail(node, "Put the value in quotes.", "a value that starts with ! is a YAML tag")
		return nil
	}
}

// text returns a scalar as it was typed, with variables expanded, or "" for no node.
func (d *document) text(node *yaml.Node, name string) string {
	if node == nil {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		d.fail(node, "Write it as one value, with no list or mapping.", "%s must be text", name)
	}
	return d.expandSetting(node, node.Value)
}

// expand replaces each ${VAR}. It runs after parsing, so a variable may hold any character.
func (d *document) expand(at *yaml.Node, text string) string {
	return variable.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$${" {
			return "${"
		}
		match := reference.FindStringSubmatch(found)
		if match == nil {
			d.fail(at, "Write ${NAME} for an environment variable, or $${ for the characters themselves.",
				"a malformed ${…}")
			return ""
		}
		value, set := os.LookupEnv(match[1])
		if !set {
			d.fail(at, "Export it before running segue.", "the environment variable %s is not set", match[1])
		}
		d.variables = append(d.variables, value)
		return value
	})
}
