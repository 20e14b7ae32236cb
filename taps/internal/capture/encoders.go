package capture

import (
	"encoding/hex"
	"errors"
	"unicode/utf8"

	"segue/protocol"
)

// ErrNotUTF8 is returned for text that JSON cannot carry.
var ErrNotUTF8 = errors.New("the text is not valid UTF-8")

// EncodeText writes UTF-8 text as a string.
func EncodeText(dst, value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return dst, ErrNotUTF8
	}
	return protocol.AppendString(dst, value), nil
}

// EncodeVerbatim writes a value that is already JSON on one line.
func EncodeVerbatim(dst, value []byte) ([]byte, error) { return append(dst, value...), nil }

// EncodeNumber writes a number as it is, and NaN and the infinities as strings.
func EncodeNumber(dst, value []byte) ([]byte, error) {
	if last := value[len(value)-1]; last < '0' || last > '9' {
		return protocol.AppendString(dst, value), nil
	}
	return append(dst, value...), nil
}

// EncodeBytes writes raw bytes in hexadecimal.
func EncodeBytes(dst, value []byte) ([]byte, error) {
	return append(hex.AppendEncode(append(dst, '"'), value), '"'), nil
}
