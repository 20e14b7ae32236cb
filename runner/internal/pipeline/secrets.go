package pipeline

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
)

const (
	// longestCount tells a numeric secret from a setting such as max_tokens.
	longestCount = 5
	// A value of unknown purpose is hidden from longText characters on, or from longCode if it has a digit.
	// Shorter ones are mostly regions, schemas and the like, which messages need.
	longText = 16
	longCode = 12
)

var (
	secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|authorization|bearer|cookie|^auth$|(api|access|hash|private)[_-]?key`)
	// placeKey says where a secret is to be had, which an error must be able to show.
	placeKey = regexp.MustCompile(`(?i)(_path|_file|(token|authorization)_(ur[il]|endpoint))$`)
	moment   = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ][\d:.]+ ?(Z|UTC|[+-][\d:]+)?$`)
	// scheme starts the value of an Authorization header, whose credentials may be logged alone.
	scheme = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey|oauth) +(\S+)$`)
)

// Secrets returns the settings that are secret by their names, which is all that there is to go by for another maker's.
func (c Connector) Secrets() []string { return appendSecrets(nil, "", c.Config, hasSecretName) }

// VariableSecrets returns the long values that came from variables, which is where users keep secrets of any name.
func (c Connector) VariableSecrets() (secrets []string) {
	for _, value := range c.Variables {
		secrets = appendSecrets(secrets, "", strings.TrimSpace(value), mayBeToken)
	}
	return secrets
}

// WrittenSecrets returns the values, of those that a program wrote back to its config, that are secret by name or long.
func WrittenSecrets(written map[string]any) []string {
	return appendSecrets(nil, "", written, func(key, value string) bool { return hasSecretName(key, value) || mayBeToken(key, value) })
}

func hasSecretName(key, _ string) bool {
	return secretKey.MatchString(key) && !placeKey.MatchString(key)
}

// mayBeToken is true of a long value, unless it is a time or the path of a file that exists.
func mayBeToken(_, value string) bool {
	if len(value) < longCode || len(value) < longText && !strings.ContainsAny(value, "0123456789") || moment.MatchString(value) {
		return false
	}
	_, err := os.Stat(value)
	return err != nil
}

func appendSecrets(secrets []string, key string, value any, isSecret func(key, value string) bool) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			secrets = appendSecrets(secrets, key, member, isSecret)
		}
	case []any:
		for _, item := range value {
			secrets = appendSecrets(secrets, key, item, isSecret)
		}
	case json.Number:
		if len(value) > longestCount {
			secrets = appendSecrets(secrets, key, value.String(), isSecret)
		}
	case string:
		if !isSecret(key, value) {
			break
		}
		secrets = append(secrets, value)
		if parts := scheme.FindStringSubmatch(value); parts != nil {
			secrets = append(secrets, parts[2])
		}
	}
	return secrets
}
