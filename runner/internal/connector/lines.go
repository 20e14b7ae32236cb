package connector

import "bytes"

// LineWriter calls a function with each line that is written to it, of any length, except blank ones.
type LineWriter struct {
	handle  func(line []byte)
	partial []byte
}

// NewLineWriter returns a LineWriter. handle may keep the line.
func NewLineWriter(handle func(line []byte)) *LineWriter { return &LineWriter{handle: handle} }

func (w *LineWriter) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		if w.partial = append(w.partial, piece...); piece[len(piece)-1] == '\n' {
			w.Flush()
		}
	}
	return len(text), nil
}

// Flush delivers a last line that had no newline.
func (w *LineWriter) Flush() {
	line := bytes.TrimRight(w.partial, " \t\r\n")
	if w.partial = nil; len(line) > 0 {
		w.handle(line)
	}
}
