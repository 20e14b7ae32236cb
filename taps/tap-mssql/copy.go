package main

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"segue/protocol"
	"segue/protocol/sqlrows"
	"segue/taps/internal/capture"
)

// whileUnchanged runs read between two looks at the table, since statements go by name and no lock
// that spares writers outlasts a statement. It may return capture.ErrChanged after some rows:
// their range is then read again, and they are overwritten.
func (s *source) whileUnchanged(ctx context.Context, table *capture.Table, read func(sqlrows.Querier, *definition) error) error {
	before, err := s.describe(ctx, table.ID)
	if err != nil {
		return err
	}
	if !before[table.ID].fits(table) {
		return capture.ErrChanged
	}
	if err = s.requireAllRows(ctx, before[table.ID]); err == nil {
		err = s.inStatement(ctx, func(q sqlrows.Querier) error { return read(q, before[table.ID]) })
	}
	changed, err := s.changedSince(ctx, before, []string{table.ID}, err)
	if changed {
		return capture.ErrChanged
	}
	return err
}

// changedSince reports whether DDL may have met a read that ended with outcome. If not, it returns that.
func (s *source) changedSince(ctx context.Context, before map[string]*definition, ids []string, outcome error) (bool, error) {
	if hasNumber(outcome, errorChangedInSnapshot) {
		return true, nil
	}
	if len(ids) == 0 || outcome != nil && !refused(outcome) && !errors.Is(outcome, errMistyped) {
		return false, outcome
	}
	after, err := s.describe(ctx, ids...)
	if err != nil {
		return false, err
	}
	if !reflect.DeepEqual(before, after) {
		return true, nil
	}
	return false, outcome
}

// readRows passes on the rows of a query that selects those columns.
func (s *source) readRows(ctx context.Context, q sqlrows.Querier, d *definition, query string, positions []int, emit func(capture.Row) error) error {
	if err := s.requireUnmasked(d, positions); err != nil {
		return err
	}
	row := make(capture.Row, len(positions))
	fields := make([]any, len(positions))
	for i, position := range positions {
		fields[i] = s.newCell(d, d.Columns[position], &row[i])
	}
	if len(fields) == 0 {
		fields = append(fields, new(any))
	}
	return sqlrows.Into(ctx, q, query, fields, func() error { return emit(row) })
}

func (s *source) Boundary(ctx context.Context, scan capture.Scan, n int) (bound capture.Bound, err error) {
	err = s.whileUnchanged(ctx, scan.Table, func(q sqlrows.Querier, d *definition) error {
		return s.readRows(ctx, q, d, d.statements().Boundary(scan, n), d.Key, func(row capture.Row) error {
			for _, value := range row {
				bound = append(bound, string(value))
			}
			return nil
		})
	})
	return bound, err
}

func (s *source) Read(ctx context.Context, scan capture.Scan, emit func(capture.Row) error) (string, error) {
	started := false
	return "", s.whileUnchanged(ctx, scan.Table, func(q sqlrows.Querier, d *definition) error {
		if started {
			// A second try would repeat rows that may have no key.
			return protocol.Errorf(protocol.ExitUsage, "it reaches into a database that does not allow snapshot isolation").
				WithRemedy("Set ALLOW_SNAPSHOT_ISOLATION ON there too.")
		}
		return s.readRows(ctx, q, d, d.statements().Select(scan), scan.Columns, func(row capture.Row) error {
			started = true
			return emit(row)
		})
	})
}

const activeRowversionQuery = "SELECT MIN_ACTIVE_ROWVERSION()"

func rowversionKey(table *capture.Table) string {
	return "the rowversion that is the replication key of " + table.QualifiedName()
}

// Watermark of a rowversion is the lowest that an open or later transaction can write. Of another column it is the highest value.
func (s *source) Watermark(ctx context.Context, table *capture.Table, position int) (mark []byte, err error) {
	err = s.whileUnchanged(ctx, table, func(q sqlrows.Querier, d *definition) error {
		c := d.Columns[position]
		query := d.highestQuery(c)
		if c.Type == "timestamp" {
			if err := s.requirePrimary(ctx, q, rowversionKey(table)); err != nil {
				return err
			}
			query = activeRowversionQuery
		} else if !c.roundTrips() {
			return protocol.Errorf(protocol.ExitUsage, "%s: column %q cannot be a replication key", table.QualifiedName(), c.Name).
				WithRemedy("Name a rowversion, time or number column.")
		}
		return s.readRows(ctx, q, d, query, []int{position}, func(row capture.Row) error {
			mark = slices.Clone(row[0])
			return nil
		})
	})
	return mark, err
}
