// Package mysqlurl reads the URLs of tap-mysql and target-mysql. Like package command, it is no stable API.
package mysqlurl

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
)

// TLS reads the URL's TLS parameters, in PostgreSQL's spelling or MySQL's.
// optional is set if a server without TLS will do.
func TLS(address *url.URL) (config *tls.Config, optional bool, err error) {
	mode := parameter(address, "sslmode", "ssl-mode", "ssl_mode", "sslMode", "tls", "ssl")
	authority := parameter(address, "sslrootcert", "ssl-ca", "ssl_ca")
	network, _ := Endpoint(address)
	config = &tls.Config{ServerName: address.Hostname()}
	switch strings.ReplaceAll(strings.ToLower(mode), "_", "-") {
	case "disable", "disabled", "false":
		return nil, false, nil
	case "", "prefer", "preferred":
		if network == "unix" {
			return nil, false, nil
		}
		// Naming an authority asks for it to be checked, as in MySQL's own client.
		optional = authority == ""
		fallthrough
	case "require", "required", "skip-verify":
		config.InsecureSkipVerify = true
		if authority != "" {
			verifyChainOnly(config)
		}
	case "verify-ca":
		verifyChainOnly(config)
	case "verify-full", "verify-identity", "true":
	default:
		return nil, false, fmt.Errorf("sslmode is %q, and must be disable, prefer, require, verify-ca or verify-full", mode)
	}
	if authority != "" {
		certificates, err := os.ReadFile(authority)
		if err != nil {
			return nil, false, fmt.Errorf("sslrootcert: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, false, fmt.Errorf("sslrootcert: %s holds no PEM certificate", authority)
		}
	}
	if own, key := parameter(address, "sslcert", "ssl-cert", "ssl_cert"), parameter(address, "sslkey", "ssl-key", "ssl_key"); own+key != "" {
		pair, err := tls.LoadX509KeyPair(own, key)
		if err != nil {
			return nil, false, fmt.Errorf("sslcert and sslkey: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, optional, nil
}

// verifyChainOnly accepts any host name, since the certificates that MySQL makes for itself name none.
func verifyChainOnly(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

// Endpoint returns the network and the address to dial.
func Endpoint(address *url.URL) (network, place string) {
	if socket := parameter(address, "socket", "unix_socket", "host"); strings.HasPrefix(socket, "/") {
		return "unix", socket
	}
	return "tcp", net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
}

// parameter returns the first of the URL's parameters that is set.
func parameter(address *url.URL, names ...string) string {
	query := address.Query()
	for _, name := range names {
		if value := query.Get(name); value != "" {
			return value
		}
	}
	return ""
}
