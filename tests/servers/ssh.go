package servers

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// SSHServer forwards connections, on a loopback port. It is x/crypto's server in this process:
// OpenSSH's needs system accounts that a test must not make or unlock.
type SSHServer struct {
	Port int
	User string
	// PrivateKey is the user's, as text. LockedKey is the same under Passphrase.
	PrivateKey, LockedKey, Passphrase string
	// HostKeys are an Ed25519 key and an ECDSA one.
	HostKeys []ssh.PublicKey

	config      ssh.ServerConfig
	destination string
	mu          sync.Mutex
	sockets     []net.Conn
}

// NewSSH starts a server that forwards only to one host:port, exactly as it is spelled.
func NewSSH(t testing.TB, destination string) *SSHServer {
	t.Helper()
	s := &SSHServer{User: "tunnel", Passphrase: rand.Text(), destination: destination}
	s.makeKeys(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.Port = listener.Addr().(*net.TCPAddr).Port
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			s.mu.Lock()
			s.sockets = append(s.sockets, socket)
			s.mu.Unlock()
			go s.serve(socket)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		s.Drop()
	})
	return s
}

func (s *SSHServer) makeKeys(t testing.TB) {
	t.Helper()
	text := func(block *pem.Block, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(block))
	}
	signer := func(key any) ssh.Signer {
		signer, err := ssh.NewSignerFromKey(key)
		if err != nil {
			t.Fatal(err)
		}
		return signer
	}
	// The system's source of randomness does not fail.
	_, own, _ := ed25519.GenerateKey(nil)
	_, first, _ := ed25519.GenerateKey(nil)
	second, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	for _, key := range []ssh.Signer{signer(first), signer(second)} {
		s.config.AddHostKey(key)
		s.HostKeys = append(s.HostKeys, key.PublicKey())
	}
	s.PrivateKey, s.LockedKey = text(ssh.MarshalPrivateKey(own, "")), text(ssh.MarshalPrivateKeyWithPassphrase(own, "", []byte(s.Passphrase)))
	authorized := signer(own).PublicKey().Marshal()
	s.config.PublicKeyCallback = func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if client.User() != s.User || !bytes.Equal(key.Marshal(), authorized) {
			return nil, errors.New("not authorized")
		}
		return &ssh.Permissions{}, nil
	}
}

func (s *SSHServer) serve(socket net.Conn) {
	defer socket.Close()
	_, channels, requests, err := ssh.NewServerConn(socket, &s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for asked := range channels {
		go s.forward(asked)
	}
}

// forward reports no error of its own: the client sees each as a refusal or a closed channel.
func (s *SSHServer) forward(asked ssh.NewChannel) {
	var to struct {
		Host   string
		Port   uint32
		Origin []byte `ssh:"rest"`
	}
	if asked.ChannelType() != "direct-tcpip" || ssh.Unmarshal(asked.ExtraData(), &to) != nil || fmt.Sprint(to.Host, ":", to.Port) != s.destination {
		_ = asked.Reject(ssh.Prohibited, "open failed")
		return
	}
	database, err := net.Dial("tcp4", s.destination)
	if err != nil {
		_ = asked.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer database.Close()
	channel, requests, err := asked.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		defer channel.Close()
		_, _ = io.Copy(channel, database)
	}()
	_, _ = io.Copy(database, channel)
}

// Drop cuts every session. New ones are still accepted.
func (s *SSHServer) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.sockets {
		_ = socket.Close() // it may have ended
	}
	s.sockets = nil
}
