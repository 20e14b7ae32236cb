package main

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"segue/protocol"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
)

const defaultPort = "1433"

// address is where the database is, and how to talk to it.
type address struct {
	config   msdsn.Config
	hostPort string
	// optionalTLS is set if a server with no encryption will do.
	optionalTLS bool
}

// resolveAddress takes the database from the URL's path, as every tap does, or from the parameter that the driver's URLs have.
func resolveAddress(options capture.Options) (address, error) {
	location, err := options.Resolve("sqlserver")
	if err != nil {
		return address{}, err
	}
	given, err := readParameters(location)
	if err != nil {
		return address{}, err
	}
	path := strings.TrimPrefix(location.Path, "/")
	database := cmp.Or(options.Database, given["database"], path)
	switch {
	case database == "":
		return address{}, protocol.Errorf(protocol.ExitUsage, "the settings name no database").
			WithRemedy("Write url as sqlserver://USER@HOST:PORT/DATABASE, or set database.")
	case path != "" && path != database && location.Port() == "":
		return address{}, protocol.Errorf(protocol.ExitUsage, "url names an instance, whose port is not looked up").
			WithRemedy("Write url as sqlserver://USER@HOST:PORT/DATABASE, with the instance's TCP port.")
	}
	mode, err := modeOf(given)
	if err != nil {
		return address{}, err
	}
	if mode != "" {
		// As with tls, an sslmode beside it may change what is checked, but cannot turn encryption off.
		location.RawQuery += "&tls=" + mode
	}
	security, err := transport.LoadTLS(options.Access, location, "encrypt", "TrustServerCertificate")
	if err != nil {
		return address{}, err
	}

	host := cmp.Or(location.Hostname(), "localhost")
	a := address{hostPort: net.JoinHostPort(host, cmp.Or(location.Port(), defaultPort)), optionalTLS: security.Mode == transport.Prefer}
	// The driver's errors may quote what it parses, so the password is set afterwards.
	if a.config, err = msdsn.Parse((&url.URL{Scheme: "sqlserver", Host: a.hostPort}).String()); err != nil {
		return address{}, protocol.Errorf(protocol.ExitUsage, "url: %w", err).WithRemedy("Check the host and the port.")
	}
	a.config.User, a.config.Database, a.config.AppName = location.User.Username(), database, "segue"
	a.config.Password, _ = location.User.Password()
	a.config.TLSConfig, a.config.TrustServerCertificate = security.Config(host), security.Mode != transport.VerifyFull
	switch {
	case security.Mode == transport.Disable:
		a.config.Encryption = msdsn.EncryptionDisabled
	case strings.EqualFold(given["encrypt"], "strict"):
		a.config.Encryption, a.config.TLSConfig.DynamicRecordSizingDisabled = msdsn.EncryptionStrict, true
	default:
		a.config.Encryption = msdsn.EncryptionRequired
	}
	return a, nil
}

// readParameters refuses what would otherwise be ignored. The driver's own names are not case-sensitive.
func readParameters(location *url.URL) (map[string]string, error) {
	query, err := transport.Parameters(location)
	if err != nil {
		return nil, err
	}
	given := map[string]string{}
	for name, values := range query {
		switch folded := strings.ToLower(name); {
		case folded == "database", folded == "encrypt", folded == "trustservercertificate":
			if _, repeated := given[folded]; repeated || len(values) > 1 {
				return nil, protocol.Errorf(protocol.ExitUsage, "url has the parameter %s twice", folded).WithRemedy("Remove one.")
			}
			given[folded] = values[0]
		case !transport.IsTLSParameter(name):
			return nil, protocol.Errorf(protocol.ExitUsage, "url has a parameter that is not supported").
				WithRemedy("Keep only database, sslmode, sslrootcert, sslcert, sslkey, encrypt and TrustServerCertificate.")
		}
	}
	return given, nil
}

// modeOf translates the driver's TLS parameters. It returns "" if they ask for nothing.
func modeOf(given map[string]string) (string, error) {
	encrypt, stated := given["encrypt"]
	if _, mentionsTrust := given["trustservercertificate"]; !stated && !mentionsTrust {
		return "", nil
	} else if !stated {
		encrypt = "true" // the default of Microsoft's own drivers
	}
	switch strings.ToLower(encrypt) {
	case "false", "no", "0", "optional":
		return "", nil
	case "disable":
		return transport.Disable, nil
	case "strict":
		return transport.VerifyFull, nil
	case "true", "yes", "1", "mandatory":
		if trust := strings.ToLower(given["trustservercertificate"]); trust == "true" || trust == "yes" || trust == "1" {
			return transport.Require, nil
		}
		return transport.VerifyFull, nil
	}
	return "", protocol.Errorf(protocol.ExitUsage, "encrypt in url must be true, false, strict or disable")
}
