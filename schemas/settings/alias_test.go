package settings

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestOtherVariantsSettingsResolveLikeOurs(t *testing.T) {
	for _, c := range []struct{ name, executable, theirs, ours string }{
		{"PipelineWise", "tap-postgres",
			`{"host": "h", "port": "5433", "dbname": "shop", "filter_schemas": "a, b", "ssl": "false", "tap_id": "t", "itersize": 20000,
			  "default_replication_method": "LOG_BASED", "break_at_end_lsn": true, "use_secondary": "false", "logical_poll_total_seconds": 10800}`,
			`{"host": "h", "port": 5433, "database": "shop", "filter_schemas": ["a", "b"], "ssl": false, "name": "t", "replication_method": "LOG_BASED"}`},
		{"a URL beside Meltano's default port", "tap-postgres",
			`{"sqlalchemy_url": "postgresql+psycopg2://u:a+b@h:6000/d", "port": 5432, "dates_as_string": false, "flattening_enabled": false}`,
			`{"url": "postgresql://u:a+b@h:6000/d"}`},
		{"conditions", "tap-postgres",
			`{"stream_options": {"public-t": {"custom_where_clauses": ["a = 1 OR b", "c"]}, "public-u": {"custom_where_clauses": []}}}`,
			`{"streams": {"public-t": {"where": "(a = 1 OR b) AND (c)"}, "public-u": {}}}`},
		{"ours wins", "tap-mysql", `{"replication_method": "LOG_BASED", "default_replication_method": "FULL_TABLE"}`, `{"replication_method": "LOG_BASED"}`},
		{"unless it is the default", "tap-mysql", `{"replication_method": "FULL_TABLE", "default_replication_method": "LOG_BASED"}`, `{"replication_method": "LOG_BASED"}`},
		{"PipelineWise", "tap-mysql", `{"filter_dbs": "a,b", "server_id": "7", "use_gtid": true, "engine": "mariadb", "session_sqls": ["SET a=1"]}`,
			`{"filter_schemas": ["a", "b"], "server_id": 7}`},
		{"MeltanoLabs", "target-postgres",
			`{"default_target_schema": "melty", "load_method": "append-only", "batch_size_rows": 1, "validate_records": true,
			  "sanitize_null_text_characters": "False", "dialect+driver": "postgresql+psycopg"}`,
			`{"schema": "melty", "default_target_schema": "any", "on_nul": "fail"}`},
		{"datamill", "target-postgres",
			`{"postgres_host": "h", "postgres_port": 1, "postgres_username": "u", "postgres_password": "p", "postgres_database": "d", "postgres_schema": "s",
			  "postgres_sslmode": "verify-ca", "postgres_sslcert": "~/.postgresql/postgresql.crt", "postgres_sslcrl": "~/.postgresql/root.crl", "invalid_records_detect": true}`,
			`{"host": "h", "port": 1, "user": "u", "password": "p", "database": "d", "schema": "s", "ssl_mode": "verify-ca"}`},
	} {
		got, err := resolve(t, c.executable, c.theirs)
		want, wantErr := resolve(t, c.executable, c.ours)
		if err != nil || wantErr != nil || string(got.JSON) != string(want.JSON) || got.Warnings != nil || !slices.Equal(got.Secrets, want.Secrets) {
			t.Errorf("%s, %s: got %s, %q, %v\nwant %s, %v", c.executable, c.name, got.JSON, got.Warnings, err, want.JSON, wantErr)
		}
	}
}

func TestNoFilterIsLostInTranslation(t *testing.T) {
	for _, text := range []string{
		`{"streams": {"t": {"where": "a", "custom_where_clauses": ["b"]}}}`,
		`{"streams": {"t": {"where": "a"}}, "stream_options": {"public-t": {"custom_where_clauses": ["b"]}}}`,
		`{"stream_options": {"t": {"custom_where_clauses": ["b", 1]}}}`,
		`{"filter_schemas": "a", "filter_dbs": "b"}`,
		`{"custom_where_clauses": ["b"]}`,
	} {
		if got, err := resolve(t, "tap-mysql", text); err == nil {
			t.Errorf("%s gave %s", text, got.JSON)
		}
	}
}

func TestAWishThatHasNoEffectIsWarnedOf(t *testing.T) {
	got, err := resolve(t, "tap-postgres", `{"use_secondary": true, "secondary_host": "h"}`)
	if err != nil || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], `"use_secondary" has no effect`) {
		t.Errorf("got %q, %v", got.Warnings, err)
	}
}

func TestEveryAliasLeadsToASettingAndIsShown(t *testing.T) {
	files, _ := fs.Glob(embedded, "t*-*.json")
	for _, file := range files {
		settings, _ := Load(strings.TrimSuffix(file, ".json"))
		shown := settings.Markdown()
		for name, rule := range settings.root.variants() {
			if to := rule.text("to"); to != "" && !slices.Contains(settings.root.names(), to) {
				t.Errorf("%s: %s leads to %s, which is no setting", file, name, to)
			}
			if !strings.Contains(shown, "`"+name+"`") || !slices.Contains(settings.Names(), name) {
				t.Errorf("%s: %s is not listed", file, name)
			}
		}
	}
}
