package main

import (
	"slices"
	"testing"

	"segue/taps/internal/capture"
)

// renamingView is the outline of the rule for SELECT card AS ":p an" FROM people.
const renamingView = `({QUERY :cteList <> :rtable ({RANGETBLENTRY :eref {ALIAS :aliasname people :colnames ("id" "card")} :rtekind 0 :relid 20000 :inh true})
	:targetList ({TARGETENTRY :expr {VAR :varno 1 :varattno 2 :varlevelsup 0} :resno 1 :resname :p\ an\) :resjunk false}) :setOperations <>})`

func traceTree(tree string) *capture.Origins {
	people := &relation{oid: 20000, schema: "public", name: "people", attributes: []*attribute{{number: 1, name: "id"}, {number: 2, name: "card"}}}
	f := &family{listed: map[uint32]*relation{people.oid: people}}
	return f.viewOrigins(&relation{oid: 20001, attributes: []*attribute{{number: 1}}}, tree)
}

func TestAStoredQueryShowsAColumnsOrigin(t *testing.T) {
	want := []capture.ColumnOf{{Relation: capture.Relation{Schema: "public", Name: "people"}, Column: "card"}}
	if got := traceTree(renamingView); got == nil || !slices.Equal(got.Columns[0].From, want) || got.Columns[0].Computed {
		t.Errorf("got %+v", got)
	}
	if got := traceTree(renamingView[:len(renamingView)-2]); got != nil {
		t.Errorf("half a tree gave %+v", got)
	}
}

// FuzzViewTree requires that any text is traced to an end, and to one origin for each column or to none at all.
func FuzzViewTree(f *testing.F) {
	f.Add(renamingView)
	f.Add(`({QUERY :cteList ({COMMONTABLEEXPR :ctename c :ctequery {QUERY :targetList ({TARGETENTRY :resno 1 :expr {VAR :varno 1 :varattno 1 :varlevelsup 1}})}})
		:rtable ({RTE :rtekind 6 :ctename c}) :targetList ({TARGETENTRY :resno 1 :expr {VAR :varno 1 :varattno 1}})})`)
	f.Fuzz(func(t *testing.T, tree string) {
		if origins := traceTree(tree); origins != nil && len(origins.Columns) != 1 {
			t.Fatalf("%d origins for one column", len(origins.Columns))
		}
	})
}
