package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"segue/protocol/command"
	"segue/protocol/supervision"
)

// WriteChecked writes the plan, then what blocks a run, then the warnings.
func WriteChecked(w io.Writer, checked supervision.Checked) error {
	var parts []string
	rows := [][]string{{"TABLE", "KEY", "METHOD"}}
	for _, t := range checked.Tables {
		method := t.Method
		if len(t.ReplicationKeys) > 0 {
			method += " by " + strings.Join(t.ReplicationKeys, ", ")
		}
		if t.Wanted != "" {
			method += ", not " + t.Wanted + ": see below"
		}
		rows = append(rows, []string{t.Schema + "." + t.Table, cmp.Or(strings.Join(t.Key, ", "), "none"), method})
	}
	if len(rows) > 1 {
		parts = append(parts, strings.Join(align(rows), "\n"))
	}
	parts = append(parts, describeFindings(checked.Findings)...)
	if len(checked.Findings.Blocking()) == 0 {
		parts = append(parts, "Nothing blocks a run.")
	}
	_, err := fmt.Fprintln(w, strings.Join(parts, "\n\n"))
	return err
}

func describeFindings(findings supervision.Findings) []string {
	var blocking, warnings []string
	for _, f := range findings {
		text := " (" + f.Side + "): " + command.Printable(strings.Join(strings.Fields(f.Problem), " "))
		for line := range strings.Lines(f.Remedy) {
			text += "\n  " + command.Printable(strings.TrimSpace(line))
		}
		if f.Blocks {
			blocking = append(blocking, "PROBLEM"+text)
		} else {
			warnings = append(warnings, "WARNING"+text)
		}
	}
	return slices.Concat(blocking, warnings)
}

// WriteStatus writes a pipeline's status for a person.
func WriteStatus(w io.Writer, s supervision.PipelineStatus) error {
	head := command.Printable(s.Pipeline) + " has not run yet."
	if !s.LastRun.IsZero() {
		head = fmt.Sprintf("%s last committed at %s (%s).", command.Printable(s.Pipeline), s.LastRun.Format(time.DateTime+" UTC"), ago(s.LastRun))
	}
	parts := []string{head + describeLog(s.Log)}
	rows := [][]string{{"STREAM", "TABLE", "METHOD", "PHASE", "ROWS", "LAST RUN", "LAST COPY"}}
	for _, t := range s.Tables {
		phase, live := string(t.Phase), "-"
		if t.Detail != "" {
			phase += " (" + t.Detail + ")"
		}
		if t.Rows != nil {
			live = humanize.Comma(*t.Rows)
		}
		rows = append(rows, []string{t.Stream, cmp.Or(t.Table, "-"), cmp.Or(t.Method, "-"), phase, live, ago(t.LastRun), ago(t.LastCopy)})
	}
	if len(rows) > 1 {
		parts = append(parts, strings.Join(align(rows), "\n"))
	}
	if len(s.Migrations) > 0 {
		parts = append(parts, strings.TrimSpace(describeWindows(windowsOf(s.Migrations))))
	}
	_, err := fmt.Fprintln(w, strings.Join(append(parts, describeFindings(s.Findings)...), "\n\n"))
	return err
}

func describeLog(log *supervision.LogStatus) (text string) {
	if log == nil {
		return ""
	}
	size := func(n *int64) string { return humanize.IBytes(uint64(max(*n, 0))) }
	if log.LagBytes != nil {
		text = "\nLag: " + size(log.LagBytes) + " of log."
	}
	if log.RetainedBytes == nil {
		return text
	}
	use, limit := "idle", "with no limit"
	if log.SlotActive {
		use = "in use"
	}
	if log.LimitBytes != nil {
		limit = "of at most " + size(log.LimitBytes)
	}
	return fmt.Sprintf("%s\nSlot %s is %s, and retains %s, %s.", text, log.Slot, use, size(log.RetainedBytes), limit)
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return humanize.Time(t)
}
