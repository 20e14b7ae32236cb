package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"segue/taps/internal/capture"
)

// stamp is the evidence, saved in the state, by which a later catalog shows
// whether values changed with no row in the log.
type stamp struct {
	Filenode uint32 `json:"filenode"`
	// AttributeCount includes dropped columns, so any higher attnum is new.
	AttributeCount int              `json:"natts"`
	Attributes     []attributeStamp `json:"attributes"`
	Leaves         []leafStamp      `json:"leaves,omitempty"`
	// Types holds the marks of custom types.
	Types map[uint32][]string `json:"types,omitempty"`
	// Key is the key's constraint, where the log would also take rows that break it.
	Key uint32 `json:"key,omitempty"`
}

type attributeStamp struct {
	Number    int    `json:"n"`
	Type      uint32 `json:"type"`
	Modifier  int32  `json:"mod"`
	Xmin      string `json:"xmin"`
	Default   uint32 `json:"default,omitempty"`
	Missing   bool   `json:"missing,omitempty"`
	Generated bool   `json:"generated,omitempty"`
}

type leafStamp struct {
	OID        uint32 `json:"oid"`
	Filenode   uint32 `json:"filenode"`
	Attachment string `json:"attachment"`
	Born       bool   `json:"born,omitempty"`
}

func stampOf(r *relation) stamp {
	st := stamp{Filenode: r.filenode, AttributeCount: r.attributeCount, Types: map[uint32][]string{}}
	for _, a := range r.attributes {
		st.Attributes = append(st.Attributes, attributeStamp{
			Number: a.number, Type: a.declared.oid, Modifier: int32(a.declared.modifier), Xmin: a.xmin,
			Default: a.defaultOID, Missing: a.missing != nil, Generated: a.generated,
		})
		for oid, marks := range a.marks {
			if len(marks) > len(st.Types[oid]) {
				st.Types[oid] = marks
			}
		}
	}
	for _, l := range r.leaves {
		st.Leaves = append(st.Leaves, leafStamp{OID: l.oid, Filenode: l.filenode, Attachment: l.attachment, Born: l.born})
	}
	if r.identity == "f" {
		st.Key = r.key().constraint
	}
	return st
}

func (st stamp) encode() json.RawMessage {
	encoded, _ := json.Marshal(st) // Numbers and strings always encode.
	return encoded
}

// stampIn returns a table's stamp. A damaged one comes back empty, which compares as rewritten.
func stampIn(table *capture.Table) stamp {
	var st stamp
	if json.Unmarshal(table.Stamp, &st) != nil {
		return stamp{}
	}
	return st
}

func (st stamp) attribute(number int) (attributeStamp, bool) {
	i := slices.IndexFunc(st.Attributes, func(a attributeStamp) bool { return a.Number == number })
	if i < 0 {
		return attributeStamp{}, false
	}
	return st.Attributes[i], true
}

func (*source) Rewritten(old, now *capture.Table) string {
	if bytes.Equal(old.Stamp, now.Stamp) {
		return ""
	}
	was, is := stampIn(old), stampIn(now)
	if was.Key != is.Key && was.Key != 0 && is.Key != 0 {
		return "its key was dropped and made again"
	}
	for oid, marks := range is.Types {
		for _, mark := range was.Types[oid] {
			if !slices.Contains(marks, mark) {
				return "a label or field of one of its types changed"
			}
		}
	}
	if reason := leavesChanged(was.Leaves, is.Leaves); reason != "" {
		return reason
	}
	for i, a := range is.Attributes {
		before, existed := was.attribute(a.Number)
		if change := attributeChange(before, existed, a, was.Filenode != is.Filenode); change != "" {
			return fmt.Sprintf("column %q %s", now.Columns[i].Name, change)
		}
	}
	return ""
}

// attributeChange tells ALTER TABLE's rewrites from VACUUM FULL and TRUNCATE,
// which make a new file too but leave the columns' catalog rows alone.
func attributeChange(was attributeStamp, existed bool, is attributeStamp, newFile bool) string {
	switch {
	case is.Generated != was.Generated || is.Generated && is.Default != was.Default:
		return "changed how it is generated"
	case !newFile:
		return ""
	case !existed:
		return "was added, and the table rewritten"
	case was.Xmin == is.Xmin:
		return ""
	case was.Missing && !is.Missing && was.Default == is.Default && is.Default != 0:
		// Any rewrite clears the missing value, but a change of type would also have replaced the default.
		return ""
	default:
		return "was altered, and the table rewritten"
	}
}

func leavesChanged(was, is []leafStamp) string {
	unmatched := map[uint32]leafStamp{}
	for _, l := range was {
		unmatched[l.OID] = l
	}
	for _, l := range is {
		before, existed := unmatched[l.OID]
		delete(unmatched, l.OID)
		switch {
		case existed && before.Attachment != l.Attachment, !existed && !l.Born:
			return "a partition was attached"
		case existed && before.Filenode != l.Filenode, !existed && l.Filenode != l.OID:
			return "a partition was truncated or rewritten"
		}
	}
	if len(unmatched) > 0 {
		return "a partition was detached or dropped"
	}
	return ""
}
