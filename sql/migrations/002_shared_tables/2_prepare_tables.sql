-- The contents of all releases. The switch removes the prefix schema2_ from these tables' names.
--
-- Verification checks integrity, because foreign keys would slow down loading and deletion. Keys sort bytewise, so that
-- their order is the same on every server. Rows of up to a page stay inline and uncompressed. VACUUM does not
-- truncate these tables, because that would block readers.

CREATE TABLE schema2_area (
  release_id integer NOT NULL DEFAULT get_loading_release_id(),
  area_id bigint CONSTRAINT area_pkey PRIMARY KEY CONSTRAINT area_id_encodes_release CHECK (area_id >> 32 = release_id),
  area_key text COLLATE "C" NOT NULL,
  authority text NOT NULL,
  area_type text NOT NULL,
  type_rank integer NOT NULL,
  code text COLLATE "C" NOT NULL,
  name text,
  centroid geometry(Point, 4326),
  attributes jsonb NOT NULL DEFAULT '{}',
  -- A copy of its rows in area_code, in the form that reads return.
  codes jsonb
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

CREATE UNIQUE INDEX area_key_idx ON schema2_area (release_id, area_key);
CREATE INDEX area_code_idx ON schema2_area (release_id, code);
CREATE INDEX area_centroid_idx ON schema2_area USING gist (release_id, centroid);

CREATE TABLE schema2_area_name (
  release_id integer NOT NULL DEFAULT get_loading_release_id(),
  area_id bigint NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  name text NOT NULL,
  kind text NOT NULL CONSTRAINT known_kind CHECK (kind IN ('official', 'alias', 'mailing', 'abbreviation')),
  locale text,
  normalized_name text COLLATE "C" GENERATED ALWAYS AS (normalize_name(name)) STORED,
  name_id bigint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME area_name_id_seq CACHE 1000),
  CONSTRAINT area_name_pkey PRIMARY KEY (area_id, name_id)
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX area_name_key_idx ON schema2_area_name (release_id, area_key);

-- The search index: for each trigram, the areas of a release whose names have it. A GIN index would list the names of
-- all releases together, and make a search slower with each release.
CREATE TABLE name_trigram (
  release_id integer NOT NULL,
  trigram text COLLATE "C" NOT NULL,
  area_ids bigint[] NOT NULL
) WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

ALTER TABLE name_trigram ALTER area_ids SET STORAGE EXTERNAL, ALTER area_ids SET STATISTICS 0;
CREATE INDEX name_trigram_idx ON name_trigram (release_id, trigram);

-- The rows of name_trigram for a release. A row covers at most 65,536 areas, which limits its size.
CREATE FUNCTION build_name_trigrams(_release_id integer) RETURNS SETOF name_trigram LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT _release_id, trigram, array_agg(area_id)
  FROM (SELECT area_id, unnest(show_trgm(encode_for_trigrams(normalized_name))) AS trigram
        FROM schema2_area_name WHERE release_id = _release_id) occurrences
  GROUP BY trigram, area_id >> 16;
END;

CREATE TABLE schema2_area_code (
  release_id integer NOT NULL DEFAULT get_loading_release_id(),
  area_id bigint NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  code_type text COLLATE "C" NOT NULL,
  code_value text COLLATE "C" NOT NULL
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX area_code_key_idx ON schema2_area_code (release_id, area_key);
CREATE INDEX area_code_value_idx ON schema2_area_code (release_id, code_value);
CREATE INDEX area_code_area_idx ON schema2_area_code (area_id);

CREATE TABLE schema2_boundary (
  release_id integer NOT NULL DEFAULT get_loading_release_id(),
  area_id bigint CONSTRAINT boundary_pkey PRIMARY KEY,
  area_m2 float8 NOT NULL,
  vertices integer NOT NULL,
  repaired boolean NOT NULL,
  area_key text COLLATE "C" NOT NULL,
  source_key text NOT NULL,
  geom geometry(MultiPolygon, 4326) NOT NULL
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

-- Coordinates hardly compress, and the attempt takes longer than storing them.
ALTER TABLE schema2_boundary ALTER geom SET STORAGE EXTERNAL;
CREATE UNIQUE INDEX boundary_key_idx ON schema2_boundary (release_id, area_key);
CREATE INDEX boundary_geom_idx ON schema2_boundary USING gist (release_id, geom);
-- For a spatial join with the views of many collections at once, which would search the other index once for each.
CREATE INDEX boundary_any_release_geom_idx ON schema2_boundary USING gist (geom);

-- Each boundary in parts of at most 256 vertices, so that a lookup reads little of a long coastline.
CREATE TABLE schema2_boundary_part (
  release_id integer NOT NULL DEFAULT get_loading_release_id(),
  area_id bigint NOT NULL,
  geom geometry(MultiPolygon, 4326) NOT NULL
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX boundary_part_geom_idx ON schema2_boundary_part USING gist (release_id, geom);

CREATE TABLE schema2_relation (
  release_id integer NOT NULL DEFAULT get_loading_release_id(),
  parent_area_id bigint NOT NULL,
  child_area_id bigint NOT NULL,
  -- Null for an edge that was asserted and not measured.
  intersection_area_m2 float8,
  parent_coverage float8 CONSTRAINT parent_coverage_range CHECK (parent_coverage BETWEEN 0 AND 1),
  child_coverage float8 CONSTRAINT child_coverage_range CHECK (child_coverage BETWEEN 0 AND 1),
  -- False for an overlap with a neighbor of the child's parent, which traversals skip by default.
  is_primary boolean NOT NULL,
  asserted boolean NOT NULL,
  relation_type text NOT NULL CONSTRAINT known_type CHECK (relation_type IN ('contains', 'mostly_contains', 'overlaps')),
  parent_area_key text COLLATE "C" NOT NULL,
  child_area_key text COLLATE "C" NOT NULL,
  CONSTRAINT distinct_areas CHECK (parent_area_id <> child_area_id)
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.02);

CREATE UNIQUE INDEX relation_child_idx ON schema2_relation (release_id, child_area_key, parent_area_key);
CREATE INDEX relation_parent_idx ON schema2_relation (release_id, parent_area_key);
-- For users' joins between views.
CREATE INDEX relation_parent_id_idx ON schema2_relation (parent_area_id);
CREATE INDEX relation_child_id_idx ON schema2_relation (child_area_id);

-- A database that publishes all its tables for logical replication can delete only rows that have an identity.
ALTER TABLE schema2_relation REPLICA IDENTITY USING INDEX relation_child_idx;
ALTER TABLE schema2_area_code REPLICA IDENTITY FULL;
ALTER TABLE schema2_boundary_part REPLICA IDENTITY FULL;
ALTER TABLE name_trigram REPLICA IDENTITY FULL;

-- With statistics on release_id, a release that they lack would be estimated at one row, and get plans that are only
-- fast for one row. Without them, every release is estimated at 0.5% of the table.
ALTER TABLE schema2_area ALTER release_id SET STATISTICS 0;
ALTER TABLE schema2_area_name ALTER release_id SET STATISTICS 0;
ALTER TABLE schema2_area_code ALTER release_id SET STATISTICS 0;
ALTER TABLE schema2_boundary ALTER release_id SET STATISTICS 0;
ALTER TABLE schema2_boundary_part ALTER release_id SET STATISTICS 0;
ALTER TABLE schema2_relation ALTER release_id SET STATISTICS 0;
ALTER TABLE name_trigram ALTER release_id SET STATISTICS 0;

-- Each release_id that may have rows in those tables. The entry outlives a discarded release until its rows are deleted.
CREATE TABLE stored_contents (
  release_id integer PRIMARY KEY,
  collection_key text NOT NULL,
  release_key text NOT NULL,
  attempt integer NOT NULL
);
