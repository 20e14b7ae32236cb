package console

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"segue/protocol/supervision"
)

// WriteSlots writes a server's slots for a person.
func WriteSlots(w io.Writer, slots []supervision.Slot) error {
	if len(slots) == 0 {
		_, err := fmt.Fprintln(w, "Segue has no slot or publication on this server.")
		return err
	}
	size := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return humanize.IBytes(uint64(max(*n, 0)))
	}
	rows := [][]string{{"NAME", "DATABASE", "PIPELINE", "DESTINATION", "SLOT", "PUBLICATION", "BEHIND", "RETAINS"}}
	for _, s := range slots {
		publication := "-"
		if s.Publication != nil {
			publication = map[bool]string{true: "present", false: "missing"}[*s.Publication]
		}
		rows = append(rows, []string{s.Name, s.Database, s.Pipeline, cmp.Or(s.Destination, "-"), string(s.Status), publication, size(s.LagBytes), size(s.RetainedBytes)})
	}
	_, err := fmt.Fprintln(w, strings.Join(align(rows), "\n"))
	return err
}
