package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"segue/schemas/internal/decoded"
	"segue/schemas/spelling"
)

// Resolved is the outcome of Schema.Resolve.
type Resolved struct {
	// JSON holds the known settings, with their defaults.
	JSON json.RawMessage
	// Warnings name the unknown settings.
	Warnings []string
	// Secrets are the values that must stay out of logs.
	Secrets []string
}

// Resolve coerces and validates values, which were decoded with json.Number. Its
// error lists every fault and shows no value. Warnings and Secrets are set either way.
func (s *Schema) Resolve(values map[string]any) (Resolved, error) {
	var r resolver
	clean := r.object(s.root, values, "")
	s.root.keepNames(values, clean)
	text, err := s.MarshalJSON()
	if err != nil {
		return r.Resolved, err
	}
	schema, err := jsonschema.CompileString("segue:///settings.json", string(text))
	if err != nil {
		return r.Resolved, err
	}
	var invalid *jsonschema.ValidationError
	if errors.As(schema.Validate(clean), &invalid) {
		for _, cause := range decoded.LeafCauses(invalid) {
			r.faults = append(r.faults, fmt.Errorf("setting %q: %s", decoded.DottedPath(cause.InstanceLocation), cause.Message))
		}
	}
	if len(r.faults) > 0 {
		return r.Resolved, errors.Join(r.faults...)
	}
	r.JSON, err = json.Marshal(clean)
	return r.Resolved, err
}

type resolver struct {
	Resolved
	faults []error
}

func (r *resolver) object(schema keywords, values map[string]any, prefix string) map[string]any {
	clean := map[string]any{}
	properties := schema.child("properties")
	values = r.translate(schema, values, prefix)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		property := properties.child(name)
		if property == nil {
			property = schema.child("additionalProperties")
		}
		value := coerce(property.text("type"), property.split(values[name]))
		switch {
		case value == nil:
		case property == nil:
			r.Warnings = append(r.Warnings, unknownSetting(prefix, name, keywords(schema.supported()).names()))
		case property.text("refused") != "":
			if isOn(value) && value != property["default"] {
				r.faults = append(r.faults, fmt.Errorf("setting %q is not supported: %s", prefix+name, property.text("refused")))
			}
		default:
			clean[name] = r.value(property, value, prefix+name)
		}
	}
	for name := range properties {
		property := properties.child(name)
		if fallback, ok := property["default"]; ok && clean[name] == nil && property.text("refused") == "" {
			clean[name] = fallback
		}
	}
	return clean
}

func (r *resolver) value(schema keywords, value any, path string) any {
	switch value := value.(type) {
	case string:
		if schema["secret"] == true {
			r.Secrets = append(r.Secrets, value)
		}
	case map[string]any:
		if schema.child("properties") != nil || schema.child("additionalProperties") != nil {
			return r.object(schema, schema.rejoinDots(value), path+".")
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = r.value(schema.child("items"), coerce(schema.child("items").text("type"), item), path+"."+strconv.Itoa(i))
		}
		return items
	}
	return value
}

// coerce mends what environment variables and YAML do to types, and leaves the rest for validation to refuse.
func coerce(want string, value any) any {
	switch typed := value.(type) {
	case json.Number:
		if want == "string" {
			return typed.String()
		}
		// encoding/json will not read 5432.0 into an int.
		if whole, fraction, ok := strings.Cut(typed.String(), "."); ok && strings.Trim(fraction, "0") == "" {
			return json.Number(whole)
		}
	case string:
		if want == "string" || want == "" {
			return value
		}
		if typed == "" {
			return nil
		}
		if truth, err := strconv.ParseBool(typed); err == nil && want == "boolean" {
			return truth
		}
		if parsed, err := decoded.Parse([]byte(typed)); err == nil {
			return coerce(want, parsed)
		}
	}
	return value
}

// isOn reports whether value asks for anything. Meltano passes every default of a
// plugin's definition, so a refused setting is often present but empty or disabled.
func isOn(value any) bool {
	switch value := value.(type) {
	case nil:
		return false
	case bool:
		return value
	case string:
		return value != ""
	case []any:
		return len(value) > 0
	case map[string]any:
		if enable, ok := coerce("boolean", value["enable"]).(bool); ok {
			return enable
		}
		return len(value) > 0
	default:
		return true
	}
}

func unknownSetting(prefix, name string, known []string) string {
	warning := fmt.Sprintf("unknown setting %q is ignored", prefix+name)
	nearest, found := spelling.Nearest(name, known)
	if !found {
		return warning
	}
	return fmt.Sprintf("%s; did you mean %q?", warning, prefix+nearest)
}
