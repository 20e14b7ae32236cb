package evolve

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"segue/protocol"
)

// schemaFor returns the schema that schema_mapping gives a source's table, or nothing.
// PipelineWise reads a stream of three parts as database-schema-table.
func (n Naming) schemaFor(source Name) string {
	if second, _, found := strings.Cut(source.Table, "-"); found && n.Mapping[source.Schema] == "" {
		return n.Mapping[second]
	}
	return n.Mapping[source.Schema]
}

// variantTables returns the names that MeltanoLabs' target, and then PipelineWise's, give a stream.
func (n Naming) variantTables(stream string) []Name {
	parts := strings.Split(stream, "-")
	last := len(parts) - 1
	meltano := Name{n.Schema, parts[last]}
	if n.KeepsSchemas && (last == 1 || last == 2) {
		meltano.Schema = parts[last-1]
	}
	wise := Name{n.Schema, strings.Join(parts[min(last, 2):], "_")}
	if last > 0 {
		wise.Schema = cmp.Or(n.Mapping[parts[min(last-1, 1)]], n.Schema)
	}
	wise = Name{strings.ToLower(wise.Schema), n.suffixed(wiseSpelling(wise.Table), "")}
	// PipelineWise's target needs a setting for its schema. With none, only a table beside Segue's can be its work.
	if n.KeepsSchemas && len(n.Mapping) == 0 && last > 0 && wise.Schema != strings.ToLower(parts[min(last-1, 1)]) {
		return []Name{meltano}
	}
	return []Name{meltano, wise}
}

func wiseSpelling(table string) string { return strings.ToLower(strings.ReplaceAll(table, ".", "_")) }

// abbreviated is PipelineWise's name for a column of 63 characters or more: its initials.
func abbreviated(name string) string {
	letters := []rune(name)
	if len(letters) < 63 {
		return strings.ToLower(name)
	}
	var initials []rune
	for i := 0; i < len(letters); i++ {
		letter := letters[i]
		if i == 0 {
			letter = unicode.ToUpper(letter)
		} else if letter == '_' && i+1 < len(letters) {
			i++
			letter = unicode.ToUpper(letters[i])
		}
		if letter < 'a' || letter > 'z' {
			initials = append(initials, letter)
		}
	}
	if len(initials) < 2 {
		initials = letters[:3]
	}
	return strings.ToLower(string(initials))
}

// counterparts returns, for each column of the shape, the existing column that stands for it, or nil.
func (d *draft) counterparts(existing *Existing) []*ExistingColumn {
	names, found := d.Naming.newColumnSet(), make([]*ExistingColumn, len(d.shape.Columns))
	var wanted []string
	for i, c := range d.shape.Columns {
		wanted = append(wanted, names.claim(c.Name))
		found[i] = existing.column(wanted[i])
	}
	for i, c := range d.shape.Columns {
		lower := strings.ToLower(c.Name)
		for _, name := range []string{strings.ToLower(wanted[i]), abbreviated(c.Name), d.Naming.suffixed(c.Name, ""), d.Naming.suffixed(lower, "")} {
			other := existing.column(name)
			if found[i] == nil && !slices.Contains(found, other) && name != DeletedAt.Name && name != Version.Name {
				found[i] = other
			}
		}
	}
	return found
}

// isLeftover matches bookkeeping, and the columns that PipelineWise sets aside at a change of type.
var isLeftover = regexp.MustCompile(`^_sdc_|_\d{8}_\d{4}$`).MatchString

// likeness compares a table with the shape. It is alike if it has the key and most of
// the columns, and the same if neither has a column that the other lacks.
func (d *draft) likeness(existing *Existing) (alike, same bool) {
	found := d.counterparts(existing)
	var key []string
	var listed, shared int
	for i, c := range d.shape.Columns {
		if !isLeftover(c.Name) {
			if listed++; found[i] != nil {
				shared++
			}
		}
		if found[i] != nil && slices.Contains(d.shape.Key, c.Name) {
			key = append(key, found[i].Name)
		}
	}
	alike = len(key) == len(d.shape.Key) && sameSet(key, existing.Key) && 2*shared > listed
	surplus := slices.ContainsFunc(existing.Columns, func(c ExistingColumn) bool {
		return !isLeftover(c.Name) && !slices.Contains(found, existing.column(c.Name))
	})
	return alike, alike && shared == listed && !surplus
}

// findVariant gives the table the name under which another target has loaded its stream, if one has.
// Those names drop parts of the stream's, so the name alone proves nothing.
func (d *draft) findVariant() {
	t, identity := d.Table, d.shape.identity()
	// Only the stream's own entry speaks for a table that is unlike it.
	wanted := d.Adoption.Decided[t.Stream]
	if !d.Adoption.Variants || d.Adoption.forbids(t.Stream) || t.Waits || identity.Shadowed || d.occupant(t.Name) != nil {
		return
	}
	var doubted []Name
	for _, name := range d.Naming.variantTables(t.Stream) {
		existing := d.occupant(name)
		amongSources := identity.Server != "" && identity.Server == d.Server && name.Schema == identity.Schema
		if existing == nil || !existing.IsTable || amongSources || strings.HasPrefix(name.Table, ControlPrefix) || d.holder(name) != nil {
			continue
		}
		stamped := existing.column(batchedAt.Name) != nil
		isSegues := !stamped && existing.column(Version.Name) != nil || len(d.claimsOn(name, existing)) > 0
		switch alike, same := d.likeness(existing); {
		case !wanted && (isSegues || !alike):
		case !wanted && d.makerOf(existing) == "":
			// A user's table is no concern of ours under another name, unless it has the rows that a bookmark takes for loaded.
			if d.hasRows(name) {
				doubted = append(doubted, name)
			}
		case d.Adoption.allows(t.Stream), same, stamped && name.Table == wiseSpelling(t.Source.Table):
			t.Name = name
			return
		default:
			doubted = append(doubted, name)
		}
	}
	if doubted != nil {
		doubt := fmt.Sprintf("another target may have loaded %s into %s, but that table does not show it for certain", t.Stream, doubted[0])
		d.fail(protocol.Errorf(protocol.ExitDecision, "%w", NotOwned(doubt)).
			WithRemedy("To go on in that table, set %s. With false, %s is made instead.", adoptSetting(t.Stream), t.Name))
	}
}
