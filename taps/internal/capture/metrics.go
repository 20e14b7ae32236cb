package capture

import (
	"bytes"
	"encoding/json"
	"io"

	"segue/protocol"
	"segue/protocol/command"
)

// writeTo sends the run's messages to stdout. Only a run that has metrics pays for counting them.
func (e *engine) writeTo(in *command.Invocation) {
	e.outbox.out = in.Stdout
	var out io.Writer = &e.outbox
	if in.Hosted() {
		out = recordCounter{out, in.CountRecords}
	}
	e.writer = protocol.NewWriter(out)
}

// recordCounter counts the records among whole lines from protocol's Append functions.
type recordCounter struct {
	out   io.Writer
	count func(stream string, records int64)
}

func (c recordCounter) Write(lines []byte) (int, error) {
	n, err := c.out.Write(lines)
	for rest := lines; err == nil && len(rest) > 0; {
		var head []byte
		var records int64
		stream, isRecord := quotedStream(rest, `{"type":"RECORD","stream":`)
		if isRecord {
			head = rest[:len(`{"type":"RECORD","stream":`)+len(stream)]
		} else {
			stream, _ = quotedStream(rest, `{"type":"SCHEMA","stream":`)
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		}
		for ; isRecord && bytes.HasPrefix(rest, head); records++ {
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		}
		if name := ""; stream != nil && json.Unmarshal(stream, &name) == nil {
			c.count(name, records)
		}
	}
	return n, err
}

// quotedStream returns the JSON string that follows prefix, if lines start with that.
func quotedStream(lines []byte, prefix string) (quoted []byte, found bool) {
	rest, found := bytes.CutPrefix(lines, []byte(prefix))
	for i := 1; found && i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case '"':
			return rest[:i+1], true
		}
	}
	return nil, false
}
