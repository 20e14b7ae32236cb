package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificates are the paths of a new authority, and of what it has signed. The
// server's certificate names localhost, and not 127.0.0.1.
type Certificates struct {
	Authority, Server, ServerKey, Client, ClientKey string
}

// NewCertificates makes them where a test's servers can read them.
func NewCertificates(t testing.TB) Certificates {
	t.Helper()
	home := testScratch(t, "certificates")
	var c Certificates
	root := &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}
	var rootKey *ecdsa.PrivateKey
	issue := func(name string, template *x509.Certificate) (certificatePath, keyPath string) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			t.Fatal(err)
		}
		if template == root {
			rootKey = key
		}
		template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour), true
		signed, err := x509.CreateCertificate(rand.Reader, template, root, key.Public(), rootKey)
		if err != nil {
			t.Fatal(err)
		}
		secret, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			t.Fatal(err)
		}
		return home.write(t, name+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
			home.write(t, name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
	}
	c.Authority, _ = issue("authority", root)
	c.Server, c.ServerKey = issue("server", &x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"}})
	c.Client, c.ClientKey = issue("client", &x509.Certificate{Subject: pkix.Name{CommonName: CertifiedUser}})
	return c
}

// CertifiedUser is a superuser of the servers below, who gets in only over TLS and with a
// client certificate. Its password is that of every other user.
const CertifiedUser = "certified"

// NewSecurePostgres is NewPostgres with TLS and CertifiedUser.
func NewSecurePostgres(t testing.TB, c Certificates) *PostgresServer {
	t.Helper()
	rules := testScratch(t, "rules").write(t, "pg_hba.conf", []byte(
		"hostssl all "+CertifiedUser+" all scram-sha-256 clientcert=verify-full\nhost all "+CertifiedUser+" all reject\nhost all all all scram-sha-256\n"))
	s := NewPostgres(t, "ssl = on", "hba_file = '"+rules+"'",
		"ssl_ca_file = '"+c.Authority+"'", "ssl_cert_file = '"+c.Server+"'", "ssl_key_file = '"+c.ServerKey+"'")
	if err := s.administer("postgres", "CREATE ROLE "+CertifiedUser+" LOGIN SUPERUSER PASSWORD '"+s.password+"'"); err != nil {
		t.Fatal(err)
	}
	return s
}

// NewSecureMySQL is NewMySQL with TLS and CertifiedUser.
func NewSecureMySQL(t testing.TB, c Certificates) *MySQLServer {
	t.Helper()
	s := NewMySQL(t, "--ssl-ca="+c.Authority, "--ssl-cert="+c.Server, "--ssl-key="+c.ServerKey)
	s.AdminExec(t, "CREATE USER "+CertifiedUser+" IDENTIFIED BY '"+mysqlPassword+"' REQUIRE X509; GRANT ALL ON *.* TO "+CertifiedUser)
	return s
}

// testScratch is a server's directory that lasts as long as one test.
func testScratch(t testing.TB, name string) *scratch {
	t.Helper()
	home, err := newServerScratch(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(home.remove)
	return home
}

// write makes a file that only the directory's owner can read, as servers ask of a key.
func (s *scratch) write(t testing.TB, name string, content []byte) (path string) {
	t.Helper()
	path = filepath.Join(s.dir, name)
	err := os.WriteFile(path, content, 0o600)
	if err == nil && s.owner != nil {
		err = os.Chown(path, int(s.owner.Uid), int(s.owner.Gid))
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
