package value

import (
	"encoding/json"

	"github.com/go-faster/jx"

	"segue/protocol"
)

// EditMembers returns a JSON object with the values that edit gives its members, and without those for which
// that is nil. Values keep their spelling, so no number is rounded. ok is false if object is not a JSON object.
func EditMembers(object []byte, edit func(name string, value []byte) []byte) (edited []byte, ok bool) {
	if !json.Valid(object) {
		return nil, false
	}
	edited = []byte{'{'}
	err := jx.DecodeBytes(object).Obj(func(d *jx.Decoder, name string) error {
		d.Next() // passes over white space
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		if raw = edit(name, raw); raw != nil {
			if len(edited) > 1 {
				edited = append(edited, ',')
			}
			edited = append(append(protocol.AppendString(edited, name), ':'), raw...)
		}
		return nil
	})
	return append(edited, '}'), err == nil
}

// WithoutMember returns a JSON object without one of its top-level members. Any other text is returned as it is.
func WithoutMember(object []byte, name string) []byte {
	var found bool
	edited, ok := EditMembers(object, func(member string, value []byte) []byte {
		if member != name {
			return value
		}
		found = true
		return nil
	})
	if !ok || !found {
		return object
	}
	return edited
}
