package settings

import (
	"strings"
	"testing"

	"segue/schemas/internal/decoded"
)

func TestASlipInAProtectiveSettingIsAFault(t *testing.T) {
	for executable, cases := range map[string]map[string]string{
		"tap-postgres": {
			`{"streams": {"t": {"exclude_column": ["a"]}}}`:        `did you mean "streams.t.exclude_columns"`,
			`{"streams": {"t": {"hashColumns": null}}}`:            `did you mean "streams.t.hash_columns"`,
			`{"streams": {"t": {"WHERE": "a"}}}`:                   `did you mean "streams.t.where"`,
			`{"streams": {"t": {"custom_where_clause": ["a"]}}}`:   `did you mean "streams.t.where"`,
			`{"streams": {"t": {"columns": ["a"]}}}`:               `the settings there are`,
			`{"streams": {"t": {"exclude_columns": {"a": null}}}}`: `the settings there are`,
			`{"streams": {"t": {"new_columns": "exclude"}}}`:       `top level of the tap's config`,
			`{"streams": {"t": null, "exclude_columns": ["a"]}}`:   `indent it under a table's name`,
			`{"streams": {"t": null}}`:                             `"streams.t" is empty`,
			`{"stream": {"t": {"key": ["a"]}}}`:                    `did you mean "streams"`,
			`{"stream_option": {"t": {}}}`:                         `did you mean "streams"`,
			`{"people": {"exclude_columns": ["a"]}}`:               `under streams and a table's name`,
			`{"privacy": [{"table": "t", "mask": ["a"]}]}`:         `"privacy.mask" has no effect`,
			`{"exclude_column": ["a"]}`:                            `under streams and a table's name`,
			`{"exclude-tables": ["t"]}`:                            `did you mean "exclude_tables"`,
			`{"schema": "other"}`:                                  `filter_schemas`,
			`{"schemas": ["other"]}`:                               `filter_schemas`,
			`{"table": ["t"]}`:                                     `did you mean "tables"`,
			`{"skipTables": ["t"]}`:                                `data is kept back by`,
			`{"exclude": ["t"]}`:                                   `data is kept back by`,
			`{"stream_map": {"t": null}}`:                          `put a mapper`,
			`{"streams": {"t": {"where": " "}}}`:                   `"streams.t.where" is empty`,
			`{"streams": {"t": {"exclude_columns": null}}}`:        `is empty`,
			`{"streams": {"t": {"hash_columns": ["a", ""]}}}`:      `has an empty item`,
			`{"dbname": "d", "streams": null}`:                     `is empty`,
			`{"exclude_tables": ""}`:                               `is empty`,
			`{"filter_schemas": ""}`:                               `is empty`,
			`{"tables": []}`:                                       `is an empty list`,
			`{"sslmode": "require"}`:                               `did you mean "ssl_mode"`,
			`{"use_ssl": true}`:                                    `ssl_enable`,
			`{"sslrootcert": "ca.pem"}`:                            `ssl_certificate_authority`,
			`{"ssl_mode": ""}`:                                     `is empty`,
			`{"ssl_enable": null}`:                                 `is empty`,
			`{"sqlalchemy_options": {"ssl_verify_cert": "true"}}`:  `a connection is secured by`,
			`{"ssh_tunel": {"host": "h"}}`:                         `did you mean "ssh_tunnel"`,
			`{"ssh_tunnel": null, "username": "u"}`:                `"ssh_tunnel" is empty`,
			`{"ssh_tunnel": {"hostkey": "k"}}`:                     `did you mean "ssh_tunnel.host_key"`,
			`{"ssh_tunnel": {"enabled": false}}`:                   `did you mean "ssh_tunnel.enable"`,
			`{"ssh_tunnel": {"server": "h"}}`:                      `the settings there are`,
			`{"ssh_tunnel": {"host_key": ""}}`:                     `is empty`,
			`{"ssh_tunnel": {"ssl_enable": true}}`:                 `top level`,
			`{"host_key": "k"}`:                                    `under ssh_tunnel`,
			`{"ssh_tunnel_host": "h"}`:                             `ssh_tunnel`,
		},
		"target-postgres": {
			`{"streams": {"t": {"exclude_columns": ["a"]}}}`: `the tap's config`,
			`{"exclude_tables": ["t"]}`:                      `the tap's config`,
			`{"where": "a"}`:                                 `the tap's config`,
			`{"postgres_ssl_mode": "require"}`:               `did you mean "ssl_mode"`,
		},
		"target-sqlite": {`{"hash_columns": ["a"]}`: `the tap's config`},
		"tap-mongodb":   {`{"tls": true}`: `ssl_enable`, `{"filter_collections": ["t"]}`: `exclude_tables`},
	} {
		for text, want := range cases {
			if _, err := resolve(t, executable, text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s: got %v, want %s", executable, text, err, want)
			}
		}
	}
}

