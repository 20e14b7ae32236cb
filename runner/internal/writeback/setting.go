package writeback

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// setting is one value that a program wrote. An object counts member by member, so that
// a new client_secret in the config does not discard the refresh_token beside it.
type setting struct {
	Path  []string `json:"path"`
	Value any      `json:"value"`
	// Replaces is the digest of the configured value at the time, or "" if there was none.
	Replaces string `json:"replaces,omitempty"`
}

func (s setting) key() string { return fmt.Sprintf("%q", s.Path) }

func wellFormed(settings []setting) bool {
	return !slices.ContainsFunc(settings, func(s setting) bool { return len(s.Path) == 0 })
}

// flatten lists the values of a config that are not objects.
func flatten(path []string, config map[string]any) (settings []setting) {
	for _, name := range slices.Sorted(maps.Keys(config)) {
		inner := append(slices.Clip(path), name)
		if object, isObject := config[name].(map[string]any); isObject {
			settings = append(settings, flatten(inner, object)...)
		} else {
			settings = append(settings, setting{Path: inner, Value: config[name]})
		}
	}
	return settings
}

// digests stand for a config's values, by the keys of its settings.
type digests map[string]string

func digestsOf(config map[string]any) digests {
	all := digests{}
	for _, s := range flatten(nil, config) {
		all[s.key()] = digest(s.Value)
	}
	return all
}

func digest(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// changes returns the settings of left that are not so in seen.
func changes(seen, left map[string]any, configured digests) (written []setting) {
	before := digestsOf(seen)
	for _, s := range flatten(nil, left) {
		if before[s.key()] != digest(s.Value) {
			s.Replaces = configured[s.key()]
			written = append(written, s)
		}
	}
	return written
}

// applicable drops each setting whose configured value has changed. Those that the program added by
// itself go with it: an access token belongs to the account of the refresh token that it came from.
func applicable(kept []setting, configured digests) []setting {
	outdated := func(s setting) bool { return configured[s.key()] != s.Replaces }
	reconfigured := slices.ContainsFunc(kept, func(s setting) bool { return s.Replaces != "" && outdated(s) })
	return slices.DeleteFunc(slices.Clone(kept), func(s setting) bool { return outdated(s) || reconfigured && s.Replaces == "" })
}

// overlay returns kept with written in the place of older values.
func overlay(kept, written []setting) []setting {
	return append(slices.DeleteFunc(kept, func(old setting) bool {
		return slices.ContainsFunc(written, func(s setting) bool { return slices.Equal(s.Path, old.Path) })
	}), written...)
}

// apply sets the value in config, with the objects that lead to it.
func (s setting) apply(config map[string]any) {
	last := len(s.Path) - 1
	for _, name := range s.Path[:last] {
		inner, isObject := config[name].(map[string]any)
		if !isObject {
			inner = map[string]any{}
			config[name] = inner
		}
		config = inner
	}
	config[s.Path[last]] = s.Value
}
