package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// sslModes gives PostgreSQL's name for each mode that MySQL's clients and drivers name otherwise.
var sslModes = map[string]string{
	"": "prefer", "preferred": "prefer", "disabled": "disable", "false": "disable", "required": "require",
	"skip-verify": "require", "verify-identity": "verify-full", "true": "verify-full",
}

// configure says where the server is, who the user is, and how the connection is encrypted.
func configure(config *mysql.Config, address *url.URL) error {
	// Clients differ in how they join and capitalise the words of a parameter.
	given := map[string]string{}
	for name, values := range address.Query() {
		given[strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))] = values[0]
	}
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
	if socket := cmp.Or(given["socket"], given["unixsocket"], given["host"]); strings.HasPrefix(socket, "/") {
		config.Net, config.Addr = "unix", socket
	}
	asked := strings.ReplaceAll(strings.ToLower(cmp.Or(given["sslmode"], given["tls"], given["ssl"])), "_", "-")
	mode, authority := cmp.Or(sslModes[asked], asked), cmp.Or(given["sslrootcert"], given["sslca"])
	if mode == "disable" || mode == "prefer" && config.Net == "unix" {
		return nil
	}
	if authority != "" && (mode == "prefer" || mode == "require") {
		mode = "verify-ca"
	}
	roots, err := readAuthority(authority)
	if err != nil {
		return err
	}
	config.TLS = &tls.Config{RootCAs: roots, InsecureSkipVerify: mode != "verify-full"}
	switch mode {
	case "prefer":
		config.AllowFallbackToPlaintext = true
	case "verify-ca":
		config.TLS.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	case "require", "verify-full":
	default:
		return fmt.Errorf("sslmode is %q, and must be disable, prefer, require, verify-ca or verify-full", asked)
	}
	if given["sslcert"]+given["sslkey"] == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(given["sslcert"], given["sslkey"])
	if err != nil {
		return fmt.Errorf("sslcert and sslkey: %w", err)
	}
	config.TLS.Certificates = []tls.Certificate{pair}
	return nil
}

// readAuthority returns nil, which stands for the system's authorities, if there is no path.
func readAuthority(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("sslrootcert: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("sslrootcert: %s holds no PEM certificate", path)
	}
	return roots, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	between := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		between.AddCert(certificate)
	}
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: between}); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
