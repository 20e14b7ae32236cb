package taptest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"segue/tests/replica"
)

// player takes one pipeline through one scenario.
type player struct {
	source   Source
	pipeline *replica.Pipeline
	way      Way
	// follower is the running pipeline, or nil. logged is how much of its log earlier steps account for.
	follower *replica.Process
	logged   int
	// changes is how much of the schema history earlier steps account for.
	changes int
	// anyWay is the last step's Want.AnyWay.
	anyWay bool
	// mayCopy is set while the source's CopiesAfter holds.
	mayCopy bool
}

func (r *player) play(t *testing.T, scenario Scenario) {
	p := r.pipeline
	p.Bare, p.Tap["replication_method"] = r.way.bare, r.way.method
	if r.way.method == incremental && scenario.Cursor != "" {
		p.Tap["streams"] = replica.Settings{"t": replica.Settings{"replication_key": scenario.Cursor}}
	}
	p.SetClock(t, time.Now())
	for i, step := range scenario.Steps {
		t.Logf("step %d", i+1)
		want := step.Want
		switch ids := r.source.hasIDs(r.way); {
		case !ids && step.WantByName != nil:
			want = *step.WantByName
		case ids && r.source.LogsDDL && step.WantByDDL != nil:
			want = *step.WantByDDL
		}
		if own, ok := step.WantInto[p.Destination.Kind]; ok {
			want = own
		}
		r.apply(t, step)
		// A pipeline that follows may log the copy during a later step.
		r.mayCopy = i > 0 && r.source.copiesAfter(step) || r.mayCopy && r.way.follows
		maps.Copy(p.Ignore, want.Ignore)
		if r.way.follows {
			r.follow(t, step, want)
		} else {
			r.run(t, step, want)
		}
	}
	r.stop(t)
}

func (r *player) apply(t *testing.T, step Step) {
	p := r.pipeline
	if step.Tap != nil || step.Target != nil || step.Args != nil {
		r.stop(t)
		maps.Copy(p.Tap, step.Tap)
		maps.Copy(p.Target, step.Target)
	}
	if step.Day != 0 {
		p.SetClock(t, time.Now().AddDate(0, 0, step.Day))
	}
	if step.Complete {
		p.Complete(t)
	}
	if step.InDestination != "" {
		p.Destination.Exec(t, r.withTables(t, step.InDestination))
	}
	if own, ok := step.Instead[r.source.Kind]; ok {
		step.SQL, step.Then = own, nil
	}
	for _, sql := range append([]string{step.SQL}, step.Then...) {
		if sql != "" {
			r.source.exec(t, p, sql)
		}
	}
	if step.Put != nil {
		mirrorOf(t, p).put(t, "t", step.Put...)
	}
	if step.Promoted != nil {
		p.Promoted["t"] = step.Promoted
	}
}

func (r *player) run(t *testing.T, step Step, want Want) {
	result := r.pipeline.Start(t, step.Args...).Wait(t).MustExit(t, want.Exit)
	if err := r.judge(t, want, result.Log); err != nil {
		t.Fatalf("%v\n%s", err, result.Log)
	}
	if want.MostRows != 0 && !r.way.bare {
		if rows, most := result.Summary(t).Rows, max(want.MostRows, 0); rows > most {
			t.Fatalf("loaded %d rows, want at most %d\n%s", rows, most, result.Log)
		}
	}
}

func (r *player) follow(t *testing.T, step Step, want Want) {
	if r.follower == nil {
		r.follower, r.logged = r.pipeline.Start(t, append([]string{"--follow"}, step.Args...)...), 0
	}
	if want.Exit != 0 {
		r.follower.Wait(t).MustExit(t, want.Exit)
	}
	var log string
	r.follower.Await(t, func() error {
		log = r.follower.Log(t)
		return r.judge(t, want, log[r.logged:])
	})
	if r.logged, r.anyWay = len(log), want.AnyWay; want.Exit != 0 {
		r.follower = nil
	}
}

// stop ends a pipeline that follows. A re-copy may start after the tables are equal, so its last words count too.
func (r *player) stop(t *testing.T) {
	if r.follower == nil {
		return
	}
	log := r.follower.Terminate(t).MustExit(t, 0).Log
	if late := recopied(log[r.logged:]); late != nil && !r.anyWay && !r.mayCopy {
		t.Fatalf("copied %q again after the last step\n%s", late, log)
	}
	r.follower = nil
}

