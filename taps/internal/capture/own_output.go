package capture

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"segue/protocol/bookkeeping"
	"segue/schemas"
)

// ControlRow is a row of the control tables that a target keeps in the source database.
type ControlRow struct {
	Pipeline string
	// JSON is the definition of a loaded table, or the plan of a schema change that is under way.
	JSON []byte
}

// loadedTable is what a tap needs of a target's record of a table.
type loadedTable struct {
	Owner    struct{ Lineage, Server string }
	Source   loadedName
	Name     loadedName
	Rebuild  struct{ Name loadedName }
	Retained []loadedName
	Formers  []struct{ Name loadedName }
}

type loadedName struct{ Schema, Table string }

func (r ControlRow) tables() (all []loadedTable, err error) {
	var either struct {
		loadedTable
		Outcome struct{ Tables map[string]loadedTable }
	}
	if err := json.Unmarshal(r.JSON, &either); err != nil {
		return nil, fmt.Errorf("a control table of the pipeline %q: %w", r.Pipeline, err)
	}
	for _, table := range either.Outcome.Tables {
		all = append(all, table)
	}
	return append(all, either.loadedTable), nil
}

func (t loadedTable) names() []loadedName {
	names := append([]loadedName{t.Name, t.Rebuild.Name}, t.Retained...)
	for _, former := range t.Formers {
		names = append(names, former.Name)
	}
	return names
}

// WithoutOwnOutput leaves out of a catalog what this pipeline's target has written to the source database, which is server.
// On what other pipelines have written there, it sets CopyOf.
// read is called only if some table looks loaded. It gets the schemas of those, and returns the control rows that the user can see.
func (o Options) WithoutOwnOutput(catalog []*Table, server string, read func(in []string) ([]ControlRow, error)) ([]*Table, error) {
	isLoaded := func(t *Table) bool { return !t.View && t.ColumnIndex(bookkeeping.VersionColumn) >= 0 }
	var loadedIn []string
	for _, t := range catalog {
		if isLoaded(t) && !slices.Contains(loadedIn, t.Schema) {
			loadedIn = append(loadedIn, t.Schema)
		}
	}
	if loadedIn == nil {
		return catalog, nil
	}
	rows, err := read(loadedIn)
	if err != nil {
		return nil, fmt.Errorf("looking for tables that this pipeline writes: %w", err)
	}
	// A table may be renamed between the two reads, so it is ours unless another pipeline has it, if it is in a schema that we write to.
	written, others := map[string]bool{}, map[loadedName]*schemas.Original{}
	for _, row := range rows {
		tables, err := row.tables()
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			if t.Owner.Server == server && (row.Pipeline == o.Name || o.Claim != nil && t.Owner.Lineage == o.Claim.Lineage) {
				written[t.Name.Schema] = true
				continue
			}
			for _, name := range t.names() {
				others[name] = &schemas.Original{Server: t.Owner.Server, Schema: t.Source.Schema, Table: t.Source.Table}
			}
		}
	}
	for _, t := range catalog {
		// SQLite's target records no schema.
		if original := cmp.Or(others[loadedName{t.Schema, t.Name}], others[loadedName{Table: t.Name}]); original != nil && original.Server != "" {
			t.CopyOf = original
		}
	}
	return slices.DeleteFunc(catalog, func(t *Table) bool {
		if !t.View {
			return written[t.Schema] && isLoaded(t) && others[loadedName{t.Schema, t.Name}] == nil
		}
		previewed, isApart := strings.CutSuffix(t.Schema, bookkeeping.PreviewSuffix)
		return isApart && written[previewed] || written[t.Schema] && strings.HasPrefix(t.Name, bookkeeping.PreviewPrefix)
	}), nil
}
