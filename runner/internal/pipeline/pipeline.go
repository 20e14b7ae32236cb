// Package pipeline describes what to run: from a YAML file, or from two URLs.
package pipeline

import (
	"net/url"
	"path/filepath"
	"strings"

	"segue/protocol/supervision"
)

// Pipeline is a tap, a target and a place for their state.
type Pipeline struct {
	Name        string
	Tap, Target Connector
	// Catalog is the tap's catalog flag and its absolute path, or nil.
	Catalog []string
	// Path is that of the pipeline's file, if it has one. It and StatePath are absolute.
	Path      string
	StatePath string
	// StateKeeper, if set, is the target of ours whose database has the state in place of the file.
	StateKeeper *Connector
	// Arguments name this pipeline on a command line. They hold no password.
	Arguments []string
	Notify    Notify
	// Sync is set for a pipeline that is given as two URLs, and Unnamed if it has no --name.
	Sync    *supervision.SyncOptions
	Unnamed bool
}

// Connector is a tap or a target, with its settings.
type Connector struct {
	Command []string
	// Config is never nil. Its numbers are json.Number.
	Config map[string]any
	// Dir is where the command runs, so relative paths in Config start there.
	Dir string
	// MustBeOurs is set where Segue wrote Config, which another program of that name would misread.
	MustBeOurs bool
	// Variables are the values of the environment variables in Command and Config.
	Variables []string
	// WrittenPath is the file beside the state that keeps what another maker's program writes back to its config.
	WrittenPath string
}

// CommandLine returns the shell command that applies verb, such as "teardown", to the pipeline.
func (p *Pipeline) CommandLine(verb string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@"
	words := []string{"segue", verb}
	for _, word := range p.Arguments {
		if strings.Trim(word, plain) != "" {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// Stages reports whether the target's settings can open a migration window.
func (p *Pipeline) Stages() bool {
	return p.Target.Config["schema_changes"] == "staged" || p.Target.Config["migrations"] != nil
}

func statePath(dir, name string) string {
	return filepath.Join(dir, url.PathEscape(name)+".json")
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
