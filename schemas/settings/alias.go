package settings

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"segue/schemas/internal/decoded"
)

// The keyword "variants" stands beside "properties", and says what the names of other Singer
// variants mean here. A name that is also a property is the property's. Each entry is the name
// of our setting, null for a name that is passed over in silence, or an object of these:
//
//	to         our setting
//	values     our value for each of theirs; others are passed over
//	unless     a default that Meltano fills in, which is passed over
//	omit       a pattern whose first group is cut out of the value
//	join       the operator that makes one condition of an array of them
//	displaces  the settings that the variant ignores when it has this one
//	exclusive  giving both names is a fault; otherwise ours wins, unless it holds its default
//	kept       their name is passed on too, for a program that asks whose settings it has
//	switch     a setting that leaves it unused while it is false
//	options    it holds a driver's options, among which a protective one is a fault
//	warn       why it has no effect, said when it asks for anything
func (s keywords) variants() map[string]keywords {
	rules := map[string]keywords{}
	for name, entry := range s.child("variants") {
		if s.child("properties").child(name) != nil {
			continue
		}
		if to, plain := entry.(string); plain {
			rules[name] = keywords{"to": to}
		} else {
			rules[name] = s.child("variants").child(name)
		}
	}
	return rules
}

// translate returns values under our own names.
func (r *resolver) translate(schema keywords, given map[string]any, prefix string) map[string]any {
	values, rules := maps.Clone(given), schema.variants()
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		delete(values, name)
		rule, theirs := rules[name], given[name]
		if isFalse(given[rule.text("switch")]) || rule["options"] == true && r.refuseNested(prefix+name, theirs) {
			continue
		}
		if reason := rule.text("warn"); reason != "" && isOn(coerce("boolean", theirs)) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("setting %q has no effect: %s", prefix+name, reason))
		}
		to := rule.text("to")
		property := schema.child("properties").child(to)
		value := rule.convert(theirs)
		if property == nil || !isGiven(coerce(property.text("type"), value)) {
			continue
		}
		if own := values[to]; isGiven(own) && !property.isDefault(own) {
			if rule["exclusive"] == true {
				r.fail("setting %q is another name for %q: give only one of them", prefix+name, prefix+to)
			}
			continue
		}
		values[to] = value
		displaced, _ := rule["displaces"].([]any)
		for _, other := range decoded.Strings(displaced) {
			delete(values, other)
		}
	}
	return values
}

// isDefault reports whether value is the setting's default, or the one that Meltano fills in from its definition.
func (s keywords) isDefault(value any) bool {
	return reflect.DeepEqual(value, s["default"]) || s.text("meltano") != "" && value == os.Getenv(s.text("meltano"))
}

// keepNames adds to clean the given settings whose variants' names are kept.
func (s keywords) keepNames(given, clean map[string]any) {
	for name, rule := range s.variants() {
		if rule["kept"] == true && isGiven(given[name]) {
			clean[name] = clean[rule.text("to")]
		}
	}
}

// isGiven differs from isOn in that false is a choice.
func isGiven(value any) bool { return value == false || isOn(value) }

// convert returns our value for a variant's, or nil. What it cannot read is left for validation to refuse.
func (s keywords) convert(value any) any {
	text, isText := value.(string)
	switch {
	case value == nil, isText && text == s.text("unless"):
		return nil
	case s.child("values") != nil:
		return s.child("values")[fmt.Sprint(coerce("boolean", value))]
	case isText && s.text("omit") != "":
		if at := regexp.MustCompile(s.text("omit")).FindStringSubmatchIndex(text); at != nil {
			return text[:at[2]] + text[at[3]:]
		}
	case s.text("join") != "":
		items, _ := coerce("array", value).([]any)
		if conditions := decoded.Strings(items); len(items) > 0 && len(conditions) == len(items) {
			return "(" + strings.Join(conditions, ") "+s.text("join")+" (") + ")"
		}
	}
	return value
}

// split reads a list that was written as one string, where the schema has a "separator".
func (s keywords) split(value any) any {
	text, isText := value.(string)
	if !isText || s.text("separator") == "" || strings.HasPrefix(strings.TrimSpace(text), "[") {
		return value
	}
	items := []any{}
	for item := range strings.SplitSeq(text, s.text("separator")) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// summariseVariants puts "aliases" and "ignored" in the place of "variants", in a copy of s.
func (s keywords) summariseVariants(copied keywords) {
	rules := s.variants()
	delete(copied, "variants")
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		holder, list := copied, "ignored"
		if property := copied.child("properties").child(rules[name].text("to")); property != nil {
			holder, list = property, "aliases"
		}
		names, _ := holder[list].([]any)
		holder[list] = append(names, name)
	}
}

// listed writes the names under a keyword as a sentence, or returns "".
func (s keywords) listed(keyword, opening string) string {
	names, _ := s[keyword].([]any)
	if len(names) == 0 {
		return ""
	}
	return opening + " `" + strings.Join(decoded.Strings(names), "`, `") + "`."
}
