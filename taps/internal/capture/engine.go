package capture

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"segue/protocol"
	"segue/protocol/supervision"
)

const (
	// roundTime bounds the reading of chunks, and of a backlog, between two STATE messages.
	roundTime = 3 * time.Second
	// followTime is how long changes gather before a STATE while following.
	followTime = 150 * time.Millisecond
	// idleStatePause spaces out STATE messages that only move the position.
	idleStatePause = 5 * time.Second
	// catalogPause is the least time between two looks at the catalog while following.
	catalogPause = time.Second
	// waitPause is the pause of a round that can only wait for other transactions.
	waitPause = 100 * time.Millisecond
	// flushBytes is how much output gathers before a write to the pipe.
	flushBytes = 256 << 10
)

// engine is one run of a tap.
type engine struct {
	system      string
	connect     func(context.Context) (Source, error)
	settings    Settings
	selection   selection
	exactlyOnce bool
	dryRun      bool
	survey      survey
	// splitInto is the number of parts if the run is a plan, and part is set if it reads one.
	splitInto int
	part      *supervision.Part
	writer    *protocol.Writer
	logger    *slog.Logger
	emit      func(supervision.Event)
	// stop is closed when the run should end at the next safe point.
	stop <-chan struct{}

	// outbox is between writer and stdout. logHoldsLocks is set during Sink.WhileLocked.
	outbox        outbox
	logHoldsLocks bool

	// bareOutput is stdout, unless a runner supervises the tap.
	bareOutput *os.File
	// underWay is set once rows may have been sent.
	underWay bool

	source Source
	// opened is what vetSource found the source to be.
	opened sourceIdentity
	// logMu guards the assignment of log against confirm.
	logMu sync.Mutex
	log   Log
	// committed is the latest position that the destination has made durable.
	committed string

	requestMu sync.Mutex
	requests  []supervision.Request

	checkpoint *checkpoint
	streams    []*Stream
	defaults   defaultTables
	sink       Sink
	// resumed is set when the epoch is older than the catalog being settled.
	resumed bool
	// inherited is another tap's state until it is taken over, and tookOver is set from then on.
	inherited *inheritance
	tookOver  bool
	// settled is set once this run has seen the catalog.
	settled bool
	// staleShapes is set if the destination may have later shapes than the state.
	staleShapes bool
	reaffirmed  bool
	// checked is set once the settings have been held against a whole catalog. No pass starts before that.
	checked bool
	// lookAgain is set when the last catalog left a selected table in doubt.
	lookAgain bool

	// out holds messages of the main loop that are not yet written.
	out []byte
	// swept is what the next STATE carries beside its value, or nil.
	swept []byte
	// cascades wait to be sent, and cascadeBytes is the size of their keys.
	cascades     []*parentChanges
	cascadeBytes int
	// dirty is set when a STATE would say more than a new position.
	dirty           bool
	incompleteBytes int
	lastState       time.Time
	nextLook        time.Time
	nextSample      time.Time
}

func (e *engine) stopping() bool {
	select {
	case <-e.stop:
		return true
	default:
		return false
	}
}

// loop runs rounds until the run has caught up or is stopped.
func (e *engine) loop(ctx context.Context) (caughtUp bool, err error) {
	idleRounds := 0
	for !e.stopping() {
		if e.settings.Follow && !e.hasWork() && time.Now().Before(e.nextLook) {
			if err := e.follow(ctx); err != nil {
				return false, err
			}
			continue
		}
		drained, err := e.round(ctx)
		if err != nil {
			return false, err
		}
		if drained && !e.hasWork() {
			e.takeSamples(ctx)
			if err := e.reaffirm(); err != nil || !e.settings.Follow {
				return err == nil, err
			}
		}
		if idleRounds++; e.dirty {
			idleRounds = 0
		}
		if idleRounds > 2 && e.hasWork() {
			e.pause(waitPause)
		}
	}
	return false, nil
}

