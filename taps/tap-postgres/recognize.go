package main

import (
	"context"

	"segue/taps/internal/capture"
)

// Recognize goes by the cluster's system identifier and the database's OID, which every standby and physical restore keeps.
func (s *source) Recognize(ctx context.Context, saved capture.SavedSource) (verdict capture.Verdict, err error) {
	err = s.pool.QueryRow(ctx, `SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database WHERE datname = current_database()`).Scan(&s.server)
	if s.server == saved.Server {
		verdict.Kinship = capture.Identical
	}
	return verdict, err
}

// Traits has nothing to add to Server.
func (*source) Traits([]*capture.Table) string { return "" }
