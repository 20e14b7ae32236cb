package protocol

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const (
	readBufferBytes     = 256 << 10
	defaultMaxLineBytes = 256 << 20
	maxNesting          = 512
)

// lineReader splits input into lines. Only a line that outgrows the buffer is copied.
type lineReader struct {
	in       *bufio.Reader
	maxBytes int
	long     []byte
	number   int64
	// unterminated is set when the input ended before the line's newline.
	unterminated bool
}

// next returns the next line that is not blank, without the space around it.
func (l *lineReader) next() ([]byte, error) {
	for !l.unterminated {
		l.number++
		line, err := l.read()
		if err != nil {
			return nil, err
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			return line, nil
		}
	}
	return nil, io.EOF
}

func (l *lineReader) read() ([]byte, error) {
	line, err := l.in.ReadSlice('\n')
	if err == nil && cap(l.long) > 16*readBufferBytes {
		l.long = nil // one huge line must not hold its memory for the rest of the run
	}
	if errors.Is(err, bufio.ErrBufferFull) {
		l.long = append(l.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(l.long)-len("\r") <= l.maxBytes {
			line, err = l.in.ReadSlice('\n')
			l.long = append(l.long, line...)
		}
		line = l.long
	}
	switch {
	case len(line) > l.maxBytes && len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > l.maxBytes:
		return nil, Errorf(ExitBadInput, "line %d is longer than max_line_bytes (%d)", l.number, l.maxBytes).
			WithRemedy("If the tap's rows are that large, raise max_line_bytes.")
	case errors.Is(err, io.EOF):
		l.unterminated = true
	case err != nil:
		return nil, fmt.Errorf("read line %d: %w", l.number, err)
	}
	return line, nil
}

// checkText refuses what the JSON decoder would let through.
func checkText(line []byte) error {
	if !utf8.Valid(line) {
		valid := 0
		for {
			r, width := utf8.DecodeRune(line[valid:])
			if r == utf8.RuneError && width == 1 {
				return fmt.Errorf("byte %d (0x%02x) is not valid UTF-8", valid+1, line[valid])
			}
			valid += width
		}
	}
	if len(line) > maxNesting && nestsTooDeep(line) {
		return fmt.Errorf("the JSON is nested more than %d levels deep", maxNesting)
	}
	return nil
}

func nestsTooDeep(line []byte) bool {
	if bytes.Count(line, []byte("{"))+bytes.Count(line, []byte("[")) <= maxNesting {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(line) && depth <= maxNesting; i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting
}
