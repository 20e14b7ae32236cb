package protocol

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/go-faster/jx"

	"segue/schemas"
)

// Reader reads any tap's Singer stream, and validates each record against its SCHEMA.
type Reader struct {
	lines    lineReader
	decoder  jx.Decoder
	envelope envelope
	message  Message
	// streams has nil for one that has had no SCHEMA.
	streams map[string]*inputStream
	// current is the stream that findStream found last.
	current *inputStream
	// repeat is what the last record had before its fields, and the message that it made.
	repeat repeatedHead
	// batch is the BATCH whose records are being returned, or nil.
	batch *batchReader
	err   error
}

// inputStream is what a stream's latest SCHEMA said.
type inputStream struct {
	name      string
	table     *schemas.Table
	validator *schemas.Validator
	// The JSON text of the SCHEMA's fields, to tell a repeat without parsing it.
	quotedName, schema, key string
}

// NewReader returns a Reader that refuses lines longer than maxLineBytes, or than 256 MiB if that is 0.
func NewReader(r io.Reader, maxLineBytes int) *Reader {
	if maxLineBytes <= 0 {
		maxLineBytes = defaultMaxLineBytes
	}
	return &Reader{
		lines:   lineReader{in: bufio.NewReaderSize(r, readBufferBytes), maxBytes: maxLineBytes},
		streams: map[string]*inputStream{},
	}
}

// Next returns the next message. It and its bytes are valid until the following call.
//
// A clean end is io.EOF, and broken input is an *Error with ExitBadInput; either is final.
// A record that only breaks its schema or lacks its key comes back with Message.Invalid set.
// A BATCH comes back as the records of its files.
func (r *Reader) Next() (*Message, error) {
	for r.err == nil {
		if r.batch != nil {
			var found bool
			if found, r.err = r.nextInBatch(); found {
				return &r.message, nil
			}
			continue
		}
		var line []byte
		if line, r.err = r.lines.next(); r.err != nil {
			break
		}
		r.message = Message{Line: r.lines.number, Raw: line}
		if err := r.parse(line); err != nil {
			r.err = r.badInput(err)
		} else if r.batch == nil {
			return &r.message, nil
		}
	}
	return nil, r.err
}

func (r *Reader) parse(line []byte) error {
	if err := checkText(line); err != nil {
		if errors.Is(r.scan(line), errSyntax) && r.lines.unterminated && !nestsTooDeep(line) {
			return errCut // in the middle of a character
		}
		return err
	}
	if r.parseRepeat(line) {
		return nil
	}
	err := r.scan(line)
	if errors.Is(err, errSyntax) {
		if quoted := schemas.QuoteNonFinite(line); quoted != nil {
			line, err = quoted, r.scan(quoted)
		}
	}
	switch {
	case err == nil:
		if err = r.interpret(line); err == nil {
			r.noteHead(line)
		}
		return err
	case !errors.Is(err, errSyntax):
		return err
	case bytes.Contains(line, []byte("}\r{")):
		return Errorf(ExitBadInput, "the messages are separated by CR alone").WithRemedy("End each line with LF or CRLF.")
	case r.lines.unterminated && line[0] == '{':
		return errCut
	default:
		return describeSyntax(line)
	}
}

var errCut = errors.New("the input is cut off in the middle of a message")

// badInput says where err happened.
func (r *Reader) badInput(err error) *Error {
	place := r.message.Place()
	if stream := textOf(r.envelope.stream); stream != nil {
		place += ": " + string(bytes.ToValidUTF8(stream, []byte("\uFFFD")))
	}
	var invalid *schemas.RecordError
	isRecord := errors.As(err, &invalid)
	separator := ": "
	if isRecord && invalid.Key != "" {
		separator = ", "
	}
	located := Errorf(ExitBadInput, "%s%s%w", place, separator, err)
	var advised *Error
	switch {
	case errors.As(err, &advised):
		return located.WithRemedy("%s", advised.Remedy)
	case isRecord:
		return located.WithRemedy("Mend the source, or set on_invalid_record: reject.")
	case errors.Is(err, errCut):
		return located.WithRemedy("The tap probably died. Its log says why.")
	default:
		return located.WithRemedy("Check the tap's output: each line must be one Singer message.")
	}
}

