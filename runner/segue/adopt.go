package main

import (
	"maps"

	"github.com/urfave/cli/v2"

	"segue/protocol/command"
	"segue/runner/internal/pipeline"
)

func adoptFlag() cli.Flag {
	return toggle("adopt", "take over and overwrite the destination's existing tables, whoever filled them")
}

// adoptIfAsked gives the user's word for this command alone: it is neither saved nor remembered. A stream's own false still counts.
func adoptIfAsked(in *command.Invocation, p *pipeline.Pipeline) {
	if !in.Bool("adopt") {
		return
	}
	decided := map[string]any{}
	if own, ok := p.Target.Config["adopt_tables"].(map[string]any); ok {
		maps.Copy(decided, own)
	}
	decided["*"], p.Target.Config["adopt_tables"] = true, decided
}
