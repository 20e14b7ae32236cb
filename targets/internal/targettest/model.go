package targettest

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The property test repeats itself unless -rapid.seed or -rapid.checks says otherwise.
func init() {
	for name, value := range map[string]string{"rapid.seed": "20260131", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

type modelRow struct {
	id, version int
	a           string
	deleted     bool
}

// model applies one message at a time, with no batching.
type model struct {
	keyed, hard bool
	rows        []modelRow
}

func (m *model) upsert(row modelRow) {
	if m.keyed {
		m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.id == row.id })
	}
	m.rows = append(m.rows, row)
}

func (m *model) delete(row modelRow, replaced bool) {
	for i, r := range slices.Backward(m.rows) {
		if r.id != row.id || !m.keyed && (r.a != row.a || r.deleted) {
			continue
		}
		if m.hard || replaced {
			m.rows = slices.Delete(m.rows, i, i+1)
		} else {
			m.rows[i].deleted = true
		}
		return
	}
}

func (m *model) activate(version int) {
	m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.version < version && (m.hard || !m.keyed && !r.deleted) })
	for i := range m.rows {
		m.rows[i].deleted = m.rows[i].deleted || m.rows[i].version < version
	}
}

func (m *model) String() string {
	var lines []string
	for _, r := range m.rows {
		lines = append(lines, fmt.Sprintf("%d|%s|%d", r.id, r.a, map[bool]int{true: 1}[r.deleted]))
	}
	slices.Sort(lines)
	return cmp.Or(strings.Join(lines, "; "), "none")
}

// testAgainstModel waits for each STATE, so that the STATEs decide where batches end.
func testAgainstModel(t *testing.T, target *Target) {
	trial := 0
	rapid.Check(t, func(r *rapid.T) {
		trial++
		m := &model{keyed: rapid.Bool().Draw(r, "keyed"), hard: rapid.Bool().Draw(r, "hard")}
		table := fmt.Sprint("t", trial)
		shape := Shape{Table: table, Columns: idA, Key: map[bool]string{false: "none"}[m.keyed]}
		p := target.Start(t, Settings{"name": table, "hard_delete": m.hard})
		defer p.Finish(t)
		p.Send(shape.Line())
		version := 1
		for batch := range rapid.IntRange(1, 6).Draw(r, "batches") {
			var lines []string
			for range rapid.IntRange(0, 25).Draw(r, "messages") {
				row := modelRow{id: rapid.IntRange(0, 3).Draw(r, "id"), a: rapid.SampledFrom([]string{"x", "y"}).Draw(r, "a"), version: version}
				fields := fmt.Sprintf(`"id":%d,"a":%q`, row.id, row.a)
				switch rapid.SampledFrom([]string{"upsert", "delete", "upsert", "upsert", "delete", "replace", "copy", "activate"}).Draw(r, "message") {
				case "upsert":
					m.upsert(row)
					lines = append(lines, RowOf(table, version, fields))
				case "delete":
					m.delete(row, false)
					lines = append(lines, RowOf(table, version, fields+deletedAt))
				case "replace":
					m.delete(row, !m.keyed)
					lines = append(lines, RowOf(table, version, fields+deletedAt+fmt.Sprintf(`,"_sdc_replaced":%t`, !m.keyed)))
				case "copy":
					version++
				case "activate":
					m.activate(version)
					lines = append(lines, ActivateOf(table, version))
				}
			}
			p.Send(append(lines, State(batch))...)
			p.Await(t, Saved(batch))
			if got := target.answer(t, strings.Replace(marked, "FROM t", "FROM "+table, 1)); got != m.String() {
				r.Fatalf("after batch %d the table has\n%s\nand the model\n%s", batch, got, m)
			}
		}
	})
}
