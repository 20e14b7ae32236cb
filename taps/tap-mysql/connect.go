package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/protocol"
	"segue/protocol/mysqlurl"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
)

// source is a connection to one server.
type source struct {
	options capture.Options
	address *url.URL
	// tls is nil if connections are not encrypted.
	tls     *tls.Config
	route   *transport.Route
	mariadb bool
	version [3]int
	user    string
	// account is the user as a GRANT names it.
	account string
	// database is the URL's, as the server spells it, or "".
	database string
	server   string
	traits   serverTraits
	// foldsNames is set when the names of tables and databases are not case-sensitive.
	foldsNames bool

	sessions sessionPool
	// witness knows all sessions that were opened.
	witness *transport.Sessions
	// unordered says, by table id, whether the index behind the key cannot give rows in order.
	unordered sync.Map
	// cascades is nil until the tables have been listed.
	cascades *cascadeGraph

	logState
}

func connect(ctx context.Context, options capture.Options) (capture.Source, error) {
	address, err := mysqlurl.Resolve(options.Endpoint)
	if err != nil {
		return nil, err
	}
	s := &source{options: options, address: address, user: address.User.Username()}
	var optional bool
	if s.tls, optional, err = mysqlurl.TLS(options.Access, address); err != nil {
		return nil, err
	}
	if s.route, err = transport.NewRoute(options.Tunnel); err != nil {
		return nil, err
	}
	s.witness = mysqlurl.Sessions(s.askApart)
	s.route.Watch(options.StallLimit(), s.witness)
	err = s.greet(ctx)
	if transport.LacksTLS(err) && optional {
		s.tls = nil
		err = s.greet(ctx)
	}
	if err != nil {
		s.Close()
		return nil, connectError(err)
	}
	if oldest := map[bool]int{false: 8, true: 10}[s.mariadb]; s.version[0] < oldest {
		s.Close()
		return nil, protocol.Errorf(protocol.ExitUsage, "the server's version is %d.%d; MySQL 8.0 or MariaDB 10 or later is needed", s.version[0], s.version[1])
	}
	return s, nil
}

// greet learns what kind of server this is, and who we are to it.
func (s *source) greet(ctx context.Context) error {
	rows, err := s.queryRows(ctx, "SELECT VERSION(), CURRENT_USER(), DATABASE(), @@lower_case_table_names")
	if err != nil {
		return err
	}
	row := rows[0]
	s.mariadb = isMariaDB(row[0])
	if _, err := fmt.Sscanf(row[0], "%d.%d.%d", &s.version[0], &s.version[1], &s.version[2]); err != nil {
		return fmt.Errorf("reading the server's version %q: %w", row[0], err)
	}
	at := max(strings.LastIndexByte(row[1], '@'), 0)
	s.account = quoteText(row[1][:at]) + "@" + quoteText(strings.TrimPrefix(row[1][at:], "@"))
	s.database, s.foldsNames = row[2], row[3] != "0"
	return nil
}

func isMariaDB(version string) bool { return strings.Contains(strings.ToLower(version), "mariadb") }

// Refusals that go-mysql has no name for.
const (
	codeInsecureTransport = 3159
	codeAccountLocked     = 3118
	codeMariaDBLocked     = 4151
)

func connectError(err error) error {
	switch errorCode(err) {
	case mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR, mysql.ER_BAD_DB_ERROR, mysql.ER_HOST_NOT_PRIVILEGED,
		mysql.ER_MUST_CHANGE_PASSWORD, mysql.ER_MUST_CHANGE_PASSWORD_LOGIN, codeAccountLocked, codeMariaDBLocked:
		return transport.Misconfigured(err, "Check the user, password and database, and whether the account requires TLS or a client certificate.")
	case mysql.ER_DBACCESS_DENIED_ERROR:
		return transport.Misconfigured(err, "Check the database's name, and run GRANT SELECT ON <database>.* TO that user.")
	case codeInsecureTransport:
		return transport.Misconfigured(err, "Put sslmode=verify-full or sslmode=require in url.")
	}
	return transport.Unreachable(err, "")
}

// dial opens a socket to the server. Its last two arguments, which go-mysql passes, are ignored.
func (s *source) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	network, address := mysqlurl.Endpoint(s.address)
	return s.route.Dial(ctx, network, address)
}

func (s *source) Server() string { return s.server }

func (s *source) Close() {
	s.sessions.close()
	s.route.Close()
}

// errorCode returns the server's number for an error, or 0.
func errorCode(err error) uint16 {
	if failure := (*mysql.MyError)(nil); errors.As(err, &failure) {
		return failure.Code
	}
	return 0
}

func quoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}

var textEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`)

// quoteText relies on the sql_mode and character set that sessionSetup sets.
func quoteText(text string) string { return "'" + textEscapes.Replace(text) + "'" }
