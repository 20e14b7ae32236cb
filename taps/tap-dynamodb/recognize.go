package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"segue/taps/internal/capture"
)

// Server names the region, the account once a table has shown it, and the endpoint unless it is one of AWS's.
func (s *source) Server() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	server := s.region()
	if s.account != "" {
		server += "/" + s.account
	}
	if endpoint, err := url.Parse(aws.ToString(s.db.Options().BaseEndpoint)); s.emulated && err == nil {
		server += "@" + endpoint.Host
	}
	return server
}

// region is all that a state of format 1 has for its server.
func (s *source) region() string { return "dynamodb." + s.db.Options().Region }

// Recognize knows another address of the same tables by their ids.
func (s *source) Recognize(_ context.Context, saved capture.SavedSource) (capture.Verdict, error) {
	// Reading the catalog also finds the account.
	shared, err := saved.SharesTable(func(table *capture.Table) string { return table.ID })
	switch {
	case shared || saved.Server == s.Server():
		return capture.Verdict{Kinship: capture.Identical}, err
	case saved.Server == s.region() || withoutAccount(saved.Server) == s.Server() || saved.Server == withoutAccount(s.Server()):
		return capture.Verdict{Kinship: capture.Identical, Doubt: capture.DoubtIfEmptied, Change: "its tables are all new"}, err
	}
	return capture.Verdict{}, err
}

func withoutAccount(server string) string {
	region, rest, _ := strings.Cut(server, "/")
	if _, endpoint, found := strings.Cut(rest, "@"); found {
		return region + "@" + endpoint
	}
	return region
}

// Traits has nothing to add to the ids that the state's tables hold.
func (*source) Traits([]*capture.Table) string { return "" }

func (s *source) AllTables(ctx context.Context) (tables []*capture.Table, err error) {
	names, err := s.listTables(ctx)
	for _, name := range names {
		tables = append(tables, &capture.Table{Schema: schemaName, Name: name})
	}
	return tables, err
}

// ExplainEmpty names the region, since a wrong one is the usual cause.
func (s *source) ExplainEmpty(context.Context) string {
	return "this account has no table in the region " + s.db.Options().Region
}
