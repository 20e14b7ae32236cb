package console

import (
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// align returns one line for each row, with its cells in columns.
func align(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(printable(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(printable(cell), widths[i]+2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// printable keeps a table's name, which may hold anything, from moving the cursor.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
