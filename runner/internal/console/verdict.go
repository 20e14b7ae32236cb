package console

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
)

// Verdict is the outcome of a verification.
type Verdict struct {
	Pipeline string `json:"pipeline"`
	// Status is ok, repaired, incomplete, differences or failed.
	Status   string                 `json:"status"`
	ExitCode protocol.ExitCode      `json:"exit_code"`
	Error    string                 `json:"error,omitempty"`
	Tables   []supervision.Compared `json:"tables"`
}

// NewVerdict sums up a verification that ended with err.
func NewVerdict(pipeline string, tables []supervision.Compared, err error) Verdict {
	v := Verdict{Pipeline: pipeline, Status: "ok", ExitCode: protocol.CodeOf(err), Tables: append([]supervision.Compared{}, tables...)}
	switch {
	case v.ExitCode == protocol.ExitDifferences:
		v.Status = "differences"
	case v.ExitCode == protocol.ExitIncomplete:
		v.Status = "incomplete"
	case err != nil:
		v.Status, v.Error = "failed", errorText(err)
	case slices.ContainsFunc(tables, supervision.Compared.Differs):
		v.Status = "repaired"
	}
	return v
}

// Write prints a line for each table and each example, and for a program the whole as JSON after them.
func (v Verdict) Write(w io.Writer, withJSON bool) error {
	var text strings.Builder
	for _, table := range v.Tables {
		fmt.Fprintln(&text, command.Printable(table.Stream+": "+standing(table)))
		for _, example := range table.Examples {
			line := fmt.Sprintf("  %-9s  %s", example.Kind, example.Key)
			if len(example.Columns) > 0 {
				line += " (" + strings.Join(example.Columns, ", ") + ")"
			}
			fmt.Fprintln(&text, command.Printable(line))
		}
	}
	if _, err := io.WriteString(w, text.String()); err != nil || !withJSON {
		return err
	}
	return json.NewEncoder(w).Encode(v)
}

func standing(t supervision.Compared) (text string) {
	switch {
	case t.Skipped != "":
		return "not compared: " + t.Skipped
	case t.Lost != "":
		text = "the destination has lost " + t.Lost
	case t.Differs():
		text = fmt.Sprintf("%d missing, %d extra, %d differing, of %d rows", t.Missing, t.Extra, t.Differing, t.Rows)
	default:
		text = fmt.Sprintf("equal, %d rows", t.Rows)
	}
	if t.Changed > 0 {
		text += fmt.Sprintf("; %d changed since the last run", t.Changed)
	}
	if t.Repaired {
		text += "; repaired"
	}
	return text
}
