-- A key and the pointer to its live release. Everything that describes a collection belongs to one of its releases.
CREATE TABLE collection (
  key text PRIMARY KEY,
  published_release_key text,
  previous_release_key text,
  -- Copied from the published release, which is immutable, so that a read needs no join.
  published_release_id integer,
  published_completed_at timestamptz,
  -- Every area type and additional code type of any of its releases. Reads skip a collection that lacks theirs.
  code_types text[] NOT NULL DEFAULT '{}',
  further_code_types text[] NOT NULL DEFAULT '{}',
  -- The managing GeoPublication, as installation/namespace/name, and the release that it names.
  manager text,
  wanted_release_key text,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE release (
  collection_key text NOT NULL REFERENCES collection,
  key text NOT NULL,
  -- The release_id of the attempt that completed it. A failed attempt's rows therefore have another id.
  id integer UNIQUE,
  completed_at timestamptz,
  retired_at timestamptz,
  created_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (collection_key, key),
  CHECK ((id IS NULL) = (completed_at IS NULL))
);

ALTER TABLE collection
  ADD FOREIGN KEY (key, published_release_key) REFERENCES release (collection_key, key),
  ADD FOREIGN KEY (key, previous_release_key) REFERENCES release (collection_key, key);

CREATE TABLE publication_event (
  sequence bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  collection_key text NOT NULL,
  release_key text NOT NULL,
  previous_release_key text,
  kind text NOT NULL CHECK (kind IN ('published', 'rolled_back')),
  actor text NOT NULL,
  occurred_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  FOREIGN KEY (collection_key, release_key) REFERENCES release (collection_key, key)
);
CREATE INDEX ON publication_event (collection_key, release_key, sequence);

-- One attempt to import a release. A finished run is immutable.
CREATE TABLE import_run (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  -- The id that its rows carry, and that the release takes if this attempt completes.
  release_id integer GENERATED ALWAYS AS IDENTITY UNIQUE,
  collection_key text NOT NULL,
  release_key text NOT NULL,
  attempt integer NOT NULL,
  manifest jsonb NOT NULL,
  publish boolean NOT NULL,
  owner text NOT NULL,
  runner text NOT NULL,
  -- The GeoRelease's spec.attempt that started this run, and the number of automatic retries for that value.
  request integer,
  disruptions integer NOT NULL,
  stale_after interval NOT NULL,
  status text NOT NULL DEFAULT 'pending',
  executor uuid,
  metrics jsonb NOT NULL DEFAULT '{}',
  verification jsonb,
  failed_phase text,
  error_reason text,
  error text,
  created_at timestamptz NOT NULL DEFAULT now(),
  started_at timestamptz,
  finished_at timestamptz,
  UNIQUE (collection_key, release_key, attempt),
  FOREIGN KEY (collection_key, release_key) REFERENCES release (collection_key, key) ON DELETE CASCADE,
  CHECK ((status IN ('completed', 'failed')) = (finished_at IS NOT NULL)),
  CHECK ((status = 'failed') = (error IS NOT NULL))
);

-- Why an executor received SIGTERM, which only its launcher knows.
CREATE TABLE import_run_termination (
  run_id uuid PRIMARY KEY REFERENCES import_run ON DELETE CASCADE,
  error_reason text NOT NULL,
  error text NOT NULL
);

-- A row exists from registration until the run finishes. The primary key allows one active attempt per release.
CREATE TABLE import_run_lease (
  collection_key text NOT NULL,
  release_key text NOT NULL,
  run_id uuid NOT NULL UNIQUE REFERENCES import_run,
  heartbeat_at timestamptz NOT NULL DEFAULT now(),
  progress jsonb NOT NULL DEFAULT '{}',
  PRIMARY KEY (collection_key, release_key)
);

-- This table and the next three hold a manifest's declarations for each attempt, because a retry may correct them.
CREATE TABLE authority (
  run_id uuid NOT NULL REFERENCES import_run ON DELETE CASCADE,
  key text NOT NULL,
  name text NOT NULL,
  PRIMARY KEY (run_id, key)
);

CREATE TABLE area_type (
  run_id uuid NOT NULL REFERENCES import_run ON DELETE CASCADE,
  key text NOT NULL,
  rank integer NOT NULL CHECK (rank > 0),
  requires_geometry boolean NOT NULL,
  PRIMARY KEY (run_id, key),
  UNIQUE (run_id, rank)
);

CREATE TABLE source (
  run_id uuid NOT NULL REFERENCES import_run ON DELETE CASCADE,
  key text NOT NULL,
  position integer NOT NULL,
  provider text NOT NULL,
  license text NOT NULL,
  attribution text,
  release_key text NOT NULL,
  source_date date,
  logical_names text[] NOT NULL,
  PRIMARY KEY (run_id, key)
);

CREATE TABLE artifact (
  run_id uuid NOT NULL REFERENCES import_run ON DELETE CASCADE,
  logical_name text NOT NULL,
  url text,
  format text NOT NULL,
  required boolean NOT NULL,
  sha256 text NOT NULL,
  bytes bigint NOT NULL,
  observed_sha256 text,
  observed_bytes bigint,
  validated_at timestamptz,
  PRIMARY KEY (run_id, logical_name)
);

CREATE TYPE registration AS (outcome text, run_id uuid);

-- The catalog's tables and views, so that uninstalling can distinguish them from a user's.
CREATE TABLE own_relation (name text COLLATE "C");

INSERT INTO own_relation
SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND relkind = 'r';
