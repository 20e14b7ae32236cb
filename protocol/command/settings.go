package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"unicode/utf8"

	"segue/protocol"
	"segue/schemas/jsontext"
	"segue/schemas/settings"
)

// loadSettings merges the sources of --config, and teaches secrets what to hide.
func loadSettings(program string, sources []string, log *slog.Logger, secrets *Scrubber) (json.RawMessage, error) {
	schema, err := settings.Load(program)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, source := range sources {
		var later map[string]any
		if source == "ENV" {
			later = settingsFromEnv(program)
		} else if later, err = readSettings(source); err != nil {
			return nil, err
		}
		if err := settings.Merge(values, later); err != nil {
			return nil, protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("Give all of streams in one --config.")
		}
	}
	resolved, err := schema.Resolve(values)
	for _, secret := range resolved.Secrets {
		secrets.Add(secret)
	}
	secrets.AddURLs(values)
	for _, warning := range resolved.Warnings {
		log.Warn(warning)
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "%w", err).WithRemedy("%s --about lists the settings.", program)
	}
	return resolved.JSON, nil
}

func envPrefix(program string) string {
	return strings.ToUpper(strings.ReplaceAll(program, "-", "_")) + "_"
}

// settingsFromEnv includes the variables that name no setting, and the empty ones that Resolve
// refuses, so that a slip in a variable is treated like one in a file.
func settingsFromEnv(program string) map[string]any {
	values, prefix := map[string]any{}, envPrefix(program)
	for _, variable := range os.Environ() {
		written, value, _ := strings.Cut(variable, "=")
		name, isOurs := strings.CutPrefix(strings.ToLower(written), strings.ToLower(prefix))
		switch {
		// Meltano puts a second underscore before its own settings of a plugin, such as _select.
		case !isOurs, strings.HasPrefix(name, "_"), value == "" && !settings.RefusesEmpty(name):
		case written == strings.ToUpper(written):
			values[name] = value
		default:
			values[written] = value // No setting has this name, so it is reported.
		}
	}
	return values
}

func readSettings(path string) (map[string]any, error) {
	if strings.HasPrefix(strings.TrimSpace(path), "{") {
		return nil, protocol.Errorf(protocol.ExitUsage, "--config takes the name of a file, not its content").
			WithRemedy("Put the JSON in a file, or use --config ENV.")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		var pathErr *fs.PathError
		if errors.As(err, &pathErr) {
			err = pathErr.Err
		}
		return nil, protocol.Errorf(protocol.ExitUsage, "cannot read the settings in %s: %w", path, err)
	}
	if text, err = jsontext.FromFile(text); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "%s: %w", path, err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, protocol.Errorf(protocol.ExitUsage, "%s is empty", path).WithRemedy("Write the settings in it, as a JSON object.")
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(text, new(json.RawMessage)); errors.As(err, &syntax) {
		// The decoder's own message quotes the file, which may be in the middle of a password.
		return nil, protocol.Errorf(protocol.ExitUsage, "%s, %s: not valid JSON", path, position(text, syntax.Offset)).
			WithRemedy("Look there for a missing quote, comma or brace, a comma too many, or a comment.")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var values map[string]any
	if err := decoder.Decode(&values); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "%s: the settings must be a JSON object", path)
	}
	return values, nil
}

// position names the place of the last of the first offset bytes of text.
func position(text []byte, offset int64) string {
	before := text[:max(offset-1, 0)]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, column)
}
