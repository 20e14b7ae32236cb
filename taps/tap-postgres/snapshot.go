package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const snapshotQuery = `SELECT pg_current_snapshot()::text`

// snapshot says which transactions a read saw.
type snapshot struct {
	text       string
	xmin, xmax uint64
	running    []uint64
}

// Scan reads the text of a pg_snapshot, "xmin:xmax:running,running".
func (s *snapshot) Scan(value any) error {
	text, _ := value.(string)
	var ids []uint64
	for _, field := range strings.FieldsFunc(text, func(c rune) bool { return c == ':' || c == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return fmt.Errorf("snapshot %q: %w", text, err)
		}
		ids = append(ids, id)
	}
	if len(ids) < 2 {
		return fmt.Errorf("snapshot %q is incomplete", text)
	}
	*s = snapshot{text: text, xmin: ids[0], xmax: ids[1], running: ids[2:]}
	return nil
}

// sees reports whether a committed transaction is visible. The log gives only
// the low half of its id, which is taken to be the one nearest to xmax.
func (s snapshot) sees(xid uint32) bool {
	id := s.xmax + uint64(int64(int32(xid-uint32(s.xmax))))
	return id < s.xmin || id < s.xmax && !slices.Contains(s.running, id)
}