// judge returns the first way in which the destination and the step's log are not as wanted.
func (r *player) judge(t *testing.T, want Want, log string) error {
	p := r.pipeline
	if want.Migrations != "" {
		if err := wantMigrations(t, p, want.Migrations); err != nil {
			return err
		}
	}
	if want.Exit == 0 && !want.Differs {
		if err := p.Compare(want.Equal...); err != nil {
			return err
		}
	}
	for _, phrase := range want.Log {
		if !strings.Contains(log, phrase) {
			return fmt.Errorf("the log lacks %q", phrase)
		}
	}
	if !r.way.bare {
		want.Recopied = slices.Concat(want.Recopied, want.Unparked)
	}
	if got := recopied(log); !want.AnyWay && !r.mayCopy && !slices.Equal(got, slices.Sorted(slices.Values(want.Recopied))) {
		return fmt.Errorf("copied %q again, want %q", got, want.Recopied)
	}
	for table, columns := range want.Columns {
		got, err := p.Columns(table)
		if r.source.Documents {
			got = slices.DeleteFunc(got, func(name string) bool { return name == "_id" || name == "id" })
		}
		if err != nil || !slices.Equal(got, columns) {
			return errors.Join(fmt.Errorf("%s has columns %q, want %q", table, got, columns), err)
		}
	}
	if err := r.judgeLeaks(want, log); err != nil {
		return err
	}
	if want.Query != "" {
		var got []string
		for _, row := range p.Destination.Rows(t, r.withTables(t, want.Query)) {
			got = append(got, paddedInteger.ReplaceAllString(strings.Join(row, "|"), "$1"))
		}
		if !slices.Equal(got, want.Rows) {
			return fmt.Errorf("%s gives %q, want %q", want.Query, got, want.Rows)
		}
	}
	return r.judgeHistory(want)
}

func (r *player) judgeLeaks(want Want, log string) error {
	for table, lacking := range want.Lacks {
		got, err := r.pipeline.Columns(table)
		if err != nil || slices.ContainsFunc(got, func(name string) bool { return slices.Contains(lacking, name) }) {
			return errors.Join(fmt.Errorf("%s has columns %q, want none of %q", table, got, lacking), err)
		}
	}
	if want.Absent == "" {
		return nil
	}
	if strings.Contains(strings.ToLower(log), want.Absent) {
		return fmt.Errorf("the log has %q", want.Absent)
	}
	return r.pipeline.Search(want.Absent)
}

// judgeHistory accounts for the new rows of the history if they are the wanted ones, in any order.
func (r *player) judgeHistory(want Want) error {
	history, err := r.pipeline.History()
	if err != nil {
		return err
	}
	var got []string
	for _, change := range history[r.changes:] {
		promotes := r.source.Documents && (change.Change == "add_column" || change.Change == "widen_type")
		if change.Change != "create_table" && !promotes {
			table := change.Table[strings.IndexByte(change.Table, '.')+1:]
			got = append(got, strings.TrimSpace(table+" "+change.Change+" "+change.Column))
		}
	}
	if slices.Sort(got); !want.AnyWay && !slices.Equal(got, slices.Sorted(slices.Values(want.Changes))) {
		return fmt.Errorf("the history gained %q, want %q", got, want.Changes)
	}
	r.changes = len(history)
	return nil
}

var (
	// paddedInteger is how MySQL spells a whole number in a column of unbounded decimals.
	paddedInteger  = regexp.MustCompile(`(\d)\.0{30}\b`)
	tableReference = regexp.MustCompile(`\{\w+\}`)
	recopyLine     = regexp.MustCompile(`copying again .*\bstream=("(?:[^"\\]|\\.)*"|\S+)`)
)

func (r *player) withTables(t *testing.T, sql string) string {
	return tableReference.ReplaceAllStringFunc(sql, func(name string) string { return r.pipeline.Table(t, name[1:len(name)-1]) })
}

// recopied returns the sorted names of the tables that a log says were copied again.
func recopied(log string) []string {
	var tables []string
	for _, match := range recopyLine.FindAllStringSubmatch(log, -1) {
		stream, err := strconv.Unquote(match[1])
		if err != nil {
			stream = match[1]
		}
		_, table, _ := strings.Cut(stream, "-")
		tables = append(tables, table)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}
