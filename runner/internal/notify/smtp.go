package notify

import (
	"context"
	"crypto/tls"
	"net"
	"strconv"

	"github.com/mattn/go-runewidth"
	"github.com/wneessen/go-mail"

	"segue/runner/internal/pipeline"
)

// maxSubjectWidth keeps the header within SMTP's line length, whatever the names.
const maxSubjectWidth = 200

type mailer struct{ *pipeline.SMTP }

func (m mailer) send(ctx context.Context, n notice) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(m.From)
	message.ToMailAddress(m.To...)
	message.Subject(runewidth.Truncate("[Segue] "+n.Subject, maxSubjectWidth, "…"))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, n.Body)

	// The library's deadlines are for each step. Closing the connection bounds the whole exchange.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	options := []mail.Option{
		mail.WithPort(m.Port), mail.WithTLSPolicy(mail.NoTLS),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return m.dial(ctx) }),
	}
	if m.TLS == "starttls" {
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if m.User != "" {
		options = append(options, mail.WithUsername(m.User), mail.WithPassword(m.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(m.Host, options...)
	if err != nil {
		return err
	}
	// Once the server has taken the message, a rude goodbye is no reason to send it again.
	if err := client.DialAndSendWithContext(ctx, message); !message.IsDelivered() {
		return err
	}
	return nil
}

// dial returns a connection that closes when ctx ends.
func (m mailer) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(m.Host, strconv.Itoa(m.Port)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if m.TLS == "tls" {
		return tls.Client(conn, &tls.Config{ServerName: m.Host}), nil
	}
	return conn, nil
}
