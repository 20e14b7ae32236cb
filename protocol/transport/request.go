package transport

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"segue/protocol"
	"segue/schemas/spelling"
)

const tlsParametersRemedy = "Ask for TLS with sslmode (require, verify-ca or verify-full), sslrootcert, sslcert and sslkey."

// TLSRequest is what a URL's parameters ask of TLS. It is zero if they say nothing.
type TLSRequest struct {
	// Mode is the weakest mode that gives every parameter what it asks for.
	Mode string
	// Stated is the mode that sslmode gives, which other parameters may have raised.
	Stated                      string
	Authority, Certificate, Key string
}

// tlsReading gathers the effects of a URL's parameters.
type tlsReading struct {
	TLSRequest
	// switched is the mode that ssl or tls gives, and least the strongest that a flag demands.
	switched, least string
	// disabled is set by sslmode=disable, even if another sslmode is stronger.
	disabled bool
	// presumed is set by a flag that only has a meaning under TLS, and declined by one that wants none.
	presumed, declined bool
	checksIfEncrypted  bool
	// empty names the parameters that have no value, as when a variable was not set.
	empty []string
}

// strayPair finds a parameter that a wrong separator has left inside the path or another's value.
var strayPair = regexp.MustCompile(`[?&;, ]([\w-]+)=`)

// ReadTLSRequest reads the TLS parameters in the spellings of all common drivers. It refuses one that
// is about TLS but cannot be applied, unless it is among own, which the caller's driver reads itself.
// Its errors repeat nothing of the URL, since any part may be the rest of a password that was not escaped.
func ReadTLSRequest(address *url.URL, own ...string) (TLSRequest, error) {
	var r tlsReading
	if err := refuseStrayPairs(address.Path); err != nil {
		return TLSRequest{}, err
	}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name = unescape(name); !strings.HasSuffix(strings.ToLower(name), "password") {
			if err := refuseStrayPairs(value); err != nil {
				return TLSRequest{}, err
			}
		}
		if slices.ContainsFunc(own, func(theirs string) bool { return strings.EqualFold(theirs, name) }) {
			continue
		}
		if err := r.read(name, unescape(value)); err != nil {
			return TLSRequest{}, err
		}
	}
	return r.request()
}

func (r *tlsReading) read(name, value string) error {
	parameter, known := findTLSParameter(name)
	switch {
	case !known:
		return refuseUnknown(name)
	case strings.TrimSpace(value) == "":
		r.empty = append(r.empty, parameter.name)
	case !parameter.effect(r, value):
		return protocol.Errorf(protocol.ExitUsage, "%s in url must be given once, with a value that it knows", parameter.name).
			WithRemedy(tlsParametersRemedy)
	}
	return nil
}

func (r *tlsReading) request() (TLSRequest, error) {
	if r.Stated == "" && (r.switched == Require || r.switched == VerifyCA) {
		r.Stated = r.switched // as in tls=skip-verify
	}
	r.Mode = stronger(cmp.Or(r.Stated, r.switched), r.least)
	if r.disabled && Encrypts(r.Mode) {
		return TLSRequest{}, protocol.Errorf(protocol.ExitUsage, "url has sslmode=disable, and another parameter that asks for TLS").
			WithRemedy("Remove one of them.")
	}
	switch {
	case r.Mode == Disable:
		return r.TLSRequest, nil
	case r.Authority != "":
		r.Mode = stronger(r.Mode, VerifyCA)
	case r.Certificate+r.Key != "", r.presumed && !r.declined:
		r.Mode = stronger(r.Mode, Require)
	}
	if r.checksIfEncrypted && r.Mode == Require {
		r.Mode = VerifyFull
	}
	for _, name := range r.empty {
		// An empty client certificate is how libpq is told to send none.
		if harmless := name == "sslcert" || name == "sslkey" || r.Mode == VerifyFull; !harmless {
			return TLSRequest{}, protocol.Errorf(protocol.ExitUsage, "%s in url is empty, and so would secure nothing", name).
				WithRemedy("Give it a value (check its variable), or remove it.")
		}
	}
	return r.TLSRequest, nil
}

// refuseUnknown returns nil for a parameter that has nothing to do with TLS.
func refuseUnknown(name string) error {
	if nearest, found := nearestTLSParameter(name); found {
		return protocol.Errorf(protocol.ExitUsage, "url has an unknown parameter; did you mean %q?", nearest).WithRemedy(tlsParametersRemedy)
	}
	if word := securingName.FindString(spelling.Fold(name)); word != "" {
		return protocol.Errorf(protocol.ExitUsage, "url has a parameter with %q in its name, which cannot be applied", word).
			WithRemedy("Remove it. " + tlsParametersRemedy)
	}
	return nil
}

func refuseStrayPairs(text string) error {
	for _, match := range strayPair.FindAllStringSubmatch(text, -1) {
		if IsTLSParameter(match[1]) || securingName.MatchString(spelling.Fold(match[1])) {
			return protocol.Errorf(protocol.ExitUsage, "url has a TLS parameter after a wrong separator").
				WithRemedy("Put ? before the first parameter, and & between them.")
		}
	}
	return nil
}

// RemoveTLSParameters takes out those that ReadTLSRequest reads, and leaves the others as they were written.
func RemoveTLSParameters(address *url.URL) {
	address.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return IsTLSParameter(unescape(name))
	}), "&")
}

// unescape takes text with a stray % as it stands.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
