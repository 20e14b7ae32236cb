package transport

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"os"
	"slices"
	"strings"

	"segue/protocol"
	"segue/protocol/command"
	"segue/schemas/spelling"
)

// The TLS modes, as libpq names them.
const (
	Disable    = "disable"
	Prefer     = "prefer"
	Require    = "require"
	VerifyCA   = "verify-ca"
	VerifyFull = "verify-full"
)

// modes has other drivers' spellings too, as spelling.Fold gives them.
var modes = map[string]string{
	"disable": Disable, "disabled": Disable, "none": Disable, "false": Disable, "0": Disable, "no": Disable, "off": Disable,
	"allow": Prefer, "prefer": Prefer, "preferred": Prefer,
	"require": Require, "required": Require, "skipverify": Require, "noverify": Require, "trust": Require,
	"verifyca":   VerifyCA,
	"verifyfull": VerifyFull, "verifyidentity": VerifyFull, "true": VerifyFull, "1": VerifyFull, "yes": VerifyFull, "on": VerifyFull,
}

// strengths has the modes from the weakest up.
var strengths = []string{Disable, Prefer, Require, VerifyCA, VerifyFull}

// Satisfies reports whether mode gives all that wanted asks for. "" is weaker than any mode.
func Satisfies(mode, wanted string) bool {
	return slices.Index(strengths, mode) >= slices.Index(strengths, wanted)
}

// Encrypts reports whether a mode rules out a connection in the clear.
func Encrypts(mode string) bool { return Satisfies(mode, Require) }

func stronger(a, b string) string {
	if Satisfies(a, b) {
		return a
	}
	return b
}

// TLS is how connections are encrypted, and what is checked.
type TLS struct {
	Mode string
	// authorities is nil for the system's.
	authorities *x509.CertPool
	certificate *tls.Certificate
}

// SettingsAskForTLS reports whether the settings have a say. Otherwise the URL decides alone.
func SettingsAskForTLS(a command.Access) bool {
	implied := a.SSL == nil && a.SSLMode+a.Authority+a.Certificate+a.PrivateKey != ""
	return switchedOn(a.SSLEnable, implied) || switchedOn(a.SSL, false) || switchedOn(a.CertificateEnable, false) ||
		a.SSLCA+a.SSLCert+a.SSLKey != ""
}

