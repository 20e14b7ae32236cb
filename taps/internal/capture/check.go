package capture

import (
	"context"
	"encoding/json"
	"errors"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
)

// Checker is a Source that can tell what a run would lack. It changes nothing, and leaves a live run alone.
type Checker interface {
	// CheckLog looks at the server's settings, and at the user's right to read its log.
	CheckLog(ctx context.Context) (supervision.Findings, error)
	CheckTables(ctx context.Context, tables []Planned) (supervision.Findings, error)
}

// Planned is a selected table, as a run would read it.
type Planned struct {
	*Table
	Logged, Keyless bool
	// Read names the columns that a copy selects.
	Read []string
	// ReplicationKeys is empty unless the table is read by INCREMENTAL.
	ReplicationKeys []string
}

// Unreadable is the finding for a table that the server refuses to read, and not for want of a privilege.
func (p Planned) Unreadable(cause error) error {
	return protocol.Errorf(protocol.ExitUsage, "%s cannot be read: %w", p.QualifiedName(), cause).WithRemedy("Mend it, or put it in exclude_tables.")
}

// check prints the plan and all that stands in its way. It fails only if it cannot look.
func (t Tap) check(ctx context.Context, in *command.Invocation) error {
	e, err := t.newEngine(in)
	if err != nil {
		return err
	}
	defer e.close()
	checked, err := e.inspect(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(in.Stdout).Encode(checked)
}

// inspect connects, and leaves the streams as planned.
func (e *engine) inspect(ctx context.Context) (checked supervision.Checked, err error) {
	source, err := e.connect(ctx)
	if err != nil {
		return checked, err
	}
	e.source = source
	found := &checked.Findings
	gather := func(more supervision.Findings, err error) {
		*found = append(*found, more...)
		found.Fail(err)
	}
	catalog, err := source.Tables(ctx)
	if err != nil {
		return checked, err
	}
	found.Fail(e.requireTables(ctx, catalog))
	found.Fail(e.refuseSlips(ctx, catalog))
	verdict, err := e.recognize(ctx, given(catalog))
	if err != nil {
		return checked, err
	}
	checked.Server = source.Server()
	gather(e.sourceFindings(verdict), nil)
	checker, checks := source.(Checker)
	if _, hasLog := source.(LogSource); e.selection.wantsLog() && !hasLog {
		found.Fail(errNoLog)
	} else if e.selection.wantsLog() && checks {
		gather(checker.CheckLog(ctx))
	}
	if len(found.Blocking()) == 0 {
		gather(e.checkPosition(ctx, verdict))
	}
	gather(e.plan(ctx, catalog), nil)
	for _, s := range e.streams {
		checked.Tables = append(checked.Tables, s.tablePlan())
	}
	if checks {
		gather(checker.CheckTables(ctx, e.planned()))
	}
	for _, s := range e.streams {
		found.Fail(s.tryFilters(ctx))
	}
	return checked, nil
}

func (e *engine) planned() (tables []Planned) {
	for _, s := range e.streams {
		tables = append(tables, Planned{s.Source, s.Method == LogBased, len(s.Key) == 0, s.columnNames(s.readColumns()), s.tablePlan().ReplicationKeys})
	}
	return tables
}

// sourceFindings says what a run would do about a source that is not the state's.
func (e *engine) sourceFindings(verdict Verdict) (found supervision.Findings) {
	if verdict.Kinship != Unrelated || e.hasLoadedNothing() {
		return nil
	}
	if found.Fail(e.refuseChange(verdict.Change)); found == nil {
		found.Warn(supervision.SourceChanged+": "+verdict.Change, "The next run copies the tables again, in place.")
	}
	return found
}

func (e *engine) checkPosition(ctx context.Context, verdict Verdict) (supervision.Findings, error) {
	status, err := e.gauge(ctx, verdict)
	if status == nil {
		return nil, err
	}
	return status.Findings, nil
}

// plan replaces the streams with those that the catalog would give. Unlike settle, it writes
// nothing, and goes on past a table whose settings are wrong.
func (e *engine) plan(ctx context.Context, catalog []*Table) (found supervision.Findings) {
	listed := catalog
	if identifier, ok := e.source.(Identifier); ok {
		catalog, _ = identifier.Identify(catalog, e.streams)
	}
	matched, known := e.match(catalog), map[*Table]*Stream{}
	for s, table := range matched {
		known[table] = s
	}
	guards := e.followGuards(listed, catalog, matched, e.newComparer(ctx))
	e.streams = nil
	for _, now := range catalog {
		s := known[now]
		if s == nil {
			s = &Stream{engine: e, tracked: &tracked{Source: now}}
		}
		names := s.names(now)
		var selected bool
		if s.settings, selected = e.chooseGuarded(guards, names...); !selected {
			continue
		}
		if now = s.withFields(now); s.Stream == "" {
			s.Source = now
		}
		l, err := e.layOut(s, now)
		if found.Fail(err); err == nil {
			s.Source, s.layout, s.FirstName = now, l, &names[1]
			e.streams = append(e.streams, s)
		}
	}
	if len(e.streams) > 0 || found == nil {
		found.Fail(e.checkSelection(catalog))
	}
	return found
}

func (s *Stream) tablePlan() supervision.TablePlan {
	plan := supervision.TablePlan{
		Schema: s.Source.Schema, Table: s.Source.Name, Key: s.columnNames(s.positions(s.Key)), Method: s.Method, Fallback: s.obstacle,
	}
	if s.Method == Incremental {
		plan.ReplicationKeys = s.columnNames(s.positions(s.Cursors))
	}
	if s.obstacle != "" {
		plan.Wanted = s.settings.ReplicationMethod
	}
	return plan
}

func (s *Stream) columnNames(positions []int) []string {
	names := make([]string, len(positions))
	for i, position := range positions {
		names[i] = s.Source.Columns[position].Name
	}
	return names
}

var errRowInTrial = errors.New("a trial wants no rows")

// try asks whether the source accepts the filters.
func (s *Stream) try(ctx context.Context, columns []int, filters ...string) error {
	scan := Scan{Table: s.Source, Columns: columns, Filters: filters, Trial: true}
	_, err := s.engine.source.Read(ctx, scan, func(Row) error { return errRowInTrial })
	if errors.Is(err, errRowInTrial) {
		return nil
	}
	return err
}
