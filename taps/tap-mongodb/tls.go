package main

import (
	"cmp"
	"net/url"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/transport"
)

var (
	// driverOnlyTLS are the TLS parameters that the driver reads and package transport does not.
	driverOnlyTLS = []string{
		"tlsCertificateKeyFile", "sslClientCertificateKeyFile", "tlsCertificateKeyFilePassword", "sslClientCertificateKeyPassword",
		"tlsDisableCertificateRevocationCheck", "tlsDisableOCSPEndpointCheck",
	}
	// standardTLS are all those of MongoDB's own URLs.
	standardTLS = slices.Concat(driverOnlyTLS, []string{
		"tls", "ssl", "tlsCAFile", "sslCertificateAuthorityFile", "tlsCertificateFile", "tlsPrivateKeyFile",
		"tlsInsecure", "sslInsecure", "tlsAllowInvalidCertificates", "tlsAllowInvalidHostnames",
	})
)

// applyTLS keeps what the driver made of MongoDB's own parameters, unless settings or another driver's parameters have a say.
func applyTLS(client *options.ClientOptions, access command.Access, address *url.URL) error {
	if err := transport.CheckSwitches(access); err != nil {
		return err
	}
	foreign, err := transport.ReadTLSRequest(address, standardTLS...)
	if err != nil {
		return err
	}
	all, err := transport.ReadTLSRequest(address, driverOnlyTLS...)
	if err != nil {
		return err
	}
	// The driver stays in the clear if tlsInsecure is alone, or if tls=false follows tls=true.
	driverSuffices := client.TLSConfig != nil || !transport.Encrypts(all.Mode)
	if foreign == (transport.TLSRequest{}) && !transport.SettingsAskForTLS(access) && driverSuffices {
		return nil
	}
	query := address.Query()
	if pair := transport.Parameter(address, "tlsCertificateKeyFile", "sslClientCertificateKeyFile"); pair != "" {
		query.Set("sslcert", cmp.Or(all.Certificate, pair))
		query.Set("sslkey", cmp.Or(all.Key, pair))
	}
	if client.TLSConfig != nil && !client.TLSConfig.InsecureSkipVerify && all.Stated == "" {
		query.Add("tls", "true") // What the driver would verify, as under mongodb+srv, stays verified.
	}
	loaded, err := transport.LoadTLS(access, &url.URL{RawQuery: query.Encode()}, driverOnlyTLS...)
	if err != nil {
		return err
	}
	if loaded.Mode == transport.Prefer {
		return protocol.Errorf(protocol.ExitUsage, "a MongoDB server cannot be asked whether it has TLS").
			WithRemedy("Set ssl_mode (in url, sslmode) to disable, require, verify-ca or verify-full.")
	}
	if client.TLSConfig = loaded.Config(""); client.TLSConfig != nil {
		client.TLSConfig.ServerName = "" // The driver fills in each member's.
	}
	return nil
}
