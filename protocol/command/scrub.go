package command

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const hidden = "***"

var (
	urlPassword     = regexp.MustCompile(`(://[^\s:/]*):\S*@`)
	keywordPassword = regexp.MustCompile(`(?i)((?:password|pwd)=)('[^']*'|[^\s&;"]+)`)
	queryPassword   = regexp.MustCompile(`(?i)[?&;]\w*(?:password|pwd)=([^&;]+)`)
	// Hiding every "postgres" or "5432" would garble messages, and give the password away by the gaps.
	ordinaryWord = regexp.MustCompile(`^(.{0,4}|[0-9]{5}|[A-Za-z][a-z]{0,9})$`)
)

// scrubber hides secrets in text. Its zero value hides passwords that are
// recognisable by their place in a URL or a connection string.
type scrubber struct {
	// patterns are longest first, so that a secret that contains another is hidden whole.
	patterns []replacement
}

type replacement struct{ from, to string }

// add must not be called while other goroutines scrub.
func (s *scrubber) add(secret string) {
	if secret == "" {
		return
	}
	quoted := strconv.Quote(secret)
	inURL := url.UserPassword("", secret).String()[1:]
	for _, form := range []string{secret, quoted[1 : len(quoted)-1], inURL, url.QueryEscape(secret)} {
		if ordinaryWord.MatchString(secret) {
			s.patterns = append(s.patterns, replacement{":" + form + "@", ":" + hidden + "@"})
		} else {
			s.patterns = append(s.patterns, replacement{form, hidden})
		}
	}
	slices.SortStableFunc(s.patterns, func(a, b replacement) int { return len(b.from) - len(a.from) })
}

// addURLs adds the password of every URL among the decoded JSON value's strings.
func (s *scrubber) addURLs(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			s.addURLs(member)
		}
	case []any:
		for _, item := range value {
			s.addURLs(item)
		}
	case string:
		_, rest, isURL := strings.Cut(value, "://")
		if !isURL {
			return
		}
		if at := strings.LastIndexByte(rest, '@'); at >= 0 {
			_, password, _ := strings.Cut(rest[:at], ":")
			s.add(password)
			s.add(unescapeLoosely(password))
		}
		for _, match := range queryPassword.FindAllStringSubmatch(rest, -1) {
			s.add(match[1])
			s.add(unescapeLoosely(match[1]))
		}
	}
}

func (s *scrubber) scrub(text string) string {
	for _, pattern := range s.patterns {
		text = strings.ReplaceAll(text, pattern.from, pattern.to)
	}
	text = urlPassword.ReplaceAllString(text, "${1}:"+hidden+"@")
	return keywordPassword.ReplaceAllString(text, "${1}"+hidden)
}
