package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"segue/protocol"
	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/value"
)

// addErasures adds an entry for each key that a STATE carries beside its value. Their rows fail a new where.
func (in *intake) addErasures(b *batch, m *protocol.Message) error {
	if len(m.Raw) <= len(m.State)+len(`{"type":"STATE","value":,"x-segue":{}}`) {
		return nil
	}
	var line struct {
		Segue struct {
			Erase struct {
				Stream string
				Keys   []json.RawMessage
			}
		} `json:"x-segue"`
	}
	refuse := func(reason string) error {
		return protocol.Errorf(protocol.ExitBadInput, "%s: the keys to erase %s", m.Place(), reason).WithRemedy("Check what stands between the tap and the target.")
	}
	if !bytes.Contains(m.Raw, []byte(`"x-segue"`)) {
		return nil
	} else if json.Unmarshal(m.Raw, &line) != nil {
		return refuse("cannot be read")
	}
	erase := line.Segue.Erase
	s := in.sources[erase.Stream]
	// A mapper may have removed the stream, or given it another name.
	if len(erase.Keys) == 0 || s == nil || s.listed == nil || s.listed.Identity == nil || len(s.listed.Key) == 0 {
		return nil
	}
	// Each key is read as the delete that it resembles, so that it is checked and spelled as any other.
	deletes := protocol.AppendSchema(nil, erase.Stream, s.listed)
	for _, key := range erase.Keys {
		if key[0] != '{' || len(key) < len(`{"":0}`) {
			return refuse("are not objects")
		}
		deletes = fmt.Appendf(protocol.AppendRecordHead(deletes, erase.Stream, 0), `"%s":"1970-01-01T00:00:00Z",%s%s`, schemas.DeletedAt, key[1:len(key)-1], protocol.RecordTail)
	}
	for reader := protocol.NewReader(bytes.NewReader(deletes), 0); ; {
		record, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil || len(record.Table.Columns) != len(s.listed.Columns):
			return refuse("do not fit their stream")
		// A key that is invalid cannot have been loaded.
		case record.Row != nil && len(record.Row.Extra) == 0 && in.addRecord(b, s, record) == nil:
			b.entries[len(b.entries)-1].kind = eraseEntry
		}
	}
}

// countErasures returns how many entries from the first on are keys to erase from the same stream.
func countErasures(entries []entry) int {
	if n := slices.IndexFunc(entries, func(e entry) bool { return e.kind != eraseEntry || e.stream != entries[0].stream }); n >= 0 {
		return n
	}
	return len(entries)
}

// eraseRows removes the rows with the keys of some entries from every table that has had them, whether they are marked or not.
// Tables of a dropped source table are left alone: the source no longer has their rows.
func (l *loader) eraseRows(ctx context.Context, b *batch, start, stop int) error {
	s := b.entries[start].stream
	if !l.mayErase(s) || l.rehearsal != nil {
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	history, err := l.history(ctx)
	if err != nil {
		return err
	}
	table := l.table(s.number)
	provenance, err := l.trace(ctx, table, history)
	if err != nil {
		return err
	}
	holders, err := l.holdersOf(ctx, table, provenance)
	if err != nil {
		return err
	}
	for _, h := range holders {
		key := l.keyIn(h, s.shape, provenance)
		if key == nil {
			l.warnOnce(fmt.Sprintf("%s: %s lacks the table's key, so the rows that fail the where cannot be found there. This removes all its rows:\nDELETE FROM %s;",
				table.Stream, h.Name, l.quoteTable(h.Name)))
		} else if err := l.removeKeys(ctx, b, start, stop, h, key); err != nil {
			return l.Explain(Statement{SQL: "erase rows of " + h.Name.String(), Purpose: "erase the rows of " + h.Name.String() + " that fail its where"}, err, "They are still there.")
		}
	}
	if err := l.eraseRejected(ctx, b, start, stop, provenance); err != nil {
		return err
	}
	if l.lastErasure = time.Now(); table.Unscrubbed {
		return nil
	}
	l.log.Info("erasing the stored rows that fail the where", "stream", s.shape.Stream)
	marked := *table
	marked.Unscrubbed = true
	return l.amendTable(ctx, &marked)
}

// keyIn returns how the stream's key is written to the columns that a holder has for it, or nil if it lacks one.
func (l *loader) keyIn(h holder, shape evolve.Shape, provenance *evolve.Provenance) (key []*field) {
	for _, name := range shape.Key {
		i := shape.ColumnIndex(name)
		if i < 0 {
			return nil
		}
		origin, source := provenance.Sent(shape, i), shape.Columns[i].Type
		var stored *evolve.Definition
		for _, c := range h.Columns {
			if origin.Has(h.Holder, c.Name) && (stored == nil || slices.Contains(h.Key, c.Name)) {
				stored = &c.Definition
			}
		}
		if stored == nil {
			return nil
		}
		f := &field{name: stored.Name, from: i, Converter: value.Converter{Types: l.Types, Source: source, Physical: stored.Type}}
		// A backup may have the numbers of a key that is text by now.
		if source.Kind == schemas.Text && stored.Type.Kind != schemas.Text {
			f.narrowing = value.NewNarrowing(l.Types, source, stored.Type, stored.Type)
			f.Converter = f.narrowing.Converter
		}
		key = append(key, f)
	}
	return key
}

func (l *loader) removeKeys(ctx context.Context, b *batch, start, stop int, h holder, key []*field) error {
	var picks []pick
	for i := int32(start); i < int32(stop); i++ {
		// A key that the columns cannot hold is not among their rows.
		if !slices.ContainsFunc(key, func(f *field) bool { return !f.holds(f.read(b, i)) }) {
			picks = append(picks, pick{i, i})
		}
	}
	if len(picks) == 0 {
		return nil
	}
	names := make([]string, len(key))
	for i, f := range key {
		names[i] = f.name
	}
	rows := (&binding{keyNames: names}).rows(h.Name, b, picks, key)
	if slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(h.Key))) {
		return l.Writer.Delete(ctx, rows, false)
	}
	_, err := l.Writer.Join(ctx, rows, func(source string) string {
		return "DELETE FROM " + l.quoteTable(h.Name) + " WHERE " + l.among(names, source)
	})
	return err
}

func (f *field) holds(v schemas.Value) bool {
	if f.narrowing != nil {
		return f.narrowing.Holds(v)
	}
	return f.Fits(v)
}
