package targettest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// testOldTableAgainstIncoming sends random changes during windows of key changes. After each batch
// the old table must hold, for each old key among the incoming table's live rows, one of those rows.
func testOldTableAgainstIncoming(t *testing.T, target *Target) {
	const columns = "1 id int64; 2 code int64; 3 n int64"
	for trial, keys := range [][2]string{{"id", "code"}, {"id", "code"}, {"id", "id code"}, {"id code", "code"}, {"none", "code"}} {
		random, table := rand.New(rand.NewPCG(uint64(trial), 0)), fmt.Sprint("t", trial)
		p := target.Start(t, Staged(Settings{"name": table, "hard_delete": trial%2 == 0}))
		p.Send(Shape{Table: table, Columns: columns, Key: keys[0]}.Line(), RowOf(table, 1, `"id":0,"code":0,"n":0`), State(0))
		p.Await(t, Saved(0))
		lines, version := []string{Shape{Table: table, Number: 2, Columns: columns, Key: keys[1]}.Line(), ActivateOf(table, 2)}, 2
		for batch := 1; batch <= 12; batch++ {
			for range random.IntN(8) {
				id, code := fmt.Sprintf(`"id":%d,`, random.IntN(4)), fmt.Sprintf(`"code":%d`, random.IntN(4))
				switch n := random.IntN(20); {
				case n == 0:
					version++
					lines = append(lines, RowOf(table, version, id+code), ActivateOf(table, version))
				case n < 8 && keys[1] == "code":
					lines = append(lines, RowOf(table, version, code+deletedAt))
				case n < 8:
					lines = append(lines, RowOf(table, version, id+code+deletedAt))
				default:
					lines = append(lines, RowOf(table, version, fmt.Sprintf(`%s%s,"n":%d`, id, code, random.IntN(1000))))
				}
			}
			p.Send(append(lines, State(batch))...)
			p.Await(t, Saved(batch))
			old, incoming := target.Rows(t, live("id, code, n", table)), target.Rows(t, live("id, code, n", table+"_incoming"))
			if !represents(old, incoming, keys[0] == "id") {
				t.Fatalf("from the key %q to %q, the old table has %v and the incoming one %v, after\n%s", keys[0], keys[1], old, incoming, strings.Join(lines, "\n"))
			}
			lines = nil
		}
		wantExit(t, p.Finish, 0, "")
	}
}

// represents reports whether old has only rows of incoming: all of them, or one for each first column.
func represents(old, incoming [][]string, byFirst bool) bool {
	wanted := map[string]bool{}
	for _, row := range incoming {
		wanted[map[bool]string{true: row[0], false: strings.Join(row, "|")}[byFirst]] = true
	}
	return len(old) == len(wanted) && !slices.ContainsFunc(old, func(row []string) bool {
		return !slices.ContainsFunc(incoming, func(other []string) bool { return slices.Equal(row, other) })
	})
}
