# Generated from schemas/settings/target-mysql.json by `go generate ./runner/meltano/generate`. Do not edit.
name: target-mysql
namespace: target_mysql
variant: segue
executable: target-mysql
pip_url: ${SEGUE_PIP_URL}
capabilities: [about, activate-version, hard-delete, soft-delete, structured-logging]
settings:
  - name: adopt_tables
    kind: object
    description: By stream, or for all as *, whether to take over and overwrite an existing table that is someone else's.
  - name: database
    kind: string
    description: The database's name.
  - name: dbname
    kind: string
    description: Another variant's name for database.
  - name: delete_marker
    kind: string
    description: A field of any tap's records, such as IsDeleted, that marks a delete unless it is null, false, zero or empty.
  - name: hard_delete
    kind: boolean
    description: 'Remove deleted rows. Otherwise they keep their values, and _sdc_deleted_at is set. Default: false.'
  - name: host
    kind: string
    description: The server's name or address.
  - name: max_line_bytes
    kind: integer
    description: 'The longest input line that is accepted. Default: 268435456.'
  - name: migration_window_days
    kind: integer
    description: 'Under schema_changes: staged, the days between a breaking change and its phase 2. Default: 90.'
  - name: migrations
    kind: array
    description: Renames and deprecations that the tap cannot tell. Each item has a stream and one change.
  - name: name
    kind: string
    value: ${MELTANO_EXTRACTOR_NAME}
    description: The pipeline whose state is stored.
  - name: on_drop
    kind: options
    options: [{label: keep, value: keep}, {label: drop, value: drop}]
    description: 'What to do with columns and tables that the source dropped. Default: keep.'
  - name: on_invalid_record
    kind: options
    options: [{label: fail, value: fail}, {label: reject, value: reject}]
    description: 'For a record that breaks its schema: exit 3, or put it in _segue_rejected with the reason. Default: fail.'
  - name: invalid_records_detect
    kind: string
    description: Another variant's name for on_invalid_record.
  - name: on_nul
    kind: options
    options: [{label: replace, value: replace}, {label: fail, value: fail}]
    description: 'Where the destination cannot store NUL in text: write U+FFFD and warn, or fail. Default: replace.'
  - name: sanitize_null_text_characters
    kind: string
    description: Another variant's name for on_nul.
  - name: on_truncate
    kind: options
    options: [{label: apply, value: apply}, {label: ignore, value: ignore}]
    description: 'Whether a TRUNCATE of the source retires the destination''s rows. Default: apply.'
  - name: password
    kind: string
    sensitive: true
    description: The user's password.
  - name: port
    kind: integer
    description: The server's port.
  - name: schema
    kind: string
    description: The database that tables and control tables go to, which is created if need be. By default it is the URL's.
  - name: default_target_schema
    kind: string
    description: Another variant's name for schema.
  - name: schema_changes
    kind: options
    options: [{label: follow, value: follow}, {label: additive, value: additive}, {label: staged, value: staged}, {label: fail, value: fail}]
    description: 'follow applies every change of the source. additive only adds and widens. staged keeps old names and types working until a migration window ends. fail adds and widens, and exits 4 on any other change. Default: follow.'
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
  - name: stall_seconds
    kind: decimal
    description: 'How long a connection may stay silent, while the server is not working for it, before it counts as broken. 0 waits for ever. Default: 60.'
  - name: url
    kind: string
    sensitive: true
    description: The database, as mysql://USER@HOST:PORT/DATABASE or mariadb://. It takes the parameters sslmode, sslrootcert, sslcert, sslkey and socket. The settings host, port, user, password and database override its parts.
  - name: sqlalchemy_url
    kind: string
    sensitive: true
    description: Another variant's name for url.
  - name: user
    kind: string
    description: The user to connect as.
  - name: after_run_sql
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: before_run_sql
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: stream_maps
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
