# Generated from schemas/settings/tap-mssql.json by `go generate ./runner/meltano/generate`. Do not edit.
name: tap-mssql
namespace: tap_mssql
variant: segue
executable: tap-mssql
pip_url: ${SEGUE_PIP_URL}
capabilities: [about, activate-version, catalog, discover, state, structured-logging]
settings:
  - name: database
    kind: string
    description: The database's name.
  - name: dbname
    kind: string
    description: Another variant's name for database.
  - name: exclude_tables
    kind: array
    description: Globs of tables to leave out, even if a catalog selects them.
  - name: filter_schemas
    kind: string
    description: The only schemas, or MySQL databases, that are read, with a catalog too. Also as one string with commas.
  - name: filter_dbs
    kind: string
    description: Another variant's name for filter_schemas.
  - name: follow
    kind: boolean
    description: 'Keep reading changes until stopped. Otherwise a run ends at the log position seen at its start. Default: false.'
  - name: hash_key
    kind: string
    sensitive: true
    description: The secret for hash_columns.
  - name: host
    kind: string
    description: The server's name or address.
  - name: max_run_seconds
    kind: integer
    description: Stop at the first checkpoint after this many seconds. By default there is no limit.
  - name: name
    kind: string
    value: ${MELTANO_EXTRACTOR_NAME}
    description: The pipeline's name. It names what the tap keeps on the source, such as a replication slot.
  - name: new_columns
    kind: options
    options: [{label: include, value: include}, {label: exclude, value: exclude}]
    description: 'Whether columns that appear after the first run, or that a catalog does not list, are replicated. Default: include.'
  - name: on_log_lost
    kind: options
    options: [{label: recopy, value: recopy}, {label: fail, value: fail}]
    description: 'What to do when the source no longer has the log from the saved position: copy the tables again, or exit 5. Default: recopy.'
  - name: on_schema_change
    kind: options
    options: [{label: announce, value: announce}, {label: recopy, value: recopy}]
    description: 'Only announce a change, or also copy the table again where another maker''s target could not follow it. The runner chooses recopy for such a target. Default: announce.'
  - name: on_source_changed
    kind: options
    options: [{label: fail, value: fail}, {label: recopy, value: recopy}]
    description: 'What to do when the source is another database than the one that the state was saved on: exit 5, or copy its tables over the old rows. A replica, a physical restore and a new host name are the same database. Default: fail.'
  - name: password
    kind: string
    sensitive: true
    description: The user's password.
  - name: port
    kind: integer
    description: The server's port.
  - name: propose_keys
    kind: boolean
    description: 'For INCREMENTAL tables with no replication key, choose keys by the columns'' names and types. Default: false.'
  - name: replication_method
    kind: options
    options: [{label: FULL_TABLE, value: FULL_TABLE}, {label: INCREMENTAL, value: INCREMENTAL}, {label: LOG_BASED, value: LOG_BASED}]
    description: 'How tables are read, unless streams or a catalog says otherwise. Default: FULL_TABLE.'
  - name: default_replication_method
    kind: string
    description: Another variant's name for replication_method.
  - name: ssh_tunnel.enable
    kind: boolean
    description: Whether to use the tunnel. By default it is used if it is described.
  - name: ssh_tunnel.host
    kind: string
    description: The SSH server's name or address.
  - name: ssh_tunnel.host_key
    kind: string
    description: 'The SSH server''s public key, or its SHA256: fingerprint. Several go on separate lines.'
  - name: ssh_tunnel.known_hosts
    kind: string
    description: The file in which the server's key is looked up when host_key is not set. By default it is ~/.ssh/known_hosts.
  - name: ssh_tunnel.port
    kind: integer
    description: 'The SSH server''s port. Default: 22.'
  - name: ssh_tunnel.private_key
    kind: string
    sensitive: true
    description: The user's private key, as a path or as text.
  - name: ssh_tunnel.private_key_password
    kind: string
    sensitive: true
    description: The passphrase of private_key.
  - name: ssh_tunnel.username
    kind: string
    description: The user to log in as.
  - name: ssl
    kind: boolean
    description: Another name for ssl_enable.
  - name: ssl_ca
    kind: string
    description: Like ssl_certificate_authority, and turns TLS on.
  - name: ssl_cert
    kind: string
    description: Like ssl_client_certificate, and turns TLS on.
  - name: ssl_certificate_authority
    kind: string
    description: The authorities to trust in place of the system's, as a path or PEM text.
  - name: ssl_client_certificate
    kind: string
    description: The client's certificate, as a path or PEM text.
  - name: ssl_client_certificate_enable
    kind: boolean
    description: Send ssl_client_certificate. While it is false, that and ssl_client_private_key are ignored.
  - name: ssl_client_private_key
    kind: string
    sensitive: true
    description: The key of the client's certificate, as a path or PEM text.
  - name: ssl_enable
    kind: boolean
    description: Use TLS, and verify the server's certificate unless ssl_mode says otherwise. While it is false, Meltano's defaults for ssl_mode and ssl_certificate_authority are ignored, and other values that ask for TLS are refused.
  - name: ssl_key
    kind: string
    sensitive: true
    description: Like ssl_client_private_key, and turns TLS on.
  - name: ssl_mode
    kind: string
    description: disable, prefer, require, verify-ca or verify-full. Once TLS is on, the default is verify-full.
  - name: ssl_storage_directory
    kind: string
    description: 'Ignored: certificates and keys are never written to disk.'
  - name: start_from
    kind: string
    description: Skip the first copy, and start from now, a log position, or a time.
  - name: streams
    kind: object
    description: Settings of single tables, by schema.table or by the bare name.
  - name: stream_options
    kind: object
    description: Another variant's name for streams.
  - name: tables
    kind: array
    description: Globs on schema.table or on the bare name. The default is every table. A catalog, where one is given, selects instead.
  - name: url
    kind: string
    sensitive: true
    description: The database, as sqlserver://USER@HOST:PORT/DATABASE. It takes the parameters sslmode, sslrootcert, sslcert, sslkey, encrypt, TrustServerCertificate and database. The settings host, port, user, password and database override its parts.
  - name: sqlalchemy_url
    kind: string
    sensitive: true
    description: Another variant's name for url.
  - name: user
    kind: string
    description: The user to connect as.
  - name: workers
    kind: integer
    description: Parallel readers of a copy. The default depends on the number of CPUs.
  - name: custom_where_clauses
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: exclude_columns
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: flattening_enabled
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: hash_columns
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: max_record_count
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: stream_maps
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: where
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
