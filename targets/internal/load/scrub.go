package load

import (
	"context"
	"slices"
	"time"

	"segue/targets/internal/evolve"
)

// scrubPause is how long nothing must have been erased before a scrub, which can be as costly as copying the database.
const scrubPause = 10 * time.Second

// scrub has the dialect remove the traces of committed erasures. The tables
// stay marked until that has worked, so the next run makes up for a kill or a failure.
func (l *loader) scrub(ctx context.Context) error {
	if l.rehearsal != nil || l.part != nil || l.scrubFailed || !l.opened.IsZero() || l.atomic && l.unsettled ||
		!l.inputEnded && time.Since(l.lastErasure) < scrubPause {
		return nil
	}
	isMarked := func(t *evolve.Table) bool { return t.Unscrubbed }
	if !slices.ContainsFunc(l.tables, isMarked) {
		return nil
	}
	marked := slices.DeleteFunc(slices.Clone(l.tables), func(t *evolve.Table) bool { return !isMarked(t) })
	var names []evolve.Name
	for _, t := range marked {
		holders, err := l.holdersOf(ctx, t, l.planner.Trace(t, nil))
		if err != nil {
			return err
		}
		for _, h := range holders {
			names = append(names, h.Name)
		}
	}
	if err := l.Dialect.Scrub(ctx, append(names, l.name(rejectedTable))); err != nil {
		// To stop would keep new rows out, and remove no trace.
		l.scrubFailed = true
		l.log.Warn("erased values are gone from the tables, but traces of them remain; the next run tries again", "cause", err.Error())
		return ctx.Err()
	}
	for _, t := range marked {
		scrubbed := *t
		scrubbed.Unscrubbed = false
		if err := l.amendTable(ctx, &scrubbed); err != nil {
			return err
		}
	}
	return l.commit(ctx)
}
