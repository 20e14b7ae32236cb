// Package transport takes a connector to its database: directly or through an SSH tunnel,
// in the clear or under TLS. Like package command, it is no stable API.
package transport

import (
	"context"
	"net"
	"time"

	"segue/protocol/command"
)

const connectTimeout = 15 * time.Second

var direct = net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second}}

// Route is the way to one database. Its methods may be called concurrently.
type Route struct {
	// tunnel is nil if the database is dialled directly.
	tunnel *tunnel
	// watch is nil until Watch.
	watch *watch
}

// NewRoute checks the tunnel's settings. Nothing is connected before the first Dial.
func NewRoute(settings command.Tunnel) (*Route, error) {
	described := settings.Host+settings.Username+settings.PrivateKey+settings.PrivateKeyPassword+settings.HostKey+settings.KnownHosts != ""
	if !switchedOn(settings.Enable, described) {
		return &Route{}, nil
	}
	t, err := newTunnel(settings)
	if err != nil {
		return nil, err
	}
	return &Route{tunnel: t}, nil
}

// Tunnelled reports whether Dial leaves host names for the SSH server to resolve.
func (r *Route) Tunnelled() bool { return r.tunnel != nil }

// Dial connects to a "tcp" or "unix" address. The connection honours deadlines, and outlives ctx.
func (r *Route) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	dial := direct.DialContext
	if r.tunnel != nil {
		dial = r.tunnel.dial
	}
	conn, err := dial(ctx, network, address)
	if err != nil || r.watch == nil {
		return conn, err
	}
	return r.watch.add(conn, address), nil
}

// Close ends the watch and the tunnel. Close its connections first.
func (r *Route) Close() {
	if r.watch != nil {
		r.watch.stop()
	}
	if r.tunnel != nil {
		r.tunnel.close()
	}
}

// switchedOn returns a switch's value, or implied where the user gave none.
func switchedOn(given *bool, implied bool) bool {
	if given == nil {
		return implied
	}
	return *given
}
