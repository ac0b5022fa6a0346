-- The contents of releases, with one partition per release. Migration 2 replaces these tables.

CREATE TABLE area (
  release_id integer NOT NULL,
  area_id bigint NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  authority text NOT NULL,
  area_type text NOT NULL,
  type_rank integer NOT NULL,
  code text COLLATE "C" NOT NULL,
  name text,
  centroid geometry(Point, 4326),
  attributes jsonb NOT NULL DEFAULT '{}',
  codes jsonb
) PARTITION BY LIST (release_id);

CREATE TABLE area_name (
  release_id integer NOT NULL,
  area_id bigint NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  name text NOT NULL,
  kind text NOT NULL CHECK (kind IN ('official', 'alias', 'mailing', 'abbreviation')),
  locale text
) PARTITION BY LIST (release_id);

CREATE TABLE area_code (
  release_id integer NOT NULL,
  area_id bigint NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  code_type text COLLATE "C" NOT NULL,
  code_value text COLLATE "C" NOT NULL
) PARTITION BY LIST (release_id);

CREATE TABLE boundary (
  release_id integer NOT NULL,
  area_id bigint NOT NULL,
  area_m2 float8 NOT NULL,
  vertices integer NOT NULL,
  repaired boolean NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  source_key text NOT NULL,
  geom geometry(MultiPolygon, 4326) NOT NULL
) PARTITION BY LIST (release_id);

CREATE TABLE boundary_part (
  release_id integer NOT NULL,
  area_id bigint NOT NULL,
  geom geometry(MultiPolygon, 4326) NOT NULL
) PARTITION BY LIST (release_id);

CREATE TABLE relation (
  release_id integer NOT NULL,
  parent_area_id bigint NOT NULL,
  child_area_id bigint NOT NULL,
  intersection_area_m2 float8,
  parent_coverage float8 CHECK (parent_coverage BETWEEN 0 AND 1),
  child_coverage float8 CHECK (child_coverage BETWEEN 0 AND 1),
  is_primary boolean NOT NULL,
  asserted boolean NOT NULL,
  relation_type text NOT NULL CHECK (relation_type IN ('contains', 'mostly_contains', 'overlaps')),
  parent_area_key text COLLATE "C" NOT NULL,
  child_area_key text COLLATE "C" NOT NULL,
  CHECK (parent_area_id <> child_area_id)
) PARTITION BY LIST (release_id);

INSERT INTO own_relation VALUES ('area'), ('area_name'), ('area_code'), ('boundary'), ('boundary_part'), ('relation');

-- The result rows of the read functions.
CREATE TYPE area_match AS (
  collection_key text, release_key text, release_id integer, area_key text COLLATE "C", authority text,
  area_type text, type_rank integer, code text COLLATE "C", name text, codes jsonb, centroid geometry(Point, 4326),
  attributes jsonb, match_method text, distance_m float8, intersection_area_m2 float8, coverage_of_input float8,
  coverage_of_area float8, score float8
);

CREATE TYPE seeded_match AS (
  seed_key text,
  collection_key text, release_key text, release_id integer, area_key text COLLATE "C", authority text,
  area_type text, type_rank integer, code text COLLATE "C", name text, codes jsonb, centroid geometry(Point, 4326),
  attributes jsonb, match_method text, distance_m float8, intersection_area_m2 float8, coverage_of_input float8,
  coverage_of_area float8, score float8
);

-- The definitions create these views.
INSERT INTO own_relation SELECT unnest(ARRAY[
  'import_run_status', 'run_artifacts', 'release_status', 'releases', 'kept_releases', 'published_releases',
  'release_sources', 'release_artifacts', 'release_area_types', 'release_authorities', 'release_features',
  'release_areas', 'release_area_names', 'release_area_codes', 'release_boundaries', 'release_area_relations',
  'release_relations', 'published_features', 'published_areas', 'published_area_names', 'published_area_codes',
  'published_boundaries', 'published_area_relations']);
