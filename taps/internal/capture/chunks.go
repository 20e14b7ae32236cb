package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"segue/protocol/supervision"
)

// Chunks start small, since nothing is known of a row's size, and grow toward chunkBytes.
const (
	firstChunkRows = 2000
	maxChunkRows   = 250_000
	chunkBytes     = 24 << 20
	progressPause  = 250 * time.Millisecond
)

// chunkQueue hands out the chunks of one round.
type chunkQueue struct {
	engine   *engine
	deadline time.Time
	tables   []*chunkedTable
}

type chunkedTable struct {
	*Stream
	// splitting is held while the table's next boundary is found, and guards finished.
	splitting sync.Mutex
	// finished is set when the round takes no more chunks from the table.
	finished bool
	reported time.Time
	// repeats is set when a chunk failed after some of its rows.
	repeats bool
}

// readChunks reads unfinished ranges in parallel, starting none after the deadline.
func (e *engine) readChunks(ctx context.Context, deadline time.Time) error {
	queue := &chunkQueue{engine: e, deadline: deadline}
	for _, s := range e.streams {
		if s.Pass == nil || len(s.Pass.Ranges) == 0 || s.unsettled {
			continue
		}
		if s.encoder == nil {
			if err := s.announce(); err != nil {
				return err
			}
		}
		s.noteRead()
		queue.tables = append(queue.tables, &chunkedTable{Stream: s})
	}
	if len(queue.tables) == 0 {
		return nil
	}
	if !e.settings.Follow {
		// If every run is cut short, a table that is read again and again must not keep the later ones waiting for ever.
		slices.SortStableFunc(queue.tables, func(a, b *chunkedTable) int { return cmp.Compare(a.Pass.Queued, b.Pass.Queued) })
	}
	if err := e.flush(); err != nil {
		return err
	}
	e.dirty = true
	group, ctx := errgroup.WithContext(ctx)
	for range e.settings.Readers() {
		group.Go(func() error { return queue.work(ctx) })
	}
	err := group.Wait()
	for _, table := range queue.tables {
		if table.repeats && len(table.Key) == 0 {
			table.Recopy("it has no key, and its last copy was interrupted")
		} else if table.repeats {
			table.endDistinct()
		}
		if err == nil && e.part == nil {
			err = table.grow()
		}
	}
	return err
}

func (q *chunkQueue) work(ctx context.Context) error {
	buffer := make([]byte, 0, flushBytes+flushBytes/4)
	// A table that another reader is splitting is passed over at first, and waited for last.
	for _, patient := range []bool{false, true} {
		for _, table := range q.tables {
			for time.Now().Before(q.deadline) && !q.engine.stopping() {
				scan, err := q.claim(ctx, table, patient)
				if scan == nil && err == nil {
					break
				}
				if err == nil {
					err = q.read(ctx, table, *scan, buffer)
				}
				if errors.Is(err, ErrChanged) || errors.Is(err, errMisfit) {
					// The next round has the table's new shape.
					table.splitting.Lock()
					table.finished = true
					table.splitting.Unlock()
				} else if err != nil {
					return fmt.Errorf("reading %s: %w", table.Source.QualifiedName(), err)
				}
			}
		}
	}
	return nil
}

// claim takes the table's next chunk out of its ranges, or returns nil.
func (q *chunkQueue) claim(ctx context.Context, table *chunkedTable, patient bool) (*Scan, error) {
	if patient {
		table.splitting.Lock()
	} else if !table.splitting.TryLock() {
		return nil, nil
	}
	defer table.splitting.Unlock()

	table.mu.Lock()
	ranges, rows := table.Pass.Ranges, table.chunkRows
	table.mu.Unlock()
	if table.finished || len(ranges) == 0 {
		return nil, nil
	}
	scan := &Scan{Table: table.Source, Columns: table.readColumns(), Range: ranges[0], Deadline: q.deadline}
	scan.Exact = table.Method == LogBased && len(table.Key) == 0
	scan.Since, scan.Filters = table.since(), table.filters()
	if table.Pass.Where != "" {
		scan.Filters = append(scan.Filters, table.Pass.Where)
	}
	var boundary Bound
	if len(table.Source.Key) > 0 {
		if rows == 0 {
			rows = firstChunkRows
		}
		var err error
		if boundary, err = q.engine.source.Boundary(ctx, *scan, rows); err != nil {
			return nil, err
		}
	}

	table.mu.Lock()
	defer table.mu.Unlock()
	if boundary == nil {
		table.Pass.Ranges = table.Pass.Ranges[1:]
	} else {
		scan.Through, table.Pass.Ranges[0].After = boundary, boundary
	}
	return scan, nil
}

// read writes one chunk, and puts its range back if that fails.
func (q *chunkQueue) read(ctx context.Context, table *chunkedTable, scan Scan, buffer []byte) error {
	var rows, unreported, size int
	// After a misfit nothing more is written, but the rest of the chunk shows what else it needs.
	var misfit bool
	flush := func() error {
		size += len(buffer)
		_, err := q.engine.writer.Write(buffer)
		q.report(table, unreported)
		buffer, unreported = buffer[:0], 0
		return err
	}
	emit := func(appendLines func([]byte, *rowFields, Row) ([]byte, error)) func(Row) error {
		return func(row Row) (err error) {
			buffer, err = appendLines(buffer, &table.encoder.read, row)
			if errors.Is(err, errMisfit) || misfit && err == nil {
				misfit, buffer = true, buffer[:0]
				return nil
			}
			if rows, unreported = rows+1, unreported+1; err != nil || len(buffer) < flushBytes {
				return err
			}
			return flush()
		}
	}
	var err error
	if scan.Since != nil && table.Filter != "" {
		// Changed rows that are outside the filter may have left it. They go first: one may come back before the next read.
		outside := scan
		outside.Filters, outside.Except = nil, table.settings.Where
		_, err = q.engine.read(ctx, outside, emit(table.encoder.appendDelete))
	}
	var snapshot string
	if err == nil {
		snapshot, err = q.engine.read(ctx, scan, emit(table.encoder.appendRow))
	}
	if _, unfinished := errors.AsType[*Unfinished](err); misfit && (err == nil || unfinished) {
		err, rows = errMisfit, rows-unreported
		q.report(table, -rows)
	}
	if err = table.keepRest(scan, err); err == nil && len(buffer) > 0 {
		err = flush()
	}

	table.mu.Lock()
	defer table.mu.Unlock()
	if err != nil {
		table.Pass.Ranges = append(table.Pass.Ranges, scan.Range)
		table.repeats = table.repeats || rows > 0
		return err
	}
	table.Pass.Snapshot = snapshot
	if rows > 0 {
		table.chunkRows = max(1, min(maxChunkRows, chunkBytes/(size/rows)))
	}
	return nil
}

func (q *chunkQueue) report(table *chunkedTable, rows int) {
	table.mu.Lock()
	defer table.mu.Unlock()
	table.Pass.Rows += int64(rows)
	if time.Since(table.reported) < progressPause {
		return
	}
	table.reported = time.Now()
	progress := &supervision.Progress{Stream: table.Stream.Stream, Rows: table.Pass.Rows}
	if !table.Pass.Partial {
		progress.Total = table.estimate
	}
	q.engine.emit(supervision.Event{Progress: progress})
}
