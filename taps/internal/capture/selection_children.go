package capture

import (
	"fmt"
	"slices"
	"strings"
)

// maxNamedChildren keeps a message short where inheritance stands in for hundreds of partitions.
const maxNamedChildren = 5

// selectChildren selects the tables that inherit, at any depth, from a selected one. A query of the parent shows
// their rows, so whoever names the parent means them too. matched has the streams' tables, which stay selected
// through a rename. It must be called with each catalog before its tables are chosen.
func (s selection) selectChildren(catalog []*Table, matched map[*Stream]*Table) {
	clear(s.children)
	childrenOf := childrenByParent(catalog)
	if len(childrenOf) == 0 {
		return
	}
	names := map[*Table][]tableName{}
	for stream, table := range matched {
		if table != nil {
			names[table] = stream.names(table)
		}
	}
	for pending := slices.Clone(catalog); len(pending) > 0; pending = pending[1:] {
		parent := pending[0]
		if names[parent] == nil {
			names[parent] = []tableName{nameOf(parent)}
		}
		if _, selected := s.choose(names[parent]...); !selected {
			continue
		}
		for _, child := range childrenOf[parent.ID] {
			if !s.children[nameOf(child)] {
				s.children[nameOf(child)], pending = true, append(pending, child)
			}
		}
	}
}

func childrenByParent(catalog []*Table) map[string][]*Table {
	children := map[string][]*Table{}
	for _, table := range catalog {
		for _, id := range table.Parents {
			children[id] = append(children[id], table)
		}
	}
	return children
}

// explainChildren says where a selected table's other rows are, since its copy has only its own.
// It warns of children that are not sent, unless exclude_tables names them.
func (e *engine) explainChildren(catalog []*Table) {
	childrenOf, sent := childrenByParent(catalog), map[string]bool{}
	for _, s := range e.streams {
		sent[s.Source.ID] = true
	}
	for _, s := range e.streams {
		var copied, missing []string
		for _, child := range childrenOf[s.Source.ID] {
			if sent[child.ID] {
				copied = append(copied, child.QualifiedName())
			} else if !matchesAny(e.settings.ExcludeTables, nameOf(child)) {
				missing = append(missing, child.QualifiedName())
			}
		}
		if copied != nil {
			e.logger.Info(fmt.Sprintf("the copy of %s has only its own rows. Those of its children are in tables of their own: %s",
				s.Source.QualifiedName(), listChildren(copied)))
		}
		if missing != nil {
			e.logger.Warn(fmt.Sprintf("%s shows the rows of children that are not sent: %s. Select them, or put them in exclude_tables",
				s.Source.QualifiedName(), listChildren(missing)))
		}
	}
}

func listChildren(names []string) string {
	if more := len(names) - maxNamedChildren; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamedChildren], ", "), more)
	}
	return strings.Join(names, ", ")
}
