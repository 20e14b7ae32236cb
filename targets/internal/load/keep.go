package load

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"segue/protocol"
)

// keepState serves a pipeline whose own target stores no state. It holds the lock until stdin ends, and
// stores each line as the state; null removes it. It prints a line once it has the lock, and after each commit.
func keepState(ctx context.Context, c call) error {
	// A run that is being stopped still has its last state to save.
	ctx = context.WithoutCancel(ctx)
	if err := c.control.inTransaction(ctx, func() error { return c.control.beginRun(ctx) }); err != nil {
		return err
	}
	run, _, err := c.control.checkpoint(ctx)
	if err != nil {
		return err
	}
	for lines := bufio.NewReader(os.Stdin); ; {
		if _, err := fmt.Fprintln(c.Stdout, "ready"); err != nil {
			return err
		}
		state, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // with a line cut short, if the runner was killed
		}
		if err != nil {
			return err
		}
		if state = bytes.TrimSpace(state); !json.Valid(state) {
			return protocol.Errorf(protocol.ExitBadInput, "the input is not a JSON state")
		}
		if string(state) == "null" {
			state = nil
		}
		if err := c.control.inTransaction(ctx, func() error { return c.control.saveState(ctx, run, state) }); err != nil {
			return err
		}
	}
}
