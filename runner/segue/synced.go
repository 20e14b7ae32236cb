package main

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/runner/internal/supervise"
)

var globSymbol = regexp.MustCompile(`[*?[\\]`)

// syncedSession is tableSession for a command that starts the tap, which must not replicate otherwise than sync did.
func syncedSession(ctx context.Context, in *command.Invocation) (*supervise.Session, []string, error) {
	session, tables, err := tableSession(ctx, in, in.Args().Slice())
	if err == nil && areURLs(in.Args().Slice()) {
		var all supervision.StoredPipelines
		if all, err = session.StoredPipelines(ctx); err == nil {
			err = refuseGuarded(all.Find(session.Pipeline.Name))
		}
	}
	if err == nil {
		err = selectStoredTables(ctx, in, session)
	}
	return session, tables, err
}

// selectStoredTables gives a pipeline that goes by --name the tables that are in its state.
func selectStoredTables(ctx context.Context, in *command.Invocation, session *supervise.Session) error {
	if in.NArg() != 2 || !in.IsSet("name") {
		return nil
	}
	saved, err := session.State(ctx)
	if tables := supervision.ReadState(saved).Tables; len(tables) > 0 {
		globs := globsOf(tables)
		session.Pipeline.Tap.Config["tables"], session.Pipeline.Sync.Tables = globs, slices.Sorted(slices.Values(globs))
	}
	return err
}

// globsOf selects just these tables, even one that has been renamed since.
func globsOf(tables []supervision.TableState) (globs []string) {
	for _, t := range tables {
		globs = append(globs, globSymbol.ReplaceAllString(cmp.Or(t.FirstName, &t.Source).String(), `\$0`))
	}
	return globs
}
