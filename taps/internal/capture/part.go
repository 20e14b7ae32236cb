package capture

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
)

const changedSincePlan = "it has changed since the plan"

// assign follows restore, and makes the run a plan, a part, or the plain run that ends a plan.
func (e *engine) assign(in *command.Invocation) error {
	parts, err := readFlagFile(in, "parts", func(content []byte) (parts []supervision.Part, err error) {
		return parts, json.Unmarshal(content, &parts)
	})
	if err != nil {
		return err
	}
	if e.splitInto = in.Int("split"); e.splitInto > 0 {
		e.settings.Follow, e.settings.MaxRunSeconds = false, 0
	}
	if !in.IsSet("part") {
		return e.gather(parts)
	}
	n, planned := in.Int("part"), e.checkpoint.Parts
	if n < 0 || n >= min(len(parts), len(planned)) || parts[n].Plan != planned[n].Plan {
		return protocol.Errorf(protocol.ExitUsage, "the state has no plan with a part %d", n).WithRemedy("Run segue plan.")
	}
	e.part, e.settings.Follow = &parts[n], false
	return nil
}

// work does what the run was assigned.
func (e *engine) work(ctx context.Context) (done bool, err error) {
	defer func() { e.unprovisionAfter(ctx, err) }()
	switch {
	case e.part != nil:
		return e.readPart(ctx)
	case e.splitInto > 0:
		return e.split(ctx)
	default:
		return e.run(ctx)
	}
}

// readPart reads the part's ranges under the plan's shapes and versions. It opens no log, and activates nothing.
func (e *engine) readPart(ctx context.Context) (done bool, err error) {
	source, err := e.connect(ctx)
	if err != nil {
		return false, err
	}
	e.source = source
	catalog, err := source.Tables(ctx)
	if err == nil {
		err = e.vetPartSource(ctx, catalog)
	}
	if err != nil {
		return false, err
	}
	if err := e.takeShares(catalog); err != nil {
		return false, err
	}
	for {
		if err := e.savePart(); err != nil || !e.part.Due() || e.stopping() {
			return !e.part.Due(), err
		}
		deadline := time.Now().Add(roundTime)
		if err := e.readChunks(ctx, deadline); err != nil {
			return false, err
		}
		// Readers give up on ranges before the deadline only where their table has changed.
		exhausted := time.Now().Before(deadline) && !e.stopping()
		for _, s := range e.streams {
			share := e.shareOf(s)
			if share.Ranges, share.Rows = s.spellRanges(s.Pass.Ranges...), s.Pass.Rows; exhausted && share.Due() {
				reason := changedSincePlan
				if len(s.growth.names) > 0 {
					reason = "its documents need a new or wider column"
				}
				e.leave(share, reason)
			}
		}
	}
}

// vetPartSource refuses all but the plan's own source. A part cannot start an epoch, so on_source_changed does not apply.
func (e *engine) vetPartSource(ctx context.Context, catalog []*Table) error {
	const remedy = "Give every part the source that segue plan had, or leave the copy to a plain run."
	switch verdict, err := e.recognize(ctx, given(catalog)); {
	case err != nil:
		return err
	case verdict.Kinship == Unrelated:
		return protocol.Errorf(protocol.ExitLogLost, "the plan was made on another database: %s", verdict.Change).WithRemedy(remedy)
	case verdict.Kinship == Descended:
		return protocol.Errorf(protocol.ExitUsage, "the plan was made on another server: %s", verdict.Change).WithRemedy(remedy)
	}
	return nil
}

func (e *engine) shareOf(s *Stream) *supervision.Share {
	if i := slices.IndexFunc(e.part.Shares, func(share supervision.Share) bool { return share.Stream == s.Stream }); i >= 0 {
		return &e.part.Shares[i]
	}
	return nil
}

// takeShares keeps the streams that the part can read, with its own ranges as their passes.
func (e *engine) takeShares(catalog []*Table) error {
	e.selection.selectChildren(catalog, e.match(catalog))
	var kept []*Stream
	for _, s := range e.streams {
		share := e.shareOf(s)
		if share == nil || !share.Due() {
			continue
		}
		if reason := e.departure(s, catalog); reason != "" {
			e.leave(share, reason)
			continue
		}
		ranges, err := s.rangesOf(*share)
		if err != nil {
			return err
		}
		s.Pass, kept = &pass{Ranges: ranges, Rows: share.Rows}, append(kept, s)
	}
	e.streams = kept
	for i, share := range e.part.Shares {
		if share.Due() && !slices.ContainsFunc(kept, func(s *Stream) bool { return s.Stream == share.Stream }) {
			e.leave(&e.part.Shares[i], "the state does not have it")
		}
	}
	return nil
}

// departure says how a table, or this worker's settings for it, differ from the plan's, or returns "".
func (e *engine) departure(s *Stream, catalog []*Table) string {
	i := slices.IndexFunc(catalog, func(now *Table) bool { return nameOf(now) == nameOf(s.Source) })
	if i < 0 {
		return changedSincePlan
	}
	_, idsFromLog := e.source.(Identifier)
	if now := catalog[i]; now.ID != s.Source.ID && !idsFromLog || !bytes.Equal(now.Stamp, s.Source.Stamp) || !slices.Equal(now.Key, s.Source.Key) {
		return changedSincePlan
	}
	_, selected := e.selection.choose(s.names(s.Source)...)
	planned := s.withFields(s.Source)
	l, err := s.resolve(planned)
	if l.Method = s.Method; !selected || err != nil || s.layoutNeedsCopy(planned, l) != "" || !slices.Equal(l.Omitted, s.Omitted) {
		return "its settings have changed since the plan"
	}
	return ""
}

func (e *engine) leave(share *supervision.Share, reason string) {
	share.Left = reason
	e.logger.Warn("left to the plain run", "stream", share.Stream, "reason", reason)
}

// savePart writes a STATE that holds the part's progress alone.
func (e *engine) savePart() error {
	encoded, err := json.Marshal(map[string]any{"bookmarks": struct{}{}, "segue": map[string]any{"parts": []*supervision.Part{e.part}}})
	if err != nil {
		return err
	}
	e.out = protocol.AppendState(e.out, encoded)
	return e.flush()
}
