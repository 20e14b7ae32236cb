package value

import (
	"bytes"
	"encoding/json"

	"segue/schemas"
)

// Narrowing judges a column's values against the type that it had before a change that was no widening.
type Narrowing struct {
	// Converter spells what Read returns for the old column.
	Converter
	// declared holds the old type's own limits, which the physical one may lack.
	declared Converter
	fromText bool
	// closed is set if no value but NULL is known to keep its meaning in the old column.
	closed bool
}

// NewNarrowing takes the type of the values, and the old column's source and physical types.
func NewNarrowing(types Types, source, old, physical schemas.Type) *Narrowing {
	n := &Narrowing{fromText: source.Kind == schemas.Text}
	_, limited := types.(Limits)
	// Only the server knows what its own types take, unless the destination says so through Limits.
	isOpaque := physical.Native != "" && physical.Native != source.Native && (!limited || physical.Kind == schemas.Bytes)
	n.closed = isOpaque || old.Kind == schemas.Bytes && source.Kind != schemas.Bytes
	switch {
	case isInstant(old.Kind) && (n.fromText || isInstant(source.Kind)):
		source = old
	case n.fromText && old.Kind.IsNumber():
		source = schemas.Type{Kind: schemas.Decimal}
	}
	n.Converter = Converter{Types: types, Source: source, Physical: physical}
	n.declared = Converter{Types: types, Source: source, Physical: old}
	return n
}

func isInstant(k schemas.Kind) bool {
	return k == schemas.Date || k == schemas.Timestamp || k == schemas.TimestampTZ
}

// Read takes text as the number, boolean or document that it spells, if the old column held such.
func (n *Narrowing) Read(v schemas.Value) schemas.Value {
	if !n.fromText || v.Token != schemas.StringToken || len(v.Bytes) == 0 {
		return v
	}
	switch old, text := n.declared.Physical.Kind, v.Bytes; {
	case old.IsNumber() && (text[0] == '-' || text[0]-'0' <= 9) && text[len(text)-1]-'0' <= 9 && json.Valid(text):
		v.Token = schemas.NumberToken
	case old == schemas.Bool && (string(text) == "true" || string(text) == "false"):
		v.Token = schemas.BoolToken
	case old == schemas.JSON && json.Valid(text) && !bytes.Contains(text, []byte(`\u0000`)):
		v.Token = schemas.JSONToken
	}
	return v
}

// Holds reports whether the old column takes a value exactly.
func (n *Narrowing) Holds(v schemas.Value) bool {
	if v = n.Read(v); v.Token == schemas.NullToken {
		return true
	}
	// The text "007" is not the number 7.
	unread := n.fromText && v.Token == schemas.StringToken && n.declared.Physical.Kind.IsNumber()
	return !n.closed && !unread && n.declared.fitsKind(v) && n.Fits(v)
}
