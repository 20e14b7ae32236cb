package connector

import (
	"sync"

	"segue/protocol/command"
)

// secrets are what a program's output must not show. More are learnt while it runs.
type secrets struct {
	mu       sync.RWMutex
	scrubber command.Scrubber
	known    map[string]bool
}

func newSecrets() *secrets { return &secrets{known: map[string]bool{}} }

// learn adds the values, and the passwords of the URLs in config.
func (s *secrets) learn(config map[string]any, values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrubber.AddURLs(config)
	for _, value := range values {
		if !s.known[value] {
			s.known[value] = true
			s.scrubber.Add(value)
		}
	}
}

func (s *secrets) hide(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.scrubber.Scrub(text)
}
