package supervise

import (
	"context"

	"segue/protocol/supervision"
	"segue/runner/internal/connector"
)

// pipelinesAnswer is what the holder of the state told the pipeline of that name.
type pipelinesAnswer struct {
	name string
	supervision.StoredPipelines
}

// StoredPipelines lists the pipelines that have loaded this one's destination, which must be one of our targets'.
func (s *Session) StoredPipelines(ctx context.Context) (supervision.StoredPipelines, error) {
	target, err := s.find(ctx, s.Pipeline.Target)
	if err != nil {
		return supervision.StoredPipelines{}, err
	}
	return s.askPipelines(ctx, target)
}

// askPipelines keeps the answer until a run begins, since several checks before that need it.
func (s *Session) askPipelines(ctx context.Context, holder *connector.Program) (supervision.StoredPipelines, error) {
	if kept := s.pipelines.Load(); kept != nil && kept.name == s.Pipeline.Name {
		return kept.StoredPipelines, nil
	}
	answer := pipelinesAnswer{name: s.Pipeline.Name}
	err := inquire(ctx, holder, nil, []string{"pipelines"}, &answer.StoredPipelines, &supervision.Findings{})
	if err == nil {
		s.pipelines.Store(&answer)
	}
	return answer.StoredPipelines, err
}
