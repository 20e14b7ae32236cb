package capture

import (
	"fmt"
	"slices"
	"strings"

	"segue/protocol"
)

// checkSelection points out settings that name no table, which are likely typing mistakes.
func (e *engine) checkSelection(catalog []*Table) error {
	names := make([]tableName, 0, len(catalog))
	for _, table := range catalog {
		names = append(names, nameOf(table))
	}
	for _, s := range e.streams {
		names = append(names, s.names(s.Source)[1])
	}
	startsATable := slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.Version == 0 })
	for key, own := range e.settings.Streams {
		if !e.checkpoint.followsEntry(key) && !slices.ContainsFunc(names, func(n tableName) bool { return key == n.Name || key == n.String() || key == n.stream() }) {
			// Were it a slip of the pen, the table that was meant would be sent unguarded.
			if startsATable && !e.checkpoint.hasMatched(key) && len(own.ExcludeColumns)+len(own.HashColumns)+len(own.Where) > 0 {
				return protocol.Errorf(protocol.ExitUsage, "streams has privacy settings for %q, but there is no such table", key).
					WithRemedy("Correct the name, as schema.table or a bare name, or remove the entry.")
			}
			e.logger.Warn(fmt.Sprintf("streams has settings for %q, but there is no such table", key))
		}
	}
	e.explainChildren(catalog)
	var unmatched []string
	for _, glob := range e.settings.Tables {
		if e.selection.catalog == nil && !slices.ContainsFunc(names, func(n tableName) bool { return matchesAny([]string{glob}, n) }) {
			unmatched = append(unmatched, glob)
		}
	}
	if absent := e.selection.absent(names); len(absent) > 0 {
		e.logger.Warn("the catalog selects " + strings.Join(absent, ", ") + ", but there is no such table")
	}
	switch list := withNearestTables(unmatched, catalog); {
	case list != "":
		e.logger.Warn("no table matches " + list)
	case len(e.streams) == 0 && e.settings.Follow:
		e.logger.Warn("no table is selected")
	}
	return nil
}

// hasMatched reports whether an entry of streams has guarded a table, even one that is gone. Its name is then no slip.
func (c *checkpoint) hasMatched(key string) bool {
	return slices.ContainsFunc(c.Guarded, func(r guardRecord) bool {
		return slices.ContainsFunc(r.Guards, func(g guard) bool { return g.Entry == key && (g.namesColumn() || g.Setting == byWhere) })
	})
}
