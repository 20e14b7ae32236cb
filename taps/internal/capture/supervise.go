package capture

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"segue/protocol/command"
	"segue/protocol/supervision"
)

// stopGrace is how long a signalled run may take to reach a safe point.
const stopGrace = 2 * time.Second

// supervise runs the engine under signals, the time limit and the runner's acknowledgements.
func (e *engine) supervise(signalled context.Context, in *command.Invocation) error {
	interrupted, interrupt := context.WithCancel(signalled)
	defer interrupt()
	stop := interrupted
	if e.settings.MaxRunSeconds > 0 {
		var cancel context.CancelFunc
		stop, cancel = context.WithTimeout(interrupted, seconds(e.settings.MaxRunSeconds))
		defer cancel()
	}
	e.stop = stop.Done()
	// Work in hand goes on after an interrupt, so that the run can end on a STATE.
	work, abandon := context.WithCancel(context.WithoutCancel(signalled))
	defer abandon()
	context.AfterFunc(interrupted, func() { time.AfterFunc(stopGrace, abandon) })

	acknowledged := make(chan struct{})
	if in.Supervised {
		go func() {
			defer close(acknowledged)
			defer interrupt()
			e.readControl(bufio.NewReader(os.Stdin))
		}()
	} else if e.settings.Follow && e.selection.wantsLog() {
		e.logger.Warn("outside segue run, the source keeps its log until a later run is started with this run's state")
	}

	caughtUp, err := e.work(work)
	wasInterrupted := interrupted.Err() != nil
	if caughtUp && !e.selection.wantsLog() {
		e.mentionUnusedSlots(work)
	}
	if err == nil && !caughtUp && !e.settings.Follow {
		e.logger.Warn("stopped before catching up; the next run continues from here")
		e.emit(supervision.Event{Behind: true})
	}
	if err == nil && in.Supervised {
		// The end of its input makes the target commit the last STATE, which then comes back.
		err = in.Stdout.Close()
		e.emit(supervision.Event{Finished: true})
		select {
		case <-acknowledged:
		case <-work.Done():
		}
	}
	switch {
	case e.settings.Follow && signalled.Err() != nil:
		return nil
	case err == nil && wasInterrupted && !caughtUp:
		return errors.New("interrupted")
	default:
		return err
	}
}

func (e *engine) readControl(lines *bufio.Reader) {
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var control struct {
			Committed struct {
				Segue struct{ Epoch, Position string }
			}
			Requests []supervision.Request
		}
		if err := json.Unmarshal(line, &control); err != nil {
			e.logger.Warn("ignoring an unreadable line from the runner", "cause", err.Error())
			continue
		}
		e.request(control.Requests)
		e.confirm(control.Committed.Segue.Epoch, control.Committed.Segue.Position)
	}
}
