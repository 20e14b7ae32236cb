package capture

import (
	"slices"

	"segue/protocol"
)

// refusePartitionGuards stops a run whose settings keep back a partition, or a part of one, that would be sent
// all the same. A partition's rows are read through its root, which cannot tell them from the others.
func (e *engine) refusePartitionGuards(catalog []*Table) error {
	for _, root := range catalog {
		if len(root.partitionNames()) == 0 {
			continue
		}
		names := []tableName{nameOf(root)}
		if i := slices.IndexFunc(e.streams, func(s *Stream) bool { return s.Source.ID == root.ID }); i >= 0 {
			names = e.streams[i].names(root)
		}
		own, selected := e.selection.choose(names...)
		if !selected && !isReadByAnother(root, catalog) || matchesAny(e.settings.ExcludeTables, names[0]) || e.selection.lifts(names[0]) {
			continue
		}
		for _, partition := range root.partitionNames() {
			for _, r := range e.selection.rulesOf([]tableName{tableName(partition)}) {
				if r.Setting != byCatalog && !own.standsInFor(r) && !e.checkpoint.passedToRoot(r, root) {
					return errPartitionGuard(tableName(partition), root, r)
				}
			}
		}
		// An excluded table may have been given another name before it was attached.
		for _, record := range e.checkpoint.Guarded {
			for _, g := range record.Guards {
				if g.Setting == byExcludeTables && e.selection.stillHas(g.rule) && slices.Contains(root.Partitions, record.ID) {
					return errPartitionGuard(record.tableName, root, g.rule)
				}
			}
		}
	}
	return nil
}

func isReadByAnother(table *Table, catalog []*Table) bool {
	return slices.ContainsFunc(catalog, func(other *Table) bool {
		return other.Origins != nil && slices.Contains(other.Origins.Reads, Relation(nameOf(table)))
	})
}

// standsInFor reports whether a root's settings decide on what a rule about one of its partitions covers.
func (s StreamSettings) standsInFor(r rule) bool {
	if r.namesColumn() {
		return slices.Contains(s.ExcludeColumns, r.Column) || slices.Contains(s.HashColumns, r.Column)
	}
	return r.Setting == byWhere && s.Where != ""
}

// passedToRoot reports whether the root inherits a rule from a table that was guarded before it was attached.
func (c *checkpoint) passedToRoot(r rule, root *Table) bool {
	return r.Setting != byExcludeTables && slices.ContainsFunc(c.Guarded, func(record guardRecord) bool {
		related := record.ID == root.ID || record.tableName == nameOf(root) || slices.Contains(root.Partitions, record.ID)
		return related && slices.ContainsFunc(record.Guards, func(g guard) bool { return g.rule == r })
	})
}

func errPartitionGuard(partition tableName, root *Table, r rule) error {
	err := protocol.Errorf(protocol.ExitUsage, "%s is a partition of %s and is read as a part of it, so %s cannot apply to it alone",
		partition, nameOf(root), r.Setting)
	if r.Setting == byExcludeTables {
		return err.WithRemedy("Add %s to exclude_tables. Or give it a where that leaves out the partition's rows, and remove or narrow %q in exclude_tables.",
			nameOf(root), r.Entry)
	}
	return err.WithRemedy("Move %s from %q to %q under streams.", r.Setting, r.Entry, nameOf(root).String())
}

func partitionNames(catalog []*Table) (names []tableName) {
	for _, root := range catalog {
		for _, partition := range root.partitionNames() {
			names = append(names, tableName(partition))
		}
	}
	return names
}
