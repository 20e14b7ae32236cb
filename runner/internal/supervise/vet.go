package supervise

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/connector"
)

// listedRefusals is how many refused tables an error spells out.
const listedRefusals = 5

// vetFirstRun refuses a pipeline's first run if the tap refuses its settings, or any table is someone else's. It comes before the target
// makes its control tables and the tap its slot, so a refused run leaves both databases as they were. Later runs park such a table.
func (s *Session) vetFirstRun(ctx context.Context, tap, target *connector.Program) error {
	if !tap.Ours || !target.Ours {
		return nil
	}
	stored, err := s.askPipelines(ctx, target)
	if err != nil || !stored.Stateless {
		return err
	}
	if !stored.Occupied {
		_, err := s.announcedShapes(ctx, tap, nil)
		return err
	}
	refused, err := s.refusedTables(ctx, tap, target, nil)
	if err != nil || len(refused) == 0 {
		return err
	}
	var problems []string
	for _, f := range refused[:min(len(refused), listedRefusals)] {
		problems = append(problems, f.Problem)
	}
	remedy := "Nothing was changed. " + refused[0].Remedy
	if len(refused) > 1 {
		remedy += fmt.Sprintf("\nsegue check lists all %d tables, each with its remedy.", len(refused))
	}
	return protocol.Errorf(protocol.ExitDecision, "%s", strings.Join(problems, "\n")).WithRemedy("%s", remedy)
}

// announcedShapes returns the SCHEMA messages that a run from saved would send.
func (s *Session) announcedShapes(ctx context.Context, tap *connector.Program, saved []byte) ([]byte, error) {
	args := slices.Concat([]string{"--dry-run", "--exactly-once", "--state", "/dev/stdin"}, s.Pipeline.Catalog)
	return tap.Quiet().Call(ctx, saved, args...)
}

// refusedTables asks the target which of the tables that a run from saved would announce are someone else's.
func (s *Session) refusedTables(ctx context.Context, tap, target *connector.Program, saved []byte) (supervision.Findings, error) {
	shapes, err := s.announcedShapes(ctx, tap, saved)
	if err != nil {
		return nil, err
	}
	if len(shapes) > 0 {
		shapes = append(shapes, '\n')
	}
	var vetted supervision.Checked
	err = inquire(ctx, target, shapes, []string{"vet"}, &vetted, &supervision.Findings{})
	return vetted.Findings, err
}
