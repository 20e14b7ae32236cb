package capture

import (
	"regexp"
	"slices"
	"strings"
)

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

// mayShadow tests the columns of a table that is named _t_old or _t_new, since people give such names too.
func (t *guardedTable) mayShadow(original *guardedTable) bool {
	old := strings.HasSuffix(t.Name, "_old")
	if t.Name[0] != '_' || !old && !strings.HasSuffix(t.Name, "_new") {
		return true
	}
	shared := slices.DeleteFunc(slices.Clone(t.Columns), func(c recordedColumn) bool { return original.position(c.Name) < 0 })
	// A migration may rename the only column beside the key.
	if len(shared) == len(t.Columns) || len(shared) > 0 && len(t.Columns) == len(original.Columns) && len(shared) == len(t.Columns)-1 && (!old || t.Guards != nil) {
		return true
	}
	return slices.ContainsFunc(shared, func(c recordedColumn) bool { return !slices.Contains(original.key(), c.Name) })
}

// originalOf returns the selected table that a table is the shadow of, or "". In
// the middle of a swap that table has another name, and only its stream knows the first.
func (e *engine) originalOf(f *follower, name tableName) string {
	for _, original := range shadowed(name.Name) {
		original := tableName{name.Schema, original}
		if now := f.byName[original]; now != nil && !f.byName[name].mayShadow(now) {
			continue
		}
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
