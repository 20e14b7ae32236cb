package notify

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"path/filepath"
	"strings"
	"testing"

	"segue/runner/internal/pipeline"
)

// letter is what a mail server was told in one connection.
type letter struct {
	login, data string
	encrypted   bool
}

// serveMail adds a server to the pipeline. It offers STARTTLS if it has a certificate, and hangs up as soon as it has a message.
func (w *world) serveMail(mode string, certificate *tls.Config) <-chan letter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = listener.Close() })
	w.pipeline.Notify.SMTP = &pipeline.SMTP{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, User: "etl", Password: "hunter2", TLS: mode,
		From: &mail.Address{Address: "segue@example.com"}, To: []*mail.Address{{Name: "Zoë", Address: "zoe@example.com"}},
	}
	letters := make(chan letter, 10)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if mode == "tls" {
				conn = tls.Server(conn, certificate)
			}
			letters <- converse(conn, certificate)
			_ = conn.Close()
		}
	}()
	return letters
}

func converse(conn net.Conn, certificate *tls.Config) (l letter) {
	text := textproto.NewConn(conn)
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil && l.data == ""; {
		line, err := text.ReadLine()
		if err != nil {
			break
		}
		verb, argument, _ := strings.Cut(line, " ")
		switch reply = "250 ok"; verb {
		case "EHLO":
			if reply = "250-hello\r\n250 AUTH PLAIN"; certificate != nil {
				reply = "250-hello\r\n250-STARTTLS\r\n250 AUTH PLAIN"
			}
		case "STARTTLS":
			_ = text.PrintfLine("220 go on")
			conn = tls.Server(conn, certificate)
			text = textproto.NewConn(conn)
			_, _ = text.ReadLine()
			reply = "250-hello\r\n250 AUTH PLAIN"
		case "AUTH":
			login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(argument, "PLAIN "))
			_, l.encrypted = conn.(*tls.Conn)
			l.login, reply = string(login), "235 welcome"
		case "DATA":
			_ = text.PrintfLine("354 go on")
			data, _ := text.ReadDotBytes()
			l.data = string(data)
		}
	}
	return l
}

// trustedCertificate is for 127.0.0.1. It is the same each time, which matters because a process reads its roots once.
func (w *world) trustedCertificate() *tls.Config {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	path := filepath.Join(w.TempDir(), "root.pem")
	w.write(path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	w.Setenv("SSL_CERT_FILE", path)
	return &tls.Config{Certificates: server.TLS.Certificates}
}

func TestMailKeepsNamesAsText(t *testing.T) {
	for _, mode := range []string{"none", "starttls", "tls"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.migration.Table = "größe\r\nBcc: x@example.com"
			letters := w.serveMail(mode, w.trustedCertificate())
			w.answer(http.StatusBadGateway)
			w.run(nil)
			l := <-letters
			message, err := mail.ReadMessage(strings.NewReader(l.data))
			if err != nil || l.login != "\x00etl\x00hunter2" || l.encrypted != (mode != "none") {
				t.Fatalf("the server got %+v: %v\n%s", l, err, &w.log)
			}
			const name = "größe\uFFFD\uFFFDBcc: x@example.com"
			subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
			body, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
			w.wantIn(subject, "[Segue] shop: a migration window is open for "+name)
			w.wantIn(string(body), name+" has changed")

			w.answer(http.StatusOK)
			w.run(nil, opened)
			if len(letters) > 0 {
				t.Error("the webhook's retry sent the mail again")
			}
		})
	}
}

func TestMailGivesItsPasswordOnlyToAVerifiedServer(t *testing.T) {
	for name, host := range map[string]string{"STARTTLS": "", "certificate": "localhost"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			certificate := w.trustedCertificate()
			if host == "" {
				host, certificate = "127.0.0.1", nil
			}
			letters := w.serveMail("starttls", certificate)
			w.pipeline.Notify.SMTP.Host = host
			w.run(nil, opened)
			w.wantIn(w.log.String(), name)
			if l := <-letters; l != (letter{}) {
				t.Errorf("the server got %+v", l)
			}
		})
	}
}

func TestASilentMailServerIsAbandoned(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, "220 ready\r\n")
			_, _ = conn.Read(make([]byte, 1))
			giveUp()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	address := &mail.Address{Address: "a@example.com"}
	server := &pipeline.SMTP{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, TLS: "none", From: address, To: []*mail.Address{address}}
	if err := (mailer{server}).send(ctx, notice{}); err == nil || !strings.Contains(err.Error(), net.ErrClosed.Error()) {
		t.Errorf("got %v, want the connection closed", err)
	}
}
