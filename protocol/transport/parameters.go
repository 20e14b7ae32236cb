package transport

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"segue/protocol"
)

// Parameters is address.Query, but refuses the pairs that it would drop: one may have asked for TLS.
func Parameters(address *url.URL) (url.Values, error) {
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		// The error may quote part of a password.
		return nil, protocol.Errorf(protocol.ExitUsage, "url has a parameter that cannot be read").
			WithRemedy("Put & between parameters. In a value, write ; as %%3B and %% as %%25.")
	}
	return query, nil
}

// Parameter returns the first of the URL's parameters that is set. The case of names does not matter.
func Parameter(address *url.URL, names ...string) string {
	query := address.Query()
	for _, name := range names {
		for _, written := range slices.Sorted(maps.Keys(query)) {
			if value := query.Get(written); value != "" && strings.EqualFold(written, name) {
				return value
			}
		}
	}
	return ""
}
