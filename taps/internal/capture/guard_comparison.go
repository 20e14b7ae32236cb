package capture

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"segue/schemas"
)

const (
	// The first candidateRows of a table are held against the first guardedRows of a guarded one, and those with the same keys.
	candidateRows, guardedRows = 200, 5000
	// comparisonPatience bounds one read, since either table may be locked.
	comparisonPatience = 5 * time.Second
	// distinctiveSize is the fewest bytes of a value that two tables are unlikely to share by chance.
	distinctiveSize = 4
)

// comparison is what the rows of a table show of its tie to a guarded one. The zero value shows nothing.
type comparison struct {
	// ownRows is set if the table has rows, and none of them seems to come from the guarded table.
	ownRows bool
	// keysCollide is set if both have a row with the same key, which an archive of rows that were moved would not.
	keysCollide bool
	// copied names the guarded columns that have mostly the guarded table's values.
	copied []string
}

// comparer compares the tables of one catalog. It keeps only digests, and only in memory.
type comparer struct {
	engine *engine
	// read passes a scan's first n rows to emit.
	read      func(scan Scan, n int, emit func(Row)) error
	seed      maphash.Seed
	firstRows map[string][][]digest
	done      map[string]comparison
}

// digest stands for a value. That of NULL and of an empty value is zero.
type digest struct {
	sum         uint64
	distinctive bool
}

func (e *engine) newComparer(ctx context.Context) *comparer {
	read := func(scan Scan, n int, emit func(Row)) error {
		// Cancelling spares a driver from draining the rest of the table.
		ctx, cancel := context.WithTimeout(ctx, comparisonPatience)
		defer cancel()
		_, err := e.source.Read(ctx, scan, func(row Row) error {
			emit(row)
			if n--; n > 0 {
				return nil
			}
			cancel()
			return errors.New("these rows are enough")
		})
		if n <= 0 {
			return nil
		}
		return err
	}
	return &comparer{engine: e, read: read, seed: maphash.MakeSeed(), firstRows: map[string][][]digest{}, done: map[string]comparison{}}
}

// compare holds a selected table against a guarded one, of whose columns those that are named are guarded.
func (c *comparer) compare(t *guardedTable, source *Table, guarded []string) comparison {
	if c == nil || source == nil || !t.selected || t.Documents || t.table.View || source.View {
		return comparison{}
	}
	pair := fmt.Sprintf("%q %q %q", t.ID, source.ID, guarded)
	if found, ok := c.done[pair]; ok {
		return found
	}
	// Only a warning depends on a table that was sent, so once in a run is enough for it.
	if found, ok := c.engine.selection.compared[pair]; ok && t.Sent {
		return found
	}
	found, err := c.readAndCompare(t, source, guarded)
	if err != nil && !t.Sent {
		// The cause is left out, because a source's error may quote a value.
		c.engine.explain(fmt.Sprintf("%s has columns of %s, but their rows could not be compared. Only names decide which guards it inherits",
			t.tableName, nameOf(source)))
	}
	c.done[pair], c.engine.selection.compared[pair] = found, found
	return found
}

func (c *comparer) readAndCompare(t *guardedTable, source *Table, guarded []string) (comparison, error) {
	ours, theirs := Scan{Table: t.table}, Scan{Table: source}
	shared := sharedRows{}
	for j, column := range source.Columns {
		if i := t.position(column.Name); i >= 0 {
			if slices.Contains(source.Key, column.Name) && t.table.Columns[i].Type.Kind == column.Type.Kind {
				shared.key = append(shared.key, len(shared.columns))
			}
			ours.Columns, theirs.Columns, shared.columns = append(ours.Columns, i), append(theirs.Columns, j), append(shared.columns, column)
		}
	}
	if len(shared.key) < len(source.Key) {
		shared.key = nil
	}
	match := &Match{Columns: pick(theirs.Columns, shared.key)}
	err := c.read(ours, candidateRows, func(row Row) {
		shared.ours = append(shared.ours, c.digests(row))
		if key := pick(row, shared.key); key != nil && !slices.ContainsFunc(key, func(value []byte) bool { return value == nil }) {
			for i := range key {
				key[i] = slices.Clone(key[i])
			}
			match.Keys = append(match.Keys, key)
		}
	})
	if err != nil || shared.ours == nil {
		return comparison{}, err
	}
	first := fmt.Sprintf("%q %d", source.ID, theirs.Columns)
	keep := func(row Row) { shared.theirs = append(shared.theirs, c.digests(row)) }
	if shared.theirs = slices.Clip(c.firstRows[first]); shared.theirs == nil {
		if err := c.read(theirs, guardedRows, keep); err != nil || shared.theirs == nil {
			return comparison{}, err
		}
		c.firstRows[first] = shared.theirs
	}
	// A guarded key stays out of queries, which the source may log.
	guardsKey := slices.ContainsFunc(source.Key, func(name string) bool { return slices.Contains(guarded, name) })
	if theirs.Match = match; len(shared.theirs) == guardedRows && match.Keys != nil && !guardsKey {
		if err := c.read(theirs, candidateRows, keep); err != nil {
			return comparison{}, err
		}
	}
	return shared.compare(guarded), nil
}

