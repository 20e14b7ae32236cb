package tests

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"segue/tests/replica"
	"segue/tests/servers"
)

// secured is a server that lets servers.CertifiedUser in only over TLS and with a certificate.
type secured struct {
	servers.Certificates
	open func(testing.TB) *servers.Database
}

func TestSecureConnections(t *testing.T) {
	for kind, start := range map[string]func(*testing.T, servers.Certificates) secured{
		"postgres": func(t *testing.T, c servers.Certificates) secured {
			return secured{c, servers.NewSecurePostgres(t, c).Database}
		},
		"mysql": func(t *testing.T, c servers.Certificates) secured {
			return secured{c, servers.NewSecureMySQL(t, c).Database}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := start(t, servers.NewCertificates(t))
			t.Run("TLS", server.testTLS)
			t.Run("SSH", server.testSSH)
		})
	}
}

// verified returns settings that check the server's name and authority, and send the client's certificate.
func (s secured) verified(t *testing.T) replica.Settings {
	return replica.Settings{
		"host": "localhost", "user": servers.CertifiedUser, "ssl_enable": true, "ssl_certificate_authority": s.Authority,
		"ssl_client_certificate_enable": true, "ssl_client_certificate": textOf(t, s.Client), "ssl_client_private_key": textOf(t, s.ClientKey),
	}
}

func (s secured) testTLS(t *testing.T) {
	db, stranger := s.open(t), servers.NewCertificates(t)
	bare, _, _ := strings.Cut(db.URL, "?")
	good := s.verified(t)
	user := replica.Settings{"host": "localhost", "user": servers.CertifiedUser}
	for _, c := range []connection{
		{"inline text", good, ""},
		{"PipelineWise's names", changed(user, "ssl", "true", "ssl_ca", s.Authority, "ssl_cert", s.Client, "ssl_key", s.ClientKey), ""},
		{"the URL alone", changed(user, "url", bare+"?"+url.Values{
			"sslmode": {"verify-full"}, "sslrootcert": {s.Authority}, "sslcert": {s.Client}, "sslkey": {s.ClientKey},
		}.Encode()), ""},
		{"Meltano's defaults", replica.Settings{
			"ssl_enable": false, "ssl_mode": "verify-full", "ssl_certificate_authority": "~/.postgresql/root.crl",
			"ssl_client_certificate_enable": false, "ssl_client_certificate": "~/.postgresql/postgresql.crt",
			"ssh_tunnel": replica.Settings{"enable": false, "port": 22},
		}, ""},
		{"an authority alone in the URL", replica.Settings{"url": bare + "?sslrootcert=" + stranger.Authority}, "unknown authority"},
		{"PyMySQL's flag", replica.Settings{"url": bare + "?ssl_verify_cert=true"}, "unknown authority"},
		{"Prisma's flag", replica.Settings{"host": "localhost", "url": bare + "?sslaccept=strict"}, "unknown authority"},
		{"a misspelt parameter", replica.Settings{"url": bare + "?sslmod=verify-full"}, `did you mean "sslmode"`},
		{"a mode behind a switch that is off", replica.Settings{"ssl_enable": false, "ssl_mode": "require"}, "Set ssl_enable to true"},
		{"ssl alone verifies", changed(user, "ssl", true), "unknown authority"},
		{"wrong authority", changed(good, "ssl_certificate_authority", stranger.Authority), "unknown authority"},
		{"wrong authority under verify-ca", changed(good, "ssl_mode", "verify-ca", "ssl_certificate_authority", stranger.Authority), "unknown authority"},
		{"wrong name", changed(good, "host", "127.0.0.1"), "connect by a name that the certificate has"},
		{"wrong name under verify-ca", changed(good, "host", "127.0.0.1", "ssl_mode", "verify-ca"), ""},
		{"unverified on request", changed(good, "ssl_mode", "require", "ssl_certificate_authority", nil), ""},
		{"no client certificate", changed(good, "ssl_client_certificate_enable", false), "client certificate"},
		{"another certificate's key", changed(good, "ssl_client_private_key", stranger.ClientKey), "does not match"},
		{"a key that is not PEM", changed(good, "ssl_client_private_key", "c2VjcmV0"), "ssl_client_private_key cannot be read"},
	} {
		c.try(t, db)
	}
}

