package main

import (
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"

	"segue/protocol"
	"segue/taps/internal/capture"
	"segue/taps/internal/sqlscript"
)

func TestAnUnreachableServerIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed := listener.Addr().String()
	_ = listener.Close()
	p := sqlscript.NewPipeline(t, capture.Tap{System: "mssql", Connect: connect}, map[string]any{"url": "sqlserver://u:hunter2@" + closed + "/shop"})
	outcome := p.Command(t)
	if protocol.CodeOf(outcome.Err) != protocol.ExitFailed || !strings.Contains(outcome.Err.Error(), closed) {
		t.Fatalf("got %v", outcome.Err)
	}
	if said := outcome.Log + outcome.Err.Error(); strings.Contains(said, "hunter2") || !strings.Contains(said, untriedWarning) {
		t.Error(said)
	}
}

func addressOf(url string) (address, error) {
	var options capture.Options
	options.URL = url
	return resolveAddress(options)
}

func TestTheHandshakeOffersWhatSQLServer2016SignsWith(t *testing.T) {
	a, err := addressOf("sqlserver://u@localhost/shop")
	if err != nil {
		t.Fatal(err)
	}
	client, server := net.Pipe()
	defer func() { _ = server.Close() }()
	go func() {
		_ = tls.Client(client, a.config.TLSConfig).HandshakeContext(t.Context())
		_ = client.Close()
	}()
	var offered []tls.SignatureScheme
	// With no certificate, the handshake ends after the client's first message.
	_ = tls.Server(server, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offered = hello.SignatureSchemes
		return nil, net.ErrClosed
	}}).HandshakeContext(t.Context())
	if !slices.Contains(offered, tls.PKCS1WithSHA1) {
		t.Errorf("the client offers only %v", offered)
	}
}

func TestAddresses(t *testing.T) {
	for tail, want := range map[string]struct {
		encryption         msdsn.Encryption
		verifies, optional bool
	}{
		"/shop":                                          {msdsn.EncryptionRequired, false, true},
		"/shop?sslmode=disable":                          {msdsn.EncryptionDisabled, false, false},
		"/shop?sslmode=verify-full":                      {msdsn.EncryptionRequired, true, false},
		"?Database=shop&Encrypt=true":                    {msdsn.EncryptionRequired, true, false},
		"/shop?encrypt=true&sslmode=":                    {msdsn.EncryptionRequired, true, false},
		"/shop?TrustServerCertificate=false":             {msdsn.EncryptionRequired, true, false},
		"/shop?encrypt=true&sslmode=prefer":              {msdsn.EncryptionRequired, false, false},
		"/shop?encrypt=strict":                           {msdsn.EncryptionStrict, true, false},
		"/shop?encrypt=true&TrustServerCertificate=true": {msdsn.EncryptionRequired, false, false},
	} {
		a, err := addressOf("sqlserver://u:p%3B%40@localhost" + tail)
		c := a.config
		if err != nil || c.Database != "shop" || c.Password != "p;@" || c.Port != 1433 || c.Encryption != want.encryption ||
			(c.TLSConfig != nil && !c.TLSConfig.InsecureSkipVerify) != want.verifies || a.optionalTLS != want.optional {
			t.Errorf("%s: %+v, %v", tail, a, err)
		}
	}
	for _, tail := range []string{"", "/SQLEXPRESS?database=shop", "/shop?fedauth=x", "/shop?encrypt=maybe",
		"/shop?encrypt=", "/shop?encrypt=true&sslmode=disable", "/shop?encrypt=false&Encrypt=true",
		"/shop?encrypt=true;TrustServerCertificate=false"} {
		if _, err := addressOf("sqlserver://u@localhost" + tail); protocol.CodeOf(err) != protocol.ExitUsage {
			t.Errorf("%q: %v", tail, err)
		}
	}
}
