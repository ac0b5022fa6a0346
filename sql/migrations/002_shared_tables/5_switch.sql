-- Runs in one transaction with the definitions, while every table and view of the catalog is locked.

-- The rows of an unfinished run are in partitions, so it must not complete. The operator retries a disrupted run.
UPDATE import_run
SET status = 'failed', failed_phase = status, error_reason = 'Disrupted', finished_at = now(),
    error = 'The catalog was upgraded before this import finished. Retry it with the new version of GeoGenius.'
WHERE finished_at IS NULL;
DELETE FROM import_run_lease;

-- Statements that drop the objects of an earlier schema version. A read that started before the switch still uses
-- those objects, so the statements run later, in order.
CREATE TABLE pending_drop (
  position integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  object_type text NOT NULL,
  name text NOT NULL
);

-- A user's CREATE TABLE area_2026 (LIKE area_1 INCLUDING ALL) copies the constraint, but not the storage parameter.
INSERT INTO pending_drop (object_type, name)
SELECT 'TABLE', relname FROM pg_class
WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND relkind = 'r'
  AND relname ~ '^(area|area_name|area_code|boundary|boundary_part|relation)_[1-9][0-9]{0,8}$'
  AND 'toast_tuple_target=8160' = ANY (reloptions)
  AND EXISTS (SELECT FROM pg_constraint WHERE conrelid = pg_class.oid AND conname = 'one_release')
ORDER BY oid;

-- Each function precedes those that its body depends on.
INSERT INTO pending_drop (object_type, name) SELECT 'FUNCTION', unnest(ARRAY[
  'walk_from(text[],boolean,boolean,text[],text[],int,int,text[])', 'lies_within(int,text,text,int)',
  'walk(int,text,boolean,boolean,text[],int)', 'hop(int,text,boolean,boolean,text[])',
  'areas_covering(int,geometry)', 'whole_boundary(int,bigint)', 'probe_at(float8,float8)',
  'as_match(kept_releases,bigint,text[],text,float8,float8,float8,float8,float8)', 'read_scope(text[],int)',
  'pinned_release(int)', 'readable_release(text)', 'check_snapshot()', 'still_attached(int)',
  'refuse_old_transaction(text)', 'checked_classifications(text[])', 'checked_limit(text,int)',
  'checked_point(float8,float8)', 'checked_polygon(geometry)', 'checked_seeds(text[])',
  'refuse_argument(anyelement,text,text[])', 'boxes_around(float8,float8,float8)', 'ellipsoid_area(geometry)',
  'densified(geometry)', 'fold(text)', 'area_aliases(int)', 'area_aspect(int,text,text)', 'area_at_centre(geometry)',
  'area_counts(int)', 'change_faults(int,int,jsonb,jsonb)', 'change_kinds()', 'changed_areas(int,int)',
  'changed_shapes(int,int,float8,jsonb)', 'changed_share(geometry,float8,geometry,float8,float8)',
  'count_faults(jsonb,jsonb)', 'default_tolerance()', 'same_shape(geometry,float8,geometry,float8)',
  'within_a_degree(geometry,geometry)', 'integrity_faults(import_run)',
  'executor_name(uuid)', 'fence(uuid,uuid,text[],boolean)', 'import_phases()', 'latest_run(text,text)',
  'first_publication(text,text)', 'retirable_releases(text,int,text[])', 'open_run(jsonb,int,jsonb)',
  'settle_import(uuid,text,text)', 'foreign_objects()', 'seal_table(text)', 'release_tables()', 'announce_change()']);

INSERT INTO pending_drop (object_type, name) VALUES
  ('TABLE', 'schema1_area'), ('TABLE', 'schema1_area_name'), ('TABLE', 'schema1_area_code'), ('TABLE', 'schema1_boundary'),
  ('TABLE', 'schema1_boundary_part'), ('TABLE', 'schema1_relation'),
  ('FUNCTION', 'refuse_change()'), ('FUNCTION', 'refuse(text,text,text[])'),
  ('COLUMN', 'collection.further_code_types'), ('COLUMN', 'collection.published_completed_at');

-- Without the first three, an import by version 0.1.0 fails before it creates a table. The next three get other
-- parameters, and the last one prevents changes to import_run. A new catalog has none of them, and an unqualified name
-- could then refer to another schema's object.
DO $$
BEGIN
  EXECUTE format('DROP FUNCTION IF EXISTS %1$I.open_tables(uuid, uuid), %1$I.finish_table(uuid, uuid, text),
                    %1$I.attach_tables(uuid, uuid), %1$I.publish_release(text, text, text, text),
                    %1$I.manage_collection(text, text, text), %1$I.retire_releases(text, integer, text[]),
                    %1$I.precedes(import_run, import_run);
                  DROP VIEW IF EXISTS %1$I.leftover_tables, %1$I.release_index', current_schema());
END $$;

DROP TRIGGER IF EXISTS announce ON collection;
DROP TRIGGER IF EXISTS announce ON release;
DROP TRIGGER IF EXISTS keep_completed ON release;
DROP TRIGGER IF EXISTS announce_live ON publication_event;
DROP TRIGGER IF EXISTS announce_previous ON publication_event;
DROP TRIGGER IF EXISTS keep_history ON publication_event;
DROP TRIGGER IF EXISTS announce ON import_run;
DROP TRIGGER IF EXISTS keep_finished ON import_run;
DROP TRIGGER IF EXISTS announce ON import_run_lease;
DROP TRIGGER IF EXISTS keep_cause ON import_run_termination;
DROP TRIGGER IF EXISTS keep_declared ON authority;
DROP TRIGGER IF EXISTS keep_declared ON area_type;
DROP TRIGGER IF EXISTS keep_declared ON source;
DROP TRIGGER IF EXISTS keep_declared ON artifact;

-- Each new table takes the name and the privileges of the old one. A view refers to a table by its OID, so users'
-- views are defined again from the text that they had before.
DO $$
DECLARE
  view_statements text[] := ARRAY(
    SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', name, 'WITH (' || array_to_string(reloptions, ', ') || ')',
                  pg_get_viewdef(oid))
    FROM dependent_object JOIN pg_class ON oid = view_oid);
  owner_role text := current_setting('role');
  table_name text;
  statement text;
