package protocol

import "bytes"

// repeatedHead lets a run of one stream's records skip the parsing of what they share.
type repeatedHead struct {
	text       []byte
	stream     *inputStream
	version    int64
	hasVersion bool
}

// noteHead remembers a RECORD's text up to its record, if the envelope has nothing after that.
func (r *Reader) noteHead(line []byte) {
	const label = `,"record":`
	h, e, m := &r.repeat, &r.envelope, &r.message
	h.stream = nil
	at := bytes.Index(line, []byte(label))
	// With no brace or escape before it, the label can only be the envelope's own.
	if !e.scanned || !e.recordIsLast || at < 0 || bytes.ContainsAny(line[1:at], `{\`) {
		return
	}
	*h = repeatedHead{append(h.text[:0], line[:at+len(label)]...), r.current, m.Version, m.HasVersion}
}

// parseRepeat reads a valid record that has the last one's head, and reports whether the line is one.
func (r *Reader) parseRepeat(line []byte) bool {
	h, m := &r.repeat, &r.message
	if h.stream == nil || !bytes.HasPrefix(line, h.text) {
		return false
	}
	if rest, ok := h.stream.validator.ScanCompact(line[len(h.text):]); !ok || string(rest) != "}" {
		return false
	}
	row, invalid := h.stream.validator.Row()
	if invalid != nil {
		return false
	}
	m.Type, m.Stream, m.Table, m.Row = RecordMessage, h.stream.name, h.stream.table, row
	m.Version, m.HasVersion = h.version, h.hasVersion
	return true
}
