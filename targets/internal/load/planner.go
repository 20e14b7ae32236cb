package load

import (
	"context"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// planner returns one that sees the catalog through describe. It knows of no run, so no table is new to it.
func (c *control) planner(ctx context.Context, settings Settings, describe func(context.Context, evolve.Name) (*evolve.Existing, error)) evolve.Planner {
	return evolve.Planner{
		DefersKeys: c.DefersKeys, Policy: settings.SchemaChanges, Drop: settings.OnDrop == "drop", Naming: c.Naming, Types: c.Types, Server: c.Server,
		Describe: func(name evolve.Name) (*evolve.Existing, error) { return describe(ctx, name) },
		IsNew:    func(*evolve.Table) bool { return false },
		Declared: settings.Migrations, Stamps: settings.stamps(), Readers: settings.readers,
		Adoption: evolve.Adoption{
			Variants: c.HasVariants, Unmarked: settings.unmarkedMaker(), Decided: settings.AdoptTables, Pipeline: c.self(), Claims: c.claimsLookup(ctx),
			HasRows: func(name evolve.Name) (bool, error) { return c.hasRows(ctx, name) },
		},
		Calendar: evolve.Calendar{Days: settings.WindowDays, Now: supervision.Now, LastID: func() (int64, error) { return 0, nil }},
	}
}
