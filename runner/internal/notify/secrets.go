package notify

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"segue/runner/internal/console"
	"segue/runner/internal/pipeline"
)

// shortestSecret spares messages from being garbled for the sake of a value such as "on".
const shortestSecret = 4

var secretKey = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|(api|access|hash|private)_?key`)

// secrets must stay out of notices, logs and files. An error may quote another maker's program, or a server.
// They are longest first, so that one that contains another is hidden whole.
type secrets []string

func secretsOf(p *pipeline.Pipeline) secrets {
	s := secrets{p.Notify.Webhook}
	if u, err := url.Parse(p.Notify.Webhook); err == nil {
		s = append(s, u.RequestURI())
	}
	if p.Notify.SMTP != nil {
		s = append(s, p.Notify.SMTP.Password)
	}
	s.addSettings("", p.Tap.Config)
	s.addSettings("", p.Target.Config)
	s = slices.DeleteFunc(s, func(secret string) bool { return len(secret) < shortestSecret })
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) })
	return s
}

func (s *secrets) addSettings(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			s.addSettings(key, member)
		}
	case []any:
		for _, item := range value {
			s.addSettings(key, item)
		}
	case string:
		if secretKey.MatchString(key) {
			*s = append(*s, value)
		}
	}
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return console.WithoutPasswords(text)
}
