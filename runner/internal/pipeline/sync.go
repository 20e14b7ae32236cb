package pipeline

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"segue/protocol"
	"segue/protocol/supervision"
)

// Sync is a pipeline given on the command line.
type Sync struct {
	SourceURL, TargetURL string
	// Tables are globs; none means every table.
	Tables []string
	// Method is "full", "incremental", "log", or "" for full.
	Method     string
	HardDelete bool
	// Name replaces the name that is derived from the URLs and tables.
	Name string
	// Continues replaces the derived name too. It is that of a pipeline which these arguments were found to mean.
	Continues string
}

var methods = map[string]string{"": "FULL_TABLE", "full": "FULL_TABLE", "incremental": "INCREMENTAL", "log": "LOG_BASED"}

// Pipeline returns the pipeline that the arguments describe.
func (s Sync) Pipeline() (*Pipeline, error) {
	source, target, err := s.endpoints()
	if err != nil {
		return nil, err
	}
	p := &Pipeline{Name: s.name(source, target), Arguments: []string{source.argument, target.argument}}
	p.Sync, p.Unnamed = new(s.Options()), s.Name == ""
	p.Tap = Connector{Command: []string{"tap-" + source.system}, Config: s.tapConfig(source.url, s.Tables), MustBeOurs: true}
	p.Target = Connector{Command: []string{"target-" + target.system}, Config: s.targetConfig(target.url), MustBeOurs: true}
	for _, table := range s.Tables {
		p.Arguments = append(p.Arguments, "--table", table)
	}
	if s.Name != "" {
		p.Arguments = append(p.Arguments, "--name", s.Name)
	}
	// The destination holds the state; this copy, and its lock, do not depend on the directory.
	if cache, err := os.UserCacheDir(); err == nil {
		p.StatePath = statePath(filepath.Join(cache, "segue", "state"), p.Name)
	} else if p.StatePath, err = filepath.Abs(statePath(".segue", p.Name)); err != nil {
		return nil, err
	}
	return p, nil
}

// Options returns the flags as a destination remembers them.
func (s Sync) Options() supervision.SyncOptions {
	return supervision.SyncOptions{
		Tables: slices.Compact(slices.Sorted(slices.Values(s.Tables))), Method: cmp.Or(strings.ToLower(s.Method), "full"), HardDelete: s.HardDelete,
	}
}

// OfSource returns a pipeline that has only a tap, for questions about a source as a whole.
func OfSource(url string) (*Pipeline, error) {
	source, err := parseEndpoint("source", url)
	if err != nil {
		return nil, err
	}
	tap := Connector{Command: []string{"tap-" + source.system}, Config: map[string]any{"url": source.url}, MustBeOurs: true}
	return &Pipeline{Name: "default", Tap: tap}, nil
}

func (s Sync) endpoints() (source, target *endpoint, err error) {
	if methods[strings.ToLower(s.Method)] == "" {
		return nil, nil, protocol.Errorf(protocol.ExitUsage, "unknown --method %q", s.Method).
			WithRemedy("Use full, incremental or log.")
	}
	if source, err = parseEndpoint("source", s.SourceURL); err != nil {
		return nil, nil, err
	}
	if target, err = parseEndpoint("target", s.TargetURL); err == nil && !slices.Contains(destinationSystems, target.system) {
		err = protocol.Errorf(protocol.ExitUsage, "Segue reads from %s, but cannot write to it", target.system).
			WithRemedy("The source comes first. The target is a postgres://, mysql://, mariadb:// or sqlite: URL.")
	}
	return source, target, err
}

// name must never change for the same arguments: slots and stored states are found by it.
func (s Sync) name(source, target *endpoint) string {
	hash := sha256.New()
	for _, e := range []*endpoint{source, target} {
		_, place, _ := strings.Cut(e.identity, ":")
		fmt.Fprintf(hash, "%s:%s\x00", e.system, place)
	}
	fmt.Fprint(hash, strings.Join(s.Options().Tables, "\x00"))
	return cmp.Or(s.Name, s.Continues, fmt.Sprintf("sync_%x", hash.Sum(nil)[:6]))
}

var derivedName = regexp.MustCompile(`^sync_[0-9a-f]{12}$`)

// IsDerivedName reports whether a pipeline's name is of the kind that sync derives.
func IsDerivedName(name string) bool { return derivedName.MatchString(name) }

func (s Sync) tapConfig(url string, tables []string) map[string]any {
	config := map[string]any{"url": url, "replication_method": methods[strings.ToLower(s.Method)]}
	if config["replication_method"] == methods["incremental"] {
		config["propose_keys"] = true
	}
	if len(tables) > 0 {
		config["tables"] = tables
	}
	return config
}

func (s Sync) targetConfig(url string) map[string]any {
	return map[string]any{"url": url, "hard_delete": s.HardDelete}
}

// Save writes the same pipeline, under the same name, as a file. Environment variables
// stand in for passwords, and it returns their names. It never replaces a file that differs.
func (s Sync) Save(path string) (variables []string, err error) {
	source, target, err := s.endpoints()
	if err != nil {
		return nil, err
	}
	tables := make([]string, len(s.Tables))
	for i, table := range s.Tables {
		tables[i] = escapeVariables(table)
	}
	type connector struct {
		Command string
		Config  map[string]any
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = encoder.Encode(struct {
		Name        string
		Tap, Target connector
	}{
		escapeVariables(s.name(source, target)),
		connector{"tap-" + source.system, s.tapConfig(source.saved, tables)},
		connector{"target-" + target.system, s.targetConfig(target.saved)},
	})
	if err = errors.Join(err, encoder.Close()); err != nil {
		return nil, err
	}
	switch existing, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(existing) == 0:
		if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
			return nil, protocol.Errorf(protocol.ExitUsage, "cannot save the pipeline: %w", err)
		}
	case !bytes.Equal(existing, text.Bytes()):
		return nil, protocol.Errorf(protocol.ExitUsage, "%s exists, and is not this pipeline", path).
			WithRemedy("Remove it, or give --save another path.")
	}
	return slices.Compact(slices.Concat(source.variables, target.variables)), nil
}
