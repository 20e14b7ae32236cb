package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"segue/schemas"
)

// ErrOutput is wrapped by every error of a Writer's destination.
var ErrOutput = errors.New("cannot write to the target")

// Writer writes whole Singer messages, unbuffered. It is safe for concurrent use.
type Writer struct {
	mu  sync.Mutex
	out io.Writer
}

// NewWriter returns a Writer on out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Write writes whole lines, as the Append functions make them.
func (w *Writer) Write(lines []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.out.Write(lines)
	if err != nil {
		return n, fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return n, nil
}

// AppendSchema appends a SCHEMA line.
func AppendSchema(dst []byte, stream string, table *schemas.Table) []byte {
	dst = appendHead(dst, "SCHEMA", stream)
	dst = append(dst, `,"schema":`...)
	dst = append(dst, table.JSONSchema()...)
	dst = append(dst, `,"key_properties":[`...)
	for i, name := range table.Key {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendString(dst, name)
	}
	return append(dst, "]}\n"...)
}

// AppendRecordHead appends a RECORD line up to and including the record's
// opening brace. The caller adds the fields and RecordTail.
func AppendRecordHead(dst []byte, stream string, version int64) []byte {
	dst = appendVersion(appendHead(dst, "RECORD", stream), version)
	return append(dst, `,"record":{`...)
}

// RecordTail ends a RECORD line.
const RecordTail = "}}\n"

// AppendActivateVersion appends an ACTIVATE_VERSION line.
func AppendActivateVersion(dst []byte, stream string, version int64) []byte {
	dst = appendVersion(appendHead(dst, "ACTIVATE_VERSION", stream), version)
	return append(dst, "}\n"...)
}

// AppendState appends a STATE line. The value must be JSON on one line.
func AppendState(dst []byte, value json.RawMessage) []byte {
	dst = append(dst, `{"type":"STATE","value":`...)
	dst = append(dst, value...)
	return append(dst, "}\n"...)
}

func appendHead(dst []byte, messageType, stream string) []byte {
	dst = append(dst, `{"type":"`...)
	dst = append(dst, messageType...)
	dst = append(dst, `","stream":`...)
	return AppendString(dst, stream)
}

func appendVersion(dst []byte, version int64) []byte {
	return strconv.AppendInt(append(dst, `,"version":`...), version, 10)
}

// escapes holds, for each byte that JSON cannot take bare, the letter after its backslash.
var escapes = func() (table [256]byte) {
	for c := range 0x20 {
		table[c] = 'u'
	}
	table['"'], table['\\'], table['\n'], table['\r'], table['\t'] = '"', '\\', 'n', 'r', 't'
	return table
}()

// AppendString appends text, which must be valid UTF-8, as a JSON string.
func AppendString[Text string | []byte](dst []byte, text Text) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); i++ {
		letter := escapes[text[i]]
		if letter == 0 {
			continue
		}
		dst = append(append(dst, text[start:i]...), '\\', letter)
		if letter == 'u' {
			dst = append(dst, '0', '0', hex[text[i]>>4], hex[text[i]&0xf])
		}
		start = i + 1
	}
	return append(append(dst, text[start:]...), '"')
}