func (e *engine) hasWork() bool {
	return e.lookAgain || e.hasRequests() || slices.ContainsFunc(e.streams, func(s *Stream) bool { return s.due() || s.Pass != nil || s.unsettled || s.sweeps() })
}

// round reads the catalog, drains the log past that moment, and only then acts
// on what the catalog said and reads chunks. So no chunk is older than a change
// that was written before it, and no old change meets a newer shape.
func (e *engine) round(ctx context.Context) (drained bool, err error) {
	if err := e.admit(ctx); err != nil {
		return false, err
	}
	started := time.Now()
	for _, s := range e.streams {
		s.unsettled, s.readThisRound = false, false
	}
	catalog, err := e.source.Tables(ctx)
	if err != nil {
		return false, err
	}
	if err := e.confirmSource(ctx, catalog); err != nil {
		return false, err
	}
	// A table may be attached while the pipeline follows.
	if err := e.refusePartitionGuards(catalog); err != nil {
		return false, err
	}
	e.nextLook = time.Now().Add(max(catalogPause, 20*time.Since(started)))
	if drained, err := e.catchUp(ctx); err != nil || !drained {
		return false, err
	}
	if err := e.settle(ctx, catalog); err != nil {
		return false, err
	}
	if !e.checked && !e.lookAgain {
		if len(e.streams) == 0 && !e.settings.Follow {
			return false, e.errNothingSelected(ctx, catalog)
		}
		if err := e.checkSelection(catalog); err != nil {
			return false, err
		}
		e.checked = true
	}
	if !e.lookAgain {
		e.checkpoint.Former = nil
	}
	e.settled, e.resumed = true, true
	e.overtakeReads()
	for _, s := range e.streams {
		s.cascadeSteps = 0
	}
	if err := e.takeRequests(ctx); err != nil {
		return false, err
	}
	if err := e.finishPasses(); err != nil {
		return false, err
	}
	if err := e.startPasses(ctx); err != nil {
		return false, err
	}
	if err := e.saveIfDue(); err != nil || e.splitInto > 0 {
		return err == nil, err
	}
	if err := e.getUnderWay(ctx); err != nil {
		return false, err
	}
	if err := e.sweepFilters(ctx, time.Now().Add(roundTime)); err != nil {
		return false, err
	}
	return true, e.readChunks(ctx, time.Now().Add(roundTime))
}

// catchUp drains the log to its present head, unless the run is stopped first.
func (e *engine) catchUp(ctx context.Context) (reached bool, err error) {
	if e.log == nil {
		return true, nil
	}
	head, err := e.log.Head(ctx)
	if err != nil {
		return false, err
	}
	for {
		// Short drains keep a stop prompt; a STATE follows only every roundTime.
		if reached, err = e.drain(ctx, head, time.Now().Add(followTime)); reached || err != nil || e.stopping() {
			return reached, err
		}
		if time.Since(e.lastState) >= roundTime {
			if err := e.saveIfDue(); err != nil {
				return false, err
			}
		}
	}
}

// follow passes on what the log brings within a moment.
func (e *engine) follow(ctx context.Context) error {
	if e.log == nil {
		e.pause(followTime)
		return nil
	}
	if _, err := e.drain(ctx, "", time.Now().Add(followTime)); err != nil {
		return err
	}
	return e.saveIfDue()
}

// drain leaves nothing held back, and all that it wrote visible to new reads.
func (e *engine) drain(ctx context.Context, head string, deadline time.Time) (reached bool, err error) {
	if reached, err = e.log.Drain(ctx, head, deadline, &e.sink); err != nil {
		return false, err
	}
	if err := e.sendCascades(ctx); err != nil {
		return false, err
	}
	if err := e.completeAll(ctx); err != nil {
		return false, err
	}
	return reached && !e.sink.inTransaction(), e.log.AwaitVisible(ctx)
}

func (e *engine) pause(d time.Duration) {
	select {
	case <-e.stop:
	case <-time.After(d):
	}
}

func (e *engine) flush() error {
	if len(e.out) == 0 {
		return nil
	}
	_, err := e.writer.Write(e.out)
	e.out = e.out[:0]
	return err
}
