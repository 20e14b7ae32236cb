package supervise

import (
	"segue/protocol"
)

// ending is what was seen as a job ended. When one side fails the other usually
// fails too, with a broken pipe or a cut line, and that second error misleads.
type ending struct {
	target            string
	tapErr, targetErr error
	saveErr           error
	// cancelled is the context's error, if a signal came before both sides had ended.
	cancelled error
	// tapWasStopped and targetWasStopped are set for a side that ended after the runner began to stop the run.
	tapWasStopped, targetWasStopped bool
	// tapWasWriting and inputUnread describe the pipe at the moment that the target ended.
	tapWasWriting, inputUnread bool
}

func (e ending) firstCause() error {
	tapFailed := e.tapErr != nil && !e.tapWasStopped
	targetFailed := e.targetErr != nil && !e.targetWasStopped
	switch {
	case e.saveErr != nil:
		return e.saveErr
	case tapFailed && (!targetFailed || !e.targetFailedFirst()):
		return e.tapErr
	case targetFailed:
		return e.targetErr
	case !e.targetWasStopped && (e.tapWasWriting || e.inputUnread):
		return protocol.Errorf(protocol.ExitFailed, "%s exited with status 0 before the end of its input", e.target).
			WithRemedy("The rest was not loaded. The next run starts from the last state that it printed.")
	case e.cancelled != nil:
		return e.cancelled
	}
	return e.tapErr
}

// targetFailedFirst decides between two failures. The runner holds the pipe open, so
// a tap cannot fail because of the target until the pipe has been inspected.
func (e ending) targetFailedFirst() bool {
	if e.tapWasWriting {
		return true
	}
	// The tap had gone. These are the failures that an early end of input cannot explain.
	tapGaveNoReason := protocol.CodeOf(e.tapErr) == protocol.ExitFailed
	code := protocol.CodeOf(e.targetErr)
	return tapGaveNoReason && (e.inputUnread || code == protocol.ExitDecision || code == protocol.ExitLocked)
}
