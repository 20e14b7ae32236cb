// Package mysqlurl reads the URLs of tap-mysql and target-mysql. Like package command, it is no stable API.
package mysqlurl

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/transport"
)

const defaultPort = "3306"

// Resolve returns the endpoint's URL. The parameters user, password, host and port fill
// in the parts that it lacks. One that has no effect, such as a driver's own, draws a warning.
func Resolve(endpoint command.Endpoint) (*url.URL, error) {
	address, err := endpoint.Resolve("mysql", "mariadb")
	if err != nil {
		return nil, err
	}
	// In a password, + stands for itself.
	literal := &url.URL{RawQuery: strings.ReplaceAll(address.RawQuery, "+", "%2B")}
	query, err := transport.Parameters(literal)
	if err != nil {
		return nil, err
	}
	if _, err := transport.ReadTLSRequest(address); err != nil {
		return nil, err
	}
	user, host, port := address.User.Username(), address.Hostname(), address.Port()
	password, _ := address.User.Password()
	parts := map[string]*string{"user": &user, "password": &password, "host": &host, "port": &port}
	ignored := false
	for written := range query {
		switch name, value := strings.ToLower(written), query.Get(written); {
		case transport.IsTLSParameter(name), name == "socket", name == "unix_socket", name == "host" && strings.HasPrefix(value, "/"):
		case parts[name] != nil && *parts[name] == "":
			*parts[name] = value
		default:
			ignored = true
		}
	}
	if _, err := strconv.ParseUint(cmp.Or(port, defaultPort), 10, 16); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "the port in url must be a number up to 65535")
	}
	if ignored {
		// It is not named, since it may be the rest of a password that was not escaped.
		slog.Warn("url has a parameter that is ignored; only socket and those of TLS are read, and user, password, host and port if url has no other")
	}
	if password != "" {
		address.User = url.UserPassword(user, password)
	} else if user != "" {
		address.User = url.User(user)
	}
	address.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return address, nil
}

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
	if socket := transport.Parameter(address, "socket", "unix_socket"); socket != "" {
		return "unix", socket
	}
	if host := transport.Parameter(address, "host"); strings.HasPrefix(host, "/") {
		return "unix", host
	}
	return "tcp", net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), defaultPort))
}
