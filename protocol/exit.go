// Package protocol is Singer on the wire: messages, catalogs, state, and the
// exit codes that all of Segue's executables share. A tap writes with a Writer and
// the Append functions, and a target reads with a Reader.
//
// This package and schemas are the public API. The packages under them are not.
package protocol

import (
	"errors"
	"fmt"
)

// ExitCode is the status that an executable ends with.
type ExitCode int

// The exit codes.
const (
	ExitOK          ExitCode = 0
	ExitFailed      ExitCode = 1   // a retry may help
	ExitUsage       ExitCode = 2   // wrong usage or settings, or a missing prerequisite
	ExitBadInput    ExitCode = 3   // a malformed line or an invalid record
	ExitDecision    ExitCode = 4   // a schema change needs a decision
	ExitLogLost     ExitCode = 5   // the source no longer has the log after the saved position, or is another database
	ExitLocked      ExitCode = 6   // another run holds the pipeline
	ExitDifferences ExitCode = 7   // verify found that the destination differs
	ExitIncomplete  ExitCode = 8   // verify found no difference, but could not compare every table
	ExitInterrupted ExitCode = 130 // stopped by SIGINT
	ExitTerminated  ExitCode = 143 // stopped by SIGTERM
)

// Error is a failure with an exit code and, where one is known, a remedy.
type Error struct {
	Code   ExitCode
	Err    error
	Remedy string
}

// Errorf formats an Error as fmt.Errorf does.
func Errorf(code ExitCode, format string, args ...any) *Error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

// WithRemedy sets what the user should do, and returns e.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// Error returns the message of Err, without the remedy.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// CodeOf returns the exit code that err asks for: ExitOK for nil, ExitFailed if it names none.
func CodeOf(err error) ExitCode {
	var coded *Error
	switch {
	case err == nil:
		return ExitOK
	case errors.As(err, &coded):
		return coded.Code
	default:
		return ExitFailed
	}
}
