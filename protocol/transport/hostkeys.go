package transport

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"segue/protocol"
	"segue/protocol/command"
)

const defaultKnownHosts = "~/.ssh/known_hosts"

// hostKeys are the keys that an SSH server may have. With none, every server is refused.
type hostKeys struct {
	// origin names where they came from.
	origin       string
	fingerprints []string
	// types are those of the keys that were given whole.
	types []string
	// file, if not nil, is a known_hosts file. It has the last word, since it can revoke a key.
	file ssh.HostKeyCallback
}

func loadHostKeys(settings command.Tunnel, address string) (*hostKeys, error) {
	if strings.TrimSpace(settings.HostKey) != "" {
		return parseHostKeys(settings.HostKey)
	}
	keys := &hostKeys{origin: cmp.Or(settings.KnownHosts, defaultKnownHosts)}
	file, err := knownhosts.New(expandHome(keys.origin))
	if settings.KnownHosts == "" && errors.Is(err, fs.ErrNotExist) {
		return keys, nil
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "ssh_tunnel.known_hosts: %w", err).
			WithRemedy("Give the path of a known_hosts file, or set ssh_tunnel.host_key.")
	}
	keys.file = file
	// The library lists a host's keys only when it refuses another.
	nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil, err
	}
	if listing := (*knownhosts.KeyError)(nil); errors.As(file(address, &net.TCPAddr{}, nobody), &listing) {
		for _, known := range listing.Want {
			keys.add(known.Key)
		}
	}
	return keys, nil
}

// parseHostKeys takes lines that are fingerprints, public keys, or the output of ssh-keyscan.
func parseHostKeys(text string) (*hostKeys, error) {
	keys := &hostKeys{origin: "ssh_tunnel.host_key"}
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "SHA256:"):
			keys.fingerprints = append(keys.fingerprints, strings.TrimRight(line, "="))
		default:
			key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
			if err != nil {
				return nil, protocol.Errorf(protocol.ExitUsage, "ssh_tunnel.host_key is neither a public key nor a fingerprint").
					WithRemedy("Write it as ssh-ed25519 AAAA... or as SHA256:...")
			}
			keys.add(key)
		}
	}
	return keys, nil
}

func (h *hostKeys) add(key ssh.PublicKey) {
	h.fingerprints, h.types = append(h.fingerprints, ssh.FingerprintSHA256(key)), append(h.types, key.Type())
}

// algorithms puts the known types first: a server has several keys, and shows only the one that is asked for.
func (h *hostKeys) algorithms() []string {
	var known, others []string
	for _, algorithm := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	} {
		if slices.Contains(h.types, algorithm) || strings.HasPrefix(algorithm, "rsa-") && slices.Contains(h.types, ssh.KeyAlgoRSA) {
			known = append(known, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	return append(known, others...)
}

func (h *hostKeys) check(address string, remote net.Addr, key ssh.PublicKey) error {
	fingerprint := ssh.FingerprintSHA256(key)
	trusted := slices.Contains(h.fingerprints, fingerprint)
	if h.file != nil {
		err := h.file(address, remote, key)
		if revoked := (*knownhosts.RevokedError)(nil); errors.As(err, &revoked) {
			return protocol.Errorf(protocol.ExitUsage, "the host key of SSH server %s, %s %s, is revoked in %s", address, key.Type(), fingerprint, h.origin).
				WithRemedy("Have the server's administrator replace it.")
		}
		trusted = err == nil
	}
	switch {
	case trusted:
		return nil
	case len(h.fingerprints) == 0:
		return protocol.Errorf(protocol.ExitUsage, "the host key of SSH server %s is unknown: it shows %s %s", address, key.Type(), fingerprint).
			WithRemedy("Compare that with what ssh-keygen -lf prints on the server for its key in /etc/ssh. If they agree, set ssh_tunnel.host_key to %s.", fingerprint)
	default:
		return protocol.Errorf(protocol.ExitUsage, "the host key of SSH server %s has changed: it shows %s %s, and %s has %s",
			address, key.Type(), fingerprint, h.origin, strings.Join(h.fingerprints, ", ")).
			WithRemedy("Someone may be intercepting the connection. If the server's administrator confirms the new key, put it in %s.", h.origin)
	}
}
