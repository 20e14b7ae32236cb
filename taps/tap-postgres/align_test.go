package main

import (
	"slices"
	"testing"

	"github.com/jackc/pglogrepl"
	"pgregory.net/rapid"
)

func TestAlignIsNeverCertainOfAWrongAnswer(t *testing.T) {
	certainAnswers := 0
	rapid.Check(t, func(t *rapid.T) {
		var table stamp
		alter := func(label string, most int) stamp {
			for range rapid.IntRange(0, most).Draw(t, label) {
				if n := len(table.Attributes); n > 1 && rapid.Bool().Draw(t, "drop") {
					i := rapid.IntRange(0, n-1).Draw(t, "which")
					table.Attributes = slices.Delete(slices.Clone(table.Attributes), i, i+1)
					continue
				}
				table.AttributeCount++
				table.Attributes = append(slices.Clone(table.Attributes),
					attributeStamp{Number: table.AttributeCount, Type: rapid.Uint32Range(1, 3).Draw(t, "type")})
			}
			return table
		}
		before, then, after := alter("first", 6), alter("earlier", 2), alter("later", 2)

		var logged []*pglogrepl.RelationMessageColumn
		var want []int
		for _, a := range then.Attributes {
			logged = append(logged, &pglogrepl.RelationMessageColumn{DataType: a.Type})
			_, knownBefore := before.attribute(a.Number)
			if _, knownAfter := after.attribute(a.Number); knownBefore || knownAfter {
				want = append(want, a.Number)
			} else {
				want = append(want, 0)
			}
		}
		got, certain := align(logged, before, after)
		if certain && !slices.Equal(got, want) {
			t.Fatalf("aligned as %v, want %v", got, want)
		}
		if onlyAdded := len(after.Attributes)-len(before.Attributes) == after.AttributeCount-before.AttributeCount; onlyAdded && !certain {
			t.Fatal("added columns alone left it in doubt")
		}
		if certain {
			certainAnswers++
		}
	})
	if certainAnswers == 0 {
		t.Error("no alignment was certain")
	}
}

func TestSnapshotSeesAcrossWraparound(t *testing.T) {
	var s snapshot
	if err := s.Scan("4294967290:4294967300:4294967295,4294967298"); err != nil {
		t.Fatal(err)
	}
	for xid, want := range map[uint32]bool{4294967000: true, 4294967294: true, 4294967295: false, 2: false, 3: true, 4: false, 900: false} {
		if got := s.sees(xid); got != want {
			t.Errorf("sees(%d) = %v", xid, got)
		}
	}
}
