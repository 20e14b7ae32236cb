package schemas

import (
	"bytes"
	"encoding/binary"
)

// ScanCompact is a short cut for Scan. It reads a record at the start of text that
// has the schema's columns in their order and no white space between them, which
// is how most taps write most records. It returns what follows the record, or false
// for anything else, valid or not.
func (v *Validator) ScanCompact(text []byte) (rest []byte, ok bool) {
	if len(v.labels) == 0 || hasControl(text) {
		return nil, false
	}
	v.reset()
	hasEscape := bytes.IndexByte(text, '\\') >= 0
	for i, label := range v.labels {
		if len(text) <= len(label) || !bytes.HasPrefix(text, label) {
			return nil, false
		}
		text = text[len(label):]
		var size int
		switch text[0] {
		case '"':
			if size = 2 + bytes.IndexByte(text[1:], '"'); size < 2 {
				return nil, false
			}
			if v.values[i] = (Value{StringToken, text[1 : size-1]}); hasEscape && bytes.IndexByte(text[:size], '\\') >= 0 {
				size = v.scanInFull(i, text)
			}
		case 'n':
			size = wordLength(text, "null")
		case 't':
			size = wordLength(text, "true")
			v.values[i] = Value{BoolToken, text[:size]}
		case 'f':
			size = wordLength(text, "false")
			v.values[i] = Value{BoolToken, text[:size]}
		case '{', '[':
			size = v.scanInFull(i, text)
		default:
			size = plainNumberLength(text)
			v.values[i] = Value{NumberToken, text[:size]}
		}
		if size == 0 {
			return nil, false
		}
		v.raw[i], text = text[:size], text[size:]
	}
	return bytes.CutPrefix(text, []byte{'}'})
}

// scanInFull reads a column's value as Scan does, and returns its length, or 0 if it is malformed.
func (v *Validator) scanInFull(column int, text []byte) int {
	v.unescaper.ResetBytes(text)
	raw, err := v.unescaper.Raw()
	if err != nil {
		return 0
	}
	label := v.labels[column]
	v.values[column] = v.valueOf(label[2:len(label)-2], raw)
	return len(raw)
}

// compactLabels returns what comes before each column's value, or nil if a name needs an escape.
func compactLabels(columns []Column) (labels [][]byte) {
	opening := "{"
	for _, column := range columns {
		if name := []byte(column.Name); hasControl(name) || bytes.ContainsAny(name, `"\`) {
			return nil
		}
		labels, opening = append(labels, []byte(opening+`"`+column.Name+`":`)), ","
	}
	return labels
}

func hasControl(text []byte) bool {
	// Taking 0x20 from each of eight bytes sets the top bit of one that lacked it only if one was smaller.
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	var below uint64
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		below |= (word - 0x20*ones) &^ word
	}
	for _, c := range text {
		if c < 0x20 {
			return true
		}
	}
	return below&tops != 0
}

func wordLength(text []byte, word string) int {
	if len(text) < len(word) || string(text[:len(word)]) != word {
		return 0
	}
	return len(word)
}

// plainNumberLength measures a number up to any exponent, and is 0 if there is none.
func plainNumberLength(text []byte) int {
	digitsFrom := func(i int) int {
		for i < len(text) && isDigit(text[i]) {
			i++
		}
		return i
	}
	first := 0
	if text[0] == '-' {
		first = 1
	}
	end := digitsFrom(first)
	if end == first || text[first] == '0' && end > first+1 {
		return 0
	}
	if end < len(text) && text[end] == '.' {
		if first, end = end+1, digitsFrom(end+1); end == first {
			return 0
		}
	}
	return end
}
