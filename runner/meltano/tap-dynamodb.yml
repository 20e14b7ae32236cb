# Generated from schemas/settings/tap-dynamodb.json by `go generate ./runner/meltano/generate`. Do not edit.
name: tap-dynamodb
namespace: tap_dynamodb
variant: segue
executable: tap-dynamodb
pip_url: ${SEGUE_PIP_URL}
capabilities: [about, activate-version, catalog, discover, state, structured-logging]
settings:
  - name: access_key_id
    kind: string
    sensitive: true
    description: An access key, in place of the standard AWS credential chain.
  - name: endpoint_url
    kind: string
    description: A server other than the region's own, such as an emulator or a VPC endpoint.
  - name: exclude_tables
    kind: array
    description: Globs of tables to leave out, even if a catalog selects them.
  - name: external_id
    kind: string
    sensitive: true
    description: The external id that the role's trust policy asks for.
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
  - name: profile
    kind: string
    description: A profile of the shared AWS configuration.
  - name: promote
    kind: string
    description: 'Top-level fields that also get typed columns: none (the default), inferred, a list of names, or an object that gives each name a type.'
  - name: propose_keys
    kind: boolean
    description: 'For INCREMENTAL tables with no replication key, choose keys by the columns'' names and types. Default: false.'
  - name: read_capacity
    kind: integer
    description: The most read capacity units a second that a run takes from each table. By default there is no limit.
  - name: region
    kind: string
    description: The AWS region. The default is that of the environment or the profile.
  - name: replication_method
    kind: options
    options: [{label: FULL_TABLE, value: FULL_TABLE}, {label: INCREMENTAL, value: INCREMENTAL}, {label: LOG_BASED, value: LOG_BASED}]
    description: 'How tables are read, unless streams or a catalog says otherwise. Default: FULL_TABLE.'
  - name: default_replication_method
    kind: string
    description: Another variant's name for replication_method.
  - name: role_arn
    kind: string
    description: A role to assume.
  - name: secret_access_key
    kind: string
    sensitive: true
    description: The secret of access_key_id.
  - name: session_token
    kind: string
    sensitive: true
    description: The token of a temporary access key.
  - name: stall_seconds
    kind: decimal
    description: 'How long a connection may stay silent, while the server is not working for it, before it counts as broken. 0 waits for ever. Default: 60.'
  - name: start_from
    kind: string
    description: Skip the first copy, and start from now, a log position, or a time.
  - name: stream_empty_pages
    kind: integer
    description: How many empty pages in a row count as the end of an open shard. The default is 100 on AWS, and 3 on an emulator.
  - name: streams
    kind: object
    description: Settings of single tables, by schema.table or by the bare name.
  - name: stream_options
    kind: object
    description: Another variant's name for streams.
  - name: streams_endpoint_url
    kind: string
    description: The server of DynamoDB Streams, where it is not endpoint_url.
  - name: tables
    kind: array
    description: Globs on schema.table or on the bare name. The default is every table. A catalog, where one is given, selects instead.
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
