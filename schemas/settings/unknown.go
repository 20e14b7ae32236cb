package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"segue/schemas/spelling"
)

var (
	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|[^A-Za-z0-9]+`)
	// These match the words of a name that no spelling leads to, but whose purpose is plain.
	securingWords = regexp.MustCompile(`\b(ssl|tls|ssh|tunnel|bastion|encrypt|cert|cacert|verify)|(ssl|tls)\b|^ca\b`)
	withholdWords = regexp.MustCompile(`\b(exclu|where\b|hash|mask|redact|anonym|(black|white|deny|allow|block) ?list)|` +
		`\b(ignore|skip|omit|hide|drop|remove|include|only|select|filter)(e?d)? ?(table|column|field|schema|collection|stream|db|database|row)|` +
		`\b(table|column|field|schema|collection|stream|db|database|row)s? (filter|include|ignore)|^(select|filter|include|ignore)s?$`)
	// schemaWords, in a tap's config, seem to narrow what it reads.
	schemaWords = regexp.MustCompile(`^((source|default|db) )?schemas?( names?)?$`)
	// tableWords are enough under a table's name, where little else than a guard would be said with them.
	tableWords = regexp.MustCompile(`\b(col|field|row|filter|condition|predicate|query|sql|where|select|include|only|omit|hide|skip|ignore|drop|remove|enable|disable|pii|priva|sensitive)`)
)

// unknown reports a name that the object's schema lacks. It is a fault if a protective
// setting may have been meant, and otherwise a warning, since other variants have many more settings.
func (r *resolver) unknown(schema keywords, at location, name string, value any) {
	path := at.prefix + name
	nearest, isNear := spelling.Nearest(name, schema.spellings())
	if to := schema.variants()[nearest].text("to"); to != "" {
		nearest = to
	}
	_, nearProtective := findProtective(at.place, nearest)
	refusal := schema.child("properties").child(nearest).text("refused")
	switch meant, isMisplaced := nearestProtective(name); {
	case at.prefix == "" && schemaWords.MatchString(wordsOf(name)) && isOn(value) && !r.otherVariant && slices.Contains(schema.names(), "filter_schemas"):
		r.fail("unknown setting %q; a tap reads only some schemas with filter_schemas: [NAME] or tables: [\"NAME.*\"], and schema is a target's setting", path)
	case at.place == inTunnel && isNear, nearProtective && !isFalse(value) && (name != meant.name || !isOn(value)):
		r.fail("unknown setting %q; did you mean %q?", path, at.prefix+nearest)
	case isMisplaced && isOn(value) && !isFalse(value) && (!isNear || refusal != "" || name == meant.name):
		r.fail("setting %q has no effect here; %q belongs %s", path, meant.name, meant.home())
	case refusal != "" && isOn(value) && !isFalse(value):
		r.fail("unknown setting %q; %q, which it may mean, is not supported: %s", path, at.prefix+nearest, refusal)
	case r.refuseNested(path, value):
	case !isNear && (at.place == inTunnel || at.place == inStream && mayGuardATable(path, name)):
		r.fail("unknown setting %q; the settings there are %s", path, strings.Join(schema.names(), ", "))
	case !isNear && isOn(value) && !isFalse(value) && purposeOf(name) != "":
		r.fail("unknown setting %q; %s", path, purposeOf(name))
	case value == nil:
	case isNear && refusal == "":
		r.Warnings = append(r.Warnings, fmt.Sprintf("unknown setting %q is ignored; did you mean %q?", path, at.prefix+nearest))
	default:
		r.Warnings = append(r.Warnings, fmt.Sprintf("unknown setting %q is ignored", path))
	}
}

// spellings lists the names that do something in an object: its settings, then other variants' names for them.
func (s keywords) spellings() []string {
	names, rules := s.names(), s.variants()
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if rules[name].text("to") != "" {
			names = append(names, name)
		}
	}
	return names
}

// nearestProtective looks in every place, and in taps and targets alike. A name may
// carry its place in front, as in ssh_tunnel.host_key or a variable's SSH_TUNNEL_HOST_KEY.
func nearestProtective(name string) (protective, bool) {
	byName := map[string]protective{}
	for _, p := range protectives {
		if byName[strings.TrimPrefix(p.place+"."+p.name, ".")] = p; !p.commonName {
			byName[p.name] = p
		}
	}
	nearest, found := spelling.Nearest(name, slices.Sorted(maps.Keys(byName)))
	return byName[nearest], found
}

// purposeOf names the settings that do what a name seems to ask for, or returns "".
func purposeOf(name string) string {
	switch words := wordsOf(name); {
	case securingWords.MatchString(words):
		return "a connection is secured by ssl_enable, ssl_mode, ssl_certificate_authority, ssl_client_certificate, " +
			"ssl_client_private_key and the object ssh_tunnel"
	case withholdWords.MatchString(words):
		return "data is kept back by the tap's tables, exclude_tables and filter_schemas, " +
			"and by where, exclude_columns and hash_columns under streams"
	}
	return ""
}

// mayGuardATable judges an unknown name under streams. A guard that was given an
// object in place of a list stands in the path, since rejoinDots took it for part of the table's name.
func mayGuardATable(path, name string) bool {
	return purposeOf(name) != "" || tableWords.MatchString(wordsOf(name)) ||
		slices.ContainsFunc(protectives, func(p protective) bool { return strings.HasSuffix(path, "."+p.name+"."+name) })
}

func wordsOf(name string) string { return strings.ToLower(wordBreak.ReplaceAllString(name, "$1 $2")) }

// refuseNested looks for a protective setting inside a value that is otherwise ignored, and reports whether it found one.
func (r *resolver) refuseNested(path string, value any) bool {
	switch value := coerce("object", value).(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return r.refuseNested(path, item) })
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			inner := path + "." + name
			switch meant, found := nearestProtective(name); {
			case !isOn(value[name]) || isFalse(value[name]):
				continue
			case found:
				r.fail("setting %q has no effect here; %q belongs %s", inner, meant.name, meant.home())
			case purposeOf(name) != "":
				r.fail("setting %q has no effect; %s", inner, purposeOf(name))
			case !r.refuseNested(inner, value[name]):
				continue
			}
			return true
		}
	}
	return false
}
