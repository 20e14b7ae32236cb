package pipeline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"

	"segue/protocol"
	"segue/schemas/spelling"
)

// Load reads a pipeline file. Its errors give the file and line, and never a value.
func Load(path string) (*Pipeline, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot read the pipeline: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	d := &document{path: path, dir: dir}
	root := d.parse(text)
	if d.err != nil {
		return nil, d.err
	}
	top := d.section(root, "the pipeline", "name", "tap", "target", "state", "notify")
	p := d.pipeline(top)
	if d.err != nil {
		return nil, d.err
	}
	if d.connectors(p, root, top); d.err != nil {
		return nil, &Broken{Pipeline: p, Err: d.err}
	}
	return p, nil
}

// Broken is a mistake in a file's tap or target. The rest of Pipeline is sound, so a notice of it can be sent.
type Broken struct {
	Pipeline *Pipeline
	Err      error
}

func (b *Broken) Error() string { return b.Err.Error() }

func (b *Broken) Unwrap() error { return b.Err }

// pipeline reads all but the tap and the target.
func (d *document) pipeline(top map[string]*yaml.Node) *Pipeline {
	p := &Pipeline{Name: d.text(top["name"], "name"), Path: filepath.Join(d.dir, filepath.Base(d.path)), Arguments: []string{d.path}}
	if p.Name == "" {
		p.Name = strings.TrimSuffix(filepath.Base(d.path), filepath.Ext(d.path))
	}
	p.StatePath = statePath(filepath.Join(d.dir, ".segue"), p.Name)
	switch state := d.text(top["state"], "state"); {
	case IsURL(state):
		p.StateKeeper = d.stateKeeper(top["state"], state, p.Name)
	case state != "":
		p.StatePath = resolve(d.dir, state)
	}
	if top["notify"] != nil {
		p.Notify = d.notify(top["notify"])
	}
	return p
}

func (d *document) stateKeeper(at *yaml.Node, url, pipeline string) *Connector {
	if name, found := strings.CutPrefix(url, "env:"); found {
		url = os.Getenv(name)
	}
	e, err := parseEndpoint("state", url)
	if err != nil || !slices.Contains(destinationSystems, e.system) {
		d.fail(at, "Give a file's path, or a postgres://, mysql:// or sqlite: URL with any symbols in its password percent-encoded.",
			"state is not the URL of a database that can keep it")
		return nil
	}
	// Under the pipeline's own name, one of our targets there would take this state for that of its tables.
	config := map[string]any{"url": url, "name": "state of " + pipeline}
	return &Connector{Command: []string{"target-" + e.system}, Config: config, Dir: d.dir, MustBeOurs: true}
}

func (d *document) connectors(p *Pipeline, root *yaml.Node, top map[string]*yaml.Node) {
	for _, role := range []string{"tap", "target"} {
		if top[role] == nil {
			d.fail(root, "Add it, with a command and a config.", "the pipeline has no %s", role)
			return
		}
	}
	tap := d.section(top["tap"], "tap", "command", "config", "catalog", "properties")
	p.Tap = d.connector(top["tap"], "tap", tap)
	p.Catalog = d.catalog(tap)
	p.Target = d.connector(top["target"], "target", d.section(top["target"], "target", "command", "config"))
	p.Tap.WrittenPath, p.Target.WrittenPath = p.StatePath+".tap-settings", p.StatePath+".target-settings"
}

func (d *document) connector(at *yaml.Node, role string, keys map[string]*yaml.Node) Connector {
	d.variables = nil
	c := Connector{Command: d.command(keys["command"]), Config: map[string]any{}, Dir: d.dir}
	if len(c.Command) == 0 || c.Command[0] == "" {
		d.fail(at, "Add one, such as `command: "+role+"-postgres`.", "%s has no command", role)
	}
	if node := keys["config"]; node != nil {
		config, isMapping := d.value(node).(map[string]any)
		if !isMapping {
			d.fail(node, "Write each setting on its own indented line, as `key: value`.",
				"%s's config must be a mapping of settings", role)
		}
		c.Config = config
	}
	c.Variables = d.variables
	return c
}

func (d *document) command(node *yaml.Node) []string {
	if node == nil {
		return nil
	}
	var words []string
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			words = append(words, d.text(dereference(item), "each part of a command"))
		}
		return words
	}
	// Split first, so that a space or quote in a variable's value stays in its word.
	parser := shellwords.NewParser()
	words, err := parser.Parse(node.Value)
	if err != nil || parser.Position >= 0 {
		d.fail(node, `No shell runs it. For pipes or redirection, write [sh, -c, '…', sh].`,
			"command has an unclosed quote or a shell operator")
	}
	for i, word := range words {
		words[i] = d.expand(node, word)
	}
	return words
}

// catalog returns the arguments for a catalog file. Older taps take it as --properties.
func (d *document) catalog(tap map[string]*yaml.Node) (arguments []string) {
	for _, key := range []string{"catalog", "properties"} {
		if tap[key] == nil {
			continue
		}
		path := resolve(d.dir, d.text(tap[key], key))
		if _, err := os.Stat(path); err != nil {
			d.fail(tap[key], "A relative path starts at the pipeline file.", "%s: %v", key, err)
		}
		arguments = append(arguments, "--"+key, path)
	}
	return arguments
}

// section returns a mapping's entries, leaving out empty ones, and refuses unknown keys.
func (d *document) section(node *yaml.Node, name string, known ...string) map[string]*yaml.Node {
	if node.Kind != yaml.MappingNode {
		d.fail(node, "It takes "+strings.Join(known, ", ")+", each written as `key: value`.", "%s must be a mapping", name)
		return nil
	}
	values := map[string]*yaml.Node{}
	for _, e := range d.entries(node) {
		if !slices.Contains(known, e.key.Value) {
			d.fail(e.key, suggest(e.key.Value, known), "unknown key %q in %s", e.key.Value, name)
		}
		// Without its catalog, a tap sends every table and column.
		if (e.key.Value == "catalog" || e.key.Value == "properties") && (e.value.Tag == "!!null" || d.text(e.value, e.key.Value) == "") {
			d.fail(e.key, "Give the catalog's path, or remove the line.", "%s is empty", e.key.Value)
		}
		if e.value.Tag != "!!null" {
			values[e.key.Value] = e.value
		}
	}
	return values
}

func suggest(key string, known []string) string {
	if nearest, found := spelling.Nearest(key, known); found {
		return `Did you mean "` + nearest + `"?`
	}
	return "The keys here are " + strings.Join(known, ", ") + ". A tap's or target's own settings go under its config."
}
