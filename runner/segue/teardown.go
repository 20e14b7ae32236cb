package main

import (
	"context"

	"segue/protocol/command"
)

func teardown(ctx context.Context, in *command.Invocation) error {
	session, err := openSession(ctx, in, in.Args().Slice())
	// A slot can be dropped while its destination is down, or gone.
	if session == nil {
		return err
	}
	return session.Teardown(ctx)
}
