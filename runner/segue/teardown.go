package main

import (
	"context"

	"segue/protocol/command"
)

func teardown(ctx context.Context, in *command.Invocation) error {
	session, err := openSession(in, in.Args().Slice())
	if err != nil {
		return err
	}
	return session.Teardown(ctx)
}
