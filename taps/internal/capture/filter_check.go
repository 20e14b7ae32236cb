package capture

import (
	"context"
	"errors"
	"fmt"

	"segue/protocol"
)

// tryFilters has the source parse the table's where, in a read of no rows. The where is at fault, and the
// error one of usage, if the source accepts the same read without it and then refuses it a second time.
func (s *Stream) tryFilters(ctx context.Context) error {
	if len(s.filters()) == 0 {
		return nil
	}
	err := s.try(ctx, s.readColumns(), s.filters()...)
	blamed := protocol.CodeOf(err) == protocol.ExitFailed && s.try(ctx, s.readColumns()) == nil
	if blamed {
		err = s.try(ctx, s.readColumns(), s.filters()...)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s cannot be read with its where: %w", s.Source.QualifiedName(), err)
	if !blamed || errors.Is(err, ErrChanged) || ctx.Err() != nil {
		return err
	}
	return protocol.Errorf(protocol.ExitUsage, "%w", err).
		WithRemedy("Correct the where under streams. It is a condition in the source's own language, on the columns that the table has now.")
}

// refuseFilters returns the error of the first where that is at fault. It leaves any other failure to the reads.
func (e *engine) refuseFilters(ctx context.Context) error {
	for _, s := range e.streams {
		if err := s.tryFilters(ctx); protocol.CodeOf(err) == protocol.ExitUsage {
			return err
		}
	}
	return nil
}

// blameFilters replaces a failure that looks transient with that of a where which no retry would mend.
func (e *engine) blameFilters(ctx context.Context, failure error) error {
	if transient(failure) && !e.stopping() {
		if err := e.refuseFilters(ctx); err != nil {
			return err
		}
	}
	return failure
}
