package capture

import (
	"fmt"
	"time"

	"segue/protocol/supervision"
)

// maxCascadeCopies is how many copies of a table a bounded run may have started, and still start one for a cascade.
// What cascaded before the run began is covered by its first. The limit lets it end while parents keep changing.
const maxCascadeCopies = 3

// cascadeState is what a table's state knows of the foreign keys that cascade into it.
type cascadeState struct {
	// Cascaded is why the table must be copied again, after a cascade that the target could not repeat. Its log goes on meanwhile.
	Cascaded string `json:"cascaded,omitempty"`
	// PlainText has the source ids of the text columns of foreign keys for which isPlainText holds in every row.
	PlainText []string `json:"plain_text,omitempty"`

	nextCascadeCopy time.Time
	// cascadeSteps counts those sent for the table since the log last caught up.
	cascadeSteps int
}

// copyAfterCascade has every table copied again that an action of c can reach. Unlike Recopy it lets a copy
// that is under way finish first, or a table whose parents keep changing would never get a complete one.
func (e *engine) copyAfterCascade(c *Cascade, action supervision.Action, reason string) {
	for _, reached := range e.consequences(c, action) {
		if s := e.loggedStream(reached.Child); s != nil && s.Live() && s.Cascaded == "" {
			s.Cascaded, e.dirty = fmt.Sprintf("a change of %s may have cascaded to it, and %s", c.Parent, reason), true
		}
	}
}

func (e *engine) copyFollowers(c consequence, reason string) {
	for _, next := range e.followers(c) {
		e.copyAfterCascade(next.Cascade, next.action, reason)
	}
}

// cascadeCopyDue reports whether a copy that copyAfterCascade asked for should start now.
func (s *Stream) cascadeCopyDue() bool {
	switch e := s.engine; {
	case s.Cascaded == "" || s.Pass != nil || e.survey.active():
		return false
	case e.settings.Follow:
		return !time.Now().Before(s.nextCascadeCopy)
	default:
		return s.copies < maxCascadeCopies
	}
}

// spaceCascadeCopies follows a pass. It keeps a table whose parents keep changing from being read all the time.
func (s *Stream) spaceCascadeCopies() {
	if !s.passStarted.IsZero() {
		s.nextCascadeCopy = time.Now().Add(3 * time.Since(s.passStarted))
	}
}
