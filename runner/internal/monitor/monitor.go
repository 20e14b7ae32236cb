// Package monitor serves a following run's metrics and health over HTTP.
package monitor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
)

const (
	// glanceLife keeps eager clients from starting processes and connections without pause.
	glanceLife = 2 * time.Second
	// glanceTimeout is under Prometheus's default of ten seconds for a scrape.
	glanceTimeout = 8 * time.Second
	// A run has stalled if it commits nothing for stallTime, with more than stallBytes of log to read.
	stallTime  = 10 * time.Minute
	stallBytes = 1 << 20
)

// Monitor counts a run's events, and asks the databases for the rest when a client calls.
type Monitor struct {
	pipeline string
	glance   func(context.Context) (supervision.PipelineStatus, error)
	started  time.Time

	countMu sync.Mutex
	loaded  map[string]supervision.Loaded
	copies  map[string]supervision.Progress

	viewMu sync.Mutex
	view   view
}

// view is the outcome of one glance.
type view struct {
	supervision.PipelineStatus
	err   error
	taken time.Time
}

// New returns a Monitor for a run that starts now.
func New(pipeline string, glance func(context.Context) (supervision.PipelineStatus, error)) *Monitor {
	return &Monitor{pipeline: pipeline, glance: glance, started: time.Now(), loaded: map[string]supervision.Loaded{}, copies: map[string]supervision.Progress{}}
}

// Hear takes one event of the run. It is safe for concurrent use.
func (m *Monitor) Hear(event supervision.Event) {
	m.countMu.Lock()
	defer m.countMu.Unlock()
	for _, l := range event.Loaded {
		sum := m.loaded[l.Stream]
		sum.Upserted += l.Upserted
		sum.Deleted += l.Deleted
		sum.Rejected += l.Rejected
		sum.SchemaChanges += l.SchemaChanges
		m.loaded[l.Stream] = sum
	}
	if event.Progress != nil {
		m.copies[event.Progress.Stream] = *event.Progress
	}
}

// Serve listens at [HOST]:PORT until stop is called, and returns the address that it got. With no host it is on loopback.
func (m *Monitor) Serve(address string) (bound string, stop func(), err error) {
	host, port, err := net.SplitHostPort(address)
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err != nil {
		return "", nil, protocol.Errorf(protocol.ExitUsage, "--metrics: %w", err).
			WithRemedy("Give a free port, as in :9464 for loopback or 0.0.0.0:9464 for every interface.")
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = fmt.Fprint(w, m.exposition(m.look()))
	})
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if ailment := m.ailment(m.look()); ailment != "" {
			http.Error(w, ailment, http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}

func (m *Monitor) look() view {
	m.viewMu.Lock()
	defer m.viewMu.Unlock()
	if time.Since(m.view.taken) > glanceLife {
		// Not the request's context: the answer is shared with other clients.
		ctx, cancel := context.WithTimeout(context.Background(), glanceTimeout)
		defer cancel()
		status, err := m.glance(ctx)
		m.view = view{status, err, time.Now()}
	}
	return m.view
}

// ailment says why the run is unhealthy, a line for each reason, or returns "".
// It quotes no server's error, since clients are not authenticated.
func (m *Monitor) ailment(v view) string {
	reasons := []string{m.pipelineAilment(v)}
	for _, p := range v.Parked {
		reasons = append(reasons, fmt.Sprintf("%s is parked: %s. %s", p.Stream, p.Cause(), p.Remedy))
	}
	return strings.TrimSpace(strings.Join(reasons, "\n"))
}

// pipelineAilment says what holds up every table, or returns "".
func (m *Monitor) pipelineAilment(v view) string {
	copying := slices.ContainsFunc(v.Tables, func(t supervision.TableStanding) bool { return t.Phase == supervision.PhaseCopying })
	quiet := min(v.taken.Sub(m.started), v.taken.Sub(v.LastRun))
	switch {
	case v.err != nil:
		return "the source or the destination does not answer"
	case v.SourceDown:
		return "the source cannot be reached"
	case v.Log == nil:
		return ""
	case v.Log.Lost != "":
		return "the log position is lost"
	case !copying && quiet > stallTime && v.Log.LagBytes != nil && *v.Log.LagBytes > stallBytes:
		return "nothing has been committed for " + strings.TrimSuffix(quiet.Round(time.Minute).String(), "0s") + ", and the log has moved on"
	default:
		return ""
	}
}
