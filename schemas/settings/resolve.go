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
	for name := range s.root.variants() {
		r.otherVariant = r.otherVariant || values[name] != nil
	}
	clean := r.object(s.root, values, location{})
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
	// otherVariant is set if the config uses a name that only another variant has.
	otherVariant bool
}

func (r *resolver) fail(format string, args ...any) {
	r.faults = append(r.faults, fmt.Errorf(format, args...))
}

// location is where an object stands in a config.
type location struct {
	// prefix comes before the names of its members in messages, as in "streams.users.".
	prefix string
	// place is its path with * for the user's own keys, as in "streams.*".
	place string
}

func (l location) member(name, inSchema string) location {
	return location{l.prefix + name + ".", strings.TrimPrefix(l.place+"."+inSchema, ".")}
}

func (r *resolver) object(schema keywords, values map[string]any, at location) map[string]any {
	clean := map[string]any{}
	properties := schema.child("properties")
	values = r.translate(schema, values, at.prefix)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		property, inSchema := properties.child(name), name
		if property == nil {
			property, inSchema = schema.child("additionalProperties"), "*"
		}
		if property == nil {
			r.unknown(schema, at, name, values[name])
			continue
		}
		if _, misplaced := findProtective(inStream, name); misplaced && at.place == inStreams && !isObject(values[name]) {
			r.fail("setting %q has no effect here; indent it under a table's name", at.prefix+name)
			continue
		}
		r.checkEmpty(at, name, values)
		value := coerce(property.text("type"), property.split(values[name]))
		switch {
		case value == nil:
		case property.text("refused") != "":
			if isOn(value) && value != property["default"] {
				r.fail("setting %q is not supported: %s", at.prefix+name, property.text("refused"))
			}
		default:
			clean[name] = r.value(property, value, at.member(name, inSchema))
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

func (r *resolver) value(schema keywords, value any, at location) any {
	switch value := value.(type) {
	case string:
		if schema["secret"] == true {
			r.Secrets = append(r.Secrets, value)
		}
	case map[string]any:
		if schema.child("properties") != nil || schema.child("additionalProperties") != nil {
			return r.object(schema, schema.rejoinDots(value), at)
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = r.value(schema.child("items"), coerce(schema.child("items").text("type"), item), at.member(strconv.Itoa(i), "*"))
		}
		return items
	}
	return value
}

func isObject(value any) bool {
	_, is := value.(map[string]any)
	return is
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
