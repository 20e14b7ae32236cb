// Package taptest is the one suite that every tap passes. It runs the real executables into
// real destinations, and judges by whether the destination equals the source.
//
// Each case runs into one kind of destination, or with SEGUE_TEST_MATRIX=full into every kind.
package taptest

import (
	"regexp"
	"slices"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// Source is a kind of database under test.
type Source struct {
	// Kind is the servers.Database.Kind that Open returns.
	Kind string
	Open func(testing.TB) *servers.Database
	// Restartable opens a database with Restart, for a kind that servers.Restartable lacks.
	Restartable func(testing.TB) *servers.Database
	// Documents is set for a servers.Store, and NoCursors if its tap lacks INCREMENTAL.
	Documents, NoCursors bool
	// Log is set if the tap has LOG_BASED.
	Log bool
	// IDs is set if tables and columns have an identity beyond their names.
	IDs bool
	// LogsDDL is set if the ids come from following DDL in the log. Only LOG_BASED has them then,
	// and the destination goes through each change of a column, not just their sum.
	LogsDDL bool
	// Sources that share a tap take turns at the cases: each has its own Turn, from 0 to Turns-1.
	Turn, Turns int
	// Translate, if not nil, respells the suite's SQL, which is PostgreSQL's where databases differ.
	Translate func(sql string) string
	// ShowsWriters is set if the tap can see which transactions are writing to a table.
	ShowsWriters bool
	// Blocked selects a row while a statement in the database waits for a lock.
	Blocked  string
	Spelling Spelling
	// MissingDatabase, if not nil, turns a database's URL into that of one that does not exist.
	MissingDatabase func(url string) string
	// LeftOut gives the reason for each case that cannot apply, by its name or by "name/way".
	LeftOut map[string]string
	// CopiesAfter, if not nil, matches the SQL of the steps after which the tap may copy a table again.
	CopiesAfter *regexp.Regexp

	// list, if not nil, is given the name of each case, and none runs.
	list func(name string)
}

func sqlScenarios() []Scenario {
	return slices.Concat(rowScenarios, keyScenarios, tableScenarios, incrementalScenarios,
		columnChanges, tableChanges, rewrites, policyScenarios, stagedScenarios, cursorScenarios, privacyScenarios, guardScenarios, generatedScenarios,
		routeScenarios, resendScenarios)
}

// Run runs the whole suite.
func (s Source) Run(t *testing.T) {
	s.runRecognition(t)
	if s.Documents {
		s.runDocuments(t)
		return
	}
	s.Play(t, sqlScenarios()...)
	for name, test := range map[string]func(*testing.T, *replica.Pipeline){
		"a catalog selects tables, columns and methods": s.catalogSelects,
		"a killed copy resumes":                         s.killedCopyResumes,
		"schema changes during the first copy":          s.changesDuringTheCopy,
		"a replay from an older state":                  s.replayFromAnOlderState,
		"a replay after a change was undone":            s.replayAfterAnUndo,
		"an undo behind the destination":                s.undoBehindTheDestination,
		"an undo of a type or a key":                    s.undoOfATypeOrKey,
		"an undo under additive":                        s.undoUnderAdditive,
		"a hashed key is in no plan":                    s.hashedKeyInParts,
		"a dry run changes nothing":                     s.dryRun,
	} {
		s.runInto(t, name, s.destinationsFor(name, 0, nil), test)
	}
	if s.Log {
		for name, test := range map[string]func(*testing.T, *replica.Pipeline){
			"staged changes under live writes": s.stagedUnderWrites,
			"a new guard covers the backlog":   s.newGuardCoversTheBacklog,
			"a replay of a widening":           s.replayOfAWidening(false),
			"a replay of a widening in a pipe": s.replayOfAWidening(true),
			"an undo of a key, following":      s.undoOfAKeyWhileFollowing(false),
			"an undo of a key in a pipe":       s.undoOfAKeyWhileFollowing(true),
		} {
			s.runInto(t, name, s.destinationsFor(name, 0, nil), test)
		}
	}
	if s.ShowsWriters {
		s.runInto(t, "a lower number commits late", []string{"sqlite"}, s.lateCommitOfALowerNumber)
	}
	// These say nothing of the destination, so the cheapest will do.
	for name, test := range map[string]func(*testing.T, *replica.Pipeline){
		"inherited guards hold in every command":   s.inheritedGuardsInCommands,
		"tables from before guards were inherited": s.tablesFromBeforeInheritance,
		"a deselected column is followed":          s.deselectedColumnIsFollowed,
		"discovery":                                s.discovery,
		"state file forms":                         s.stateFileForms,
		"a mangled state":                          s.mangledState,
		"slips in guards":                          s.slipsInGuards,
		"an exclusion beside a catalog":            s.exclusionBesideACatalog,
		"exit codes":                               s.exitCodes,
		"signals":                                  s.signals,
		"a full read is stopped midway":            s.stoppedFullRead(wideRowCount),
		"every full read is stopped":               s.everyFullReadIsStopped,
		"a full read is stopped at its end":        s.stoppedFullRead(firstChunk - 1),
	} {
		s.runInto(t, name, []string{"sqlite"}, test)
	}
}

// Play runs scenarios in each of their ways that the source has.
func (s Source) Play(t *testing.T, scenarios ...Scenario) {
	for _, scenario := range scenarios {
		if scenario.Only != nil && !slices.Contains(scenario.Only, s.Kind) {
			continue
		}
		ways := slices.DeleteFunc(slices.Clone(scenario.Ways), func(way Way) bool {
			return way.method == logBased && !s.Log || way.method == incremental && s.NoCursors ||
				scenario.NeedsIDs && !s.hasIDs(way) || scenario.NeedsNoIDs && s.hasIDs(way)
		})
		for i, way := range ways {
			s.runInto(t, scenario.Name+"/"+way.name, s.destinationsFor(scenario.Name, i, scenario.NotInto), func(t *testing.T, p *replica.Pipeline) {
				(&player{source: s, pipeline: p, way: way}).play(t, scenario)
			})
		}
	}
}

func (s Source) hasIDs(way Way) bool { return s.IDs && (!s.LogsDDL || way.method == logBased) }

// exec runs the suite's SQL in the pipeline's source.
func (s Source) exec(t *testing.T, p *replica.Pipeline, sql string) {
	t.Helper()
	if s.Documents {
		mirrorOf(t, p).exec(t, sql)
		return
	}
	if s.Translate != nil {
		sql = s.Translate(sql)
	}
	p.Source.Exec(t, sql)
}

// bestMethod is the method that a user would choose.
func (s Source) bestMethod() string {
	if s.Log {
		return logBased
	}
	return fullTable
}
