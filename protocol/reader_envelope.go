package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"
)

// envelope holds the JSON text of each field of a message; nil is absent.
type envelope struct {
	kind, stream, record, version, value, schema, key []byte
	// scanned is set when the record went straight to its stream's validator.
	scanned, recordIsLast bool
}

// errSyntax stands for any malformed JSON. describeSyntax finds the words, off the hot path.
var errSyntax = errors.New("malformed JSON")

func (e *envelope) field(name []byte) *[]byte {
	switch string(name) {
	case "type":
		return &e.kind
	case "stream":
		return &e.stream
	case "record":
		return &e.record
	case "version":
		return &e.version
	case "value":
		return &e.value
	case "schema":
		return &e.schema
	case "key_properties":
		return &e.key
	default:
		return nil
	}
}

// scan splits a line into r.envelope. A record that follows its type and stream is decoded on the way.
func (r *Reader) scan(line []byte) error {
	e, d := &r.envelope, &r.decoder
	*e = envelope{}
	d.ResetBytes(line)
	members, err := d.ObjIter()
	for err == nil && members.Next() {
		field := e.field(members.Key())
		e.recordIsLast = field == &e.record
		switch {
		case field == nil:
			err = d.Skip()
		case *field != nil || field == &e.record && e.scanned:
			return fmt.Errorf("%q appears twice in the message", members.Key())
		case field == &e.record && string(e.kind) == `"RECORD"` && d.Next() == jx.Object && r.findStream() != nil:
			e.scanned, err = true, r.current.validator.Scan(d)
		default:
			*field, err = d.Raw()
		}
	}
	if err != nil || members.Err() != nil || line[len(line)-1] != '}' || !errors.Is(d.Skip(), io.EOF) {
		return errSyntax
	}
	return nil
}

func describeSyntax(line []byte) error {
	var syntax *json.SyntaxError
	if line[0] == '{' && errors.As(json.Unmarshal(line, new(json.RawMessage)), &syntax) {
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, syntax)
	}
	return fmt.Errorf("%.40q is not a Singer message, which is a JSON object", line)
}

// textOf returns the content of a JSON string, or nil for any other value.
func textOf(raw []byte) []byte {
	if len(raw) == 0 || raw[0] != '"' {
		return nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jx.DecodeBytes(raw).StrBytes() // scan has checked its syntax
	return text
}

func isAbsent(raw []byte) bool { return raw == nil || string(raw) == "null" }

func (e *envelope) readVersion(m *Message) error {
	if isAbsent(e.version) {
		return nil
	}
	version, err := strconv.ParseInt(string(bytes.TrimSuffix(e.version, []byte(".0"))), 10, 64)
	if err != nil {
		return fmt.Errorf(`"version" is %.40s, but must be a 64-bit integer`, e.version)
	}
	m.Version, m.HasVersion = version, true
	return nil
}

func (e *envelope) keyProperties() ([]string, error) {
	if isAbsent(e.key) {
		return nil, nil
	}
	if name := textOf(e.key); name != nil {
		return []string{string(name)}, nil
	}
	var names []string
	if json.Unmarshal(e.key, &names) != nil {
		return nil, fmt.Errorf(`"key_properties" is %.40s, but must list the names of columns`, e.key)
	}
	return names, nil
}