func (r *Reader) interpret(line []byte) error {
	kind := textOf(r.envelope.kind)
	is := func(name string) bool { return bytes.EqualFold(kind, []byte(name)) }
	switch {
	case r.envelope.scanned || is("RECORD"):
		return r.readRecord()
	case is("STATE"):
		if r.envelope.value == nil {
			return errors.New(`the STATE has no "value"`)
		}
		r.message.Type, r.message.State = StateMessage, r.envelope.value
		return nil
	case is("SCHEMA"):
		return r.readSchema(line)
	case is("ACTIVATE_VERSION"):
		return cmp.Or(checkAmbiguity(line), r.readActivateVersion())
	case is("BATCH"):
		return cmp.Or(checkAmbiguity(line), r.startBatch(line))
	case is("CASCADE"):
		r.message.Type = CascadeMessage
		return nil
	case kind == nil:
		return errors.New(`the message has no "type"`)
	default:
		return fmt.Errorf("the message type %.40q is none of SCHEMA, RECORD, STATE, ACTIVATE_VERSION and BATCH", kind)
	}
}

// findStream returns the stream that the envelope names, if it has had a SCHEMA.
func (r *Reader) findStream() *inputStream {
	if r.current == nil || r.current.quotedName != string(r.envelope.stream) {
		r.current = r.streams[string(textOf(r.envelope.stream))]
	}
	return r.current
}

func (r *Reader) streamName(kind string) (string, error) {
	name := textOf(r.envelope.stream)
	if len(name) == 0 {
		return "", fmt.Errorf(`the %s has no "stream"`, kind)
	}
	if _, known := r.streams[string(name)]; !known {
		if len(r.streams) == maxStreams {
			return "", Errorf(ExitBadInput, "the input has more than %d streams", maxStreams).WithRemedy("Divide the tables among several pipelines.")
		}
		r.streams[string(name)] = nil
	}
	return string(name), nil
}

func (r *Reader) readRecord() error {
	e, m := &r.envelope, &r.message
	if !e.scanned {
		if r.findStream() == nil {
			if _, err := r.streamName("RECORD"); err != nil {
				return err
			}
			return errors.New("a RECORD comes before its stream's SCHEMA")
		}
		r.decoder.ResetBytes(e.record)
		if r.current.validator.Scan(&r.decoder) != nil {
			return errors.New(`the RECORD's "record" is missing or is not an object`)
		}
	}
	m.Type, m.Stream, m.Table = RecordMessage, r.current.name, r.current.table
	r.takeRow(r.current.validator)
	return e.readVersion(m)
}

func (r *Reader) readSchema(line []byte) error {
	e := &r.envelope
	name, err := r.streamName("SCHEMA")
	if err != nil {
		return err
	}
	if isAbsent(e.schema) {
		return errors.New(`the SCHEMA has no "schema"`)
	}
	stream := r.streams[name]
	if stream == nil || stream.schema != string(e.schema) || stream.key != string(e.key) {
		if err := checkAmbiguity(line); err != nil {
			return err
		}
		key, err := e.keyProperties()
		if err != nil {
			return err
		}
		validator, err := schemas.NewValidator(e.schema, key)
		if err != nil {
			return Errorf(ExitBadInput, "%w", err).WithRemedy("Mend the stream's schema in the tap or its catalog, or deselect the stream.")
		}
		table := validator.Table()
		if stream != nil && reflect.DeepEqual(stream.table, table) {
			table = stream.table
		}
		stream = &inputStream{
			name: name, table: table, validator: validator,
			quotedName: string(e.stream), schema: string(e.schema), key: string(e.key),
		}
		r.streams[name], r.current = stream, stream
	}
	r.message.Type, r.message.Stream, r.message.Table = SchemaMessage, stream.name, stream.table
	return nil
}

// readActivateVersion does not ask for a SCHEMA first, because some taps open a stream with it.
func (r *Reader) readActivateVersion() error {
	m := &r.message
	var err error
	if m.Stream, err = r.streamName("ACTIVATE_VERSION"); err != nil {
		return err
	}
	if isAbsent(r.envelope.version) {
		return errors.New(`the ACTIVATE_VERSION has no "version"`)
	}
	m.Type = ActivateVersionMessage
	return r.envelope.readVersion(m)
}
