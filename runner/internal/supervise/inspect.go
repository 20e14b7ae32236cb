package supervise

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"segue/protocol/supervision"
	"segue/runner/internal/connector"
	"segue/runner/internal/state"
)

// The sides that a finding can be about.
const (
	sourceSide      = "source"
	destinationSide = "destination"
)

// Inspector asks a pipeline's programs how things stand. It takes no lock and changes nothing, so it works beside a run.
type Inspector struct {
	session     *Session
	tap, target *connector.Program
}

// Inspector finds the tap and the target.
func (s *Session) Inspector(ctx context.Context) (*Inspector, error) {
	tap, target, err := s.findBoth(ctx)
	return &Inspector{s, tap, target}, err
}

// Check returns the plan, and all that either side lacks. A side that cannot be reached is one more finding.
func (i *Inspector) Check(ctx context.Context) supervision.Checked {
	var source, destination supervision.Checked
	var ofSource, ofDestination, ofState supervision.Findings
	last, err := i.lastCommit(ctx, &supervision.Findings{})
	ofState.Fail(err)
	if i.tap.Ours {
		tap, _ := i.session.claiming(ctx, i.tap, i.target) // a destination that is down is reported below
		i = &Inspector{i.session, tap, i.target}
		ofSource.Fail(i.askTap(ctx, "check", last.State, &source, &ofSource))
	} else {
		ofSource.Warn(i.tap.Name + " is not one of Segue's taps, so the source was not checked")
	}
	if i.target.Ours {
		args := []string{"check"}
		for _, table := range source.Tables {
			if flag := "--source-schema=" + table.Schema; !slices.Contains(args, flag) {
				args = append(args, flag)
			}
		}
		ofDestination.Fail(inquire(ctx, i.target, nil, args, &destination, &ofDestination))
	} else {
		ofDestination.Warn(i.target.Name + " is not one of Segue's targets, so the destination was not checked")
	}
	if i.tap.Ours && i.target.Ours && len(slices.Concat(ofSource, ofDestination).Blocking()) == 0 {
		warning, err := i.session.vetLimits(ctx, i.tap, i.target)
		if ofSource.Fail(err); warning != "" {
			ofSource.Warn(warning)
		}
		refused, err := i.session.refusedTables(ctx, i.tap, i.target, last.State)
		// What stops the tap's dry run is among its own findings.
		if ofDestination = append(ofDestination, refused...); len(source.Findings.Blocking()) == 0 {
			ofDestination.Fail(err)
		}
	}
	// A destination that is down fails both questions in the same way.
	if len(ofDestination.Blocking()) == 0 {
		ofDestination = append(ofDestination, ofState...)
	}
	return supervision.Checked{
		Tables:   source.Tables,
		Findings: append(about(sourceSide, source.Findings, ofSource), about(destinationSide, destination.Findings, ofDestination)...),
	}
}

func about(side string, lists ...supervision.Findings) supervision.Findings {
	all := slices.Concat(lists...)
	for i := range all {
		all[i].Side = side
	}
	return all
}

func (i *Inspector) lastCommit(ctx context.Context, warnings *supervision.Findings) (last supervision.LastCommit, err error) {
	holder, err := i.session.storeOf(i.target).holder(ctx)
	if err != nil {
		return last, err
	}
	if holder != nil {
		err = inquire(ctx, holder, nil, []string{"status"}, &last, warnings)
		return last, err
	}
	if info, err := os.Stat(i.session.Pipeline.StatePath); err == nil {
		last.Time = info.ModTime().UTC()
	}
	last.State, err = state.Read(i.session.Pipeline.StatePath)
	return last, err
}

func (i *Inspector) askTap(ctx context.Context, verb string, saved []byte, answer any, warnings *supervision.Findings) error {
	args := append([]string{verb, "--state", "/dev/stdin"}, i.session.Pipeline.Catalog...)
	if i.target.Ours {
		args = append(args, "--exactly-once")
	}
	return inquire(ctx, i.tap, saved, args, answer, warnings)
}

// inquire runs a subcommand that prints JSON, and adds the warnings that it logs to warnings.
func inquire(ctx context.Context, program *connector.Program, stdin []byte, args []string, answer any, warnings *supervision.Findings) error {
	quiet := program.Quiet()
	quiet.Overhear(func(event supervision.Event) {
		if event.Level != "WARN" {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(event.Attrs)) {
			event.Message += fmt.Sprintf(" (%s: %s)", key, event.Attrs[key])
		}
		warnings.Warn(event.Message)
	})
	text, err := quiet.Call(ctx, stdin, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("reading %s's answer to %s: %w", program.Name, args[0], err)
	}
	return nil
}
