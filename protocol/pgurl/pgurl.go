// Package pgurl configures the connections of tap-postgres and target-postgres. Like package command, it is no stable API.
package pgurl

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"segue/protocol/command"
	"segue/protocol/transport"
)

// Configure says where the server is, and how it is reached. The caller closes the route after its connections.
func Configure(endpoint command.Endpoint) (*pgxpool.Config, *transport.Route, error) {
	address, err := endpoint.Resolve("postgres", "postgresql")
	if err != nil {
		return nil, nil, err
	}
	// With no / before it, pgx would take an @ in a parameter for the end of the user's name.
	address.Path = cmp.Or(address.Path, "/")
	config, err := parseSecured(address, endpoint.Access)
	if err != nil {
		return nil, nil, err
	}
	own := config.ConnConfig
	route, err := transport.NewRoute(endpoint.Tunnel)
	if err != nil {
		return nil, nil, err
	}
	if own.DialFunc = route.Dial; route.Tunnelled() {
		own.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	}
	watch(&own.Config, route, endpoint.StallLimit())
	return config, route, nil
}