BEGIN
  DROP VIEW dependent_object, backfill_target;
  FOREACH table_name IN ARRAY '{area,area_name,area_code,boundary,boundary_part,relation}'::text[] LOOP
    FOR statement IN
      SELECT format('GRANT %s %s ON %I TO %s %s', privilege_type, column_list, 'schema2_' || table_name,
                    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
      FROM (SELECT NULL, relacl FROM pg_class WHERE oid = table_name::regclass
            UNION ALL
            SELECT format('(%I)', attname), attacl FROM pg_attribute WHERE attrelid = table_name::regclass
           ) privileges (column_list, acl), aclexplode(acl)
    LOOP
      EXECUTE statement;
    END LOOP;
    EXECUTE format('ALTER TABLE %1$I RENAME TO schema1_%1$s; ALTER TABLE schema2_%1$s RENAME TO %1$I', table_name);
  END LOOP;
  -- The catalog's owner may not own those views.
  SET LOCAL ROLE NONE;
  FOREACH statement IN ARRAY view_statements LOOP
    EXECUTE statement;
  END LOOP;
  PERFORM set_config('role', owner_role, true);
END $$;

ALTER TABLE collection RENAME wanted_release_key TO desired_release_key;

-- Statistics from before the first publication would say that these are always null, and that every view is empty.
ALTER TABLE collection ALTER published_release_id SET STATISTICS 0;
ALTER TABLE release ALTER id SET STATISTICS 0;

-- The bounding box of all its releases, or null if they have no geometry. Reads skip a collection that is elsewhere.
ALTER TABLE collection ADD extent geometry;
UPDATE collection SET extent = (SELECT ST_Envelope(ST_Collect(extent)) FROM backfilled_release WHERE collection_key = key);

DROP FUNCTION backfill_release(integer);
DROP VIEW backfill_status;
DROP TABLE backfilled_release;

-- Where a run on the command line found its supplied files, so that a suggested retry can name them.
ALTER TABLE import_run ADD inputs jsonb NOT NULL DEFAULT '{}';

-- Reads check that each of their types is declared.
CREATE INDEX ON area_type (key);

-- A bounding box whose longitude range is an arc, so that it can span the antimeridian.
CREATE TYPE arc_box AS (center_lon float8, width float8, south float8, north float8);

-- required_limit is the lowest limit, in hundredths, that would allow the change.
CREATE TYPE limit_breach AS (check_name text, area_type text, area_count bigint, required_limit numeric, message text);

-- The results of count_changes and count_reshaped. Releases are immutable, so a row stays valid under any limits.
CREATE TABLE change_measurement (
  new_release_id integer NOT NULL REFERENCES import_run (release_id) ON DELETE CASCADE,
  old_release_id integer NOT NULL REFERENCES import_run (release_id) ON DELETE CASCADE,
  -- The argument of count_reshaped, or null for the result of count_changes.
  tolerance float8,
  counts jsonb NOT NULL,
  UNIQUE NULLS NOT DISTINCT (new_release_id, old_release_id, tolerance)
);
ALTER TABLE change_measurement REPLICA IDENTITY FULL;

-- The results of store_change_summary.
CREATE TABLE change_summary (
  new_release_id integer NOT NULL REFERENCES import_run (release_id) ON DELETE CASCADE,
  old_release_id integer NOT NULL REFERENCES import_run (release_id) ON DELETE CASCADE,
  summary jsonb NOT NULL,
  PRIMARY KEY (new_release_id, old_release_id)
);

-- What belongs to the catalog. The definitions add their own functions.
CREATE TABLE own_type (name text PRIMARY KEY);
CREATE TABLE own_function (signature text PRIMARY KEY);
ALTER TABLE own_relation ADD PRIMARY KEY (name);

DELETE FROM own_relation WHERE name IN ('leftover_tables', 'release_index');
INSERT INTO own_relation VALUES ('change_measurement'), ('orphaned_contents'), ('own_function'), ('own_object'),
                                ('name_trigram'), ('own_type'), ('pending_drop'), ('stored_contents');
INSERT INTO own_relation VALUES ('change_summary'), ('change_summary_status');
INSERT INTO own_type VALUES ('arc_box'), ('area_match'), ('limit_breach'), ('registration'), ('seeded_match');
INSERT INTO own_function VALUES ('get_loading_release_id()'), ('normalize_unicode(text)'), ('normalize_name(text)'),
                                ('encode_non_ascii(text)'), ('encode_for_trigrams(text)'), ('build_name_trigrams(integer)');
