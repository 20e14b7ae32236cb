package transport

import (
	"regexp"
	"slices"
	"strings"

	"segue/schemas/spelling"
)

// effect records what one URL parameter asks for, and reports whether it can read the value.
type effect func(r *tlsReading, value string) bool

// tlsParameter is one driver's name for a TLS parameter. Case, dashes and underscores do not matter.
type tlsParameter struct {
	name   string
	effect effect
}

var tlsParameters = []tlsParameter{
	// libpq, and with a dash or an underscore MySQL's client and PyMySQL.
	{"sslmode", statesMode},
	{"sslrootcert", namesAuthority},
	{"ssl-ca", namesAuthority},
	{"sslcert", namesCertificate},
	{"sslkey", namesKey},
	{"sslcompression", asksNothing},
	{"ssl-verify-server-cert", demands(VerifyFull)},
	{"ssl_verify_cert", demands(VerifyCA)},
	{"ssl_verify_identity", demands(VerifyFull)},
	{"ssl_check_hostname", demands(VerifyFull)},
	{"ssl_disabled", asksNothing},
	// The Go and Node drivers, and MongoDB's.
	{"ssl", switchesTLS},
	{"tls", switchesTLS},
	{"rejectUnauthorized", demands(VerifyFull)},
	{"sslValidate", demands(VerifyFull)},
	{"tlsCAFile", namesAuthority},
	{"sslCertificateAuthorityFile", namesAuthority},
	{"tlsCertificateFile", namesCertificate},
	{"tlsPrivateKeyFile", namesKey},
	{"tlsInsecure", waivesChecks},
	{"sslInsecure", waivesChecks},
	{"tlsAllowInvalidCertificates", waivesChecks},
	{"tlsAllowInvalidHostnames", waivesChecks},
	// JDBC.
	{"useSSL", usesSSL},
	{"requireSSL", demands(Require)},
	{"verifyServerCertificate", demands(VerifyCA)},
	{"trustServerCertificate", waivesChecks},
	{"serverSslCert", namesAuthority},
	// Prisma.
	{"sslaccept", acceptsCertificates},
}

// securingName matches the folded name of a parameter that is about encryption, whoever's it is.
var securingName = regexp.MustCompile(`ssl|tls|cert|encrypt|secure|verif|truststore|keystore|gssenc|channelbind|requireauth|^ca(file|path)?$`)

func findTLSParameter(name string) (tlsParameter, bool) {
	i := slices.IndexFunc(tlsParameters, func(p tlsParameter) bool { return spelling.Fold(p.name) == spelling.Fold(name) })
	if i < 0 {
		return tlsParameter{}, false
	}
	return tlsParameters[i], true
}

// IsTLSParameter reports whether ReadTLSRequest reads a parameter.
func IsTLSParameter(name string) bool {
	_, found := findTLSParameter(name)
	return found
}

// nearestTLSParameter returns the TLS parameter that an unknown name is a slip for.
func nearestTLSParameter(name string) (string, bool) {
	// MySQL's sql_mode is one letter from sslmode.
	known := []string{"sql_mode"}
	for _, p := range tlsParameters {
		known = append(known, p.name)
	}
	nearest, found := spelling.Nearest(name, known)
	return nearest, found && nearest != known[0]
}

// statesMode is the effect of sslmode.
func statesMode(r *tlsReading, value string) bool {
	mode, known := modes[spelling.Fold(value)]
	r.disabled = r.disabled || mode == Disable
	r.Stated = stronger(r.Stated, mode)
	return known
}

// switchesTLS is the effect of a parameter that turns TLS on or off, and leaves the checks to sslmode if there is one.
func switchesTLS(r *tlsReading, value string) bool {
	mode, known := modes[spelling.Fold(value)]
	if r.switched = stronger(r.switched, mode); Encrypts(mode) {
		r.least = stronger(r.least, Require)
	}
	return known
}

// demands returns the effect of a flag that asks for at least the mode while it is true.
func demands(mode string) effect {
	return func(r *tlsReading, value string) bool {
		on, known := readFlag(value)
		if on {
			r.least = stronger(r.least, mode)
		}
		return known
	}
}

// usesSSL is the effect of JDBC's switch. When it is false, the server is still free to offer TLS.
func usesSSL(r *tlsReading, value string) bool {
	on, _ := readFlag(value)
	r.declined = r.declined || !on
	return demands(Require)(r, value)
}

// waivesChecks is the effect of a flag that accepts any certificate while it is true.
// That presumes encryption, and never weakens what another parameter asks for.
func waivesChecks(r *tlsReading, value string) bool {
	on, known := readFlag(value)
	r.presumed = r.presumed || on
	r.checksIfEncrypted = r.checksIfEncrypted || !on
	return known
}

func asksNothing(*tlsReading, string) bool { return true }

func acceptsCertificates(r *tlsReading, value string) bool {
	mode, known := map[string]string{"strict": VerifyFull, "acceptinvalidcerts": Require}[spelling.Fold(value)]
	r.least = stronger(r.least, mode)
	return known
}

func namesAuthority(r *tlsReading, path string) bool { return setOnce(&r.Authority, path) }

func namesCertificate(r *tlsReading, path string) bool { return setOnce(&r.Certificate, path) }

func namesKey(r *tlsReading, path string) bool { return setOnce(&r.Key, path) }

// setOnce reports false if another parameter has named a different file, since both cannot be applied.
func setOnce(field *string, path string) bool {
	earlier := *field
	*field = path
	return earlier == "" || earlier == path
}

func readFlag(value string) (on, known bool) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "1", "yes", "on":
		return true, true
	case "false", "0", "no", "off":
		return false, true
	}
	return false, false
}
