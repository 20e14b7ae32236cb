package load

import (
	"errors"
	"io"
	"os"
	"slices"
	"unsafe"

	"segue/protocol"
)

// spool holds the messages that are not yet committed: those of earlier batches
// in a file that has no name, and the rest in the batch being loaded.
type spool struct {
	// deferring is set while the messages have not been applied.
	deferring bool
	// from is the first of them in the batch being loaded.
	from int

	file  *os.File
	parts []spooledBatch
	// streams stands in for the entries' pointers, which cannot be written.
	streams []*stream
	numbers map[*stream]uint32
}

// spooledBatch has the lengths of one batch in the file.
type spooledBatch struct{ entries, cells, arena int }

// restart forgets the messages before an entry of the batch being loaded.
func (s *spool) restart(from int) error {
	s.deferring, s.from = false, from
	if len(s.parts) == 0 {
		return nil
	}
	s.parts, s.streams, s.numbers = s.parts[:0], nil, nil
	_, err := s.file.Seek(0, io.SeekStart)
	return spoolError(errors.Join(err, s.file.Truncate(0)))
}

// keep moves the uncommitted end of a batch to the file. It spoils the batch's entries.
func (s *spool) keep(b *batch) (err error) {
	entries := b.entries[s.from:]
	if s.from = 0; len(entries) == 0 {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "segue-spool-"); err != nil {
			return spoolError(err)
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return spoolError(err)
		}
	}
	numbers := make([]uint32, len(entries))
	for i := range entries {
		numbers[i], entries[i].stream = s.number(entries[i].stream), nil
	}
	s.parts = append(s.parts, spooledBatch{len(entries), len(b.cells), len(b.arena)})
	for _, part := range [][]byte{memoryOf(numbers), memoryOf(entries), memoryOf(b.cells), b.arena} {
		if _, err := s.file.Write(part); err != nil {
			return spoolError(err)
		}
	}
	return nil
}

func (s *spool) number(of *stream) uint32 {
	n, known := s.numbers[of]
	if !known {
		if s.numbers == nil {
			s.numbers = map[*stream]uint32{}
		}
		n = uint32(len(s.streams))
		s.numbers[of], s.streams = n, append(s.streams, of)
	}
	return n
}

// each visits the messages in order, a batch at a time, up to current.entries[end].
func (s *spool) each(current *batch, end int, visit func(b *batch, start, stop int) error) error {
	var (
		b       batch
		numbers []uint32
		offset  int64
	)
	for _, size := range s.parts {
		b.reset()
		numbers, b.entries = resized(numbers, size.entries), resized(b.entries, size.entries)
		b.cells, b.arena = resized(b.cells, size.cells), resized(b.arena, size.arena)
		for _, part := range [][]byte{memoryOf(numbers), memoryOf(b.entries), memoryOf(b.cells), b.arena} {
			if _, err := s.file.ReadAt(part, offset); err != nil {
				return spoolError(err)
			}
			offset += int64(len(part))
		}
		for i, n := range numbers {
			b.entries[i].stream = s.streams[n]
		}
		if err := visit(&b, 0, size.entries); err != nil {
			return err
		}
	}
	return visit(current, s.from, end)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func resized[T any](items []T, n int) []T { return slices.Grow(items[:0], n)[:n] }

// memoryOf views items as bytes. Any pointers in them must be nil.
func memoryOf[T any](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return protocol.Errorf(protocol.ExitFailed, "spool the open transaction: %w", err).
		WithRemedy("Set TMPDIR to a directory with room for all that the tap sends between two STATEs.")
}
