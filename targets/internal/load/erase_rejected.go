package load

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"segue/targets/internal/evolve"
	"segue/targets/internal/value"
)

const erasedReason = "erased, because it could quote a value that is now kept back"

// rejection is a row of the rejected table.
type rejection struct {
	at             string
	line           int64
	reason, record string
}

// rewriteRejected passes each rejected record of a table to edit, and keeps those for which that returns true.
// The rejected table has no key, so the rows of a stream that change are replaced together.
func (l *loader) rewriteRejected(ctx context.Context, t *evolve.Table, provenance *evolve.Provenance, edit func(*rejection) bool) error {
	kept, changed := map[string][]rejection{}, map[string]bool{}
	err := l.query(ctx, rejectedTable, "SELECT stream, rejected_at, line, reason, record FROM @ WHERE pipeline = ?", func(rows *sql.Rows) error {
		var stream string
		var r rejection
		if err := rows.Scan(&stream, &r.at, &r.line, &r.reason, &r.record); err != nil || !l.fedTable(stream, t, provenance) {
			return err
		}
		before := r
		stays := edit(&r)
		if stays {
			kept[stream] = append(kept[stream], r)
		}
		if !stays || r != before {
			changed[stream] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	for stream := range changed {
		if _, err := l.exec(ctx, rejectedTable, "DELETE FROM @ WHERE pipeline = ? AND stream = ?", l.pipeline, stream); err != nil {
			return err
		}
		for _, r := range kept[stream] {
			at, err := time.Parse(time.RFC3339Nano, r.at)
			if err == nil {
				err = l.insert(ctx, rejectedTable, l.pipeline, at.UTC().Format(cmp.Or(l.TimeLayout, time.RFC3339Nano)), stream, r.line, r.reason, r.record)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// fedTable reports whether a stream is t's, or was before the source renamed the table and is no other's now.
func (l *loader) fedTable(stream string, t *evolve.Table, provenance *evolve.Provenance) bool {
	if stream == t.Stream {
		return true
	}
	return !slices.ContainsFunc(l.tables, func(other *evolve.Table) bool { return other.Stream == stream }) &&
		slices.ContainsFunc(provenance.EarlierNames, func(name string) bool {
			return stream == t.Source.Schema+"-"+strings.TrimPrefix(name, t.Name.Schema+".")
		})
}

// redactRejected takes a guarded column out of a table's rejected records, and out of their reasons.
func (l *loader) redactRejected(ctx context.Context, found trove, g evolve.Guard) error {
	fields := found.origin.Fields
	redact := func(name string, v []byte) []byte {
		switch {
		case slices.Contains(fields, name):
			return nil
		case name == g.Within:
			return value.WithoutMember(v, g.Name)
		default:
			return v
		}
	}
	return l.rewriteRejected(ctx, found.table, found.provenance, func(r *rejection) bool {
		quotes := func(name string) bool {
			return name != "" && (strings.Contains(r.reason, strconv.Quote(name)) || strings.Contains(r.reason, name+"="))
		}
		if slices.ContainsFunc(fields, quotes) || quotes(g.Within) {
			r.reason = erasedReason
		}
		// A line that is not strict JSON cannot be taken apart, and is erased whole.
		r.record = string(editRecord([]byte(r.record), redact))
		return true
	})
}

// editRecord edits the fields of a RECORD line, or of a line of a BATCH's file. It returns nil if the line is no JSON object.
func editRecord(line []byte, edit func(name string, v []byte) []byte) []byte {
	var envelope struct{ Type, Record json.RawMessage }
	if json.Unmarshal(line, &envelope) != nil || envelope.Type == nil || envelope.Record == nil {
		edited, _ := value.EditMembers(line, edit)
		return edited
	}
	edited, _ := value.EditMembers(line, func(name string, v []byte) []byte {
		if name == "record" {
			v, _ = value.EditMembers(v, edit)
		}
		return v
	})
	return edited
}

// eraseRejected removes the rejected records that have the keys of some entries.
func (l *loader) eraseRejected(ctx context.Context, b *batch, start, stop int, provenance *evolve.Provenance) error {
	s := b.entries[start].stream
	var erased map[string]bool
	spell := func(part func(column int) []byte) string {
		var parts [][]byte
		for _, name := range s.shape.Key {
			parts = append(parts, part(s.shape.ColumnIndex(name)))
		}
		return string(bytes.Join(parts, []byte{0}))
	}
	return l.rewriteRejected(ctx, l.table(s.number), provenance, func(r *rejection) bool {
		if erased == nil {
			erased = map[string]bool{}
			for i := start; i < stop; i++ {
				erased[spell(func(column int) []byte { return b.value(&b.entries[i], column).Bytes })] = true
			}
		}
		fields := map[string][]byte{}
		editRecord([]byte(r.record), func(name string, v []byte) []byte {
			fields[name] = v
			return v
		})
		return !erased[spell(func(column int) []byte {
			for _, name := range provenance.Sent(s.shape, column).Fields {
				if v, err := value.FromJSON(fields[name], s.shape.Columns[column].Type.Kind); err == nil && v.Bytes != nil {
					return v.Bytes
				}
			}
			return nil
		})]
	})
}
