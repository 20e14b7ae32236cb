package supervise

import (
	"context"
	"slices"
	"time"

	"segue/protocol/supervision"
)

// Glance is the part of Status that is cheap enough to poll: it has no row counts or migrations.
func (i *Inspector) Glance(ctx context.Context) (supervision.PipelineStatus, error) {
	status := supervision.PipelineStatus{
		Pipeline: i.session.Pipeline.Name, Tables: []supervision.TableStanding{}, Migrations: []supervision.Migration{}, Findings: supervision.Findings{},
	}
	var ofSource, ofDestination supervision.Findings
	last, err := i.lastCommit(ctx, &ofDestination)
	if err != nil {
		return status, err
	}
	status.LastRun = last.Time
	source := supervision.SourceStatus{Reachable: true}
	if i.tap.Ours {
		if err := i.askTap(ctx, "status", last.State, &source, &ofSource); err != nil {
			return status, err
		}
	}
	ofSource = append(source.Findings, ofSource...)
	if status.Log, status.SourceDown = source.Log, !source.Reachable; source.Log != nil {
		ofSource, source.Log.Findings = append(ofSource, source.Log.Findings...), nil
	}
	for _, phase := range source.Tables {
		table := supervision.TableStanding{TablePhase: phase}
		if phase.Phase != supervision.PhaseWaiting {
			table.LastRun = last.Time
		}
		status.Tables = append(status.Tables, table)
	}
	status.Parked = last.Parked
	for _, parked := range last.Parked {
		table := standingOf(&status, parked.Stream)
		table.Phase, table.Detail, table.LastRun = supervision.PhaseParked, "", time.Time{}
		ofDestination.Block(parked.Stream+" is parked: "+parked.Reason, parked.Remedy)
	}
	status.Findings = append(append(status.Findings, about(sourceSide, ofSource)...), about(destinationSide, ofDestination)...)
	return status, nil
}

// Status adds to a Glance what only the destination knows. It counts every table's rows.
func (i *Inspector) Status(ctx context.Context) (supervision.PipelineStatus, error) {
	status, err := i.Glance(ctx)
	if err != nil || !i.target.Ours {
		return status, err
	}
	destination := &Destination{i.target.Quiet()}
	loaded, err := Ask[supervision.TableStatus](ctx, destination, "tables")
	if err != nil {
		return status, err
	}
	for _, there := range loaded {
		if there.Status != "dropped" {
			mergeTable(&status, there)
		}
	}
	plan, err := askPlan(ctx, destination.target)
	if err != nil {
		return status, err
	}
	describeParts(&status, plan)
	all, err := destination.Migrations(ctx, true)
	status.Migrations = append(status.Migrations, openOnes(all)...)
	return status, err
}

// standingOf returns a stream's entry, and adds it if the tap gave none. Another maker's tap has no phases.
func standingOf(s *supervision.PipelineStatus, stream string) *supervision.TableStanding {
	n := slices.IndexFunc(s.Tables, func(t supervision.TableStanding) bool { return t.Stream == stream })
	if n < 0 {
		n, s.Tables = len(s.Tables), append(s.Tables, supervision.TableStanding{TablePhase: supervision.TablePhase{Stream: stream}, LastRun: s.LastRun})
	}
	return &s.Tables[n]
}

func mergeTable(s *supervision.PipelineStatus, there supervision.TableStatus) {
	table := standingOf(s, there.Stream)
	table.Table = there.Table
	if table.Rows = &there.Rows; there.Status != "live" || table.Phase == "" {
		table.Phase = supervision.Phase(there.Status)
	}
}
