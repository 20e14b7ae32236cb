package transport_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"segue/protocol"
	"segue/protocol/command"
	"segue/protocol/pgurl"
	"segue/protocol/transport"
)

func TestTLSIsReadInEveryDriversSpellingOrRefused(t *testing.T) {
	for tail, want := range map[string]string{
		"?charset=utf8&sql_mode=ANSI&password=a;ssl=b": "",
		"?sslmode=prefer": "prefer",
		"?useSSL=false&trustServerCertificate=true": "",
		"?ssl=false":                                  "disable",
		"?sslmode=disable&sslrootcert=ca.pem":         "disable",
		"?requireSSL=true":                            "require",
		"?sslmode=prefer&requiressl=1":                "require",
		"?useSSL=true&verifyServerCertificate=false":  "require",
		"?ssl=true&sslmode=require":                   "require",
		"?sslmode=no-verify&sslcert=&sslkey=":         "require",
		"?tls=skip-verify":                            "require",
		"?tlsInsecure=true":                           "require",
		"?sslaccept=accept_invalid_certs":             "require",
		"?sslcert=c.pem&sslkey=k.pem":                 "require",
		"?sslrootcert=ca.pem":                         "verify-ca",
		"?sslmode=prefer&sslCa=ca.pem":                "verify-ca",
		"?ssl_verify_cert=True":                       "verify-ca",
		"?useSSL=true&verifyServerCertificate=true":   "verify-ca",
		"?sslMode=VERIFY_IDENTITY":                    "verify-full",
		"?SSL+Mode=VerifyFull":                        "verify-full",
		"?ssl_ca=ca.pem&ssl_verify_identity=1":        "verify-full",
		"?sslaccept=strict":                           "verify-full",
		"?useSSL=true&trustServerCertificate=false":   "verify-full",
		"?sslmode=verify-full&sslmode=require":        "verify-full",
		"?sslmod=require":                             `did you mean "sslmode"`,
		"?tlss=true":                                  `did you mean "tls"`,
		"?requierSSL=true":                            `did you mean "requireSSL"`,
		"?sslmode=requier":                            "a value that it knows",
		`?ssl={"rejectUnauthorized":true}`:            "a value that it knows",
		"?sslrootcert=a.pem&ssl-ca=b.pem":             "given once",
		"?sslmode=":                                   "is empty",
		"?sslmode=require&sslrootcert=":               "is empty",
		"?sslmode=disable&requireSSL=true":            "Remove one",
		"?trustCertificateKeyStoreUrl=file:store.jks": "cannot be applied",
		"?sslidentity=client.p12":                     "cannot be applied",
		"?gssencmode=require":                         "cannot be applied",
		"?charset=utf8?sslmode=require":               "wrong separator",
		"&sslmode=require":                            "wrong separator",
	} {
		address, err := url.Parse("mysql://h/d" + tail)
		if err != nil {
			t.Fatal(err)
		}
		asked, err := transport.ReadTLSRequest(address)
		if err == nil && asked.Mode != want ||
			err != nil && (!strings.Contains(want, " ") || protocol.CodeOf(err) != protocol.ExitUsage || !strings.Contains(describe(err), want)) {
			t.Errorf("%s: got %q, %v; want %s", tail, asked.Mode, err, want)
		}
	}
}

func describe(err error) string {
	if explained, ok := errors.AsType[*protocol.Error](err); ok {
		return err.Error() + " " + explained.Remedy
	}
	return err.Error()
}

func TestASettingThatAsksForTLSIsNotOverruledInSilence(t *testing.T) {
	on, off := new(true), new(false)
	for _, c := range []struct {
		access      command.Access
		query, want string
	}{
		{command.Access{SSLEnable: off, SSLMode: "verify-full", Authority: "~/.postgresql/root.crl"}, "", "prefer"},
		{command.Access{SSLEnable: off, SSLMode: "prefer"}, "sslmode=require", "require"},
		{command.Access{SSLEnable: on}, "tls=skip-verify", "require"},
		{command.Access{SSLEnable: on}, "useSSL=true", "verify-full"},
		{command.Access{SSLMode: "verify-ca"}, "sslmode=verify-full", "verify-ca"},
		{command.Access{SSLEnable: off, SSLMode: "require"}, "", "ssl_mode asks for TLS, but ssl_enable is false"},
		{command.Access{SSL: off, Authority: "ca.pem"}, "", "ssl_certificate_authority asks for TLS, but ssl is false"},
		{command.Access{SSLEnable: on, SSLMode: "disable"}, "", "ssl_enable (or ssl) asks for TLS, but ssl_mode is disable"},
		{command.Access{SSLMode: "prefer"}, "sslmode=require", "url asks for TLS, but ssl_mode is prefer"},
	} {
		loaded, err := transport.LoadTLS(c.access, &url.URL{RawQuery: c.query})
		if err == nil && loaded.Mode != c.want || err != nil && err.Error() != c.want {
			t.Errorf("%+v, %s: got %+v, %v; want %s", c.access, c.query, loaded, err, c.want)
		}
	}
}

func TestPostgresURLAndVariablesGiveTheStrongerMode(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, c := range []struct {
		variable, query    string
		encrypts, verifies bool
	}{
		{"", "", false, false},
		{"", "ssl=true", true, false},
		{"", "sslaccept=strict&sslsni=0", true, true},
		{"disable", "requireSSL=true", true, false},
		{"verify-full", "requireSSL=true", true, true},
	} {
		t.Setenv("PGSSLMODE", c.variable)
		pooled, route, err := pgurl.Configure(command.Endpoint{URL: "postgres://h/d?" + c.query})
		if err != nil {
			t.Fatal(err)
		}
		route.Close()
		got := pooled.ConnConfig
		if encrypts := got.TLSConfig != nil && len(got.Fallbacks) == 0; encrypts != c.encrypts || got.TLSConfig.InsecureSkipVerify == c.verifies {
			t.Errorf("%+v: got %+v", c, got.TLSConfig)
		}
	}
}

// FuzzTLSRequest puts text beside a demand for verification, which must then hold or be refused, with none of the text shown.
func FuzzTLSRequest(f *testing.F) {
	for _, seed := range []string{"", "sslmode=disable", "tls=false&tlsInsecure=1", "a=b;sslZq7=%", "ssl=Zq7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, query := range []string{text + "&sslmode=verify-full", "sslaccept=strict&" + text} {
			asked, err := transport.ReadTLSRequest(&url.URL{RawQuery: query})
			if err == nil && asked.Mode != transport.VerifyFull || err != nil && strings.Contains(describe(err), "Zq7") {
				t.Errorf("%s reads as %+v, %v", query, asked, err)
			}
		}
	})
}
