package protocol

import (
	"fmt"

	"segue/schemas"
)

// MessageType is the type of a Singer message.
type MessageType uint8

// The message types.
const (
	SchemaMessage MessageType = iota + 1
	RecordMessage
	StateMessage
	ActivateVersionMessage
	// CascadeMessage passes only between Segue's own programs, under its runner. Its content is in Raw.
	CascadeMessage
)

// Message is one line of a Singer stream.
type Message struct {
	Type MessageType
	// Line counts from 1.
	Line int64
	// Raw is the line itself.
	Raw    []byte
	Stream string
	// Table is the stream's shape, on SCHEMA and RECORD. It is never modified, and
	// stays the same pointer until a SCHEMA that differs arrives.
	Table *schemas.Table
	// Row is a RECORD's content, unless Invalid is set.
	Row *schemas.Row
	// Invalid is why a RECORD breaks its schema or lacks its key, with line, stream and field.
	Invalid error
	// Version is set, with HasVersion, on ACTIVATE_VERSION and on a RECORD that has one.
	Version    int64
	HasVersion bool
	// State is a STATE's value, byte for byte.
	State []byte

	// batchFile and batchLine locate a record of a BATCH. Line is then the BATCH's, and Raw the file's line.
	batchFile string
	batchLine int64
}

// Place says where the message is in the input, for an error.
func (m *Message) Place() string {
	if m.batchFile != "" {
		return fmt.Sprintf("line %d, batch file %q line %d", m.Line, m.batchFile, m.batchLine)
	}
	return fmt.Sprintf("line %d", m.Line)
}
