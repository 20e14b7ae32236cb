package pgurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/transport"
)

// driverTLS are libpq's parameters for securing a connection that pgx applies itself.
var driverTLS = []string{"sslpassword", "sslsni", "sslnegotiation", "sslcertmode", "channel_binding", "require_auth"}

// parseSecured returns pgx's reading of the URL, with the TLS that the URL and the settings ask for.
func parseSecured(address *url.URL, access command.Access) (*pgxpool.Config, error) {
	if err := transport.CheckSwitches(access); err != nil {
		return nil, err
	}
	// To libpq, + stands for itself.
	written := &url.URL{Path: address.Path, RawQuery: strings.ReplaceAll(address.RawQuery, "+", "%2B")}
	transport.RemoveTLSParameters(address)
	if !transport.SettingsAskForTLS(access) {
		return parseAsLibpq(address, written)
	}
	wanted, err := transport.LoadTLS(access, written, driverTLS...)
	if err != nil {
		return nil, err
	}
	// pgx plans which attempts use TLS, and is given no file to read.
	command.SetParameter(address, "sslmode", wanted.Mode)
	config, err := parse(address)
	if err != nil {
		return nil, err
	}
	own := config.ConnConfig
	own.TLSConfig = replace(own.TLSConfig, wanted.Config(own.Host))
	for _, fallback := range own.Fallbacks {
		fallback.TLSConfig = replace(fallback.TLSConfig, wanted.Config(fallback.Host))
	}
	return config, nil
}

// parseAsLibpq gives pgx the TLS parameters that were written, under libpq's names. So the PG* variables,
// a service and ~/.postgresql still apply, but cannot leave the mode weaker than the URL asks for.
func parseAsLibpq(address, written *url.URL) (*pgxpool.Config, error) {
	pairs := strings.Split(written.RawQuery, "&")
	if i := slices.Index(pairs, "ssl=true"); i >= 0 {
		pairs[i] = "requiressl=1" // Unlike other drivers, libpq verifies nothing under ssl=true.
	}
	asked, err := transport.ReadTLSRequest(&url.URL{Path: written.Path, RawQuery: strings.Join(pairs, "&")}, driverTLS...)
	if err != nil {
		return nil, err
	}
	mode := asked.Stated
	if asked.Mode == transport.Disable {
		mode = transport.Disable
	}
	for name, value := range map[string]string{"sslmode": mode, "sslrootcert": asked.Authority, "sslcert": asked.Certificate, "sslkey": asked.Key} {
		// An empty one keeps pgx from looking in ~/.postgresql.
		if command.SetParameter(address, name, value); value == "" && name != "sslmode" && slices.Contains(pairs, name+"=") {
			address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+name+"=", "&")
		}
	}
	config, err := parse(address)
	if err != nil || !transport.Encrypts(asked.Mode) || transport.Satisfies(plannedMode(&config.ConnConfig.Config), asked.Mode) {
		return config, err
	}
	command.SetParameter(address, "sslmode", asked.Mode)
	return parse(address)
}

// plannedMode returns the mode of the weakest attempt that pgx would make, and prefer if that is in the clear.
func plannedMode(config *pgconn.Config) string {
	inClear := func(attempt *pgconn.FallbackConfig) bool { return attempt.TLSConfig == nil }
	switch first := config.TLSConfig; {
	case first == nil, slices.ContainsFunc(config.Fallbacks, inClear):
		return transport.Prefer
	case !first.InsecureSkipVerify:
		return transport.VerifyFull
	case first.VerifyPeerCertificate != nil:
		return transport.VerifyCA
	default:
		return transport.Require
	}
}

func parse(address *url.URL) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(address.String())
	if err != nil {
		// The outer error repeats the URL.
		return nil, protocol.Errorf(protocol.ExitUsage, "url: %w", cmp.Or(errors.Unwrap(err), err))
	}
	return config, nil
}

// replace keeps an attempt in the clear where pgx planned one: on a Unix socket, or as the fallback of prefer.
func replace(planned, wanted *tls.Config) *tls.Config {
	if planned == nil || wanted == nil {
		return nil
	}
	wanted.NextProtos = planned.NextProtos
	return wanted
}
