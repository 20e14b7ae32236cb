// Package writeback keeps the settings that another maker's tap or target writes back to its
// config file. A single-use refresh token is the usual one: once it is spent, only its successor works.
package writeback

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"segue/protocol"
)

const format = 1

// Store is the file that has one program's written settings. It is made when the first is written.
type Store struct{ Path string }

type stored struct {
	Format   int       `json:"format"`
	Settings []setting `json:"settings"`
}

func (s Store) read() ([]setting, error) {
	content, err := os.ReadFile(s.Path)
	if isAbsent(err) {
		return nil, nil
	}
	var file stored
	if err == nil && (decode(content, &file) != nil || file.Format != format || !wellFormed(file.Settings)) {
		// The decoder's message may quote a token.
		err = fmt.Errorf("%s is corrupt, or from a newer Segue", s.Path)
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot read the settings that were written back: %w", err).
			WithRemedy("Restore the file, or remove it and put a working token in the pipeline's config.")
	}
	return file.Settings, nil
}

// write replaces the file atomically and durably, or removes it if there are no settings.
func (s Store) write(settings []setting) error {
	if len(settings) == 0 {
		if err := os.Remove(s.Path); !isAbsent(err) {
			return err
		}
		return nil
	}
	content, err := json.MarshalIndent(stored{format, settings}, "", "  ")
	if err != nil {
		return err
	}
	dir := filepath.Dir(s.Path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(s.Path, append(content, '\n'), 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
}

// keep adds written settings to those in the file that still apply under the configured ones.
func (s Store) keep(written []setting, configured digests) error {
	kept, err := s.read()
	if err != nil {
		return err
	}
	return s.write(overlay(applicable(kept, configured), written))
}

// RescuePath is where RescueScript leaves what a killed runner had not yet kept.
func (s Store) RescuePath() string { return s.Path + ".rescued" }

// recover keeps the settings in a rescued file, and removes it.
func (s Store) recover() error {
	content, err := os.ReadFile(s.RescuePath())
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return protocol.Errorf(protocol.ExitUsage, "cannot read the settings that were written back: %w", err)
	}
	var (
		configured digests
		seen, left map[string]any
	)
	// A program that was killed in the middle of a write has left nothing to keep.
	if decode(content, &configured, &seen, &left) == nil {
		if err := s.keep(changes(seen, left, configured), configured); err != nil {
			return err
		}
	}
	if err := os.Remove(s.RescuePath()); !isAbsent(err) {
		return err
	}
	return nil
}

// decode reads one JSON value after another, and keeps the digits of numbers.
func decode(content []byte, values ...any) error {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	for _, value := range values {
		if err := decoder.Decode(value); err != nil {
			return err
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
