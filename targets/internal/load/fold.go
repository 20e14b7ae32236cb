package load

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"

	"segue/schemas"
)

// folder reduces one table's records to their net effect. Its buffers are reused from one fold to the next.
type folder struct {
	hard bool
	seed maphash.Seed

	// removals and marks are applied to the table as it was; upserts follow.
	removals, marks, upserts []pick

	// slots is an open-addressed index of keys, holding their numbers plus one.
	slots []int32
	keys  []byte
	// keyEnds bounds each distinct key within keys.
	keyEnds []int
	// latest and earlier stack up the equal rows of a keyless table: by key, and by upsert.
	latest, earlier []int32
}

func (f *folder) fold(b *batch, binding *binding, entries []int32) {
	f.removals, f.marks, f.upserts = f.removals[:0], f.marks[:0], f.upserts[:0]
	switch isDelete := func(i int32) bool { return b.entries[i].kind == deleteEntry }; {
	case len(binding.key) > 0:
		f.foldByKey(b, binding.key, entries)
	case slices.ContainsFunc(entries, isDelete):
		f.foldMultiset(b, binding.data, entries)
	default:
		f.keepAll(entries)
	}
}

// keepAll takes each entry as a new row.
func (f *folder) keepAll(entries []int32) {
	f.removals, f.marks, f.upserts = f.removals[:0], f.marks[:0], f.upserts[:0]
	for _, i := range entries {
		f.upserts = append(f.upserts, pick{i, none})
	}
}

func (f *folder) foldByKey(b *batch, key []*field, entries []int32) {
	f.resetIndex(len(entries))
	for _, i := range entries {
		n, isNew := f.number(b, key, i)
		if isNew {
			f.upserts = append(f.upserts, pick{none, none})
		}
		if p := &f.upserts[n]; b.entries[i].kind == upsertEntry {
			*p = pick{i, none}
		} else if p.mark == none {
			p.mark = i
		}
	}
	f.upserts = slices.DeleteFunc(f.upserts, func(p pick) bool {
		switch {
		case p.mark != none && f.hard:
			f.removals = append(f.removals, pick{p.mark, p.mark})
		case p.values == none:
			f.marks = append(f.marks, pick{p.mark, p.mark})
		default:
			return false
		}
		return true
	})
}

// foldMultiset lets each delete take the latest equal row of this batch, or else one of the table.
func (f *folder) foldMultiset(b *batch, columns []*field, entries []int32) {
	f.resetIndex(len(entries))
	f.latest, f.earlier = f.latest[:0], f.earlier[:0]
	for _, i := range entries {
		n, isNew := f.number(b, columns, i)
		if isNew {
			f.latest = append(f.latest, none)
		}
		e, equal := &b.entries[i], f.latest[n]
		switch remove := f.hard || e.replaced; {
		case e.kind == upsertEntry:
			f.latest[n] = int32(len(f.upserts))
			f.upserts, f.earlier = append(f.upserts, pick{i, none}), append(f.earlier, equal)
		case equal != none && remove:
			f.upserts[equal].values, f.latest[n] = none, f.earlier[equal]
		case equal != none:
			f.upserts[equal].mark, f.latest[n] = i, f.earlier[equal]
		case remove:
			f.removals = append(f.removals, pick{i, i})
		default:
			f.marks = append(f.marks, pick{i, i})
		}
	}
	f.upserts = slices.DeleteFunc(f.upserts, func(p pick) bool { return p.values == none })
}

func (f *folder) resetIndex(entries int) {
	size := 2 << bits.Len(uint(entries))
	f.slots = slices.Grow(f.slots[:0], size)[:size]
	clear(f.slots)
	f.keys, f.keyEnds = f.keys[:0], append(f.keyEnds[:0], 0)
}

// number returns the number of an entry's key. Keys are numbered from 0 as they first appear.
func (f *folder) number(b *batch, key []*field, entry int32) (n int, isNew bool) {
	start := len(f.keys)
	for _, field := range key {
		// Each part ends with its length, so that ("a,b", "c") is not ("a", "b,c"), nor NULL "".
		v, length := field.read(b, entry), 0
		if v.Token != schemas.NullToken {
			before := len(f.keys)
			f.keys = field.AppendKey(f.keys, v)
			length = len(f.keys) - before + 1
		}
		f.keys = binary.LittleEndian.AppendUint32(f.keys, uint32(length))
	}
	spelled, mask := f.keys[start:], uint64(len(f.slots)-1)
	for slot := maphash.Bytes(f.seed, spelled) & mask; ; slot = (slot + 1) & mask {
		found := int(f.slots[slot])
		if found == 0 {
			f.keyEnds = append(f.keyEnds, len(f.keys))
			f.slots[slot] = int32(len(f.keyEnds) - 1)
			return len(f.keyEnds) - 2, true
		}
		if bytes.Equal(spelled, f.keys[f.keyEnds[found-1]:f.keyEnds[found]]) {
			f.keys = f.keys[:start]
			return found - 1, false
		}
	}
}
