package load

import (
	"context"
	"fmt"
	"slices"

	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// holder is a table that exists, and has had the rows of a stream.
type holder struct {
	evolve.Holder
	*evolve.Existing
}

// trace returns a table's provenance, given this pipeline's history. What happened
// before a takeover is in the histories of the pipelines that had the table then.
func (l *loader) trace(ctx context.Context, t *evolve.Table, history []supervision.Change) (*evolve.Provenance, error) {
	if len(t.TakenFrom) == 0 {
		return l.planner.Trace(t, history), nil
	}
	others, err := l.otherPipelines(ctx)
	if err != nil {
		return nil, fmt.Errorf("look for other pipelines: %w", err)
	}
	for _, other := range others {
		if !t.WasTakenFrom(other) {
			continue
		}
		earlier, err := l.of(other).history(ctx)
		if err != nil {
			return nil, fmt.Errorf("the history of the pipeline %q: %w", other.Name, err)
		}
		history = slices.Concat(earlier, history)
		slices.SortStableFunc(history, func(a, b supervision.Change) int { return a.Time.Compare(b.Time) })
	}
	return l.planner.Trace(t, history), nil
}

// holdersOf leaves out the names that have since gone to a table of the user's, or of another pipeline.
func (l *loader) holdersOf(ctx context.Context, t *evolve.Table, provenance *evolve.Provenance) (holders []holder, err error) {
	for _, h := range provenance.Holders {
		existing, err := l.Dialect.Describe(ctx, h.Name)
		if err != nil {
			return nil, err
		}
		if existing == nil || !existing.IsTable || !slices.ContainsFunc(existing.Columns, func(c evolve.ExistingColumn) bool { return c.Name == evolve.Version.Name }) {
			continue
		}
		if len(existing.Key) == 0 && h.Name == t.Written() {
			existing.Key = t.Key // It may not have been built yet.
		}
		if !slices.Contains(t.Names(), h.Name) {
			if claimed, err := l.isClaimed(h.Name); err != nil {
				return nil, err
			} else if claimed {
				continue
			}
		}
		// A user's CREATE TABLE AS copies the bookkeeping columns, but not the key.
		if h.Retained && provenance.AlwaysKeyed && len(existing.Key) == 0 {
			l.warnOnce(fmt.Sprintf("%s: %s lacks the primary key of the table that Segue left under that name, so it is taken for yours, and nothing is erased from it", t.Stream, h.Name))
			continue
		}
		holders = append(holders, holder{h, existing})
	}
	return holders, nil
}

// isClaimed reports whether another pipeline uses a name. It looks again before it says so, since this run may have just ended that claim.
func (l *loader) isClaimed(name evolve.Name) (bool, error) {
	claims, err := l.planner.Adoption.Claims(false)
	if err == nil && claims.Has(name) {
		claims, err = l.planner.Adoption.Claims(true)
	}
	return claims.Has(name), err
}
