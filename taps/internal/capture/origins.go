package capture

import "slices"

// Origins says which other tables a table's values come from, as far as the source's catalog shows:
// those that a view reads, those that a table inherits from, or its partitions.
type Origins struct {
	// Reads has a table once for each place in which it is read.
	Reads []Relation
	// Columns has an entry for each column of the table, in their order. For a view of
	// documents, the entry of the document lists the fields whose values it puts under other names.
	Columns []Origin
	// Partial is set if the view also reads something that the catalog does not describe, such as a function.
	Partial bool
	// Partitions are those of a root, at every level. They are not in the catalog themselves.
	Partitions []Relation
}

func (t *Table) partitionNames() []Relation {
	if t.Origins == nil {
		return nil
	}
	return t.Origins.Partitions
}

// Relation is the name of a table or view.
type Relation struct{ Schema, Name string }

// Origin says where the values of one column come from.
type Origin struct {
	From []ColumnOf
	// Computed is set unless each value is one of From's, unchanged.
	Computed bool
}

// ColumnOf is a column of another table. An empty Column stands for all of them.
type ColumnOf struct {
	Relation
	Column string
}

// Add makes the other origin's values part of o.
func (o *Origin) Add(other Origin) {
	o.Computed = o.Computed || other.Computed
	for _, from := range other.From {
		if !slices.Contains(o.From, from) {
			o.From = append(o.From, from)
		}
	}
}
