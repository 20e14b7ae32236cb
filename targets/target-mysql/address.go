package main

import (
	"net/url"

	"github.com/go-sql-driver/mysql"

	"segue/protocol/command"
	"segue/protocol/mysqlurl"
)

// configure says where the server is, who the user is, and how the connection is encrypted.
func configure(config *mysql.Config, access command.Access, address *url.URL) (err error) {
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = mysqlurl.Endpoint(address)
	config.TLS, config.AllowFallbackToPlaintext, err = mysqlurl.TLS(access, address)
	return err
}
