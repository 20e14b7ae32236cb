package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"segue/schemas"
)

// Promotion is the promote setting: which top-level fields of a document also get columns.
type Promotion struct {
	inferred bool
	listed   []string
	pinned   map[string]schemas.Kind
}

var pinnable = []schemas.Kind{schemas.Text, schemas.Bool, schemas.Int64, schemas.Decimal, schemas.TimestampTZ, schemas.Bytes, schemas.JSON}

// UnmarshalJSON also takes a list or an object inside a string, as an environment variable gives it.
func (p *Promotion) UnmarshalJSON(text []byte) error {
	var word string
	if json.Unmarshal(text, &word) == nil {
		if p.inferred = word == "inferred"; p.inferred || word == "none" || word == "" {
			return nil
		}
		text = []byte(word)
	}
	var types map[string]string
	if json.Unmarshal(text, &types) == nil {
		p.listed, p.pinned = slices.Sorted(maps.Keys(types)), map[string]schemas.Kind{}
	} else if json.Unmarshal(text, &p.listed) != nil {
		return errors.New("promote takes none, inferred, a list of field names, or an object that gives each name a type")
	}
	for _, name := range p.listed {
		if !promotable(name) {
			return fmt.Errorf("promote names %q, which no column can be called; read that field from %s", name, DocumentColumn)
		}
		if i := slices.IndexFunc(pinnable, func(k schemas.Kind) bool { return k.String() == types[name] }); i >= 0 {
			p.pinned[name] = pinnable[i]
		} else if p.pinned != nil {
			return fmt.Errorf("promote gives %q the type %q, which is not one of %v", name, types[name], pinnable)
		}
	}
	return nil
}

func promotable[Name string | []byte](name Name) bool {
	const reserved = "_sdc_"
	for i := range len(name) {
		if name[i] == 0 {
			return false
		}
	}
	return len(name) > 0 && string(name) != DocumentColumn && (len(name) < len(reserved) || string(name[:len(reserved)]) != reserved)
}

func promotedColumn(name string, kind schemas.Kind) schemas.Column {
	column := schemas.Column{ID: DocumentColumn + "." + name, Name: name, Type: schemas.Type{Kind: kind}}
	if kind == schemas.TimestampTZ {
		column.Type.Scale = secondsScale
	}
	return column
}

// firstPromoted is the position of the first promoted column, and so the number of the source's own.
func (t *Table) firstPromoted() int {
	if !t.Documents {
		return len(t.Columns)
	}
	return t.ColumnByID(DocumentColumn) + 1
}

// promotion returns the stream's own setting, or else the tap's.
func (s *Stream) promotion() *Promotion {
	return cmp.Or(s.settings.Promote, s.engine.settings.Promote, &Promotion{})
}

// shownFields are those that the settings give a column.
func (s *Stream) shownFields() []string {
	own := s.settings
	return slices.Concat(s.promotion().listed, []string{own.ReplicationKey, own.CreatedKey, own.DeletedKey})
}

// withFields returns a description of the stream's table with its promoted columns: the fields
// that the settings name, and those inferred so far. Fields that privacy settings name are among them, but may not be sent.
func (s *Stream) withFields(now *Table) *Table {
	if !now.Documents {
		return now
	}
	promotion, table := s.promotion(), *now
	table.Columns = slices.Clone(now.Columns[:now.firstPromoted()])
	named := slices.Concat(s.shownFields(), s.settings.ExcludeColumns, s.settings.HashColumns)
	add := func(name string, kind schemas.Kind) {
		if slices.Contains(s.settings.HashColumns, name) {
			kind = schemas.Text
		}
		if name != "" && table.ColumnIndex(name) < 0 {
			table.Columns = append(table.Columns, promotedColumn(name, cmp.Or(promotion.pinned[name], kind)))
		}
	}
	for _, known := range s.Source.Columns[s.Source.firstPromoted():] {
		if promotion.inferred || slices.Contains(named, known.Name) {
			add(known.Name, known.Type.Kind)
		}
	}
	for _, name := range named {
		add(name, schemas.Unknown)
	}
	return &table
}

// fieldLayout is the part of a layout that only a table of documents has.
type fieldLayout struct {
	Inferred bool `json:"inferred,omitempty"`
	// Pinned are the promoted columns whose types the settings give.
	Pinned []string `json:"pinned,omitempty"`
	// Redaction is a fingerprint of what is removed or hashed inside the document.
	Redaction string `json:"redaction,omitempty"`
	// Removed are the fields that a catalog deselects. Under new_columns, those that are not in Allowed are removed too.
	Removed []string `json:"removed,omitempty"`
	Allowed []string `json:"allowed,omitempty"`
	// KeepsNewFields is set in a pipeline that began before new_columns applied to documents.
	KeepsNewFields bool `json:"keeps_new_fields,omitempty"`
}

func (r *resolver) resolveFields(s *Stream) error {
	own, promotion := s.settings, s.promotion()
	private := slices.Concat(own.ExcludeColumns, own.HashColumns)
	if i := slices.IndexFunc(private, func(name string) bool { return strings.Contains(name, ".") }); i >= 0 {
		return r.refuse("%q looks like a nested field, but only a top-level field can be excluded or hashed", private[i])
	}
	if !slices.Equal(r.Key, sourceKey(r.table)) {
		return r.refuse("documents are identified by their own key, so the key setting does not apply")
	}
	if len(private) > 0 {
		r.Redaction = fingerprint(fmt.Sprintf("%q %q", slices.Sorted(slices.Values(own.ExcludeColumns)), slices.Sorted(slices.Values(own.HashColumns))))
	}
	r.Inferred = promotion.inferred
	for _, column := range r.table.Columns[r.table.firstPromoted():] {
		if promotion.pinned[column.Name] != schemas.Unknown {
			r.Pinned = append(r.Pinned, column.ID)
		}
		if !promotable(column.Name) || !r.Inferred && !slices.Contains(s.shownFields(), column.Name) {
			r.omit(column.ID)
		}
	}
	return r.closeFields(s)
}

// fieldsNeedCopy says why rows that were sent would not be the same under new settings, or returns "".
func (s *Stream) fieldsNeedCopy(now *Table, l layout) string {
	switch {
	case l.Redaction != s.Redaction || s.closedFieldsChanged(l):
		return "its excluded or hashed fields changed"
	case l.Inferred && !s.Inferred:
		return "its fields are now inferred"
	}
	for _, column := range now.Columns[now.firstPromoted():] {
		i := s.Source.ColumnByID(column.ID)
		if i < 0 {
			return fmt.Sprintf("field %q is newly promoted", column.Name)
		}
		if s.Source.Columns[i].Type != column.Type || slices.Contains(l.Pinned, column.ID) != slices.Contains(s.Pinned, column.ID) {
			return fmt.Sprintf("the type that promote gives %q changed", column.Name)
		}
	}
	return ""
}
