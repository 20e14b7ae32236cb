package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"segue/protocol"
	"segue/protocol/command"
)

const (
	probePause = 15 * time.Second
	// probeLimit is generous, because an answer queues behind the rows in flight.
	probeLimit = time.Minute
	// drainLimit is how long closed connections get to pass on their goodbyes.
	drainLimit = time.Second
)

// tunnel carries all of a connector's connections over one SSH session, and opens another when that is lost.
type tunnel struct {
	address string
	config  ssh.ClientConfig

	mu     sync.Mutex
	client *ssh.Client
	closed bool
	// sending counts the connections that may still have bytes for the database.
	sending sync.WaitGroup
}

func newTunnel(settings command.Tunnel) (*tunnel, error) {
	if settings.Host == "" || settings.Username == "" || settings.PrivateKey == "" {
		return nil, protocol.Errorf(protocol.ExitUsage, "ssh_tunnel needs host, username and private_key")
	}
	signer, err := loadSigner(settings)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(strings.Trim(settings.Host, "[]"), strconv.Itoa(cmp.Or(settings.Port, 22)))
	keys, err := loadHostKeys(settings, address)
	if err != nil {
		return nil, err
	}
	return &tunnel{address: address, config: ssh.ClientConfig{
		User: settings.Username, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: keys.check, HostKeyAlgorithms: keys.algorithms(),
	}}, nil
}

func loadSigner(settings command.Tunnel) (ssh.Signer, error) {
	text, err := material{"ssh_tunnel.private_key", settings.PrivateKey}.read()
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	remedy := "Give a private key in OpenSSH's format or PEM."
	if locked := (*ssh.PassphraseMissingError)(nil); errors.As(err, &locked) {
		remedy = "Give the key's passphrase in ssh_tunnel.private_key_password."
		if settings.PrivateKeyPassword != "" {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(settings.PrivateKeyPassword))
		}
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "ssh_tunnel.private_key: %w", err).WithRemedy("%s", remedy)
	}
	return signer, nil
}

func (t *tunnel) dial(ctx context.Context, network, address string) (net.Conn, error) {
	// A session may have died unnoticed, so a failure earns one fresh session.
	for retried := false; ; retried = true {
		client, err := t.session(ctx)
		if err != nil {
			return nil, err
		}
		channel, err := client.DialContext(ctx, network, address)
		if err == nil {
			return t.adopt(channel, farAddress{network, address})
		}
		if refused := (*ssh.OpenChannelError)(nil); errors.As(err, &refused) {
			return nil, t.explainRefusal(refused, address)
		}
		if retried || ctx.Err() != nil {
			return nil, fmt.Errorf("reaching %s through SSH server %s: %w", address, t.address, err)
		}
		t.discard(client)
	}
}

func (t *tunnel) explainRefusal(refused *ssh.OpenChannelError, address string) error {
	if refused.Reason == ssh.Prohibited {
		return protocol.Errorf(protocol.ExitUsage, "SSH server %s does not allow forwarding to %s", t.address, address).
			WithRemedy("Check AllowTcpForwarding and PermitOpen in its sshd_config, and the key's options in authorized_keys.")
	}
	return protocol.Errorf(protocol.ExitFailed, "SSH server %s cannot reach %s: %s", t.address, address, refused.Message).
		WithRemedy("Check that the database is up. Its host and port must be those that the SSH server would use.")
}

func (t *tunnel) adopt(channel net.Conn, far farAddress) (net.Conn, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, net.ErrClosed
	}
	return bridge(channel, far, &t.sending)
}

// session returns the SSH session, which it opens if there is none.
func (t *tunnel) session(ctx context.Context) (*ssh.Client, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, net.ErrClosed
	}
	if t.client != nil {
		return t.client, nil
	}
	client, err := t.logIn(ctx)
	var explained *protocol.Error
	switch {
	case err == nil:
		t.client = client
		go t.watch(client)
		return client, nil
	case errors.As(err, &explained):
		return nil, explained
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, protocol.Errorf(protocol.ExitUsage, "SSH server %s does not accept the key for user %s", t.address, t.config.User).
			WithRemedy("Check ssh_tunnel.username, and add the public half of ssh_tunnel.private_key to that user's authorized_keys.")
	default:
		return nil, protocol.Errorf(protocol.ExitFailed, "connecting to SSH server %s: %w", t.address, err).
			WithRemedy("Check ssh_tunnel.host and ssh_tunnel.port, and that the server can be reached from here.")
	}
}

func (t *tunnel) logIn(ctx context.Context) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := direct.DialContext(ctx, "tcp", t.address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, channels, requests, err := ssh.NewClientConn(socket, t.address, &t.config)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(conn, channels, requests), nil
}

// watch keeps a quiet session open, and ends one whose server no longer answers, which fails its connections.
func (t *tunnel) watch(client *ssh.Client) {
	defer t.discard(client)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = client.Wait() // its connections report the loss
	}()
	for {
		select {
		case <-ended:
			return
		case <-time.After(probePause):
		}
		silence := time.AfterFunc(probeLimit, func() { _ = client.Close() })
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		if silence.Stop(); err != nil {
			return
		}
	}
}

func (t *tunnel) discard(client *ssh.Client) {
	_ = client.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.client == client {
		t.client = nil
	}
}

func (t *tunnel) close() {
	t.mu.Lock()
	client := t.client
	t.closed = true
	t.mu.Unlock()
	if client == nil {
		return
	}
	drained := make(chan struct{})
	go func() {
		t.sending.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainLimit):
	}
	t.discard(client)
}
