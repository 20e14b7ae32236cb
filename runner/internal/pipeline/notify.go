package pipeline

import (
	"cmp"
	"net"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Notify says where notices go. Its zero value sends none.
type Notify struct {
	// Webhook is a secret.
	Webhook string
	SMTP    *SMTP
}

// SMTP is a mail server, and the addresses of a notice.
type SMTP struct {
	Host           string
	Port           int
	User, Password string
	From           *mail.Address
	To             []*mail.Address
	// TLS is "starttls", "tls" or "none".
	TLS string
}

var smtpPorts = map[string]int{"starttls": 587, "tls": 465, "none": 25}

func (d *document) notify(node *yaml.Node) (n Notify) {
	keys := d.section(node, "notify", "webhook", "smtp")
	if keys["webhook"] != nil {
		n.Webhook = d.webhook(keys["webhook"])
	}
	if keys["smtp"] != nil {
		n.SMTP = d.smtp(keys["smtp"])
	}
	return n
}

func (d *document) webhook(node *yaml.Node) string {
	text := strings.TrimSpace(d.text(node, "webhook"))
	switch u, err := url.Parse(text); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		d.fail(node, `It starts with https://. It is a secret, so "${VAR}" suits it.`, "webhook is not an HTTP URL")
	case u.Scheme == "http" && u.User != nil && !isLoopback(u.Hostname()):
		d.fail(node, "Use https://.", "webhook would send its password unencrypted")
	}
	return text
}

func (d *document) smtp(node *yaml.Node) *SMTP {
	keys := d.section(node, "smtp", "host", "port", "user", "password", "from", "to", "tls")
	for _, key := range []string{"host", "from", "to"} {
		if keys[key] == nil {
			d.fail(node, "It needs host, from and to.", "smtp has no %s", key)
			return nil
		}
	}
	s := &SMTP{
		Host: d.text(keys["host"], "host"), User: d.text(keys["user"], "user"), Password: d.text(keys["password"], "password"),
		From: d.address(keys["from"], "from"), TLS: d.text(keys["tls"], "tls"),
	}
	if s.Host == "" || strings.ContainsAny(s.Host, ":/@ \t\r\n") && net.ParseIP(s.Host) == nil {
		d.fail(keys["host"], "Give the name alone, and the port as `port`.", "smtp's host is not a host name")
	}
	if keys["port"] != nil {
		port, err := strconv.ParseUint(d.text(keys["port"], "port"), 10, 16)
		if s.Port = int(port); err != nil || port == 0 {
			d.fail(keys["port"], "It is usually 587 or 465.", "smtp's port is not a port number")
		}
	}
	if s.TLS == "" && s.Port == smtpPorts["tls"] {
		s.TLS = "tls"
	}
	s.TLS = cmp.Or(s.TLS, "starttls")
	s.Port = cmp.Or(s.Port, smtpPorts[s.TLS])
	switch {
	case smtpPorts[s.TLS] == 0:
		d.fail(keys["tls"], "Use starttls, tls or none.", "smtp's tls is not one that Segue knows")
	case (s.User == "") != (s.Password == ""):
		d.fail(node, "Give both, or neither.", "smtp has only one of user and password")
	case s.Password != "" && s.TLS == "none" && !isLoopback(s.Host):
		d.fail(keys["tls"], "Use starttls or tls. Only localhost may go without.", "smtp would send its password unencrypted")
	}
	s.To = d.recipients(keys["to"])
	return s
}

func (d *document) recipients(node *yaml.Node) (to []*mail.Address) {
	if node.Kind != yaml.SequenceNode {
		return []*mail.Address{d.address(node, "to")}
	}
	if len(node.Content) == 0 {
		d.fail(node, "List at least one address.", "smtp's to is empty")
	}
	for _, item := range node.Content {
		to = append(to, d.address(dereference(item), "to"))
	}
	return to
}

func (d *document) address(node *yaml.Node, key string) *mail.Address {
	address, err := mail.ParseAddress(d.text(node, key))
	if err != nil {
		d.fail(node, "Write name@example.com or Name <name@example.com>. Several go in a list, under `to` only.",
			"smtp's %s is not a mail address", key)
	}
	return address
}

// isLoopback takes the names that the mail library also trusts with a password in the clear.
func isLoopback(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, host)
}
