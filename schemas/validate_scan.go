package schemas

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"

	"github.com/go-faster/jx"
)

// maxIdleArena is the most memory that one huge record may leave behind.
const maxIdleArena = 1 << 20

// Scan reads the record, a JSON object in valid UTF-8, that d is at. It fails only on
// malformed JSON; Row gives the verdict. d must decode from bytes, which the row borrows.
func (v *Validator) Scan(d *jx.Decoder) error {
	v.reset()
	members, err := d.ObjIter()
	if err != nil {
		return err
	}
	next := 0
	for members.Next() {
		name := members.Key()
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		value := v.valueOf(name, raw)
		// Most taps write their fields in the schema's order.
		i, listed := next, next < len(v.fields) && v.fields[next].name == string(name)
		if !listed {
			i, listed = v.positions[string(name)]
		}
		if !listed {
			v.addExtra(name, raw, value)
			continue
		}
		if v.raw[i] != nil {
			v.flaw = fmt.Sprintf("%q appears twice in the record", name)
		}
		v.raw[i], v.values[i], next = raw, value, i+1
	}
	return members.Err()
}

func (v *Validator) reset() {
	clear(v.raw)
	clear(v.values)
	if cap(v.arena) > maxIdleArena {
		v.arena = nil
	}
	v.arena, v.extraRaw, v.flaw = v.arena[:0], v.extraRaw[:0], ""
	v.row = Row{Values: v.values[:len(v.table.Columns):len(v.table.Columns)], Extra: v.row.Extra[:0]}
}

func (v *Validator) addExtra(name, raw []byte, value Value) {
	// Bounded, so that a record of a million unlisted fields does not take quadratic time.
	const mostExtras = 4096
	if len(v.row.Extra) == mostExtras {
		v.flaw = "the record has more than " + strconv.Itoa(mostExtras) + " fields that its schema does not list"
		return
	}
	for _, earlier := range v.row.Extra {
		if bytes.Equal(earlier.Name, name) {
			v.flaw = fmt.Sprintf("%q appears twice in the record", name)
		}
	}
	v.row.Extra = append(v.row.Extra, Field{Name: name, Value: value})
	v.extraRaw = append(v.extraRaw, raw)
}

func (v *Validator) valueOf(name, raw []byte) Value {
	switch raw[0] {
	case 'n':
		return Value{}
	case 't', 'f':
		return Value{BoolToken, raw}
	case '{', '[':
		v.checkSurrogates(name, raw)
		return Value{JSONToken, raw}
	case '"':
		if bytes.IndexByte(raw, '\\') < 0 {
			return Value{StringToken, raw[1 : len(raw)-1]}
		}
		if special := nonFiniteOf(raw); special != nil {
			return Value{NumberToken, special.bare}
		}
		v.checkSurrogates(name, raw)
		start := len(v.arena)
		v.unescaper.ResetBytes(raw)
		v.arena, _ = v.unescaper.StrAppend(v.arena) // Raw has checked its syntax
		return Value{StringToken, v.arena[start:len(v.arena):len(v.arena)]}
	default:
		return Value{NumberToken, raw}
	}
}

// checkSurrogates looks for an escape that is half of a character, which jx would turn into U+FFFD unnoticed.
func (v *Validator) checkSurrogates(name, raw []byte) {
	const width = len(`\u0000`)
	for {
		i := bytes.IndexByte(raw, '\\')
		if i < 0 {
			return
		}
		raw = raw[i:]
		first := escapedRune(raw)
		switch {
		case !utf16.IsSurrogate(first):
			raw = raw[2:]
		case utf16.DecodeRune(first, escapedRune(raw[width:])) != '\uFFFD':
			raw = raw[2*width:]
		default:
			v.flaw = fmt.Sprintf("%q holds %s, a lone surrogate, which is no Unicode character", name, raw[:width])
			return
		}
	}
}

// escapedRune returns the code of the \u escape at the start of well-formed JSON, or 0.
func escapedRune(raw []byte) rune {
	if !bytes.HasPrefix(raw, []byte(`\u`)) {
		return 0
	}
	code, _ := strconv.ParseUint(string(raw[2:6]), 16, 16)
	return rune(code)
}