func TestWhatWeakensNothingIsNoFault(t *testing.T) {
	for executable, texts := range map[string][]string{
		"tap-postgres": {
			`{"streams": {"t": {"exclude_columns": []}, "u": {}, "where": {"key": ["a"]}}, "exclude_tables": [], "hash_key": ""}`,
			`{"streams": {"t": {"comment": "large", "batch_size": 5}}}`,
			`{"dbname": "d", "schema": "public"}`,
			`{"dbname": "d", "filter_schemas": "", "ssl": "", "ssh_tunnel": null}`,
			`{"ssl_enable": false, "ssl_mode": null, "ssl_certificate_authority": "", "ssl_client_private_key": null}`,
			`{"ssh_tunnel": {"enable": false, "host": null, "port": 22, "private_key": null}}`,
			`{"ssh_tunnel": {"host": "h", "username": "u", "private_key": "k", "private_key_password": ""}}`,
			`{"use_ssl": false, "lossless": true, "start_date": "2026-01-01", "username": "u", "sqlalchemy_options": {"connect_timeout": 5}}`,
		},
		"tap-mysql":       {`{"export_batch_rows": 5, "ssl": false, "ssl_ca": "", "ssl_cert": "", "ssl_key": ""}`},
		"tap-dynamodb":    {`{"region_name": "r", "account_id": "1", "role_name": "n", "use_local_dynamo": false}`},
		"target-postgres": {`{"streams": {}, "stream_maps": {}, "schema_mapping": {"s": {"indices": {"certificates": ["a"]}}}}`},
	} {
		for _, text := range texts {
			if _, err := resolve(t, executable, text); err != nil {
				t.Errorf("%s %s: %v", executable, text, err)
			}
		}
	}
}

func TestPipelineWisesVerifyModeAsksForNoTLSWhileSSLIsOff(t *testing.T) {
	got, err := resolve(t, "tap-mongodb", `{"ssl": "false", "verify_mode": "false"}`)
	if err != nil || strings.Contains(string(got.JSON), "ssl_mode") {
		t.Errorf("got %s, %v", got.JSON, err)
	}
}

func TestEveryProtectiveSettingExists(t *testing.T) {
	tap, err := Load("tap-postgres")
	if err != nil {
		t.Fatal(err)
	}
	properties := tap.root.child("properties")
	places := map[string]keywords{
		topLevel: tap.root, inStream: properties.child("streams").child("additionalProperties"), inTunnel: properties.child("ssh_tunnel"),
	}
	for _, p := range protectives {
		for _, name := range append([]string{p.name}, p.switches...) {
			if places[p.place].child("properties").child(name) == nil {
				t.Errorf("%q has no setting %s", p.place, name)
			}
		}
	}
}

func TestALaterConfigCannotDropAGuardUnsaid(t *testing.T) {
	for later, refused := range map[string]bool{
		`{"streams": {"orders": {"key": ["id"]}}}`:            true,
		`{"streams": "{\"people\": {\"key\": [\"id\"]}}"}`:    true,
		`{"streams": {"people": {"exclude_columns": []}}}`:    false,
		`{"streams": {"people": {"exclude_columns": ["b"]}}}`: false,
		`{"host": "h"}`: false,
	} {
		first, _ := decoded.Parse([]byte(`{"streams": {"people": {"exclude_columns": ["a"]}}}`))
		second, _ := decoded.Parse([]byte(later))
		if err := Merge(first.(map[string]any), second.(map[string]any)); (err != nil) != refused {
			t.Errorf("%s: got %v", later, err)
		}
	}
}
