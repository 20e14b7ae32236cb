package command

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"segue/protocol"
)

// takeStdout moves standard output to a private descriptor, so that a library
// that prints cannot corrupt the Singer stream.
func takeStdout() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return nil, err
	}
	if err := unix.Dup2(unix.Stderr, unix.Stdout); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "stdout"), nil
}

// untilSignal runs work, cancels it at the first SIGINT or SIGTERM, and exits at the second.
func untilSignal(parent context.Context, work func(context.Context) error) error {
	// Caught rather than ignored, because children would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	stopped := make(chan protocol.ExitCode, 1)
	go func() {
		stopped <- signalCode(<-signals)
		cancel()
		os.Exit(int(signalCode(<-signals)))
	}()

	err := work(ctx)
	if err == nil || len(stopped) == 0 {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return protocol.Errorf(<-stopped, "interrupted").WithRemedy("What was committed is kept. Run it again to go on.")
	}
	return &protocol.Error{Code: <-stopped, Err: err, Remedy: remedyOf(err)}
}

func signalCode(s os.Signal) protocol.ExitCode {
	if s == syscall.SIGINT {
		return protocol.ExitInterrupted
	}
	return protocol.ExitTerminated
}
