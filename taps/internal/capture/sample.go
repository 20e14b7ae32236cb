package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"segue/schemas"
)

// Sampler is a Recognizer whose databases have no id that every replica or copy of them shares. The
// state then keeps checksums of a few rows, by which the engine tells a copy from a database that looks alike.
type Sampler interface {
	// FirstRows returns the columns of the table's first n rows, by its key if it has one. Long values may be cut short.
	FirstRows(ctx context.Context, table *Table, columns []string, n int) ([][]string, error)
}

const (
	// A state has sampledRows rows of each of the sampledTables largest tables. Up to triedTables are read to find those.
	sampledTables, triedTables = 5, 20
	sampledRows                = 8
	sampledColumns             = 8
	// comparedRows is how many of a table's first rows are searched for its sample.
	comparedRows = 1000
	// samplePatience bounds the sampling, which a run can do without, as when a table is locked.
	samplePatience = 2 * time.Second
	// samplePause is the time between two samplings while following.
	samplePause = 5 * time.Minute
)

// sample has checksums of the first rows of one table. It has none if the table was empty.
type sample struct {
	Table   tableName `json:"table"`
	Columns []string  `json:"columns"`
	Rows    []string  `json:"rows"`
}

// takeSamples renews the state's samples once the run has caught up.
func (e *engine) takeSamples(ctx context.Context) {
	sampler, ok := e.source.(Sampler)
	if !ok || e.survey.active() || time.Now().Before(e.nextSample) {
		return
	}
	e.nextSample = time.Now().Add(samplePause)
	ctx, cancel := context.WithTimeout(ctx, samplePatience)
	defer cancel()
	largest := slices.DeleteFunc(slices.Clone(e.streams), func(s *Stream) bool { return len(s.sampleColumns()) == 0 })
	slices.SortStableFunc(largest, func(a, b *Stream) int { return cmp.Compare(b.estimate, a.estimate) })
	var filled, empty []sample
	for _, s := range largest[:min(len(largest), triedTables)] {
		taken := sample{Table: nameOf(s.Source), Columns: s.sampleColumns()}
		rows, err := sampler.FirstRows(ctx, s.Source, taken.Columns, sampledRows)
		if err != nil {
			e.logger.Debug("cannot sample a table", "stream", s.Stream, "cause", err.Error())
			continue
		}
		if taken.Rows = checksums(rows); len(rows) == 0 {
			empty = []sample{taken}
		} else if filled = append(filled, taken); len(filled) == sampledTables {
			break
		}
	}
	if filled == nil {
		filled = empty
	}
	if ctx.Err() == nil || filled != nil {
		e.checkpoint.Evidence.Samples, e.dirty = filled, true
	}
}

// sampleColumns names only columns that the destination gets in plain, since a checksum can be guessed from.
// For that reason a table with a where has none. Nor has a view, whose first rows may be costly.
func (s *Stream) sampleColumns() []string {
	if s.Source.View || s.Filter != "" || len(s.filters()) > 0 {
		return nil
	}
	plain := slices.DeleteFunc(s.sentColumns(), func(i int) bool {
		column := s.Source.Columns[i]
		return slices.Contains(s.Hashed, column.ID) || column.Type.Kind == schemas.Bytes || column.Type.Kind == schemas.JSON
	})
	return s.columnNames(plain[:min(len(plain), sampledColumns)])
}

func checksums(rows [][]string) (sums []string) {
	for _, row := range rows {
		sums = append(sums, shortHash(fmt.Sprintf("%q", row)))
	}
	return sums
}

// compareRows settles a doubt. It says why the catalog's tables are not those that the state was saved on, or returns "".
func (e *engine) compareRows(ctx context.Context, catalog []*Table, doubt Doubt) (objection string, err error) {
	sampler, samples := e.source.(Sampler)
	if !samples || e.checkpoint.Evidence == nil || len(e.checkpoint.Evidence.Samples) == 0 {
		return e.objectIfEmpty(ctx, catalog)
	}
	var compared, differing int
	largestDiffers := false
	for _, saved := range e.checkpoint.Evidence.Samples {
		if len(saved.Rows) == 0 {
			return "", nil // The source had no rows, so none can be lost.
		}
		i := slices.IndexFunc(catalog, saved.fits)
		if i < 0 {
			continue
		}
		rows, err := sampler.FirstRows(ctx, catalog[i], saved.Columns, comparedRows)
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", saved.Table, err)
		}
		// The largest table decides alone if it is empty: a new database often has the same rows in its small ones.
		if compared++; compared == 1 && len(rows) == 0 {
			return saved.Table.String() + " has no rows here", nil
		}
		known := slices.ContainsFunc(checksums(rows), func(sum string) bool { return slices.Contains(saved.Rows, sum) })
		if len(rows) == 0 || doubt == DoubtUnlessSameRows && !known {
			differing, objection = differing+1, cmp.Or(objection, saved.Table.String()+" has other rows here")
			largestDiffers = largestDiffers || compared == 1
		}
	}
	switch {
	case compared == 0 && doubt == DoubtUnlessSameRows:
		return "it has other tables", nil
	case compared == 0:
		return e.objectIfEmpty(ctx, catalog)
	case 2*differing > compared, 2*differing == compared && largestDiffers:
		return objection, nil
	}
	return "", nil
}

func (s sample) fits(table *Table) bool {
	return nameOf(table) == s.Table && len(s.Columns) > 0 &&
		!slices.ContainsFunc(s.Columns, func(name string) bool { return table.ColumnIndex(name) < 0 })
}

// objectIfEmpty is the test that is left where the state has no samples.
func (e *engine) objectIfEmpty(ctx context.Context, catalog []*Table) (objection string, err error) {
	if len(e.streams) == 0 {
		return "", nil
	}
	for _, table := range e.selectedTables(catalog) {
		if len(table.Columns) == 0 {
			continue
		}
		scan := Scan{Table: table, Columns: []int{0}}
		if found, err := e.findsRow(ctx, scan); found || err != nil {
			return "", err
		}
	}
	return "no selected table has a row here", nil
}

// findsRow reports whether a scan has any row, and reads no more than that one.
func (e *engine) findsRow(ctx context.Context, scan Scan) (found bool, err error) {
	// Cancelling spares a driver from draining the rest of the table.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err = e.source.Read(ctx, scan, func(Row) error {
		found = true
		cancel()
		return errors.New("one row is enough")
	})
	if found {
		return true, nil
	}
	return false, err
}
