package main

import (
	"encoding/binary"

	"github.com/go-faster/jx"

	"segue/schemas"
	"segue/targets/internal/load"
)

// needsRespelling reports whether a type's input differs from the engine's spelling.
func needsRespelling(t schemas.Type) bool { return t.Kind == schemas.Bytes || t.Kind == schemas.Array }

// appendInput appends a value as its type's input function reads it.
func appendInput(dst []byte, v schemas.Value, t schemas.Type) []byte {
	switch {
	case t.Kind == schemas.Bytes:
		return append(append(dst, `\x`...), v.Bytes...)
	case t.Kind == schemas.Array && v.Token == schemas.JSONToken:
		decoder := jx.GetDecoder()
		defer jx.PutDecoder(decoder)
		decoder.ResetBytes(v.Bytes)
		delimiter := byte(',')
		if t.Native == "box[]" {
			delimiter = ';'
		}
		if literal, err := appendArray(dst, decoder, delimiter); err == nil {
			return literal
		}
	}
	// The server refuses an array that could not be read above.
	return append(dst, v.Bytes...)
}

func appendArray(dst []byte, decoder *jx.Decoder, delimiter byte) ([]byte, error) {
	elements, err := decoder.ArrIter()
	dst = append(dst, '{')
	for first := true; err == nil && elements.Next(); first = false {
		if !first {
			dst = append(dst, delimiter)
		}
		var text []byte
		switch decoder.Next() {
		case jx.Array:
			dst, err = appendArray(dst, decoder, delimiter)
			continue
		case jx.Null:
			dst, err = append(dst, "NULL"...), decoder.Null()
			continue
		case jx.String:
			text, err = decoder.StrBytes()
		default:
			text, err = decoder.Raw()
		}
		dst = append(dst, '"')
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	}
	if err == nil {
		err = elements.Err()
	}
	return append(dst, '}'), err
}

// appendColumn appends one column of rows as an array in the binary format, and returns
// the array's type: the column's own if all its values have a binary form, or else text[].
func appendColumn(dst []byte, rows *load.Rows, column int) ([]byte, uint32) {
	t := rows.Columns[column].Type
	if form := binaryFormOf(t); form.append != nil {
		if array, ok := appendElements(dst, rows, column, form); ok {
			return array, form.arrayOID
		}
	}
	asText := binaryForms[schemas.Text]
	if needsRespelling(t) {
		// An array that came as a literal is no JSON, so appendInput leaves it as it is.
		asText.append = func(dst, text []byte) ([]byte, bool) {
			return appendInput(dst, schemas.Value{Token: schemas.JSONToken, Bytes: text}, t), true
		}
	}
	dst, _ = appendElements(dst, rows, column, asText)
	return dst, asText.arrayOID
}

func appendElements(dst []byte, rows *load.Rows, column int, form binaryForm) (_ []byte, ok bool) {
	const dimensions, mayHoldNULL, lowerBound = 1, 1, 1
	for _, field := range [...]uint32{dimensions, mayHoldNULL, form.oid, uint32(rows.Len()), lowerBound} {
		dst = binary.BigEndian.AppendUint32(dst, field)
	}
	for row := range rows.Len() {
		if dst, ok = appendField(dst, rows.Value(row, column), form.append); !ok {
			return dst, false
		}
	}
	return dst, true
}
