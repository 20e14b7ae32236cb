package load

import (
	"bytes"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"segue/protocol"
	"segue/schemas"
	"segue/targets/internal/evolve"
	"segue/targets/internal/value"
)

// stream is one shape of a stream. The intake makes it, and from then on reads only shape.
type stream struct {
	shape evolve.Shape
	// number is that of the destination's table, or 0 if it has none.
	number int64
	// pending indexes the batch's records that are not yet written.
	pending []int32
	binding *binding
	// appends is set while the table has no key, because the tap has promised that none repeats.
	appends bool
	// discarded is set while spooled messages are applied to a table that a later one has dropped.
	discarded bool
	// ignored is set if the stream is deprecated and has no table.
	ignored bool
}

// source is what the intake knows of a stream name.
type source struct {
	// listed is the shape as the SCHEMA gave it; it is nil before the first one.
	listed *schemas.Table
	stream *stream
	// unlisted finds the columns that only records have had.
	unlisted map[string]int
	// marker is the listed column that delete_marker names, or -1.
	marker int
	// activated is the version for records that have none.
	activated    int64
	hasActivated bool
}

// intake parses the input and copies its messages into batches, on a goroutine of its own.
type intake struct {
	reader     *protocol.Reader
	exchange   *exchange
	settings   Settings
	stripNUL   bool
	maxColumns int
	// mayHoldNUL is set if the record in hand must be searched for one.
	mayHoldNUL bool
	sources    map[string]*source
	// replacedNULs counts the values in which NUL became U+FFFD.
	replacedNULs atomic.Int64
	ended        atomic.Bool
}

func newIntake(input io.Reader, settings Settings, d *Destination) *intake {
	return &intake{
		reader: protocol.NewReader(input, settings.MaxLineBytes), exchange: newExchange(),
		settings: settings, stripNUL: !d.StoresNUL, maxColumns: d.MaxColumns, sources: map[string]*source{},
	}
}

func (in *intake) run() {
	for {
		m, err := in.reader.Next()
		if err != nil {
			in.ended.Store(true)
		}
		b := in.exchange.acquire()
		if b == nil {
			return
		}
		if err == nil {
			err = in.add(b, m)
		}
		b.end = err
		in.exchange.release(err != nil || m.Type == protocol.StateMessage)
		if err != nil {
			return
		}
	}
}

func (in *intake) add(b *batch, m *protocol.Message) error {
	if m.Type == protocol.StateMessage {
		if err := in.addErasures(b, m); err != nil {
			return err
		}
		b.entries = append(b.entries, entry{kind: stateEntry, text: b.keep(m.State)})
		return nil
	}
	if m.Type == protocol.CascadeMessage {
		return in.addCascade(b, m)
	}
	s := in.sources[m.Stream]
	if s == nil {
		s = &source{stream: &stream{shape: evolve.Shape{Stream: m.Stream}}}
		in.sources[m.Stream] = s
	}
	switch m.Type {
	case protocol.SchemaMessage:
		if m.Table != s.listed {
			s.listed, s.unlisted = m.Table, nil
			table := s.findMarker(in.settings.DeleteMarker)
			if err := in.checkWidth(m, len(table.Columns)); err != nil {
				return err
			}
			s.reshape(b, table)
		}
	case protocol.ActivateVersionMessage:
		s.activated, s.hasActivated = m.Version, true
		b.entries = append(b.entries, entry{kind: activateEntry, stream: s.stream, version: m.Version})
	default:
		invalid := m.Invalid
		if invalid == nil {
			invalid = in.addRecord(b, s, m)
		}
		if invalid == nil || in.settings.OnInvalidRecord != "reject" {
			return invalid
		}
		b.entries = append(b.entries, entry{kind: rejectEntry, stream: s.stream, line: m.Line, text: b.keep(m.Raw), cells: uint32(len(b.cells))})
		b.cells = append(b.cells, cell{b.keep([]byte(invalid.Error())), schemas.StringToken})
	}
	return nil
}

func (s *source) reshape(b *batch, table *schemas.Table) {
	if old := s.stream.shape.Table; old != nil {
		b.outdated += len(old.Columns)
	}
	s.stream = &stream{shape: evolve.Shape{Stream: s.stream.shape.Stream, Table: table, Unlisted: len(s.unlisted)}}
	b.entries = append(b.entries, entry{kind: schemaEntry, stream: s.stream})
}

