package transport

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"segue/protocol"
)

// material is a certificate or a key, as a path or as PEM text.
type material struct {
	// setting is the name under which the user gave it.
	setting, value string
}

// read never shows the value, which may be a key that was not recognised as one.
func (m material) read() ([]byte, error) {
	if strings.Contains(m.value, "-----BEGIN ") {
		// Environment variables and forms often carry line breaks as \n.
		return []byte(strings.TrimSpace(strings.ReplaceAll(m.value, `\n`, "\n")) + "\n"), nil
	}
	content, err := os.ReadFile(expandHome(m.value))
	if unreadable := (*fs.PathError)(nil); errors.As(err, &unreadable) {
		return nil, protocol.Errorf(protocol.ExitUsage, "%s cannot be read: %w", m.setting, unreadable.Err).
			WithRemedy("Give the path of a PEM file, or the file's text, from -----BEGIN on.")
	}
	return content, err
}

// firstGiven returns the first candidate that has a value.
func firstGiven(candidates ...material) material {
	for _, m := range candidates {
		if m.value != "" {
			return m
		}
	}
	return material{}
}

func expandHome(path string) string {
	rest, found := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
