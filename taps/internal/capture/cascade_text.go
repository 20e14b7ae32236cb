package capture

import (
	"bytes"
	"slices"

	"segue/schemas"
)

// A source compares text by a collation that the destination lacks: "é" may equal "E ". On plain text the common
// collations differ only in whether case counts, which any destination can repeat. So the state records which
// columns of foreign keys have held nothing else since their table's last copy.

// isPlainText reports whether text is printable ASCII, with no space at its end.
func isPlainText(text []byte) bool {
	return !bytes.HasSuffix(text, []byte(" ")) && !slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' })
}

func (s *Stream) isText(column string) bool {
	i := s.Source.ColumnIndex(column)
	return i >= 0 && s.Source.Columns[i].Type.Kind == schemas.Text
}

// watchPlainText precedes a whole copy, which shows every value.
func (s *Stream) watchPlainText() {
	s.PlainText = nil
	if s.Method != LogBased {
		return
	}
	for _, c := range s.engine.sourceCascades() {
		var columns []string
		if c.Child == s.sourceName() {
			columns = append(columns, c.Columns...)
		}
		if c.Parent == s.sourceName() {
			columns = append(columns, c.References...)
		}
		for i, id := range s.columnIDsOf(columns) {
			if s.isText(columns[i]) && !slices.Contains(s.PlainText, id) {
				s.PlainText = append(s.PlainText, id)
			}
		}
	}
}

// watching returns an encoder that takes the column out of PlainText when it meets any other value.
func (s *Stream) watching(id string, encode Encoder) Encoder {
	if !slices.Contains(s.PlainText, id) {
		return encode
	}
	return func(dst, value []byte) ([]byte, error) {
		if !isPlainText(value) {
			s.mu.Lock()
			s.PlainText = slices.DeleteFunc(s.PlainText, func(plain string) bool { return plain == id })
			s.mu.Unlock()
		}
		return encode(dst, value)
	}
}

// holdsPlainText reports whether the text among the columns is all plain in the destination.
func (s *Stream) holdsPlainText(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		return s.Source.Columns[s.Source.ColumnByID(id)].Type.Kind == schemas.Text && !slices.Contains(s.PlainText, id)
	})
}
