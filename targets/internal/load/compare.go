package load

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
	"segue/targets/internal/evolve"
)

// Comparer is what a comparison needs of a dialect.
type Comparer interface {
	// AllowTemporary lets the session make temporary tables, and returns the schema that names them.
	AllowTemporary(ctx context.Context) (schema string, err error)
	// Digest is an expression of text, never empty, that is equal only for rows whose columns are.
	Digest(columns []evolve.Definition) string
}

func compareCommand(open Opener) command.Subcommand {
	return command.Subcommand{
		Name: "compare", Usage: "compare the input with the destination, for segue verify; nothing is changed",
		Flags: []cli.Flag{&cli.StringSliceFlag{Name: "table", Usage: "compare `TABLE` alone", KeepSpace: true}},
		Run:   connected(open, reading, compareInput),
	}
}

// comparison holds the input in temporary tables, which end with the session however that ends.
type comparison struct {
	*control
	wanted   []string
	subjects []*subject
	byStream map[string]*subject
	folder   folder
	// schema and made name the temporary tables.
	schema string
	made   int
	// step is the survey being read, and ended counts those before it.
	step  string
	ended int
	// tapState is the last state of the survey being read.
	tapState []byte
	held     bool
}

func compareInput(ctx context.Context, c call) error {
	input, err := c.input()
	if err != nil {
		return err
	}
	defer input.Close()
	v := &comparison{control: c.control, wanted: c.StringSlice("table"), byStream: map[string]*subject{}, folder: folder{seed: maphash.MakeSeed()}}
	if err := v.prepare(ctx); err != nil {
		return err
	}
	in := newIntake(input, c.settings, v.Destination)
	defer in.exchange.close()
	go in.run()
	b := new(batch)
	for b.end == nil {
		select {
		case <-in.exchange.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		b = in.exchange.swap(b)
		if err := v.take(ctx, b, c.print); err != nil {
			return err
		}
	}
	if errors.Is(b.end, io.EOF) {
		return nil
	}
	return b.end
}

func (v *comparison) prepare(ctx context.Context) error {
	tables, err := v.tables(ctx)
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		return protocol.Errorf(protocol.ExitUsage, "the pipeline has loaded nothing into this destination").WithRemedy("Run it first.")
	}
	for _, table := range tables {
		if table.Dropped || table.Aside || !v.wants(table.Stream) {
			continue
		}
		if s := v.add(table.Stream, table); table.Muted {
			s.Skipped = "it is deprecated, and no longer written"
		}
	}
	for _, name := range v.wanted {
		if !slices.ContainsFunc(v.subjects, func(s *subject) bool { return supervision.NamesStream(name, s.Stream) }) {
			return protocol.Errorf(protocol.ExitUsage, "the pipeline has loaded no table %q", name).
				WithRemedy("Write it as schema.table or a bare name, as the source has it.")
		}
	}
	v.schema, err = v.Dialect.AllowTemporary(ctx)
	return err
}

func (v *comparison) wants(stream string) bool {
	return len(v.wanted) == 0 || slices.ContainsFunc(v.wanted, func(name string) bool { return supervision.NamesStream(name, stream) })
}

func (v *comparison) add(stream string, table *evolve.Table) *subject {
	s := &subject{Compared: supervision.Compared{Stream: stream}, table: table}
	v.subjects, v.byStream[stream] = append(v.subjects, s), s
	return s
}

// take stores a batch's records, and acts on the steps among them.
func (v *comparison) take(ctx context.Context, b *batch, answer func(any) error) error {
	var waiting []*stream
	flush := func() error {
		for _, s := range waiting {
			if err := v.store(ctx, b, s); err != nil {
				return err
			}
			s.pending = nil
		}
		waiting = nil
		return nil
	}
	for i := range b.entries {
		var err error
		switch e := &b.entries[i]; e.kind {
		case upsertEntry, deleteEntry:
			if e.stream.pending == nil {
				waiting = append(waiting, e.stream)
			}
			e.stream.pending = append(e.stream.pending, int32(i))
		case schemaEntry:
			err = v.meet(ctx, e.stream.shape)
		case activateEntry:
			// Other makers' taps repeat a version that retires nothing.
			if s := v.byStream[e.stream.shape.Stream]; s != nil && s.ours && v.step == supervision.SurveyChanges && s.Count() > 0 {
				s.skip(awaitsCopy)
			}
		case cascadeEntry:
			if s := v.byStream[e.stream.shape.Stream]; s != nil && s.Count() > 0 {
				s.skip("a foreign key has changed its rows since the last run")
			}
		case stateEntry:
			if err = flush(); err == nil {
				err = v.takeState(ctx, b.bytes(e.text), answer)
			}
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

const awaitsCopy = "it was truncated, or a copy of it is due or unfinished"

func (v *comparison) takeState(ctx context.Context, state []byte, answer func(any) error) error {
	var told supervision.CompareStep
	_ = json.Unmarshal(state, &told) // a tap's own state may be of any shape
	switch told.Step {
	case "":
		v.tapState = append(v.tapState[:0], state...)
	case supervision.SurveyEnd:
		found, err := v.conclude(ctx)
		if err != nil {
			return err
		}
		return answer(found)
	default:
		v.step, v.tapState = told.Step, nil
	}
	return nil
}

// conclude ends a survey. After the first, only tables that still differ are looked at.
func (v *comparison) conclude(ctx context.Context) (found supervision.Comparison, err error) {
	_, unfinished := supervision.RequestProgress(v.tapState)
	for _, s := range v.subjects {
		switch {
		case s.columns == nil && s.Skipped == "" && s.Lost == "":
			s.skip("the tap did not send it")
		case !v.reads(s):
		case v.step == supervision.SurveyChanges && slices.Contains(unfinished, s.Stream):
			s.skip(awaitsCopy)
		default:
			if err := v.judge(ctx, s); err != nil {
				return found, err
			}
		}
		found.Tables = append(found.Tables, s.Compared)
	}
	v.ended++
	if !v.held && slices.ContainsFunc(found.Tables, supervision.Compared.Differs) {
		if v.held, err = v.Session.TryLock(ctx, pipelineLock(v.pipeline)); err != nil {
			return found, err
		}
	}
	if found.Held = v.held; v.held {
		_, found.State, err = v.checkpoint(ctx)
	}
	return found, err
}

// reads reports whether the survey in hand is needed for a table.
func (v *comparison) reads(s *subject) bool {
	return s != nil && s.columns != nil && s.Skipped == "" && (v.ended == 0 || s.Count() > 0)
}
