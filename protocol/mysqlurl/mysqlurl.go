// Package mysqlurl reads the URLs of tap-mysql and target-mysql. Like package command, it is no stable API.
package mysqlurl

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"strings"

	"segue/protocol/command"
	"segue/protocol/transport"
)

// TLS returns what the settings and the URL ask for, which is nil for no encryption.
// optional is set if a server without TLS will do.
func TLS(access command.Access, address *url.URL) (config *tls.Config, optional bool, err error) {
	wanted, err := transport.LoadTLS(access, address)
	if err != nil {
		return nil, false, err
	}
	optional = wanted.Mode == transport.Prefer
	if network, _ := Endpoint(address); network == "unix" && optional {
		return nil, false, nil
	}
	return wanted.Config(address.Hostname()), optional, nil
}

// Endpoint returns the network and the address to dial.
func Endpoint(address *url.URL) (network, place string) {
	if socket := transport.Parameter(address, "socket", "unix_socket", "host"); strings.HasPrefix(socket, "/") {
		return "unix", socket
	}
	return "tcp", net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
}
