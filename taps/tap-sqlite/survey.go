package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"segue/protocol/sqlrows"
	"segue/schemas"
	"segue/taps/internal/capture"
)

// survey is a table's declaration and what its columns were seen to hold. It is
// taken once in a run; reads add to it, and nothing takes away.
type survey struct {
	declaration
	traits []traits
	rows   int64
}

// survey returns a copy of what is known of a table, which it scans if the declaration is new.
// The scan runs here and not in SQL, which cannot tell whether text is UTF-8.
func (s *source) survey(ctx context.Context, tx *sql.Tx, declared declaration) (*survey, error) {
	if known := s.known(declared); known != nil {
		return known, nil
	}
	seen := &survey{declaration: declared, traits: make([]traits, len(declared.columns))}
	scan := capture.Scan{Table: &capture.Table{Name: declared.name}}
	for i, column := range declared.columns {
		scan.Table.Columns = append(scan.Table.Columns, schemas.Column{Name: column.name})
		scan.Columns = append(scan.Columns, i)
	}
	err := sqlrows.Values(ctx, tx, newStatement(scan.Table).Select(scan), nil, func(row []any) error {
		seen.rows++
		for i, value := range row {
			seen.traits[i] |= declared.columns[i].traitsOf(value)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if _, key := seen.shape(); key == nil && len(declared.keys) > 0 {
		s.options.Log.Warn(fmt.Sprintf("%s.%s is read as a table with no key: its key holds NULLs, or values of several storage classes",
			schemaName, declared.name))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.surveys[declared.name] = seen
	return seen.clone(), nil
}

// known returns a copy of the survey that was taken under that declaration, or nil.
func (s *source) known(declared declaration) *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen := s.surveys[declared.name]; seen != nil && seen.sameShape(declared) {
		return seen.clone()
	}
	return nil
}

// learn adds a value's traits to a reader's copy and to the survey itself. If the table
// no longer fits its description, the next one differs, and that has it copied again.
func (s *source) learn(seen *survey, table *capture.Table, position int, found traits) error {
	seen.traits[position] |= found
	s.mu.Lock()
	defer s.mu.Unlock()
	s.surveys[seen.name].traits[position] |= found
	if !seen.fits(table) {
		return capture.ErrChanged
	}
	return nil
}

func (v *survey) clone() *survey {
	return &survey{declaration: v.declaration, traits: slices.Clone(v.traits), rows: v.rows}
}

// shape returns the columns, and the first key whose values stay distinct in a destination.
func (v *survey) shape() (columns []schemas.Column, key []string) {
	for i, column := range v.columns {
		columns = append(columns, schemas.Column{ID: column.name, Name: column.name, Type: column.typeFor(v.traits[i])})
	}
	for _, positions := range v.keys {
		if !slices.ContainsFunc(positions, func(p int) bool { return v.traits[p].has(null) || v.traits[p].mixed() }) {
			for _, p := range positions {
				key = append(key, v.columns[p].name)
			}
			break
		}
	}
	return columns, key
}

func (v *survey) fits(table *capture.Table) bool {
	columns, key := v.shape()
	return slices.Equal(key, table.Key) &&
		slices.EqualFunc(columns, table.Columns, func(a, b schemas.Column) bool { return a.Name == b.Name && a.Type == b.Type })
}
