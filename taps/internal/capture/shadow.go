package capture

import "regexp"

// shadowNames match the tables that an online migration keeps beside the one that it alters. The group is that table's name.
var shadowNames = []*regexp.Regexp{
	regexp.MustCompile(`^_(.+)_(?:gho|ghc|del)$`),    // gh-ost
	regexp.MustCompile(`^_(.+)_\d{14}_del$`),         // gh-ost with --timestamp-old-table
	regexp.MustCompile(`^_(.+)_(?:new|old|chkpnt)$`), // pt-online-schema-change and Spirit
	regexp.MustCompile(`^__+(.+)_(?:new|old)$`),      // pt-online-schema-change, when that name is taken
	regexp.MustCompile(`^lhmn_(.+)$`),                // LHM
	regexp.MustCompile(`^lhma_(?:\d+_){7}(.+)$`),
}

// shadowed returns the names of the tables that a table of this name may be a shadow of.
func shadowed(name string) (originals []string) {
	if name == "" || name[0] != '_' && name[0] != 'l' {
		return nil
	}
	for _, pattern := range shadowNames {
		if match := pattern.FindStringSubmatch(name); match != nil {
			originals = append(originals, match[1])
		}
	}
	return originals
}

// originalOf returns the selected table that a table is the shadow of, or "". In
// the middle of a swap that table has another name, and only its stream knows the first.
func (e *engine) originalOf(f *follower, name tableName) string {
	for _, original := range shadowed(name.Name) {
		original := tableName{name.Schema, original}
		if _, selected := e.selection.choose(original); selected && f.byName[original] != nil {
			return original.String()
		}
		for _, s := range e.streams {
			if names := s.names(s.Source); names[0] == original || names[1] == original {
				return original.String()
			}
		}
	}
	return ""
}
