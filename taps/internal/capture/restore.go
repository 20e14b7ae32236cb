package capture

import (
	"encoding/json"
	"slices"

	"segue/protocol/supervision"
)

// restore takes over a saved state and the runner's requests.
func (e *engine) restore(saved state, requests []supervision.Request) {
	e.sink.engine, e.inherited = e, saved.inherited
	e.checkpoint, e.resumed = saved.Segue, saved.Segue != nil
	if !e.resumed {
		e.checkpoint = saved.replaced.nextEpoch()
	}
	e.committed = e.checkpoint.Position
	for _, t := range e.checkpoint.Tables {
		s := &Stream{tracked: t, engine: e, restored: true}
		s.settings = e.savedSettings(s)
		e.streams = append(e.streams, s)
		s.resend(t.ResendNext)
		t.ResendNext = ""
		if (t.Inferred || t.Source.Promoted(len(t.Source.Columns)-1)) && !e.exactlyOnce && len(e.checkpoint.Parts) == 0 {
			// The destination may have columns that this state does not know, and must stop trusting them.
			t.Shape = nextNumber(t.Shape)
		}
		mark, marked := saved.Bookmarks[t.Stream]
		if !marked {
			s.Recopy("its bookmark was reset")
		}
		if t.Pass != nil && !s.unseal(t.Pass.Ranges) {
			s.Recopy(otherHashKey)
		}
		if t.Pass != nil && slices.ContainsFunc(t.Pass.Ranges, t.Source.misfits) {
			s.Recopy("the saved progress of its copy does not fit its key")
		}
		for i, value := range []json.RawMessage{mark.ReplicationKeyValue, mark.CreatedKeyValue} {
			if string(value) != "null" {
				s.cursorValues[i] = value
			}
		}
		if t.Method == LogBased && len(t.Key) == 0 && !e.exactlyOnce {
			s.Recopy("it has no key, and this run is not exactly-once")
		}
		for _, request := range requests {
			// The destination cannot take this table's log until it is copied.
			if request.Stream == t.Stream && request.ID == 0 {
				s.Recopy(request.Reason)
			}
		}
	}
	e.checkBookmarks(saved.Bookmarks)
	e.request(slices.DeleteFunc(slices.Clone(requests), func(r supervision.Request) bool { return r.ID == 0 }))
	e.restartKeylessPasses()
	e.indexStreams()
}

// restartKeylessPasses gives an interrupted keyless copy a new version, which retires the rows already sent.
func (e *engine) restartKeylessPasses() {
	for _, s := range e.streams {
		if s.Pass != nil && len(s.Pass.Ranges) > 0 && len(s.Key) == 0 {
			s.Recopy("it has no key, and its last copy was interrupted")
		}
	}
}
