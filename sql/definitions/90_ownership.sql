-- Which objects belong to the catalog, so that uninstalling drops no others.

-- The catalog's objects, identified as in pg_depend.
CREATE OR REPLACE VIEW own_object (classid, objid) AS
SELECT 'pg_class'::regclass::oid, to_regclass(format('%I.%I', current_schema(), name))::oid FROM own_relation
UNION ALL
SELECT 'pg_type'::regclass::oid, to_regtype(format('%I.%I', current_schema(), name))::oid FROM own_type
UNION ALL
SELECT 'pg_proc'::regclass::oid, to_regprocedure(format('%I.%s', current_schema(), signature))::oid FROM own_function;

-- What prevents uninstalling: other objects that depend on the catalog's, or on its schema. The schema public is
-- never dropped, so other objects may stay in it.
CREATE OR REPLACE FUNCTION list_foreign_objects()
RETURNS SETOF text LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
  WITH RECURSIVE dropped (classid, objid) AS (
    SELECT classid, objid FROM own_object WHERE objid IS NOT NULL
    UNION
    -- The parts of those objects, such as indexes, constraints, triggers and row types.
    SELECT part.classid, part.objid FROM dropped
    JOIN pg_depend part ON (part.refclassid, part.refobjid) = (dropped.classid, dropped.objid) AND deptype IN ('a', 'i')
  )
  SELECT DISTINCT regexp_replace(identity, '^"_RETURN" on ', '')
  FROM (
    SELECT classid, objid FROM dropped
    UNION ALL
    SELECT tableoid, oid FROM pg_namespace WHERE nspname = current_schema() AND nspname <> 'public'
  ) referenced (refclassid, refobjid)
  JOIN pg_depend USING (refclassid, refobjid), pg_identify_object(classid, objid, objsubid)
  WHERE deptype = 'n' AND (classid, objid) NOT IN (SELECT * FROM dropped)
    -- An extension is listed once, without its members.
    AND NOT (refclassid = 'pg_namespace'::regclass AND EXISTS (
      SELECT FROM pg_depend membership
      WHERE (membership.classid, membership.objid, membership.deptype) = (pg_depend.classid, pg_depend.objid, 'e')))
  ORDER BY 1
$$;

-- A row version that is visible although its transaction is in progress belongs to the current transaction.
CREATE OR REPLACE FUNCTION is_written_by_current_transaction(_xmin xid) RETURNS boolean LANGUAGE sql
RETURN CASE WHEN age(_xmin) > 0 THEN false
            ELSE pg_xact_status((pg_current_xact_id()::text::bigint - age(_xmin))::text::xid8) = 'in progress' END;

-- This file is the last one, so the transaction has just written every function of the definitions. The
-- migrations list all other objects.
INSERT INTO own_function
SELECT format('%I(%s)', proname, oidvectortypes(proargtypes)) FROM pg_proc
WHERE pronamespace = to_regnamespace(quote_ident(current_schema())) AND is_written_by_current_transaction(xmin)
  -- An installation in the schema public may have just created extensions there.
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, pg_proc.oid, 'e'))
ON CONFLICT DO NOTHING;