func (in *intake) addRecord(b *batch, s *source, m *protocol.Message) error {
	row := m.Row
	// JSON has only one way to spell NUL.
	in.mayHoldNUL = in.stripNUL && bytes.Contains(m.Raw, []byte(`\u0000`))
	if len(row.Extra) > 0 {
		if err := in.checkWidth(m, s.widthWith(row.Extra)); err != nil {
			return err
		}
		s.admit(b, row.Extra)
	}
	e := entry{stream: s.stream, cells: uint32(len(b.cells)), version: m.Version, hasVersion: m.HasVersion, replaced: row.Replaced}
	if !e.hasVersion {
		e.version, e.hasVersion = s.activated, s.hasActivated
	}
	for i, v := range row.Values {
		c, ok := in.keepValue(b, v)
		if !ok {
			return nulError(m, m.Table.Columns[i].Name)
		}
		b.cells = append(b.cells, c)
	}
	for range len(s.unlisted) {
		b.cells = append(b.cells, cell{})
	}
	for _, field := range row.Extra {
		if i, known := s.unlisted[string(field.Name)]; known {
			var ok bool
			if b.cells[int(e.cells)+i], ok = in.keepValue(b, field.Value); !ok {
				return nulError(m, string(field.Name))
			}
		}
	}
	deletedAt := row.DeletedAt
	if deletedAt == nil && in.settings.DeleteMarker != "" {
		// Unlike a delete, a marked record has values of its own, which a kept row takes first.
		if deletedAt = s.deleteMark(in.settings.DeleteMarker, row); deletedAt != nil && !in.settings.HardDelete {
			b.entries = append(b.entries, e)
		}
	}
	switch {
	case deletedAt == nil:
	case value.IsInstant(deletedAt):
		e.kind, e.text = deleteEntry, b.keep(deletedAt)
	default:
		e.kind, e.text = deleteEntry, b.keep([]byte(time.Now().UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)))
	}
	b.entries = append(b.entries, e)
	return nil
}

// keepValue copies v into the arena. It fails for a NUL that may be neither stored nor replaced.
func (in *intake) keepValue(b *batch, v schemas.Value) (c cell, ok bool) {
	if !in.mayHoldNUL {
		return cell{b.keep(v.Bytes), v.Token}, true
	}
	start := len(b.arena)
	var replaced bool
	if b.arena, replaced = value.AppendWithoutNUL(b.arena, v); replaced {
		if in.settings.OnNUL == "fail" {
			return c, false
		}
		in.replacedNULs.Add(1)
	}
	return cell{span{uint32(start), uint32(len(b.arena))}, v.Token}, true
}

func nulError(m *protocol.Message, column string) error {
	return protocol.Errorf(protocol.ExitBadInput, "%s: %s: %q holds a NUL character, which the destination cannot store", m.Place(), m.Stream, column).
		WithRemedy("Mend the source, or set on_nul: replace.")
}

var kindOfToken = [...]schemas.Kind{
	schemas.StringToken: schemas.Text, schemas.NumberToken: schemas.Decimal, schemas.BoolToken: schemas.Bool, schemas.JSONToken: schemas.JSON,
}

// admit gives the stream a new shape if a record's unlisted fields need one.
func (s *source) admit(b *batch, fields []schemas.Field) {
	table := s.stream.shape.Table
	for _, field := range fields {
		if field.Value.Token == schemas.NullToken {
			continue
		}
		seen := schemas.Type{Kind: kindOfToken[field.Value.Token]}
		i, known := s.unlisted[string(field.Name)]
		if known {
			had := table.Columns[i].Type
			if seen = schemas.Widen(had, seen); seen == had {
				continue
			}
		}
		if table == s.stream.shape.Table {
			table = &schemas.Table{Identity: table.Identity, Columns: slices.Clone(table.Columns), Key: table.Key}
		}
		if !known {
			if s.unlisted == nil {
				s.unlisted = map[string]int{}
			}
			i = len(table.Columns)
			s.unlisted[string(field.Name)] = i
			table.Columns = append(table.Columns, schemas.Column{Name: string(field.Name)})
		}
		table.Columns[i].Type = seen
	}
	if table != s.stream.shape.Table {
		s.reshape(b, table)
	}
}