func (s secured) testSSH(t *testing.T) {
	p := replica.New(t, s.open(t), s.open(t))
	address, err := url.Parse(p.Source.URL)
	if err != nil {
		t.Fatal(err)
	}
	// Only the name is permitted, so a connector that resolved it itself would be refused.
	destination := "localhost:" + address.Port()
	bastion, other := servers.NewSSH(t, destination), servers.NewSSH(t, destination)
	fingerprint := ssh.FingerprintSHA256(bastion.HostKeys[0])
	knownHosts := func(marker string, key ssh.PublicKey) string {
		path := filepath.Join(t.TempDir(), "known_hosts")
		if err := os.WriteFile(path, fmt.Appendf(nil, "%s[127.0.0.1]:%d %s", marker, bastion.Port, ssh.MarshalAuthorizedKey(key)), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	through := func(server *servers.SSHServer, changes ...any) replica.Settings {
		return changed(s.verified(t), "ssh_tunnel", changed(replica.Settings{
			"enable": true, "host": "127.0.0.1", "port": server.Port, "username": server.User,
			"private_key": server.PrivateKey, "host_key": ssh.FingerprintSHA256(server.HostKeys[0]),
		}, changes...))
	}
	for _, c := range []connection{
		{"the second key, whole", through(bastion, "host_key", string(ssh.MarshalAuthorizedKey(bastion.HostKeys[1]))), ""},
		{"the second key, in a file", through(bastion, "host_key", nil, "known_hosts", knownHosts("", bastion.HostKeys[1])), ""},
		{"a passphrase", through(bastion, "private_key", bastion.LockedKey, "private_key_password", bastion.Passphrase), ""},
		{"no passphrase", through(bastion, "private_key", bastion.LockedKey), "ssh_tunnel.private_key_password"},
		{"an unknown host", through(bastion, "host_key", nil), "set ssh_tunnel.host_key to " + fingerprint},
		{"another fingerprint", through(bastion, "host_key", ssh.FingerprintSHA256(other.HostKeys[0])), "has changed: it shows ssh-ed25519 " + fingerprint},
		{"another key in the file", through(bastion, "host_key", nil, "known_hosts", knownHosts("", other.HostKeys[0])), "has changed"},
		{"a revoked key", through(bastion, "host_key", nil, "known_hosts", knownHosts("@revoked ", bastion.HostKeys[0])), "is revoked"},
		{"another user's key", through(bastion, "private_key", other.PrivateKey), "authorized_keys"},
		{"forwarding not allowed", changed(through(bastion), "host", "127.0.0.1"), "PermitOpen"},
		{"TLS still verifies", changed(through(bastion), "ssl_certificate_authority", nil), "unknown authority"},
	} {
		c.try(t, p.Source)
	}

	// The rows fill an SSH window several times over.
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, a text);
		INSERT INTO t WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 200) SELECT id, repeat('x', 30000) FROM n`)
	p.Tap, p.Target = changed(through(bastion), "replication_method", "LOG_BASED"), through(other)
	if p.Destination.Kind == "postgres" {
		// The comparison reads tables that the certified user makes.
		p.Destination.AdminExec(t, "ALTER ROLE "+p.Destination.Name+" SUPERUSER")
	}
	run := p.Start(t, "--follow")
	run.Await(t, func() error { return p.Compare() })
	p.Source.Exec(t, `UPDATE t SET a = 'logged'`)
	run.Await(t, func() error { return p.Compare() })
	bastion.Drop()
	p.Source.Exec(t, `DELETE FROM t WHERE id > 100`)
	run.Await(t, func() error { return p.Compare() })
	run.Terminate(t).MustExit(t, 0, "reconnecting to the source")
}

func TestPostgresWithoutTLSIsRefusedWhenItIsAskedFor(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	connection{"verified", replica.Settings{"ssl_enable": true}, "Turn TLS on at the server"}.try(t, db)
	bare, _, _ := strings.Cut(db.URL, "?")
	connection{"JDBC's flag", replica.Settings{"url": bare + "?requireSSL=true"}, "Turn TLS on at the server"}.try(t, db)
	connection{"preferred", replica.Settings{"ssl_enable": true, "ssl_mode": "prefer"}, ""}.try(t, db)
}

// connection is settings with which a tap and a target connect, or else exit 2 and say refusal.
type connection struct {
	name     string
	settings replica.Settings
	refusal  string
}

func (c connection) try(t *testing.T, db *servers.Database) {
	t.Run(c.name, func(t *testing.T) {
		p := replica.New(t, db, db)
		p.Tap, p.Target = c.settings, c.settings
		tap, target := p.TapCommand(t, "--discover"), p.TargetCommand(t, "state", "show")
		// The developer's own certificates and known hosts stay out of it.
		tap.Env = []string{"HOME=" + t.TempDir()}
		target.Env = tap.Env
		code := 2
		if c.refusal == "" {
			code = 0
		}
		for _, process := range []*replica.Process{replica.Start(t, tap), replica.Start(t, target)} {
			if log := process.Wait(t).MustExit(t, code, c.refusal).Log; strings.Contains(log, "unknown setting") {
				t.Error(log)
			}
		}
	})
}

// changed returns a copy of settings, given names and values in turn. A nil value unsets.
func changed(settings replica.Settings, pairs ...any) replica.Settings {
	settings = maps.Clone(settings)
	for i := 0; i < len(pairs); i += 2 {
		if settings[pairs[i].(string)] = pairs[i+1]; pairs[i+1] == nil {
			delete(settings, pairs[i].(string))
		}
	}
	return settings
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
