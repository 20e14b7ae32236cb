package console

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

var riskColours = map[string]string{"green": "\x1b[32m", "orange": "\x1b[38;5;208m", "red": "\x1b[31m"}

// WriteChanges writes a target's schema history as a table. The risk is always there in words.
func WriteChanges(w io.Writer, history json.RawMessage, colour bool) error {
	var changes []struct{ Time, Table, Change, Column, From, To, Risk, Action string }
	if err := json.Unmarshal(history, &changes); err != nil {
		return fmt.Errorf("reading the schema history: %w", err)
	}
	if len(changes) == 0 {
		_, err := fmt.Fprintln(w, "No schema changes so far.")
		return err
	}
	rows := [][]string{{"TIME (UTC)", "RISK", "TABLE", "CHANGE", "COLUMN", "FROM", "TO", "ACTION"}}
	for _, c := range changes {
		if at, err := time.Parse(time.RFC3339, c.Time); err == nil {
			c.Time = at.UTC().Format(time.DateTime)
		}
		rows = append(rows, []string{c.Time, c.Risk, c.Table, c.Change, c.Column, c.From, c.To, c.Action})
	}
	lines := align(rows)
	for i, c := range changes {
		if code := riskColours[c.Risk]; colour && code != "" {
			lines[i+1] = code + lines[i+1] + "\x1b[0m"
		}
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
