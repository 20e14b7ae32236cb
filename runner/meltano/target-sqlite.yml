# Generated from schemas/settings/target-sqlite.json by `go generate ./runner/meltano/generate`. Do not edit.
name: target-sqlite
namespace: target_sqlite
variant: segue
executable: target-sqlite
pip_url: ${SEGUE_PIP_URL}
capabilities: [about, activate-version, hard-delete, soft-delete, structured-logging]
settings:
  - name: adopt_tables
    kind: object
    description: By stream, or for all as *, whether to take over and overwrite an existing table that is someone else's.
  - name: database
    kind: string
    description: The path of the database file, instead of url.
  - name: delete_marker
    kind: string
    description: A field of any tap's records, such as IsDeleted, that marks a delete unless it is null, false, zero or empty.
  - name: hard_delete
    kind: boolean
    description: 'Remove deleted rows. Otherwise they keep their values, and _sdc_deleted_at is set. Default: false.'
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
  - name: schema
    kind: string
    description: The schema that tables go to.
  - name: default_target_schema
    kind: string
    description: Another variant's name for schema.
  - name: schema_changes
    kind: options
    options: [{label: follow, value: follow}, {label: additive, value: additive}, {label: staged, value: staged}, {label: fail, value: fail}]
    description: 'follow applies every change of the source. additive only adds and widens. staged keeps old names and types working until a migration window ends. fail adds and widens, and exits 4 on any other change. Default: follow.'
  - name: url
    kind: string
    description: The database file, as sqlite:PATH.
  - name: after_run_sql
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: before_run_sql
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
  - name: stream_maps
    kind: string
    description: Not supported. A run that has it stops, and says what to use.
