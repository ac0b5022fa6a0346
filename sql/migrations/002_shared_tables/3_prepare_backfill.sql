-- The copying of each kept release from its partitions. The switch drops these objects.

CREATE TABLE backfilled_release (release_id integer PRIMARY KEY, collection_key text NOT NULL, extent geometry);

CREATE VIEW backfill_status AS
SELECT id AS release_id, id IN (SELECT release_id FROM backfilled_release) AS is_backfilled
FROM release WHERE id IS NOT NULL AND retired_at IS NULL;

CREATE VIEW backfill_target AS
SELECT unnest('{schema2_area,schema2_area_name,schema2_area_code,schema2_boundary,schema2_boundary_part,
                schema2_relation}'::regclass[]::oid[]) AS table_oid;

-- If version 0.1.0 retires or discards the release meanwhile, its copy is orphaned and the next sweep deletes it.
CREATE FUNCTION backfill_release(_id integer) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  _collection text;
  table_name text;
BEGIN
  INSERT INTO stored_contents SELECT _id, collection_key, release_key, attempt FROM import_run WHERE release_id = _id
  RETURNING collection_key INTO _collection;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  FOREACH table_name IN ARRAY '{area,area_name,area_code,boundary,boundary_part,relation}'::text[] LOOP
    -- With a literal id, the statement locks only one partition.
    EXECUTE format('INSERT INTO %I SELECT * FROM %I WHERE release_id = %s', 'schema2_' || table_name, table_name, _id);
  END LOOP;
  INSERT INTO name_trigram SELECT * FROM build_name_trigrams(_id);
  EXECUTE format('INSERT INTO backfilled_release VALUES (%1$s, %2$L, ST_Collect(
                    (SELECT ST_Extent(geom) FROM boundary_part WHERE release_id = %1$s),
                    (SELECT ST_Extent(centroid) FROM area WHERE release_id = %1$s)))', _id, _collection);
END $$;

-- Other objects that depend on the partitioned tables, and would find them empty after the switch. The switch
-- recreates a view over the new tables if the session's user may replace it.
CREATE VIEW dependent_object AS
SELECT DISTINCT regexp_replace(identity, '^"_RETURN" on ', '') AS name, user_view.oid AS view_oid,
       (user_view.relkind = 'v' AND pg_has_role(session_user, user_view.relowner, 'USAGE')
        AND has_schema_privilege(session_user, user_view.relnamespace, 'CREATE')) IS TRUE AS is_replaceable
FROM pg_depend
CROSS JOIN pg_identify_object(classid, objid, 0) object
JOIN pg_class old_table ON refclassid = 'pg_class'::regclass AND refobjid = old_table.oid
LEFT JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
LEFT JOIN pg_class user_view ON user_view.oid = ev_class
LEFT JOIN pg_proc ON classid = 'pg_proc'::regclass AND objid = pg_proc.oid
WHERE old_table.oid = ANY ('{area,area_name,area_code,boundary,boundary_part,relation}'::regclass[])
  AND deptype = 'n' AND object.type IN ('rule', 'function', 'procedure', 'policy')
  AND (coalesce(user_view.relnamespace, pronamespace) = old_table.relnamespace AND (
         user_view.relname IN (SELECT name FROM own_relation)
         OR proname IN ('as_match', 'areas_covering', 'hop', 'area_aliases', 'area_counts'))) IS NOT TRUE;

-- A standby replays the switch's locks without a timeout, and aborts a read that takes two of them in another order.
-- These are the read functions of schema 1 that lock a table before published_releases. The switch replaces them.
DO $$
DECLARE
  definition text;
BEGIN
  FOR definition IN
    SELECT pg_get_functiondef(oid) FROM pg_proc
    WHERE oid IN (SELECT to_regprocedure(format('%I.%s', current_schema(), signature)) FROM unnest(ARRAY[
      'areas_by_code(text,text,text[],text[],text,int,int)', 'release_id_of(text,text)', 'release_at(text,timestamptz)'
    ]) signature)
  LOOP
    EXECUTE regexp_replace(definition, '^BEGIN$',
                           format('BEGIN PERFORM FROM %I.published_releases LIMIT 0;', current_schema()), 'n');
  END LOOP;
END $$;
