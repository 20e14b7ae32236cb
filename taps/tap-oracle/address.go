package main

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/transport"
)

// resolveAddress returns the URL for the driver, and how connections are encrypted.
func resolveAddress(endpoint command.Endpoint) (*url.URL, *transport.TLS, error) {
	address, err := endpoint.Resolve("oracle")
	if err != nil {
		return nil, nil, err
	}
	encryption, err := transport.LoadTLS(endpoint.Access, address)
	if err != nil {
		return nil, nil, err
	}
	target, err := driverURL(address, encryption.Mode)
	return target, encryption, err
}

// driverURL passes on only known parameters, since the driver's own can switch off checks or write traces.
func driverURL(address *url.URL, tlsMode string) (*url.URL, error) {
	given, err := transport.Parameters(address)
	if err != nil {
		return nil, err
	}
	query := url.Values{"PREFETCH_ROWS": {"500"}}
	for name, values := range given {
		switch key := strings.ToUpper(name); {
		case key == "SID", key == "ENCRYPTION":
			query.Set(key, values[0])
		case key == "LOB_FETCH":
			query.Set("LOB FETCH", values[0])
		case !transport.IsTLSParameter(name):
			return nil, protocol.Errorf(protocol.ExitUsage, "url has the unknown parameter %q", name).
				WithRemedy("It takes sid, encryption, lob_fetch, sslmode, sslrootcert, sslcert and sslkey.")
		}
	}
	if strings.Trim(address.Path, "/") == "" && !query.Has("SID") {
		return nil, protocol.Errorf(protocol.ExitUsage, "the settings name no service").
			WithRemedy("Write url as oracle://USER@HOST:PORT/SERVICE, or set database to the service's name.")
	}
	// A listener's port speaks TLS or does not, so there is nothing to prefer.
	if tlsMode != transport.Disable && tlsMode != transport.Prefer {
		query.Set("SSL", "true")
	}
	host := net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "1521"))
	target := &url.URL{Scheme: "oracle", Host: host, Path: address.Path, RawQuery: query.Encode()}
	// The driver parses the URL again, and its error would quote the password.
	if _, err := url.Parse(target.String()); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "the host is not one name or address").
			WithRemedy("Write url as oracle://USER@HOST:PORT/SERVICE.")
	}
	target.User = address.User
	return target, nil
}
