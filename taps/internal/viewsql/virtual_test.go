package viewsql

import "testing"

func FuzzContentOf(f *testing.F) {
	for _, seed := range []string{"", "()", "USING fts5(content=)", "USING fts4aux()", `CREATE VIRTUAL TABLE v USING fts5(a, content="t")`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, statement string) {
		if table, _ := contentOf(statement); len(table) > len(statement) {
			t.Errorf("%q reads %q", statement, table)
		}
	})
}
