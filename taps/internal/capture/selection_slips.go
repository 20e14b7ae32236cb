package capture

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"segue/protocol"
	"segue/schemas/spelling"
)

// refuseSlips stops a run whose exclusions or guards miss a table or a field that they plainly mean.
// It looks only at what would be read: a name that is close to a table which stays out anyway does no harm.
func (e *engine) refuseSlips(ctx context.Context, catalog []*Table) error {
	if len(e.settings.ExcludeTables)+len(e.settings.Streams) == 0 {
		return nil
	}
	if err := e.refusePartitionGuards(catalog); err != nil {
		return err
	}
	selected := e.selectedTables(catalog)
	near := neighbourhood{all: namesOf(e.allTables(ctx, catalog)), read: namesOf(selected)}
	// An exclusion still holds for a table that has been renamed since.
	excludable := slices.Concat(near.all, partitionNames(catalog))
	for _, record := range e.checkpoint.Guarded {
		if slices.ContainsFunc(record.Guards, func(g guard) bool { return g.Setting == byExcludeTables }) {
			excludable = append(excludable, record.names()...)
		}
	}
	for _, glob := range e.settings.ExcludeTables {
		if slices.ContainsFunc(excludable, func(name tableName) bool { return matchesAny([]string{glob}, name) }) {
			continue
		}
		if i := slices.IndexFunc(near.read, func(name tableName) bool { return strings.EqualFold(name.Schema, strings.Trim(glob, ` ."`)) }); i >= 0 {
			return protocol.Errorf(protocol.ExitUsage, "exclude_tables has %q, which is a schema and matches no table", glob).
				WithRemedy("Write %q to leave out its tables.", near.read[i].Schema+".*")
		}
		if meant, found := near.tableMeantBy(glob); found {
			return protocol.Errorf(protocol.ExitUsage, "exclude_tables has %q, which matches no table; did you mean %q?", glob, meant).
				WithRemedy("Correct it, as schema.table or a bare name, or remove it if that table is to be copied.")
		}
		e.logger.Warn(fmt.Sprintf("exclude_tables has %q, which matches no table", glob))
	}
	known := slices.Concat(near.all, partitionNames(catalog))
	for _, s := range e.streams {
		known = append(known, s.names(s.Source)...)
	}
	for _, key := range slices.Sorted(maps.Keys(e.settings.Streams)) {
		own := e.settings.Streams[key]
		if len(own.ExcludeColumns)+len(own.HashColumns)+len(own.Where) == 0 || e.checkpoint.hasMatched(key) ||
			slices.ContainsFunc(known, func(name tableName) bool { return slices.Contains(streamKeys(name), key) }) {
			continue
		}
		if meant, found := near.tableMeantBy(key); found {
			return protocol.Errorf(protocol.ExitUsage, "streams has privacy settings for %q, but there is no such table; did you mean %q?", key, meant).
				WithRemedy("Correct the name, as schema.table or a bare name with no wildcard, or remove the entry.")
		}
	}
	return e.refuseFieldSlips(ctx, selected)
}

func namesOf(tables []*Table) []tableName {
	names := make([]tableName, len(tables))
	for i, table := range tables {
		names[i] = nameOf(table)
	}
	return names
}

// neighbourhood is the source's tables, and those of them that a run would read.
type neighbourhood struct{ all, read []tableName }

// tableMeantBy returns a table that would be read, and that a name or glob which matches nothing is close to.
func (n neighbourhood) tableMeantBy(written string) (string, bool) {
	// One item may be a whole list, and its names may be quoted as in SQL.
	unquoted := strings.NewReplacer(`"`, "", "`", "", "'", "").Replace(written)
	entries := append([]string{unquoted}, strings.FieldsFunc(unquoted, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })...)
	for _, entry := range entries {
		var candidates []string
		for _, name := range n.read {
			if n.isClose(strings.TrimSpace(entry), name) {
				candidates = append(candidates, name.Name, name.String())
			}
		}
		if len(candidates) > 0 {
			if nearest, found := spelling.Nearest(entry, candidates); found {
				return nearest, true
			}
			return candidates[1], true
		}
	}
	return "", false
}

// isClose compares the schema and the table apart, or the length of "public." would excuse any short name.
func (n neighbourhood) isClose(entry string, name tableName) bool {
	if strings.ContainsAny(entry, "*?[%") {
		return matchesLoosely(entry, name.Name) || matchesLoosely(entry, name.String())
	}
	if table, isStream := strings.CutPrefix(strings.ToLower(entry), strings.ToLower(name.Schema)+"-"); isStream && isSlipFor(table, name.Name) {
		return true
	}
	parts := strings.Split(entry, ".")
	if len(parts) == 1 {
		return isSlipFor(entry, name.Name)
	}
	// A schema that does not exist is a slip too, such as the database's name in its place.
	schema, table := parts[len(parts)-2], parts[len(parts)-1]
	isOtherSchema := schema != name.Schema && slices.ContainsFunc(n.all, func(other tableName) bool { return other.Schema == schema })
	return !isOtherSchema && isSlipFor(table, name.Name)
}

// matchesLoosely ignores case, takes a dash for an underscore, and reads the wildcards of SQL and of regular
// expressions, and SQL Server's brackets.
func matchesLoosely(glob, name string) bool {
	fold := strings.NewReplacer("-", "_").Replace
	glob, name = fold(strings.ToLower(glob)), fold(strings.ToLower(name))
	return matches(glob, name) || matches(strings.NewReplacer("%", "*", ".*", "*", "^", "", "$", "", "[", "", "]", "").Replace(glob), name)
}

// isSlipFor passes over siblings, such as events_2025 and events_2026, and over the name of a copy, such as events_v2.
func isSlipFor(written, name string) bool {
	withoutDigits := func(text string) string {
		return strings.Join(strings.FieldsFunc(spelling.Fold(text), unicode.IsDigit), "")
	}
	differs := spelling.Fold(strings.TrimFunc(written, unicode.IsPunct)) != spelling.Fold(name)
	if differs && (withoutDigits(written) == withoutDigits(name) || namedAsCopy(written, name)) {
		return false
	}
	_, found := spelling.Nearest(written, []string{name})
	return found
}
