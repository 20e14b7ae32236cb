package capture

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-faster/jx"

	"segue/protocol"
	"segue/schemas"
)

// errMisfit is returned for a row that needs a new or wider column. Its stream has noted which.
var errMisfit = errors.New("the row does not fit the promoted columns")

// expander turns a source's row into one with the promoted values and a redacted
// document, in one scan of that. It serves one shape, and is safe for concurrent use.
type expander struct {
	stream   *Stream
	rules    map[string]fieldRule
	promoted int
	// infers is set while a field with no rule should get a column.
	infers  bool
	redacts bool
	// closed is set if a field with no rule is removed from the document.
	closed bool
	// spell is the source's encoder of the document.
	spell, hash Encoder
	scratch     sync.Pool
}

// fieldRule says what becomes of a top-level field.
type fieldRule struct {
	// slot is the field's place among the promoted columns, or -1 if its value is not needed.
	slot int
	kind schemas.Kind
	// nulled counts the values that do not fit a column that cannot widen. It is nil for one that can.
	nulled *atomic.Int64
	// removed and hashed apply inside the document.
	removed, hashed bool
	// keyPart is the field's place in the key, or -1.
	keyPart int
}

// expansion is the scratch space of one row.
type expansion struct {
	valueReader
	members                       jx.Decoder
	row                           Row
	whole, values, document, text []byte
}

// newExpander returns nil if the stream's documents are sent unread.
func newExpander(s *Stream) *expander {
	table, first := s.Source, s.Source.firstPromoted()
	if !table.Documents || first == len(table.Columns) && !s.Inferred && !s.redacts() {
		return nil
	}
	// A survey keeps the shape that the destination has.
	frozen := s.engine.survey.active()
	x := &expander{
		stream: s, rules: map[string]fieldRule{}, promoted: len(table.Columns) - first,
		spell:   s.engine.source.Encoder(table.Columns[first-1].Type),
		redacts: s.redacts(), closed: s.Allowed != nil, hash: hashing(EncodeVerbatim, s.engine.settings.HashKey),
		infers: s.Inferred && !frozen && !s.growth.capped,
	}
	x.scratch.New = func() any { return new(expansion) }
	key := slices.Sorted(slices.Values(s.KeyColumns()))
	for position, column := range table.Columns {
		rule := fieldRule{
			slot: -1, kind: column.Type.Kind, keyPart: slices.Index(key, position),
			removed: slices.Contains(s.settings.ExcludeColumns, column.Name), hashed: slices.Contains(s.Hashed, column.ID),
		}
		omitted := slices.Contains(s.Omitted, column.ID)
		if position >= first && (!omitted || column.ID == s.Deleted) {
			rule.slot = position - first
		}
		if rule.hashed || omitted {
			rule.kind = schemas.Text // It holds every value.
		}
		if frozen || rule.hashed || omitted {
			rule.nulled = new(atomic.Int64)
		} else if slices.Contains(s.Pinned, column.ID) {
			rule.nulled = s.growth.nulledCounter(column.Name)
		}
		x.rules[column.Name] = rule
	}
	for _, name := range s.Removed {
		rule, known := x.rules[name]
		if !known {
			rule = fieldRule{slot: -1, keyPart: -1}
		}
		rule.removed = true
		x.rules[name] = rule
	}
	return x
}

// expand fills t.row with the source's values, and then the promoted ones. Those and the document are as on the wire.
func (x *expander) expand(t *expansion, fields *rowFields, row Row) (err error) {
	if t.whole, err = x.spell(t.whole[:0], row[fields.document]); err != nil {
		return err
	}
	t.row = slices.Grow(append(t.row[:0], row[:fields.promoted]...), x.promoted)[:fields.promoted+x.promoted]
	promoted := t.row[fields.promoted:]
	clear(promoted)
	t.values, t.document = t.values[:0], append(t.document[:0], '{')
	t.row[fields.document] = t.whole
	t.members.ResetBytes(t.whole)
	each, err := t.members.ObjIter()
	if err != nil {
		return errUnreadableDocument
	}
	var misfit error
	for each.Next() {
		raw, err := t.members.Raw()
		if err != nil {
			return errUnreadableDocument
		}
		rule, known := x.rules[string(each.Key())]
		if x.redacts && !rule.removed && (!x.closed || known && string(each.Key()) != DocumentColumn) {
			if err := x.keep(t, rule, each.Key(), raw, fields, row); err != nil {
				return err
			}
		}
		switch {
		case raw[0] == 'n':
		case known && rule.slot >= 0:
			v, start := t.read(raw), len(t.values)
			var fits bool
			// An inferred column takes no value that it would have to convert, so that its type does not depend on their order.
			if rule.nulled != nil || widerKind(rule.kind, v.kind) == rule.kind {
				t.values, fits = v.appendAs(t.values, rule.kind)
			}
			if fits {
				promoted[rule.slot] = t.values[start:]
			} else if rule.nulled != nil {
				rule.nulled.Add(1)
			} else {
				misfit = x.stream.growth.note(each.Key(), v.kind)
			}
		case !known && x.infers && promotable(each.Key()):
			misfit = x.stream.growth.note(each.Key(), t.read(raw).kind)
		}
	}
	if each.Err() != nil {
		return errUnreadableDocument
	}
	if x.redacts {
		t.document = append(t.document, '}')
		t.row[fields.document] = t.document
	}
	return misfit
}

// errUnreadableDocument has no detail, which could quote an excluded value.
var errUnreadableDocument = errors.New("it is not a JSON object")

// keep appends a member to the redacted document. A hashed one gets the same value as its column.
func (x *expander) keep(t *expansion, rule fieldRule, name, raw []byte, fields *rowFields, row Row) (err error) {
	if len(t.document) > 1 {
		t.document = append(t.document, ',')
	}
	t.document = append(protocol.AppendString(t.document, name), ':')
	switch {
	case !rule.hashed || raw[0] == 'n':
		t.document = append(t.document, raw...)
	case rule.keyPart >= 0:
		part := fields.key[rule.keyPart]
		t.document, err = part.encode(t.document, row[part.position])
	default:
		t.text, _ = t.read(raw).appendAs(t.text[:0], schemas.Text)
		t.document, err = x.hash(t.document, t.text)
	}
	return err
}
