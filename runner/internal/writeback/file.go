package writeback

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
)

// The files in a process's private directory. RescueScript names them too.
const (
	configName = "config.json"
	// seenName has the config as it was when its changes were last kept.
	seenName = "config.seen"
	// digestsName has the digests of the configured values.
	digestsName = "config.digests"
)

// RescueScript is for a shell that outlives a killed runner. If the config in the directory $1 has
// changes that were not yet kept, it saves them as $2, the store's RescuePath, for the next Open.
const RescueScript = `[ -z "$2" ] || cmp -s "$1/config.json" "$1/config.seen" || (mkdir -p "${2%/*}" && umask 077 &&
cat "$1/config.digests" "$1/config.seen" "$1/config.json" >"$2.new" && mv "$2.new" "$2")`

// File is the config file of one process. Its methods may be called concurrently.
type File struct {
	store      Store
	dir        string
	configured digests

	mu   sync.Mutex
	seen []byte
}

// Written is settings that a program has written.
type Written struct {
	// Names are their dotted paths.
	Names []string
	// Config holds them alone.
	Config map[string]any
}

func writtenOf(settings []setting) Written {
	w := Written{Config: map[string]any{}}
	for _, s := range settings {
		w.Names = append(w.Names, strings.Join(s.Path, "."))
		s.apply(w.Config)
	}
	return w
}

// Open writes a config file in dir, which must be private: the configured JSON, with the kept settings
// that still apply. It returns those too.
func (s Store) Open(dir string, configured []byte) (*File, Written, error) {
	var config map[string]any
	if err := decode(configured, &config); err != nil {
		return nil, Written{}, err
	}
	if err := s.recover(); err != nil {
		return nil, Written{}, err
	}
	kept, err := s.read()
	if err != nil {
		return nil, Written{}, err
	}
	f := &File{store: s, dir: dir, configured: digestsOf(config)}
	kept = applicable(kept, f.configured)
	for _, setting := range kept {
		setting.apply(config)
	}
	if f.seen, err = json.Marshal(config); err != nil {
		return nil, Written{}, err
	}
	digestsText, err := json.Marshal(f.configured)
	return f, writtenOf(kept), errors.Join(err,
		os.WriteFile(filepath.Join(dir, digestsName), digestsText, 0o600),
		os.WriteFile(filepath.Join(dir, seenName), f.seen, 0o600),
		os.WriteFile(f.Path(), f.seen, 0o600))
}

// Path is what the program takes as --config.
func (f *File) Path() string { return filepath.Join(f.dir, configName) }

// Collect keeps what the program has written since the last call that succeeded, and returns it even if it cannot be kept.
func (f *File) Collect() (Written, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var seen, left map[string]any
	content, err := os.ReadFile(f.Path())
	if err != nil || bytes.Equal(content, f.seen) || decode(content, &left) != nil || decode(f.seen, &seen) != nil {
		return Written{}, nil //nolint:nilerr // A file that is missing or cut short is being rewritten.
	}
	written := changes(seen, left, f.configured)
	if len(written) > 0 {
		if err := f.store.keep(written, f.configured); err != nil {
			return writtenOf(written), err
		}
	}
	f.seen = content
	// If this fails, a kill only has the same settings kept a second time.
	_ = renameio.WriteFile(filepath.Join(f.dir, seenName), content, 0o600, renameio.WithTempDir(f.dir))
	return writtenOf(written), nil
}

// Prune forgets the kept settings whose configured values have changed. It is for after the program
// has succeeded, so that one run with a wrong variable does not cost the only token that works.
func (f *File) Prune() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	kept, err := f.store.read()
	if current := applicable(kept, f.configured); len(current) < len(kept) {
		return f.store.write(current)
	}
	return err
}
