package pipeline

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"segue/protocol/command"
)

// Address says where one of Segue's targets writes, as host:port/database or a file's path, with no user name
// or password. A loopback host gives way to this machine's name, since it is another place on each machine.
// Address is empty if the settings cannot be read.
func (c Connector) Address() string {
	setting := func(names ...string) string {
		for _, name := range names {
			if value := c.Config[name]; value != nil && value != "" {
				return fmt.Sprint(value)
			}
		}
		return ""
	}
	raw := setting("url", "sqlalchemy_url")
	scheme, rest, _ := strings.Cut(raw, ":")
	scheme = strings.ToLower(scheme)
	if scheme == "sqlite" {
		dir, _ := filepath.Abs(c.Dir) // without it, the path stays relative
		return filepath.Clean(resolve(dir, strings.TrimPrefix(rest, "//")))
	}
	endpoint := command.Endpoint{URL: raw, Host: setting("host"), Database: setting("database", "dbname")}
	u, err := endpoint.Resolve(cmp.Or(scheme, "any"))
	if err != nil {
		return ""
	}
	host := u.Hostname()
	if host == "" || host == "localhost" || net.ParseIP(host).IsLoopback() {
		host, _ = os.Hostname() // an unknown name stays empty
	}
	if port := cmp.Or(setting("port"), u.Port()); port != "" {
		host = net.JoinHostPort(host, port)
	}
	return host + u.Path
}
