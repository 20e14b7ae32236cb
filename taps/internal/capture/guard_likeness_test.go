package capture

import (
	"slices"
	"strings"
	"testing"

	"segue/schemas"
)

// tableOf makes a table from its qualified name and its columns' names, which are separated by spaces.
func tableOf(description string) *Table {
	words := strings.Fields(description)
	schema, name, _ := strings.Cut(words[0], ".")
	table := &Table{ID: words[0], Schema: schema, Name: name}
	for _, column := range words[1:] {
		table.Columns = append(table.Columns, schemas.Column{ID: column, Name: column})
	}
	return table
}

func TestWhichTablesInheritByLikeness(t *testing.T) {
	excluding := func(globs ...string) Settings { return Settings{ExcludeTables: globs} }
	card := StreamSettings{ExcludeColumns: []string{"card"}}
	for name, c := range map[string]struct {
		settings Settings
		// The later tables appear in a second catalog.
		first, later, heirs []string
	}{
		"an excluded schema has the wanted tables' names": {
			settings: excluding("staging.*"), first: []string{"staging.orders id total", "public.orders id total"},
		},
		"an excluded table is copied to an archive": {
			settings: excluding("shop.people"), first: []string{"shop.people id card", "archive.people id card", "shop_bak.people id card"},
			heirs: []string{"archive.people", "shop_bak.people"},
		},
		"a number begins with an excluded table's": {
			settings: excluding("shard_1"), first: []string{"s.shard_1 id a", "s.shard_10 id a", "s.shard_1_2025 id a"}, heirs: []string{"s.shard_1_2025"},
		},
		"a table is made from its excluded draft": {
			settings: excluding("tmp_*", "staging.*"), first: []string{"s.tmp_orders id total", "staging.items id price"},
			later: []string{"s.orders id total", "s.items id price"},
		},
		"a namesake lacks the guarded column": {
			settings: Settings{Streams: map[string]StreamSettings{"auth.users": {ExcludeColumns: []string{"card"}, Where: "card > 0"}}},
			first:    []string{"auth.users id mail card", "public.users id mail avatar"},
		},
		"a namesake has the guarded column": {
			settings: Settings{Streams: map[string]StreamSettings{"auth.users": card}},
			first:    []string{"auth.users id mail card", "public.users id card"}, heirs: []string{"public.users"},
		},
		"a narrower copy passes nothing back to its original": {
			settings: Settings{Streams: map[string]StreamSettings{"v2.users": card}},
			first:    []string{"v2.users id mail card", "archive.users id card"}, heirs: []string{"archive.users"},
		},
		"tables that are alike have guards of their own": {
			settings: Settings{Streams: map[string]StreamSettings{"a": card, "b": card}}, first: []string{"s.a id name card", "s.b id name card"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := &engine{settings: c.settings, selection: newSelection(c.settings, nil), checkpoint: newCheckpoint()}
			var catalog []*Table
			for _, descriptions := range [][]string{c.first, c.later} {
				for _, description := range descriptions {
					catalog = append(catalog, tableOf(description))
				}
				if descriptions != nil {
					e.followGuards(catalog, catalog, nil, nil)
				}
			}
			var heirs []string
			for _, record := range e.checkpoint.Guarded {
				if slices.ContainsFunc(record.Guards, guard.inherited) {
					heirs = append(heirs, record.String())
				}
			}
			if !slices.Equal(heirs, c.heirs) {
				t.Errorf("%q inherit a guard, want %q", heirs, c.heirs)
			}
		})
	}
}
