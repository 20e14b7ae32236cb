package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The places in a config, besides its top level, where protective settings stand.
const (
	topLevel  = ""
	inStreams = "streams"
	inStream  = "streams.*"
	inTunnel  = "ssh_tunnel"
)

// protective is a setting that keeps data back or secures a connection. A run that went on
// without it could not be undone, so a slip in one is a fault where any other is a warning.
type protective struct {
	place, name string
	// forTaps is set if no target has it.
	forTaps bool
	// mayBeEmpty is set if an empty value weakens nothing.
	mayBeEmpty bool
	// shared is set if other variants have it too, and take an empty value for none.
	shared bool
	// commonName is set if the name means something else in other places.
	commonName bool
	// switches name the settings beside it that leave it unused while they are false.
	switches []string
}

var (
	tlsSwitches         = []string{"ssl_enable", "ssl"}
	certificateSwitches = []string{"ssl_enable", "ssl", "ssl_client_certificate_enable"}
	tunnelSwitches      = []string{"enable"}
)

var protectives = []protective{
	{name: "tables", forTaps: true},
	{name: "exclude_tables", forTaps: true},
	{name: "filter_schemas", forTaps: true, shared: true},
	{name: "new_columns", forTaps: true},
	{name: "hash_key", forTaps: true, mayBeEmpty: true},
	{name: "streams", forTaps: true},
	{place: inStream, name: "where", forTaps: true},
	{place: inStream, name: "exclude_columns", forTaps: true},
	{place: inStream, name: "hash_columns", forTaps: true},

	{name: "ssl_enable", shared: true},
	{name: "ssl", shared: true},
	{name: "ssl_mode", shared: true, switches: tlsSwitches},
	{name: "ssl_certificate_authority", shared: true, switches: tlsSwitches},
	{name: "ssl_ca", shared: true, switches: tlsSwitches},
	{name: "ssl_client_certificate_enable", mayBeEmpty: true},
	{name: "ssl_client_certificate", shared: true, switches: certificateSwitches},
	{name: "ssl_client_private_key", shared: true, switches: certificateSwitches},
	{name: "ssl_cert", shared: true, switches: tlsSwitches},
	{name: "ssl_key", shared: true, switches: tlsSwitches},

	{name: "ssh_tunnel", shared: true},
	{place: inTunnel, name: "host", commonName: true, switches: tunnelSwitches},
	{place: inTunnel, name: "username", commonName: true, switches: tunnelSwitches},
	{place: inTunnel, name: "private_key", switches: tunnelSwitches},
	{place: inTunnel, name: "private_key_password", mayBeEmpty: true},
	{place: inTunnel, name: "host_key", switches: tunnelSwitches},
	{place: inTunnel, name: "known_hosts", switches: tunnelSwitches},
}

func findProtective(place, name string) (protective, bool) {
	i := slices.IndexFunc(protectives, func(p protective) bool { return p.place == place && p.name == name })
	if i < 0 {
		return protective{}, false
	}
	return protectives[i], true
}

// home says where the setting belongs.
func (p protective) home() string {
	switch {
	case p.place == inStream:
		return "in the tap's config, under streams and a table's name"
	case p.place == inTunnel:
		return "under ssh_tunnel"
	case p.forTaps:
		return "at the top level of the tap's config"
	default:
		return "at the top level of the config of a tap or target that connects to a server"
	}
}

// RefusesEmpty reports whether an empty value of a top-level setting can be a fault, and so must reach Resolve.
func RefusesEmpty(name string) bool {
	p, found := findProtective(topLevel, name)
	return found && !p.mayBeEmpty
}

// checkEmpty refuses a protective setting that is named but has no value, which is what an
// empty variable or a wrongly indented line leaves. siblings are the settings of its object.
func (r *resolver) checkEmpty(at location, name string, siblings map[string]any) {
	value := siblings[name]
	if at.place == inStreams && isBlank(value) {
		r.fail("setting %q is empty; indent the table's settings under it, or remove it", at.prefix+name)
	}
	p, found := findProtective(at.place, name)
	switchedOff := slices.ContainsFunc(p.switches, func(name string) bool { return isFalse(siblings[name]) })
	if !found || p.mayBeEmpty || switchedOff || p.shared && r.otherVariant {
		return
	}
	items, isList := coerce("array", value).([]any)
	switch {
	case isBlank(value):
		r.fail("setting %q is empty, and so would protect nothing; give it a value (check its variable and its indentation), or remove it", at.prefix+name)
	case slices.ContainsFunc(items, isBlank):
		r.fail("setting %q has an empty item; give it a value (check its variable), or remove it", at.prefix+name)
	case isList && len(items) == 0 && name == "tables":
		r.fail("setting %q is an empty list; name the tables, or remove it to read every table", name)
	}
}

func isBlank(value any) bool {
	text, isText := value.(string)
	return value == nil || isText && strings.TrimSpace(text) == ""
}

func isFalse(value any) bool { return coerce("boolean", value) == false }

// Merge lays later over values, one top-level setting at a time. It refuses to
// replace streams with one that says nothing of a guard that the earlier one had.
func Merge(values, later map[string]any) error {
	if replacement, replaces := later["streams"]; replaces {
		earlier, _ := coerce("object", values["streams"]).(map[string]any)
		now, _ := coerce("object", replacement).(map[string]any)
		for _, table := range slices.Sorted(maps.Keys(earlier)) {
			had, _ := earlier[table].(map[string]any)
			has, _ := now[table].(map[string]any)
			for _, p := range protectives {
				if _, kept := has[p.name]; p.place == inStream && isOn(had[p.name]) && !kept {
					return fmt.Errorf("a later --config replaces the whole of streams, and lacks streams.%s.%s", table, p.name)
				}
			}
		}
	}
	maps.Copy(values, later)
	return nil
}