func (c *comparer) digests(row Row) []digest {
	digests := make([]digest, len(row))
	for i, value := range row {
		if len(value) > 0 {
			digests[i] = digest{maphash.Bytes(c.seed, value), len(value) >= distinctiveSize}
		}
	}
	return digests
}

func pick[T any](values []T, positions []int) (picked []T) {
	for _, i := range positions {
		picked = append(picked, values[i])
	}
	return picked
}

// sharedRows are some rows of a table (ours) and of a guarded one (theirs), in the columns that both have.
type sharedRows struct {
	columns []schemas.Column
	// key has the positions of the guarded table's key, if the other has all of it.
	key          []int
	ours, theirs [][]digest
}

func (s sharedRows) compare(guarded []string) (found comparison) {
	var all []int
	for i := range s.columns {
		all = append(all, i)
	}
	sameRows, related := s.overlap(all, func([]digest) bool { return true }), false
	for i, column := range s.columns {
		inKey, isText := slices.Contains(s.key, i), column.Type.Kind == schemas.Text
		filled := func(row []digest) bool { return row[i].sum != 0 }
		if isText && !inKey && s.key != nil {
			// A row may have changed in part since it was copied.
			occurrences := s.occurrences(i)
			related = related || s.overlap(append(slices.Clone(s.key), i), func(row []digest) bool { return filled(row) && occurrences[row[i]] == 1 }) > 0
		}
		// Any two tables have the same serial numbers and truth values.
		if !slices.Contains(guarded, column.Name) || inKey && !isText || column.Type.Kind == schemas.Bool {
			continue
		}
		share := s.overlap([]int{i}, func(row []digest) bool { return row[i].distinctive })
		related = related || share > 0
		if share >= 0.5 && s.isVaried(i) || len(all) > 1 && s.overlap(all, filled) >= 0.5 && (s.key != nil || s.isVaried(i)) {
			found.copied = append(found.copied, column.Name)
		}
	}
	found.ownRows = sameRows == 0 && !related
	found.keysCollide = s.key != nil && s.overlap(s.key, func([]digest) bool { return true }) > 0
	return found
}

// overlap returns the share of the smaller side's distinct values in the columns that the other side has too. Only rows that count are used.
func (s sharedRows) overlap(columns []int, counts func([]digest) bool) float64 {
	distinct := func(rows [][]digest) map[uint64]bool {
		values := map[uint64]bool{}
		for _, row := range rows {
			if counts(row) {
				var sum uint64
				for _, i := range columns {
					sum = sum*31 + row[i].sum
				}
				values[sum] = true
			}
		}
		return values
	}
	ours, theirs, both := distinct(s.ours), distinct(s.theirs), 0
	for value := range ours {
		if theirs[value] {
			both++
		}
	}
	return float64(both) / float64(max(1, min(len(ours), len(theirs))))
}

// occurrences counts the guarded table's values in a column, other than NULL.
func (s sharedRows) occurrences(column int) map[digest]int {
	counts := map[digest]int{}
	for _, row := range s.theirs {
		counts[row[column]]++
	}
	delete(counts, digest{})
	return counts
}

// isVaried is false for a column such as a country or a status, whose few values unrelated tables have too.
func (s sharedRows) isVaried(column int) bool {
	counts, total := s.occurrences(column), 0
	for _, n := range counts {
		total += n
	}
	return 2*len(counts) >= total
}
