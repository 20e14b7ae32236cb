package supervise

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/connector"
)

// vetLimits compares what this run keeps back with what the pipeline's file did in its last run. Only that file
// may keep back less, and the warning then says so. Two URLs, or a second file of the same name, are refused.
func (s *Session) vetLimits(ctx context.Context, tap, target *connector.Program) (warning string, err error) {
	if !tap.Ours || !target.Ours {
		return "", nil
	}
	all, err := s.askPipelines(ctx, target)
	stored := all.Find(s.Pipeline.Name)
	if err != nil || stored == nil || !stored.File.KeepsBack() {
		return "", err
	}
	now, last := s.Pipeline.Limits(), stored.File
	lifted := strings.Join(liftedLimits(*stored, now), "; ")
	switch {
	case lifted == "":
		return "", nil
	case now.Path == "":
		return "", RefuseURLs(*stored)
	case isAnotherFile(*last, now):
		return "", protocol.Errorf(protocol.ExitUsage, "pipeline %s last ran from %s, and this file would copy what that one keeps back with %s", stored.Name, last.Path, lifted).
			WithRemedy("Run that file, or give this one the same settings. If this file replaces it, remove that one.")
	}
	return fmt.Sprintf("the pipeline no longer has %s, so it may now copy what was kept back", lifted), nil
}

// RefuseURLs returns the error for two URLs that would copy what a stored pipeline keeps back.
func RefuseURLs(stored supervision.StoredPipeline) error {
	err := protocol.Errorf(protocol.ExitUsage, "pipeline %s keeps tables, rows or columns back, and with only two URLs it would copy them", stored.Name)
	if stored.File == nil {
		return err.WithRemedy("Give its pipeline file instead of the URLs.")
	}
	return err.WithRemedy("Give its pipeline file instead of the URLs: %s", stored.File.Path)
}

// liftedLimits returns the settings of the stored pipeline's file that now lacks.
func liftedLimits(stored supervision.StoredPipeline, now supervision.PipelineFile) []string {
	last := stored.File
	lifted := slices.DeleteFunc(slices.Clone(last.Limits), func(limit string) bool { return slices.Contains(now.Limits, limit) })
	widens := func(glob string) bool {
		return !slices.Contains(last.Tables, glob) && !slices.Contains(stored.Tables, strings.Replace(glob, ".", "-", 1))
	}
	if len(last.Tables) > 0 && (len(now.Tables) == 0 || slices.ContainsFunc(now.Tables, widens)) {
		lifted = append(lifted, fmt.Sprintf("tables: %v", last.Tables))
	}
	return lifted
}

// isAnotherFile is false if the last file is gone, as after a move or on another machine. It is also false
// if both name one state file, as do those that a scheduler writes anew for each run.
func isAnotherFile(last, now supervision.PipelineFile) bool {
	if last.State != "" && last.State == now.State {
		return false
	}
	was, err := os.Stat(last.Path)
	if err != nil {
		return false
	}
	is, err := os.Stat(now.Path)
	return err == nil && !os.SameFile(was, is)
}
