package supervise

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/connector"
)

const (
	// pendingInterval is how often a run that follows asks the destination for backfills.
	pendingInterval = 2 * time.Second
	// lostSearchShare keeps the search for dropped tables, which grows with their number, to a tenth of the time.
	lostSearchShare = 10
)

// errBeginAgain ends an attempt, because only the target's begin can have a table copied from a clean start.
var errBeginAgain = errors.New("a table needs a new beginning")

// minder looks after the tables that one run cannot load, and the backfills that come while it follows.
type minder struct {
	log *slog.Logger
	// target is nil unless both programs are ours.
	target    *connector.Program
	following bool
	// retry is signalled when a parked table may be able to go on.
	retry chan struct{}
	// asked has the streams that begin found lost, until they are seen to be back.
	asked []string
	// gaveWay is set when the target has rolled back for the sake of readers.
	gaveWay atomic.Bool

	mu     sync.Mutex
	parked []supervision.Parked
}

// run makes attempts until one ends for another reason than a table that begin can put right.
func (s *Session) run(ctx context.Context, o Options, tap *connector.Program, st *store, w *watch) error {
	m := &minder{log: s.Log, following: w.following, retry: make(chan struct{}, 1)}
	if tap.Ours && st.target.Ours && o.DryRun == nil {
		m.target = st.target.Quiet()
		st.target.Overhear(m.hear)
		// A target sends no event once nothing is parked, so the summary gets the final list from here.
		defer func() {
			s.Listen(st.target.Name, supervision.Event{Parked: append([]supervision.Parked{}, m.parked...)})
		}()
	}
	for first := true; ; first, o.FullRefresh = false, false {
		err := m.persist(ctx, func() error { return s.attempt(ctx, o, tap, st, w, m) })
		switch {
		case errors.Is(err, errBeginAgain):
		case err != nil || o.splitInto > 0:
			return err // A parked table must not hold up the parts, and the plain run reports it.
		case !first || len(m.retry) == 0:
			return errParked(m.parked)
		}
	}
}

func (m *minder) hear(event supervision.Event) {
	if event.GaveWay {
		m.gaveWay.Store(true)
	}
	if len(event.Parked) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.parked = event.Parked
	if slices.ContainsFunc(m.parked, func(p supervision.Parked) bool { return p.Retry }) {
		select {
		case m.retry <- struct{}{}:
		default:
		}
	}
}

// errParked returns nil if no table is.
func errParked(parked []supervision.Parked) error {
	if len(parked) == 0 {
		return nil
	}
	var text strings.Builder
	for _, p := range parked {
		fmt.Fprintf(&text, "%s is parked: %s\n  %s\n", p.Stream, p.Reason, p.Remedy)
	}
	return protocol.Errorf(protocol.ExitDecision, "%s", strings.TrimSpace(text.String())).
		WithRemedy("The other tables were loaded. The first run after the decision copies a parked table again.")
}

// oversee runs a job that starts from begun.
func (m *minder) oversee(ctx context.Context, j *job, begun supervision.Begun) error {
	if m.target == nil {
		return j.run(ctx)
	}
	j.targetArgs = append(j.targetArgs, "--park")
	// What begin said of parked tables is out of date; the target lists them again as it starts.
	m.parked, m.retry, m.asked = nil, make(chan struct{}, 1), nil
	if !m.following {
		return j.run(ctx)
	}
	var sent int64
	for _, request := range begun.Requests {
		if sent = max(sent, request.ID); request.ID == 0 {
			m.asked = append(m.asked, request.Stream)
		}
	}
	attempt, end := context.WithCancelCause(ctx)
	requests := make(chan []supervision.Request)
	j.requests = requests
	var polling sync.WaitGroup
	polling.Go(func() { end(m.poll(attempt, requests, sent)) })
	err := j.run(attempt)
	end(nil)
	polling.Wait()
	switch {
	case ctx.Err() != nil || protocol.CodeOf(err) == protocol.ExitLocked:
		return err
	case errors.Is(context.Cause(attempt), errBeginAgain):
		return errBeginAgain
	case err != nil:
		// A write to a table that was dropped fails before a poll can notice.
		if pending, asking := askPending(ctx, m.target, true); asking == nil && m.newlyLost(pending.Lost) {
			return errBeginAgain
		}
	}
	return err
}

// poll hands over the requests after sent, until ctx ends or it returns errBeginAgain.
func (m *minder) poll(ctx context.Context, requests chan<- []supervision.Request, sent int64) error {
	var nextSearch time.Time
	for failed := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-m.retry:
			m.log.Info("the source has changed a parked table, so the run begins again")
			return errBeginAgain
		case <-time.After(pendingInterval):
		}
		started := time.Now()
		search := started.After(nextSearch)
		pending, err := askPending(ctx, m.target, search)
		if err != nil && !failed && ctx.Err() == nil {
			m.log.Warn("cannot tell whether a backfill waits", "reason", err)
		}
		if failed = err != nil; search && !failed {
			if m.newlyLost(pending.Lost) {
				return errBeginAgain
			}
			nextSearch = started.Add(lostSearchShare * time.Since(started))
		}
		if fresh := slices.DeleteFunc(pending.Requests, func(r supervision.Request) bool { return r.ID <= sent }); len(fresh) > 0 {
			select {
			case requests <- fresh:
				sent = fresh[len(fresh)-1].ID
			case <-ctx.Done():
			}
		}
	}
}

// newlyLost passes over a table that this attempt has asked for in vain, which would otherwise restart it for ever.
func (m *minder) newlyLost(lost []string) bool {
	m.asked = slices.DeleteFunc(m.asked, func(stream string) bool { return !slices.Contains(lost, stream) })
	i := slices.IndexFunc(lost, func(stream string) bool { return !slices.Contains(m.asked, stream) })
	if i >= 0 {
		m.log.Warn("the destination has lost a table or waits for its copy, so the run begins again", "stream", lost[i])
	}
	return i >= 0
}

func askPending(ctx context.Context, target *connector.Program, lostToo bool) (pending supervision.Pending, err error) {
	args := []string{"pending"}
	if lostToo {
		args = append(args, "--lost")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	answer, err := target.Call(ctx, nil, args...)
	if err == nil {
		err = json.Unmarshal(answer, &pending)
	}
	return pending, err
}
