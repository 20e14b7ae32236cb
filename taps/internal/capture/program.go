package capture

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"

	"github.com/urfave/cli/v2"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/supervision"
)

// Tap is what an executable gives the engine.
type Tap struct {
	// System is the kind of server, as in "postgres". The executable is tap-<System>.
	System  string
	Usage   string
	Connect func(ctx context.Context, options Options) (Source, error)
}

// Options are what a source is opened with.
type Options struct {
	Settings
	command.Endpoint
	// Raw holds all settings, for those that only one source has.
	Raw  json.RawMessage         `json:"-"`
	Log  *slog.Logger            `json:"-"`
	Emit func(supervision.Event) `json:"-"`
	// Selects reports whether a table of that name is wanted, for sources where describing one is costly.
	Selects func(schema, table string) bool `json:"-"`
	// Logs reports whether a table of that name is wanted, and LOG_BASED is asked for.
	Logs func(schema, table string) bool `json:"-"`
	// HasGuards is set if the settings or the catalog keep anything back. Tables must
	// then give each table's Origins, and the columns of unselected tables too.
	HasGuards bool `json:"-"`
	// Claim is nil for a command that only looks at the source.
	Claim *Claim `json:"-"`
}

// Main runs the tap and exits.
func Main(tap Tap) { command.Main(Program(tap)) }

// Program describes the tap's executable.
func Program(tap Tap) command.Program {
	return command.Program{
		Name:         "tap-" + tap.System,
		Usage:        tap.Usage,
		Capabilities: []string{"about", "discover", "catalog", "properties", "state", "activate-version"},
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "discover", Aliases: []string{"d"}, Usage: "print the catalog"},
			&cli.StringFlag{Name: "catalog", Aliases: []string{"properties", "p"}, Usage: "select tables and columns by the catalog in `FILE`"},
			&cli.StringFlag{Name: "state", Aliases: []string{"s"}, Usage: "continue from the last state in `FILE`"},
			&cli.BoolFlag{Name: "follow", Usage: "keep streaming until stopped"},
			&cli.BoolFlag{Name: "full-refresh", Usage: "copy every table again, as the same pipeline that saved --state"},
			&cli.BoolFlag{Name: "dry-run", Usage: "send only the SCHEMA messages that a run would send"},
			&cli.BoolFlag{Name: "exactly-once", Hidden: true},
			&cli.BoolFlag{Name: "reaffirm", Hidden: true},
			&cli.StringFlag{Name: "requests", Hidden: true},
			&cli.IntFlag{Name: "split", Hidden: true},
			&cli.IntFlag{Name: "part", Hidden: true},
			&cli.StringFlag{Name: "parts", Hidden: true},
			&cli.StringFlag{Name: "survey", Hidden: true},
			&cli.StringFlag{Name: "claimant", Hidden: true},
			&cli.StringSliceFlag{Name: "table", Hidden: true, KeepSpace: true},
		},
		Run: tap.run,
		Commands: []command.Subcommand{
			{Name: "check", Usage: "print as JSON each table's key and method, and what a run would lack; nothing is changed", Run: tap.check},
			{Name: "status", Usage: "print as JSON each table's phase in --state, and how far the log has moved on", Run: tap.status},
			{Name: "teardown", Usage: "remove what the pipeline keeps on the source; no data is touched", Run: tap.teardown},
			tap.slotsCommand(),
		},
	}
}

func optionsOf(in *command.Invocation) (Options, error) {
	options := Options{Raw: in.Settings, Log: in.Log, Emit: in.Emit}
	if err := json.Unmarshal(in.Settings, &options); err != nil {
		return options, protocol.Errorf(protocol.ExitUsage, "settings: %w", err)
	}
	chosen := newSelection(options.Settings, nil)
	options.Selects, options.Logs = chosen.selects, chosen.logs
	return options, nil
}

func (t Tap) withSource(ctx context.Context, in *command.Invocation, use func(Source, Options) error) error {
	options, err := optionsOf(in)
	if err != nil {
		return err
	}
	source, err := t.Connect(ctx, options)
	if err != nil {
		return err
	}
	defer source.Close()
	return use(source, options)
}

func (t Tap) run(ctx context.Context, in *command.Invocation) error {
	if in.Bool("discover") {
		return t.withSource(ctx, in, func(source Source, options Options) error {
			return discover(ctx, source, options.Settings, in.Stdout)
		})
	}
	e, err := t.newEngine(in)
	if err != nil {
		return err
	}
	defer e.close()
	if e.dryRun {
		return e.preview(ctx)
	}
	if isProbe(in) {
		return e.probe(ctx)
	}
	return e.supervise(ctx, in)
}

func (t Tap) newEngine(in *command.Invocation) (*engine, error) {
	options, err := optionsOf(in)
	if err != nil {
		return nil, err
	}
	options.Follow = options.Follow || in.Bool("follow")
	surveyed := survey{step: in.String("survey"), tables: in.StringSlice("table")}
	surveyed.restrict(&options.Settings)
	if in.IsSet("catalog") && in.String("catalog") == "" {
		return nil, protocol.Errorf(protocol.ExitUsage, "--catalog is empty").WithRemedy("Give the catalog's path (check its variable), or leave the flag out to read every table.")
	}
	catalog, err := readFlagFile(in, "catalog", protocol.ParseCatalog)
	if err != nil {
		return nil, err
	}
	requests, err := readFlagFile(in, "requests", func(content []byte) (requests []supervision.Request, err error) {
		return requests, json.Unmarshal(content, &requests)
	})
	if err != nil {
		return nil, err
	}
	saved, err := readState(in)
	if err != nil {
		return nil, err
	}
	chosen := newSelection(options.Settings, catalog)
	chosen.fullOnly = surveyed.step == supervision.SurveyRows
	options.Selects, options.Logs, options.HasGuards = chosen.selects, chosen.logs, chosen.hasRules()
	e := &engine{
		system:      t.System,
		connect:     func(ctx context.Context) (Source, error) { return t.Connect(ctx, options) },
		settings:    options.Settings,
		selection:   chosen,
		exactlyOnce: in.Bool("exactly-once"),
		staleShapes: !in.Bool("exactly-once") || in.Bool("reaffirm"),
		dryRun:      in.Bool("dry-run"),
		survey:      surveyed,
		logger:      in.Log,
		emit:        in.Emit,
	}
	e.writeTo(in)
	e.restore(saved, requests)
	if options.Claim, err = e.readClaim(in, saved); err != nil {
		return nil, err
	}
	if !in.Supervised {
		e.bareOutput = in.Stdout
	}
	if err := e.assign(in); err != nil {
		return nil, err
	}
	return e, e.prepareSurvey()
}

// readFlagFile parses the file that a flag names. It returns the zero value if the flag is not set.
func readFlagFile[T any](in *command.Invocation, flag string, parse func([]byte) (T, error)) (parsed T, err error) {
	path := in.String(flag)
	if path == "" {
		return parsed, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return parsed, protocol.Errorf(protocol.ExitUsage, "--%s: %w", flag, err)
	}
	if parsed, err = parse(content); err != nil {
		return parsed, protocol.Errorf(protocol.ExitUsage, "--%s %s: %w", flag, path, err).
			WithRemedy("Mend the file, or restore an earlier one.")
	}
	return parsed, nil
}
