package taptest

import (
	"maps"
	"slices"
	"testing"

	"segue/tests/replica"
)

// alsoForDocuments names the scenarios of tables that hold for collections whose fields are promoted.
var alsoForDocuments = []string{
	"inserts, updates and hard deletes",
	"a soft delete keeps the values, and an insert clears the mark",
	"the log carries only what changed",
	"a destination table that is gone is copied again",
	"changed keys",
	"new tables, one of them empty",
	"globs select, and a table that rejoins misses nothing",
	"rows from the bookmark on, ties included",
	"a tie of more rows than a chunk",
	"rows whose replication key is NULL are read by every run",
	"a delete is not seen until a full refresh",
	"another replication key starts over",
}

// runDocuments is Run for a store of documents.
func (s Source) runDocuments(t *testing.T) {
	all := slices.Concat(rowScenarios, keyScenarios, tableScenarios, incrementalScenarios)
	for _, name := range alsoForDocuments {
		i := slices.IndexFunc(all, func(scenario Scenario) bool { return scenario.Name == name })
		if i < 0 {
			t.Fatalf("there is no scenario %q", name)
		}
		s.Play(t, promoted(all[i]))
	}
	s.Play(t, slices.Concat(documentScenarios, promotionScenarios, guardScenariosOfDocuments)...)
	for name, test := range map[string]func(*testing.T, *replica.Pipeline){
		"a catalog selects collections and methods": s.catalogSelectsCollections,
		"a deselected field leaves the document":    s.deselectedFieldLeavesTheDocument,
		"a killed copy resumes":                     s.killedCopyResumes,
		"a replay from an older state":              s.replayOfDocuments,
		"a successor behind an older state":         s.successorBehindAnOlderState,
		"a dry run changes nothing":                 s.dryRunOfDocuments,
		"check, status, backfill and verify":        s.operations,
		"a first copy in parts":                     s.copyInParts,
	} {
		s.runInto(t, name, s.destinationsFor(name, 0, nil), test)
	}
	plain := map[string]func(*testing.T, *replica.Pipeline){
		"discovery": s.discoveryOfCollections, "exit codes": s.exitCodes, "signals": s.signals, "a mangled state": s.mangledState,
		"slips in guards": s.slipsInGuards, "an exclusion beside a catalog": s.exclusionBesideACatalog,
	}
	if !s.NoCursors {
		plain["state file forms"] = s.stateFileForms
	}
	for name, test := range plain {
		s.runInto(t, name, []string{"sqlite"}, test)
	}
}

// promoted returns a scenario of tables as one of collections.
func promoted(scenario Scenario) Scenario {
	scenario.Steps = slices.Clone(scenario.Steps)
	first := &scenario.Steps[0]
	settings := replica.Settings{"promote": "inferred"}
	maps.Copy(settings, first.Tap)
	first.Tap = settings
	return scenario
}
