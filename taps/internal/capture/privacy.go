package capture

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"
	"sync"

	"segue/protocol"
	"segue/schemas"
)

// hashedType is what a hashed column is on the wire.
var hashedType = schemas.Type{Kind: schemas.Text, Size: 2 * sha256.Size}

// withGuardsOf adds what a wider entry for the same table keeps back. A column that s guards in the other way stays so.
func (s StreamSettings) withGuardsOf(wider StreamSettings) StreamSettings {
	named := slices.Concat(s.ExcludeColumns, s.HashColumns)
	inherit := func(own, others []string) []string {
		others = slices.DeleteFunc(slices.Clone(others), func(name string) bool { return slices.Contains(named, name) })
		s.optional = append(s.optional, others...)
		return slices.Concat(own, others)
	}
	s.ExcludeColumns = inherit(s.ExcludeColumns, wider.ExcludeColumns)
	s.HashColumns = inherit(s.HashColumns, wider.HashColumns)
	s.Where = cmp.Or(s.Where, wider.Where)
	return s
}

// guard returns the ids of the columns that a privacy setting covers: each that has ever had one of
// its names. So neither a rename nor a new column under the old name lets values through.
func (r *resolver) guard(setting string, names []string, own StreamSettings) (ids []string, err error) {
	for _, name := range names {
		known, existed := r.before.Guards[name]
		covered := slices.DeleteFunc(slices.Clone(known), func(id string) bool { return r.table.ColumnByID(id) < 0 })
		followed := own.guardedByID(setting, name)
		for _, c := range r.table.Columns {
			if (c.Name == name || slices.Contains(followed, c.ID)) && !slices.Contains(covered, c.ID) {
				covered = append(covered, c.ID)
			}
		}
		if len(covered) == 0 && !existed {
			if slices.Contains(own.optional, name) {
				continue
			}
			return nil, r.unknown(setting, name)
		}
		// A column whose id is its name cannot be followed, and one that has just appeared may be it.
		if added := r.newColumns(); len(covered) == 0 && slices.Contains(known, name) && len(added) > 0 {
			return nil, protocol.Errorf(protocol.ExitUsage, "%s: %s names %q, which is gone, and may have been renamed to %q",
				r.table.QualifiedName(), setting, name, added[0].Name).WithRemedy("Put its new name in %s, or take the old one out.", setting)
		}
		r.Guards[name] = append([]string{}, covered...)
		ids = append(ids, covered...)
	}
	return ids, nil
}

// fingerprint tells a setting from another without keeping it in the state.
func fingerprint(setting string) string {
	if setting == "" {
		return ""
	}
	sum := sha256.Sum256([]byte("segue setting\x00" + setting))
	return hex.EncodeToString(sum[:4])
}

// hashing turns an encoder into one that writes the HMAC-SHA256 of a value's text on the wire.
func hashing(encode Encoder, key string) Encoder {
	macs := sync.Pool{New: func() any { return hmac.New(sha256.New, []byte(key)) }}
	return func(dst, value []byte) ([]byte, error) {
		start := len(dst)
		dst, err := encode(dst, value)
		if err != nil {
			return dst, err
		}
		mac := macs.Get().(hash.Hash)
		defer macs.Put(mac)
		mac.Reset()
		mac.Write(unquoted(dst[start:]))
		// The sum goes where the value was, its digits behind it, and then they move down.
		dst = mac.Sum(dst[:start])
		end := len(dst)
		dst = append(hex.AppendEncode(append(dst, '"'), dst[start:end]), '"')
		return append(dst[:start], dst[end:]...), nil
	}
}

func unquoted(wire []byte) []byte {
	switch {
	case wire[0] != '"':
		return wire
	case bytes.IndexByte(wire, '\\') < 0:
		return wire[1 : len(wire)-1]
	default:
		return []byte(wireText(wire))
	}
}

// hashedColumn is a column as SCHEMA gives it once it is hashed.
func hashedColumn(column schemas.Column, key string) schemas.Column {
	column.Type, column.Special, column.Hashed = hashedType, false, true
	if column.Fill != nil {
		fill, _ := hashing(EncodeVerbatim, key)(nil, column.Fill) // EncodeVerbatim cannot fail.
		column.Fill = json.RawMessage(fill)
	}
	return column
}