// LoadTLS applies the URL's TLS parameters, which ReadTLSRequest reads with own. Settings
// that ask for TLS override them one by one, and make verify-full the default.
func LoadTLS(a command.Access, address *url.URL, own ...string) (*TLS, error) {
	asked, err := ReadTLSRequest(address, own...)
	if err != nil {
		return nil, err
	}
	if err := CheckSwitches(a); err != nil {
		return nil, err
	}
	mode := cmp.Or(asked.Mode, Prefer)
	authority, certificate, key := material{"sslrootcert", asked.Authority}, material{"sslcert", asked.Certificate}, material{"sslkey", asked.Key}
	if SettingsAskForTLS(a) {
		if mode, err = modeOfSettings(a, asked); err != nil {
			return nil, err
		}
		authority = firstGiven(material{"ssl_ca", a.SSLCA}, material{"ssl_certificate_authority", unlessInjected(a.Authority)}, authority)
		if switchedOn(a.CertificateEnable, true) {
			certificate = firstGiven(material{"ssl_client_certificate", a.Certificate}, certificate)
			key = firstGiven(material{"ssl_client_private_key", a.PrivateKey}, key)
		}
		certificate, key = firstGiven(material{"ssl_cert", a.SSLCert}, certificate), firstGiven(material{"ssl_key", a.SSLKey}, key)
	}
	t := &TLS{Mode: mode}
	if mode == Disable {
		return t, nil
	}
	if err := t.trust(authority); err != nil {
		return nil, err
	}
	if certificate.value+key.value != "" || switchedOn(a.CertificateEnable, false) {
		if t.certificate, err = loadPair(certificate, key); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// CheckSwitches refuses a setting that asks for TLS while ssl_enable or ssl turns it off.
// The defaults that Meltano fills in beside that switch ask for nothing.
func CheckSwitches(a command.Access) error {
	if SettingsAskForTLS(a) {
		return nil
	}
	var unused string
	switch mode := modes[spelling.Fold(a.SSLMode)]; {
	case a.SSLMode != "" && a.SSLMode != VerifyFull && mode != Disable && mode != Prefer:
		unused = "ssl_mode"
	case a.Authority != "" && !strings.HasPrefix(a.Authority, injectedAuthority):
		unused = "ssl_certificate_authority"
	default:
		return nil
	}
	off := "ssl"
	if a.SSLEnable != nil {
		off = "ssl_enable"
	}
	return protocol.Errorf(protocol.ExitUsage, "%s asks for TLS, but %s is false", unused, off).
		WithRemedy("Set %s to true, or remove %s.", off, unused)
}

// modeOfSettings lets ssl_mode change what is checked, but not undo the encryption that is asked for elsewhere.
func modeOfSettings(a command.Access, asked TLSRequest) (string, error) {
	mode, known := modes[spelling.Fold(a.SSLMode)]
	switch {
	case a.SSLMode == "" && Encrypts(asked.Stated):
		return asked.Mode, nil
	case a.SSLMode == "":
		return VerifyFull, nil
	case !known:
		return "", protocol.Errorf(protocol.ExitUsage, "ssl_mode is %q, and must be disable, prefer, require, verify-ca or verify-full", a.SSLMode)
	case !Encrypts(mode) && Encrypts(asked.Mode):
		return "", protocol.Errorf(protocol.ExitUsage, "url asks for TLS, but ssl_mode is %s", mode).WithRemedy("Remove one of them.")
	case mode == Disable && (switchedOn(a.SSLEnable, false) || switchedOn(a.SSL, false)):
		return "", protocol.Errorf(protocol.ExitUsage, "ssl_enable (or ssl) asks for TLS, but ssl_mode is disable").WithRemedy("Remove one of them.")
	}
	return mode, nil
}

// injectedAuthority starts the default that Meltano fills in.
const injectedAuthority = "~/.postgresql/root."

// unlessInjected drops the default authority that Meltano fills in, unless there is such a file.
func unlessInjected(authority string) string {
	if strings.HasPrefix(authority, injectedAuthority) {
		if _, err := os.Stat(expandHome(authority)); err != nil {
			return ""
		}
	}
	return authority
}

// trust takes the naming of an authority as a wish to have it checked, as libpq and MySQL's client do.
func (t *TLS) trust(authority material) error {
	switch {
	case authority.value == "":
		return nil
	case authority.value == "system":
		// Anyone can get a public authority's certificate for a name of their own.
		t.Mode = VerifyFull
		return nil
	case t.Mode != VerifyFull:
		t.Mode = VerifyCA
	}
	text, err := authority.read()
	if err != nil {
		return err
	}
	if t.authorities = x509.NewCertPool(); !t.authorities.AppendCertsFromPEM(text) {
		return protocol.Errorf(protocol.ExitUsage, "%s holds no PEM certificate", authority.setting)
	}
	return nil
}

func loadPair(certificate, key material) (*tls.Certificate, error) {
	if certificate.value == "" || key.value == "" {
		return nil, protocol.Errorf(protocol.ExitUsage, "a client certificate needs both the certificate and its key").
			WithRemedy("Set ssl_client_certificate and ssl_client_private_key (in url, sslcert and sslkey).")
	}
	certificateText, err := certificate.read()
	if err != nil {
		return nil, err
	}
	keyText, err := key.read()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificateText, keyText)
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "%s and %s: %w", certificate.setting, key.setting, err).
			WithRemedy("Give a PEM certificate, and its own key with no passphrase.")
	}
	return &pair, nil
}

// Config returns the configuration for a server of that name, or nil under Disable.
func (t *TLS) Config(host string) *tls.Config {
	if t.Mode == Disable {
		return nil
	}
	config := &tls.Config{ServerName: cmp.Or(host, "localhost"), RootCAs: t.authorities, InsecureSkipVerify: t.Mode != VerifyFull}
	if t.Mode == VerifyCA {
		config.VerifyConnection = t.verifyChain
	}
	if t.certificate != nil {
		// Given a list, crypto/tls would silently withhold a certificate whose authority the server does not name.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return t.certificate, nil }
	}
	return config
}

// verifyChain accepts any host name, since the certificates that MySQL makes for itself name none.
func (t *TLS) verifyChain(state tls.ConnectionState) error {
	options := x509.VerifyOptions{Roots: t.authorities, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := state.PeerCertificates[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}
