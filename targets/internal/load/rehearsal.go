package load

import (
	"context"
	"fmt"
	"io"

	"segue/targets/internal/evolve"
)

// rehearsal prints the DDL of a dry run in place of running it.
type rehearsal struct {
	dialect Dialect
	out     io.Writer
	// imagined overrides the catalog for the names that the printed DDL would have changed. Their columns are not known.
	imagined map[evolve.Name]*evolve.Existing
}

func newRehearsal(dialect Dialect, out io.Writer) *rehearsal {
	return &rehearsal{dialect: dialect, out: out, imagined: map[evolve.Name]*evolve.Existing{}}
}

func (r *rehearsal) describe(ctx context.Context, name evolve.Name) (*evolve.Existing, error) {
	if existing, ok := r.imagined[name]; ok {
		return existing, nil
	}
	return r.dialect.Describe(ctx, name)
}

// imagine notes what steps would do to the catalog.
func (r *rehearsal) imagine(steps ...evolve.Step) {
	table := &evolve.Existing{IsTable: true}
	for _, step := range steps {
		switch step := step.(type) {
		case evolve.CreateTable:
			r.imagined[step.Table] = table
		case evolve.AddColumn:
			r.imagined[step.Table] = table
		case evolve.RenameColumn:
			r.imagined[step.Table] = table
		case evolve.DropTable:
			r.imagined[step.Table] = nil
		case evolve.RenameTable:
			r.imagined[step.Table], r.imagined[step.To] = nil, table
		case evolve.SwapTable:
			r.imagined[step.Incoming], r.imagined[step.Table], r.imagined[step.Backup] = nil, table, table
		}
	}
}

func (r *rehearsal) print(ctx context.Context, steps []evolve.Step) error {
	for _, step := range steps {
		if _, isCheck := step.(evolve.CheckKey); isCheck {
			continue
		}
		r.imagine(step)
		statements, err := r.dialect.Statements(ctx, step)
		if err != nil {
			return err
		}
		for _, s := range statements {
			if _, err := fmt.Fprintf(r.out, "%s;\n", s.SQL); err != nil {
				return err
			}
		}
	}
	return nil
}
