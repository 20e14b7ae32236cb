package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
)

// fileTraits tell a database file from another, since nothing inside a SQLite database names it.
type fileTraits struct {
	// ID is the file system's, and survives a rename.
	ID string `json:"id"`
	// Changes and SchemaChanges are the header's counters, which fall only if other content is written over the file.
	Changes       uint32 `json:"changes"`
	SchemaChanges uint32 `json:"schema_changes"`
}

// The places of the counters in the file's header.
const changesOffset, schemaChangesOffset = 24, 40

// readFileTraits must not be called while the process has the database open: closing any descriptor of a file drops all locks on it.
func readFileTraits(path string) (traits fileTraits, err error) {
	file, err := os.Open(path)
	if err != nil {
		return traits, err
	}
	defer file.Close()
	var header [schemaChangesOffset + 4]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return traits, err
	}
	traits.Changes, traits.SchemaChanges = binary.BigEndian.Uint32(header[changesOffset:]), binary.BigEndian.Uint32(header[schemaChangesOffset:])
	traits.ID, err = fileID(file)
	return traits, err
}

// Recognize knows a file that was renamed by its id, and one that was copied or restored by its rows.
func (s *source) Recognize(_ context.Context, saved capture.SavedSource) (verdict capture.Verdict, err error) {
	s.reopen()
	if s.file, err = readFileTraits(s.path); err != nil {
		return verdict, err
	}
	var was fileTraits
	hasTraits := json.Unmarshal([]byte(saved.Traits), &was) == nil
	rewound := s.file.Changes < was.Changes || s.file.SchemaChanges < was.SchemaChanges
	switch samePath := saved.Server == s.path; {
	case samePath && !hasTraits, was.ID == s.file.ID && !rewound:
		return capture.Verdict{Kinship: capture.Identical}, nil
	case samePath:
		verdict = capture.Verdict{Kinship: capture.Identical, Doubt: capture.DoubtUnlessSameRows, Change: "another file has taken the place of " + s.path}
		if rewound {
			verdict.Kinship = capture.Descended
		}
		return verdict, nil
	}
	// With no rows to compare, only the absence of the former file speaks for a move.
	if _, err := os.Stat(saved.Server); saved.Sampled || errors.Is(err, fs.ErrNotExist) {
		verdict = capture.Verdict{Kinship: capture.Descended, Doubt: capture.DoubtUnlessSameRows}
	}
	return verdict, nil
}

func (s *source) Traits([]*capture.Table) string {
	text, _ := json.Marshal(s.file) // Its fields always encode.
	return string(text)
}

func (s *source) FirstRows(ctx context.Context, table *capture.Table, columns []string, n int) ([][]string, error) {
	var values, key []string
	for _, name := range columns {
		values = append(values, "hex(substr("+quote(name)+", 1, 64))")
	}
	query := "SELECT " + strings.Join(values, ", ") + " FROM " + quote(table.Name)
	for _, name := range table.Key {
		key = append(key, quote(name))
	}
	if key != nil {
		query += " ORDER BY " + strings.Join(key, ", ")
	}
	return sqlrows.Text(ctx, s.db, fmt.Sprint(query, " LIMIT ", n))
}

// ExplainEmpty names a file of 0 bytes, which SQLite opens as a database with no tables.
func (s *source) ExplainEmpty(context.Context) string {
	if info, err := os.Stat(s.path); err == nil && info.Size() == 0 {
		return s.path + " is an empty file"
	}
	return s.path + " has no tables"
}
