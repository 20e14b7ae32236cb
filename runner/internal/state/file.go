// Package state keeps a pipeline's Singer state in a file, and edits its bookmarks.
package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"segue/protocol"
)

// lockWait covers a run that was killed a moment ago and is still being torn down.
const lockWait = 2 * time.Second

// File is a locked state file. It holds a bare Singer state, which any tap takes as --state.
type File struct {
	path         string
	lock         *flock.Flock
	keptPrevious bool
}

// Lock takes the pipeline's lock, which lasts until Close or the end of the process.
func Lock(ctx context.Context, path string) (*File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(path + ".lock")
	brief, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	switch locked, err := lock.TryLockContext(brief, 20*time.Millisecond); {
	case locked:
		return &File{path: path, lock: lock}, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case brief.Err() != nil:
		return nil, protocol.Errorf(protocol.ExitLocked, "another run holds this pipeline (%s is locked)", lock.Path()).
			WithRemedy("Wait for it to end, or stop it. The lock goes when its process does.")
	default:
		return nil, unwritable(err)
	}
}

func unwritable(err error) error {
	return protocol.Errorf(protocol.ExitUsage, "cannot keep a state file: %w", err).
		WithRemedy("Set the pipeline's `state` to a path that this user can write.")
}

// Close releases the lock.
func (f *File) Close() error { return f.lock.Close() }

// Read returns the state at path, or nil if there is none. It needs no lock.
func Read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot read the state: %w", err)
	}
	if text, err = objectInFile(text); err != nil {
		remedy := "Run `segue state reset` to start over"
		if _, err := os.Stat(previous(path)); err == nil {
			remedy += ", or restore " + previous(path)
		}
		return nil, protocol.Errorf(protocol.ExitUsage, "the state in %s is corrupt: %w", path, err).WithRemedy("%s.", remedy)
	}
	return bytes.TrimSpace(text), nil
}

// Write replaces the state atomically and durably; nil removes it. The state from before
// the first Write stays beside it, with ".previous" after its name.
func (f *File) Write(state []byte) error {
	if err := f.keepPrevious(); err != nil {
		return fmt.Errorf("keeping the previous state: %w", err)
	}
	if err := replace(f.path, state); err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	return nil
}

func (f *File) keepPrevious() error {
	if f.keptPrevious {
		return nil
	}
	f.keptPrevious = true
	// A corrupt state must not displace a good one.
	if old, _ := Read(f.path); old != nil {
		return replace(previous(f.path), old)
	}
	return nil
}

// EverWritten reports whether path has a state, or had one before it was reset.
func EverWritten(path string) bool {
	_, now := os.Stat(path)
	_, before := os.Stat(previous(path))
	return !errors.Is(now, fs.ErrNotExist) || !errors.Is(before, fs.ErrNotExist)
}

func previous(path string) string { return path + ".previous" }

func replace(path string, state []byte) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if state != nil {
		err = renameio.WriteFile(path, fmt.Appendf(nil, "%s\n", state), 0o600, renameio.WithTempDir(dir.Name()))
	} else if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// The tap is told next that it may discard its log, so the rename must survive a power cut.
	return dir.Sync()
}
