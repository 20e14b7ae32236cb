package supervise

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/connector"
	"segue/runner/internal/state"
)

// store is where a pipeline's state lives. With one of our targets that is the
// destination, and the file is a copy. With any other it is the file, or a keeper's database.
type store struct {
	target *connector.Program
	path   string
	keeper keeper
	log    *slog.Logger
	// file is nil until lock, and stays so where a mere copy cannot be written.
	file       lockedState
	copyFailed bool
}

// lockedState is a state that no other run can write until Close.
type lockedState interface {
	Write(state []byte) error
	Close() error
}

func (s *Session) storeOf(target *connector.Program) *store {
	return &store{target: target, path: s.Pipeline.StatePath, keeper: s.keeperFor(target), log: s.Log}
}

// State returns the pipeline's state, or nil if it has none.
func (s *Session) State(ctx context.Context) ([]byte, error) {
	target, err := s.find(ctx, s.Pipeline.Target)
	if err != nil {
		return nil, err
	}
	return s.storeOf(target).read(ctx)
}

// ReplaceState sets the whole state, even over a corrupt one. nil removes it.
func (s *Session) ReplaceState(ctx context.Context, value []byte) error {
	return s.withLockedStore(ctx, func(st *store) error { return st.replace(ctx, value) })
}

// ResetState has the next run copy every table again. What a tap knows of its guards stays.
func (s *Session) ResetState(ctx context.Context) error {
	return s.withLockedStore(ctx, func(st *store) error {
		// A reset is also the way out of a state that cannot be read.
		value, err := st.read(ctx)
		if err != nil && protocol.CodeOf(err) != protocol.ExitUsage {
			return err
		}
		if value, err = state.Reset(value); err != nil {
			return err
		}
		return st.replace(ctx, value)
	})
}

// ReplaceBookmark sets one table's bookmark. nil removes it.
func (s *Session) ReplaceBookmark(ctx context.Context, table string, bookmark []byte) error {
	return s.withLockedStore(ctx, func(st *store) error {
		value, err := st.read(ctx)
		if err != nil {
			return err
		}
		if value, err = state.WithBookmark(value, table, bookmark); err != nil {
			return err
		}
		return st.replace(ctx, value)
	})
}

func (s *Session) withLockedStore(ctx context.Context, work func(*store) error) error {
	target, err := s.find(ctx, s.Pipeline.Target)
	if err != nil {
		return err
	}
	st := s.storeOf(target)
	if err := st.lock(ctx); err != nil {
		return err
	}
	defer st.unlock()
	return work(st)
}

func (s *store) lock(ctx context.Context) (err error) {
	if s.file != nil {
		return nil
	}
	if s.keeper != nil {
		s.file, err = s.keeper.lock(ctx)
		return err
	}
	file, err := state.Lock(ctx, s.path)
	if err == nil {
		s.file = file
	}
	// Our targets have a lock of their own, so a pipeline can run from a read-only directory.
	if s.target.Ours && protocol.CodeOf(err) == protocol.ExitUsage {
		s.warnOfCopy(err)
		return nil
	}
	return err
}

func (s *store) unlock() {
	if s.file != nil {
		_ = s.file.Close() // the lock ends with the process in any case
	}
}

// holder returns the program of ours that has the state, or nil if the file does.
func (s *store) holder(ctx context.Context) (*connector.Program, error) {
	switch {
	case s.target.Ours:
		return s.target, nil
	case s.keeper != nil:
		return s.keeper(ctx)
	}
	return nil, nil
}

func (s *store) read(ctx context.Context) ([]byte, error) {
	holder, err := s.holder(ctx)
	if err != nil {
		return nil, err
	}
	if holder == nil {
		return state.Read(s.path)
	}
	value, err := holder.Call(ctx, nil, "state", "show")
	if len(value) == 0 {
		return nil, err
	}
	return value, err
}

// begin fences out earlier runs, where the target can, and returns what the tap starts from.
func (s *store) begin(ctx context.Context) (begun supervision.Begun, err error) {
	if !s.target.Ours {
		begun.State, err = s.read(ctx)
		return begun, err
	}
	answer, err := s.target.Call(ctx, nil, "begin")
	if err != nil {
		return begun, err
	}
	if err := json.Unmarshal(answer, &begun); err != nil {
		return begun, fmt.Errorf("reading %s's answer to begin: %w", s.target.Name, err)
	}
	if begun.State == nil {
		if copied, _ := state.Read(s.path); copied != nil {
			s.log.Warn("the destination holds no state, so the tap starts over; `segue state set` can load the file's", "file", s.path)
		}
	}
	return begun, nil
}

func (s *store) replace(ctx context.Context, value []byte) error {
	if s.target.Ours {
		verb := "set"
		if value == nil {
			verb = "reset"
		}
		if _, err := s.target.Call(ctx, value, "state", verb); err != nil {
			return err
		}
	}
	return s.save(value)
}

// save writes a state that the target has committed to the file.
func (s *store) save(value []byte) error {
	if s.file == nil {
		return nil
	}
	err := s.file.Write(value)
	if err != nil && s.target.Ours {
		s.warnOfCopy(err)
		return nil
	}
	return err
}

func (s *store) warnOfCopy(err error) {
	if !s.copyFailed {
		s.copyFailed = true
		s.log.Warn("going on with the state in the destination alone", "reason", err)
	}
}
