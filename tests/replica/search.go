package replica

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Search returns an error that says where a text is: in any table or view of the destination, the
// control tables too, or in a file that the pipeline's programs have written. It returns nil if it is nowhere.
func (p *Pipeline) Search(text string) error {
	return errors.Join(p.searchDestination(text), p.searchFiles(text))
}

func (p *Pipeline) searchDestination(text string) error {
	k := kinds[p.Destination.Kind]
	names, err := query(p.Destination, k.tables)
	if err != nil {
		return err
	}
	for _, name := range names {
		rows, err := query(p.Destination, "SELECT * FROM "+k.quote(name[0])+"."+k.quote(name[1]))
		if err != nil {
			return fmt.Errorf("searching %s: %w", name[1], err)
		}
		for _, row := range rows {
			if whole := strings.Join(row, "|"); strings.Contains(strings.ToLower(whole), text) {
				return fmt.Errorf("%q is in the destination's %s: %.2000s", text, name[1], whole)
			}
		}
	}
	return nil
}

// searchFiles looks through the pipeline's folder, which has its state files.
func (p *Pipeline) searchFiles(text string) error {
	return filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if bytes.Contains(bytes.ToLower(content), []byte(text)) {
			return fmt.Errorf("%q is in %s", text, path)
		}
		return err
	})
}
